"""The little of Markdown that pages show: code, quotes and a bold lead-in. No links, no images."""

import re
from collections.abc import Iterator

from markupsafe import Markup, escape

_BLOCK = re.compile(
    r"^(?P<fence>`{3,}+)(?P<language>\w*+)\n(?:.*\n)*?(?:(?P=fence)`*+$|.*\Z)"
    r"|(?P<quote>(?:^>.*(?:\n|\Z))++)",
    re.MULTILINE,
)
_CODE = re.compile(r"(?<!`)`([^`\n]+)`(?!`)")
_LEAD_IN = re.compile(r"^\*\*([^*<\n]{1,80})\*\*", re.MULTILINE)
_ID = re.compile(r"\b([RQ])[0-9]{1,18}\b")
# They reorder what is shown, so a diff could read differently from how it runs.
_DIRECTION = re.compile(r"[\u202a-\u202e\u2066-\u2069]")


def prose(text: str) -> Markup:
    return Markup(_LEAD_IN.sub(r"<b>\1</b>", _CODE.sub(r"<code>\1</code>", _escaped(text))))


def linked(text: str) -> Markup:
    """Prose in which runs and cards lead to their pages."""
    pages = {"R": "run?id=", "Q": "why?subject="}
    return Markup(_ID.sub(lambda id: f'<a href="{pages[id[1]]}{id[0]}">{id[0]}</a>', prose(text)))


def blocks(text: str) -> Markup:
    return Markup("").join(_blocks(text))


def _blocks(text: str) -> Iterator[Markup]:
    position = 0
    for found in _BLOCK.finditer(text):
        yield _paragraphs(text[position : found.start()])
        if quote := found["quote"]:
            yield Markup("<blockquote>%s</blockquote>") % _paragraphs(re.sub("(?m)^> ?", "", quote))
        else:
            lines = found[0].split("\n")[1:]
            closed = re.fullmatch(f"{found['fence']}`*", lines[-1])
            yield _code(lines[:-1] if closed else lines, found["language"] == "diff")
        position = found.end()
    yield _paragraphs(text[position:])


def _paragraphs(text: str) -> Markup:
    parts = (part.strip("\n") for part in text.split("\n\n") if part.strip())
    return Markup().join(Markup('<p class="words">%s</p>') % prose(part) for part in parts)


def _code(lines: list[str], diff: bool) -> Markup:
    tones = {"+": "good", "-": "bad"} if diff else {}
    spans = (f'<span class="{tones.get(line[:1], "")}">{_escaped(line)}\n</span>' for line in lines)
    return Markup(f'<pre class="words">{"".join(spans)}</pre>')


def _escaped(text: str) -> str:
    return str(escape(_DIRECTION.sub(lambda found: ascii(found[0])[1:-1], text)))
