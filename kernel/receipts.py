"""An agent's receipt: a one-line conclusion, any prose, and at most one fenced JSON block."""

import json
import re
from collections.abc import Callable
from dataclasses import field, replace
from hashlib import sha256
from typing import Literal

from kernel.events import Event, read_event
from kernel.fields import Fields, Invalid
from kernel.records import Record
from kernel.state import Audience, Notice, Question, Timer
from kernel.text import Shelf, Text, Words

Outcome = Literal["done", "nothing", "failed"]
ReadReport = Callable[[Fields, Shelf], Record | None]
"""Reads a task's own key, such as `review`. None if it is absent; raises `Invalid`."""

LONGEST = 1_000_000
_OUTCOMES: tuple[Outcome, ...] = ("done", "nothing", "failed")
_AUDIENCES: tuple[Audience, ...] = ("maintainers", "reporter")
_KEYS = ("outcome", "ask", "notice", "resolve", "later", "events")
_REPORT_KEYS = ("review", "triage", "criteria", "change")
_OPENING = re.compile(r"^[ \t]*(?:```+|~~~+)[ \t]*(?:json[ \t]+)?(?:agent-)?autoloop[ \t]*$", re.M)
_CLOSING = re.compile(r"^[ \t]*(?:```+|~~~+)[ \t]*$", re.M)
# The openings that agent-autoloop's prompts ask for.
_FAILED, _NOTHING, _NEEDS_PERSON = (
    re.compile(f"{w}[：:]") for w in ("没跑成", "没事可做", "待你处理")
)


class Receipt(Record, tag="receipt"):
    conclusion: Words
    outcome: Outcome = "done"
    prose: Text | None = None
    asks: tuple[Question, ...] = ()
    notices: tuple[Notice, ...] = ()
    resolves: dict[int, Words] = field(default_factory=dict)
    later: tuple[Timer | str, ...] = ()
    """Timers to set, and keys of timers to cancel."""
    events: tuple[Event, ...] = ()
    report: Record | None = None


class Unreadable(Record, tag="receipt.unreadable"):
    problem: Words
    fallback: Receipt
    """What the first line alone says."""


def read_receipt(
    message: str, shelf: Shelf, read_report: ReadReport | None = None
) -> Receipt | Unreadable:
    text = message[:LONGEST].lstrip("\ufeff").replace("\r\n", "\n").strip()
    before, *blocks = _OPENING.split(text)
    first, _, prose = before.strip().partition("\n")
    receipt = _from_first_line(first.strip()[:500], prose.strip()[:20_000], shelf)
    try:
        if len(message) > LONGEST:
            raise Invalid(f"it is longer than {LONGEST:,} characters")
        if len(blocks) > 1:
            raise Invalid("it has more than one `autoloop` block")
        if blocks:
            return _with_block(receipt, _parse(blocks[0]), shelf, read_report)
        if read_report and receipt.outcome != "failed":
            raise Invalid("it has no fenced `autoloop` block")
    except Invalid as error:
        return Unreadable(shelf.put(f"The receipt can't be read: {error}."), receipt)
    return receipt


def _from_first_line(line: str, prose: str, shelf: Shelf) -> Receipt:
    conclusion = shelf.put(line) if line else "The agent gave no conclusion."
    receipt = Receipt(conclusion, prose=shelf.put(prose) if prose else None)
    if _FAILED.match(line):
        return replace(receipt, outcome="failed")
    if _NOTHING.match(line):
        return replace(receipt, outcome="nothing")
    if _NEEDS_PERSON.match(line):
        return replace(receipt, notices=(Notice(conclusion, receipt.prose or ""),))
    return receipt


def _parse(block: str) -> Fields:
    closing = _CLOSING.search(block)
    if closing is None:
        raise Invalid("its `autoloop` block is never closed")
    try:
        return Fields(json.loads(block[: closing.start()], object_pairs_hook=_without_repeats))
    except (ValueError, RecursionError) as error:
        raise Invalid(f"its `autoloop` block is not a JSON object ({error})") from error


def _without_repeats(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(found := dict(pairs)) < len(pairs):
        raise Invalid("a key is repeated")
    return found


def _with_block(plain: Receipt, block: Fields, shelf: Shelf, report: ReadReport | None) -> Receipt:
    block.only(_KEYS + _REPORT_KEYS)
    asks = tuple(_question(item, shelf) for item in block.parts("ask", 5))
    notices = tuple(_notice(item, shelf) for item in block.parts("notice", 10))
    return replace(
        plain,
        outcome=block.choice("outcome", _OUTCOMES, plain.outcome),
        asks=asks,
        notices=notices if asks or notices else plain.notices,
        resolves={
            _card(item): _words(item, "reason", shelf) for item in block.parts("resolve", 50)
        },
        later=tuple(_later(item, shelf) for item in block.parts("later", 10)),
        events=tuple(read_event(item, shelf) for item in block.parts("events", 100)),
        report=report(block, shelf) if report else None,
    )


def _question(item: Fields, shelf: Shelf) -> Question:
    options = item.texts("options", most=5, limit=500)
    if len(options) < 2:
        raise item.invalid("options", "must be a list of 2 to 5")
    return Question(
        title=shelf.put(item.text("title", 200)),
        text=_words(item, "text", shelf),
        options=tuple(shelf.put(option) for option in options),
        recommend=item.number("recommend", most=len(options) - 1) or 0,
        audience=item.choice("audience", _AUDIENCES, "maintainers"),
        approval=item.flag("approval"),
        key=_key(item) if "key" in item else None,
        about=_words(item, "about", shelf) or None,
    )


def _notice(item: Fields, shelf: Shelf) -> Notice:
    title, key = shelf.put(item.text("title", 200)), _key(item) if "key" in item else None
    return Notice(title, _words(item, "text", shelf), key, item.flag("fyi"))


def _later(item: Fields, shelf: Shelf) -> Timer | str:
    if item.flag("cancel"):
        return _key(item)
    return Timer(_key(item), item.time("at"), _words(item, "about", shelf) or None)


def _card(item: Fields) -> int:
    if found := re.fullmatch(r"[Qq]?([0-9]{1,9})", str(item.raw("card"))):
        return int(found[1])
    raise item.invalid("card", "must be a card's number")


def _key(item: Fields) -> str:
    """A key that looks like an identifier is kept. Any other is text, so only its hash is."""
    key = item.text("key", 200)
    if re.fullmatch(r"[\w#.:/@-]+", key):
        return key
    return sha256(key.encode(errors="replace")).hexdigest()[:16]


def _words(item: Fields, key: str, shelf: Shelf) -> Words:
    return shelf.put(text) if (text := item.optional_text(key, 4000)) else ""
