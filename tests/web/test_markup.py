import re
from html.parser import HTMLParser

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bot.web.markup import blocks, linked, prose

PIECES = [
    "`",
    "```",
    "```diff",
    "**",
    "> ",
    "\n",
    "+",
    "R1",
    " ",
    "<i>",
    '"',
    "&lt;",
    "[a](b)",
    "x",
]


class Reading(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(str(html))
        self.close()

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_no_text_becomes_markup_of_its_own_or_goes_missing(text):
    for shown in (Reading(blocks(text)), Reading(linked(text))):
        assert shown.tags <= {"p", "pre", "span", "code", "b", "blockquote", "a"}
        for piece in ("<i>", "&lt;", "[a](b)", "+"):
            assert shown.text.count(piece) == text.count(piece)


def test_a_fenced_command_is_shown_to_the_letter():
    command = "echo `id` **a**\n```\n> file"

    assert Reading(blocks(f"````\n{command}\n````")).text == f"{command}\n"
    assert Reading(blocks(f"````\n{command}")).text == f"{command}\n"


def test_a_diff_is_coloured_and_cannot_hide_behind_the_writing_direction():
    shown = blocks("**Changes:** `a.py`\n\n```diff\n+ok \u202e\n```")

    assert "<b>Changes:</b> <code>a.py</code>" in shown
    assert '<span class="good">+ok \\u202e\n</span>' in shown


@pytest.mark.parametrize(
    "text",
    [
        "rm src/**/a/** and *b* in __init__.py",
        "![a](https://a.test/b.png) <https://a.test> [a]: b",
        "<script>a</script> &amp; \\* # b",
        "`echo a\nrm b`",
    ],
)
def test_other_markdown_is_shown_as_it_was_written(text):
    shown = Reading(prose(text))

    assert (shown.tags, shown.text) == (set(), text)


@pytest.mark.parametrize("text", ["> " * 200 + "rm -rf", "``` rm -rf\n```", "> ```\n> rm -rf\n>"])
def test_no_words_hide_in_a_deep_quote_or_after_a_fence(text):
    assert "rm -rf" in Reading(blocks(text)).text


@pytest.mark.parametrize(
    ("text", "ids", "links"),
    [
        ("Q3 asks: Is the Q3 report in R2?", ["Q3"], ["Q3"]),
        ("Merged the Q3 report.", [], []),
        ("`Q3 report` failed on acme/R2#4 (R7).", None, ["R7"]),
    ],
)
def test_only_real_ids_become_links(text, ids, links):
    assert re.findall(r">(\w+)</a>", linked(text, ids)) == links
