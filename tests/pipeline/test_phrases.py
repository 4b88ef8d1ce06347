import pytest
from hypothesis import given
from hypothesis import strategies as st

from pipeline.phrases import asks_for_unattended

ASKING = [
    "work alone until the tests pass",
    "Don't stop until no test fails",
    "don’t stop until it is done",
    "Do this in unattended mode",
    "Keep working on your own until coverage is 90%",
    "arbeite allein, bis kein Test mehr fehlschlägt",
    "Hör nicht auf, bis alles grün ist",
    "hoer nicht auf bis es läuft",
    "Bitte im unbeaufsichtigten Modus erledigen",
]


@pytest.mark.parametrize(
    "text",
    [
        *ASKING,
        "Don't touch the API. Work alone until it builds.",
        "Don't touch the API\nWork **alone** until it builds",
        "Port `a.py`, it's the users' wish, and don't stop until it builds",
        "Could you do it in unattended mode?",
        "Do it in unattended mode and don't touch the API",
    ],
)
def test_a_plain_request_switches_it_on(text):
    assert asks_for_unattended(text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "make the parser work alone",
        "Don't work alone until I say so",
        "do not\nwork alone until I say so",
        "Do not, e.g. at night, work alone until done",
        "Never do this:\n\n- work alone until done",
        "not in unattended mode",
        "Running in unattended mode is not an option",
        "in unattended mode, please not",
        "What happens in unattended mode?",
        "Work alone until done. Well, not in unattended mode.",
        "arbeite nicht allein, bis ich es sage",
        "auf keinen Fall im unbeaufsichtigten Modus",
        "Mach das im unbeaufsichtigten Modus bitte nicht",
    ],
)
def test_a_negated_or_doubtful_phrase_does_not(text):
    assert not asks_for_unattended(text)


@given(
    st.sampled_from(ASKING),
    st.sampled_from(
        [
            *('He said "{}"', "„{}“", "“{}”", "'{}'", "‘{}’", "»{}«", "`{}`", "~~{}~~"),
            *("> {}", "> He said\n{}", "```\n{}\n```", "    {}", "<!-- {} -->", "<code>{}</code>"),
            *("never {}", "I don't want you to {}", "bitte nicht: {}"),
        ]
    ),
    st.sampled_from(["", "Port the module.\n\n"]),
)
def test_no_phrase_counts_when_quoted_or_negated(phrase, frame, before):
    assert not asks_for_unattended(before + frame.format(phrase))
