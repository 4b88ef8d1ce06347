import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from kernel.text import TextBuffer
from pipeline.commands import (
    DEFINITIONS,
    MAX_COMMANDS,
    AnswerCommand,
    DeliverCommand,
    FixCommand,
    HelpCommand,
    OverrideCommand,
    RetryCommand,
    StopCommand,
    TriageCommand,
    UnattendedCommand,
    UnclearCommand,
    UndoCommand,
    WhyCommand,
    definition_of,
    own_words,
    parse_commands,
)

text = TextBuffer().put


def parse(body):
    return parse_commands(body, TextBuffer())


@pytest.mark.parametrize(
    ("words", "command"),
    [
        ("answer 2", AnswerCommand(None, 2, None)),
        ("ANSWER q12 2", AnswerCommand(12, 2, None)),
        ("answer Q12: 2, but Keep it", AnswerCommand(12, 2, text("but Keep it"))),
        ("answer Q12\n2", AnswerCommand(12, 2, None)),
        ("answer Q12\n1. this\n2. that", AnswerCommand(12, None, text("1. this\n2. that"))),
        ("answer 3.11 or later", AnswerCommand(None, None, text("3.11 or later"))),
        ("answer 8080", AnswerCommand(None, None, text("8080"))),
        ("answer Quite so", AnswerCommand(None, None, text("Quite so"))),
        ("triage", TriageCommand()),
        ("fix", FixCommand(False, None)),
        ("fix Unattended", FixCommand(True, None)),
        ("fix unattended, port it\nto Go", FixCommand(True, text("port it\nto Go"))),
        ("fix unattended-upgrades", FixCommand(False, text("unattended-upgrades"))),
        ("fix work alone until done", FixCommand(True, text("work alone until done"))),
        ("fix it\n\n> work alone until done", FixCommand(False, text("it"))),
        ("unattended ON", UnattendedCommand(True)),
        ("unattended off.", UnattendedCommand(False)),
        ("undo", UndoCommand(None)),
        ("undo 3", UndoCommand(3)),
        ("deliver\nThanks!", DeliverCommand(None)),
        ("deliver `ABC1234`", DeliverCommand("abc1234")),
        ("deliver Urgent!", DeliverCommand(None, urgent=True)),
        ("deliver urgent `abc1234`", DeliverCommand("abc1234", urgent=True)),
        ("deliver abc1234 urgent", DeliverCommand("abc1234", urgent=True)),
        ("override a false alarm", OverrideCommand(text("a false alarm"))),
        ("stop please", StopCommand()),
        ("\tretry ", RetryCommand()),
        ("why?", WhyCommand()),
        ("help", HelpCommand()),
        ("", HelpCommand()),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_each_command_reads_as_meant(words, command, newline):
    assert parse(f"Hello\n/AutoLoop {words}\n".replace("\n", newline)) == (command,)


@pytest.mark.parametrize(
    ("words", "form"),
    [
        ("answer", "/autoloop answer"),
        ("answer Q12", "/autoloop answer"),
        ("answer 0", "/autoloop answer"),
        pytest.param(f"answer Q{'9' * 5000} 1", "/autoloop answer", id="endless id"),
        ("unattended", "/autoloop unattended on"),
        ("fix unattended off", "/autoloop unattended off"),
        ("undo everything", "/autoloop undo 2"),
        ("deliver after Friday", "/autoloop deliver SHA"),
        ("deliver not urgent", "/autoloop deliver urgent"),
        ("deliver abc123", "7 to 40"),
        ("deliver " + "a" * 41, "7 to 40"),
        ("override\n> not my words", "/autoloop override REASON"),
        ("delivr @all", "`deliver`"),
    ],
)
def test_a_wrong_form_gets_the_right_one(words, form):
    (unclear,) = parse(f"/autoloop {words}")
    assert form in unclear.hint
    assert parse(unclear.hint) == ()


@pytest.mark.parametrize(
    "frame",
    [
        *("say {}", "> {}", ">> {}", "- {}", "`{}`", "    {}", "\t{}", "<!-- -->{}"),
        *("```\n{}\n```", "~~~sh\n{}", "````\n```\n{}\n````", "```\n    ```\n{}"),
        *("- ```\n  {}\n  ```", "1. a\n   ```\n   {}\n   ```", "see `this\n{}\n` line"),
        *("<!--\n\n{}\n-->", "a <!--\n{}\n-->", "<!--\n{}", "<pre>\n{}\n</pre>"),
        *("1.\n\n    {}", "a `\n\t\nb `\n{}\nc `"),
        "<blockquote><blockquote>a</blockquote>\n\n{}\n</blockquote>",
        "Yes\n\n-----Original Message-----\n{}",
        "Yes\n________________\nFrom: bot\nSent: Monday\n\n{}",
        "Ja\n\nAm 1.2.2026 um 10:00 schrieb bot <a@b.c>:\n\n{}",
    ],
)
def test_a_command_that_is_only_shown_does_not_run(frame):
    assert parse(frame.format("/autoloop deliver")) == ()


@pytest.mark.parametrize("body", ["/autoloops stop", "/autoloop/deliver failed", "/autoloop-x"])
def test_a_similar_word_is_no_command(body):
    assert parse(body) == ()


@pytest.mark.parametrize(
    "before",
    ["> a\n\n", "```\n<!--\n```\n", "`<!--`\n", "a ` b\n", "<!-- a -->\n", "- a\n", "\ufeff", " "],
)
def test_a_command_runs_once_the_quote_or_code_is_over(before):
    assert parse(before + "/autoloop stop") == (StopCommand(),)


def test_a_command_that_github_shows_inside_the_quote_above_gets_a_hint():
    (unclear,) = parse("> Reply with\n/autoloop deliver")
    assert "blank line" in unclear.hint


def test_an_answer_runs_to_the_next_command_with_its_code_and_without_quotes():
    texts = TextBuffer()
    first, second = parse_commands(
        "/autoloop answer Q1 Use\n\n> Which?\n\n```\n> a\n\n\nb\n```\n/autoloop answer Q2 1", texts
    )
    assert texts.bodies == {first.text.digest: "Use\n\n```\n> a\n\n\nb\n```"}
    assert second == AnswerCommand(2, 1, None)


def test_an_answer_by_mail_leaves_out_the_message_it_answers():
    body = (
        "/autoloop answer 2\r\n\r\nOn Fri, Dec 4, 2026 at 9:00 AM bot ***@***.***>\r\nwrote:\r\n"
        "\r\n> /autoloop answer Q12 1\r\n>\r\n\r\n-- \r\nA signature"
    )
    assert parse(body) == (AnswerCommand(None, 2, None),)


def test_a_comment_with_too_many_commands_runs_none():
    assert parse("/autoloop why\n" * MAX_COMMANDS) == (WhyCommand(),) * MAX_COMMANDS
    (unclear,) = parse("/autoloop why\n" * (MAX_COMMANDS + 1))
    assert f"at most {MAX_COMMANDS}" in unclear.hint


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("> Which version?\n3.11<!-- hidden -->\n\n> And?\n\nLinux", "3.11\n\nLinux"),
        ("On Monday at 9:00, bot wrote:\n> Which?\n\n3.11\n\nSent from my phone", "3.11"),
        ("On Linux it wrote:\n\n    error", "On Linux it wrote:\n\n    error"),
        ("> only a quote", ""),
    ],
)
def test_a_plain_reply_is_its_authors_own_words(body, words):
    assert own_words(body) == words


MARGINS = st.sampled_from(["", "", "", " ", "  ", "    ", "\t", "> ", "- ", "1. "])
PIECES = st.sampled_from(["/autoloop stop", "", "a", "```", "````", "~~~", "a `", "<!--\n-->"])


@settings(max_examples=400)
@given(st.lists(st.tuples(MARGINS, PIECES).map("".join), max_size=7).map("\n".join))
def test_no_more_commands_run_than_a_markdown_parser_shows_as_plain_text(body):
    shown = depth = 0
    for token in MarkdownIt().parse(body):
        depth += {"blockquote_open": 1, "blockquote_close": -1}.get(token.type, 0)
        plain = [child.content for child in token.children or () if child.type == "text"]
        shown += 0 if depth else "".join(plain).count("/autoloop stop")
    assert parse(body).count(StopCommand()) <= shown


@given(st.sampled_from(["", "answer ", "fix ", "undo ", "deliver ", "override "]), st.text())
def test_any_words_make_a_command_or_a_hint_of_our_own(verb, words):
    command, *_ = parse(f"/autoloop {verb}§{words}")
    assert not isinstance(command, UnclearCommand) or "§" not in command.hint


@pytest.mark.parametrize("word", DEFINITIONS)
def test_a_word_parses_to_the_command_that_its_row_defines(word):
    argument = {"answer": "1", "unattended": "on", "override": "a false alarm", "ask": "why?"}.get(
        word, ""
    )
    (command,) = parse(f"/autoloop {word} {argument}")

    assert definition_of(command).word == word
    assert command.tag == f"command.{word}"  # `why` takes the word from the tag.
