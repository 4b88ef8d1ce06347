"""Renders the part of Markdown that pages show: code, quotes and a bold lead-in.

The text comes from agents and other people, so links, images and raw HTML are never parsed. People
approve commands on these pages, so whatever else looks like markup is shown as it was written.
"""

import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, blockquote
from markdown_it.token import Token
from markupsafe import Markup, escape

from bot.reports.numbers import RUN_OR_CARD

_CODE_OR_ID = re.compile(rf"<code>.*?</code>|{RUN_OR_CARD.pattern}")
# These characters reorder what is shown, so a diff could read differently from how it runs.
_DIRECTION = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def _outermost_quote(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Parse no quote inside another, because markdown-it drops text that is nested too deeply."""
    return state.level == 0 and blockquote(state, start, end, silent)


_PARSER = MarkdownIt("zero").enable(["backticks", "blockquote", "emphasis", "fence"])
_PARSER.block.ruler.at("blockquote", _outermost_quote, {"alt": ["paragraph", "blockquote"]})


def prose(text: str) -> Markup:
    """Render code spans and bold lead-ins. Neither can reach past the end of its line."""
    return Markup("\n".join("".join(_line(line)) for line in re.split(r"\r\n?|\n", text)))


def linked(text: str, ids: Iterable[str] | None = None) -> Markup:
    """Render prose in which the ids of runs and cards link to their pages, except in code.

    If the text quotes other people, `ids` names the real ones. Each links once for each mention.
    """
    pages, left = {"R": "run?id=", "Q": "why?subject="}, None if ids is None else list(ids)

    def link(found: re.Match[str]) -> str:
        id = found[0]
        if id.startswith("<") or (left is not None and id not in left):
            return id
        if left is not None:
            left.remove(id)
        return f'<a href="{pages[id[0]]}{id}">{id}</a>'

    return Markup(_CODE_OR_ID.sub(link, prose(text)))


def blocks(text: str) -> Markup:
    """Convert Markdown to HTML, with its paragraphs, quotes and fenced code."""
    return Markup("".join(_block(token) for token in _PARSER.parse(text)))


def _block(token: Token) -> str:
    if token.type == "inline":
        return f'<p class="words">{prose(token.content)}</p>'
    if token.type == "fence":
        return _code(token)
    quote_tags = {"blockquote_open": "<blockquote>", "blockquote_close": "</blockquote>"}
    return quote_tags.get(token.type, "")


def _line(line: str) -> Iterator[str]:
    [parsed] = _PARSER.parseInline(line)
    tokens = [token for token in parsed.children or () if token.content or token.markup]
    in_lead_in = False
    for position, token in enumerate(tokens):
        if position == 0 and token.type == "strong_open" and token.markup == "**":
            in_lead_in = True
            yield "<b>"
        elif in_lead_in and token.type == "strong_close" and token.level == 0:
            in_lead_in = False
            yield "</b>"
        elif token.type == "code_inline":
            yield f"<code>{_escaped(token.content)}</code>"
        else:  # Other emphasis stays as it was written, as in `__init__` or `src/**/*.py`.
            yield _escaped(token.content or token.markup)


def _code(fence: Token) -> str:
    lines = fence.content.removesuffix("\n").split("\n") if fence.content else []
    # Text after the opening fence is shown, unless it is only the name of a language.
    if not re.fullmatch(r"\w*", fence.info):
        lines.insert(0, fence.info)
    tones = {"+": "good", "-": "bad"} if fence.info == "diff" else {}
    spans = (f'<span class="{tones.get(line[:1], "")}">{_escaped(line)}\n</span>' for line in lines)
    return f'<pre class="words">{"".join(spans)}</pre>'


def _escaped(text: str) -> str:
    return str(escape(_DIRECTION.sub(lambda found: ascii(found[0])[1:-1], text)))
