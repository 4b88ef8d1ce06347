"""The `/autoloop` commands in a comment. Who may give them is decided elsewhere."""

import re
from collections.abc import Iterable

from kernel.records import Record
from kernel.text import Shelf, Text
from pipeline.phrases import asks_for_unattended
from pipeline.quoting import Line, Place, read_lines

MAX_COMMANDS = 20


class Answer(Record, tag="command.answer"):
    card: int | None
    choice: int | None
    """Counts from 1."""
    text: Text | None


class Triage(Record, tag="command.triage"):
    pass


class Fix(Record, tag="command.fix"):
    unattended: bool
    instructions: Text | None


class Unattended(Record, tag="command.unattended"):
    on: bool


class Undo(Record, tag="command.undo"):
    checkpoint: int | None


class Deliver(Record, tag="command.deliver"):
    sha: str | None


class Override(Record, tag="command.override"):
    reason: Text


class Stop(Record, tag="command.stop"):
    pass


class Retry(Record, tag="command.retry"):
    pass


class Why(Record, tag="command.why"):
    pass


class Help(Record, tag="command.help"):
    pass


class Unclear(Record, tag="command.unclear"):
    hint: str
    """One line that shows the right form. It never repeats what the person wrote."""


Command = (
    Answer
    | Triage
    | Fix
    | Unattended
    | Undo
    | Deliver
    | Override
    | Stop
    | Retry
    | Why
    | Help
    | Unclear
)

_BARE: dict[str, Command] = {
    "triage": Triage(),
    "stop": Stop(),
    "retry": Retry(),
    "why": Why(),
    "help": Help(),
    "": Help(),
}
_HINTS = {
    "answer": "Write `/autoloop answer [Q12] 2` to pick an option (from 1), or answer in words.",
    "unattended": "Write `/autoloop unattended on` or `/autoloop unattended off`.",
    "undo": "Write `/autoloop undo`, or `/autoloop undo 2` to go back to checkpoint 2.",
    "deliver": "Write `/autoloop deliver`, or `/autoloop deliver SHA` with 7 to 40 hex digits.",
    "override": "Write `/autoloop override REASON`. The reason is recorded.",
}
_UNKNOWN = (
    "Write `/autoloop` and one of `answer`, `triage`, `fix`, `unattended`, `undo`, `deliver`, "
    "`override`, `stop`, `retry`, `why` or `help`."
)
_UNDER_QUOTE = "That `/autoloop` line is part of the quote above it. Put a blank line between them."
_TOO_MANY = f"Nothing was done: a comment may hold at most {MAX_COMMANDS} `/autoloop` commands."

_START = re.compile(r" {0,3}(?ai:/autoloop)[:,]?(?!\S)")
_END_OF_WORD = r"(?:[.,:;)!]?(?:\s+|\Z))"
_CARD = re.compile(rf"\s*\[?[Qq]([0-9]+)\]?{_END_OF_WORD}")
_CHOICE = re.compile(rf"[^\S\n]*([0-9]{{1,2}}){_END_OF_WORD}|\s*([0-9]{{1,2}})\s*\Z")
_UNATTENDED = re.compile(rf"\s*unattended{_END_OF_WORD}", re.IGNORECASE)


def parse_commands(body: str, shelf: Shelf) -> tuple[Command, ...]:
    """Each command, in order. Its free text runs up to the next one, less what is quoted."""
    passages: list[list[Line]] = []
    for line in read_lines(body):
        if line.place in (Place.PROSE, Place.UNDER_QUOTE) and _START.match(line.source):
            passages.append([line])
        elif passages:
            passages[-1].append(line)
    if len(passages) > MAX_COMMANDS:
        return (Unclear(_TOO_MANY),)
    return tuple(_parse(passage, shelf) for passage in passages)


def own_words(body: str) -> str:
    """A comment without its quotes, hidden parts and e-mail trailer. Code stays."""
    return _unquoted(read_lines(body)).lstrip("\n")


def _unquoted(lines: Iterable[Line]) -> str:
    kept = [""]
    for line in lines:
        words = "" if line.place is Place.QUOTE else line.words
        if line.place is Place.CODE or words.strip() or kept[-1].strip():
            kept.append(words)
    return "\n".join(kept[1:]).rstrip()


def _parse(passage: list[Line], shelf: Shelf) -> Command:
    if passage[0].place is Place.UNDER_QUOTE:
        return Unclear(_UNDER_QUOTE)
    first, newline, below = _unquoted(passage).partition("\n")
    _, verb, argument, *_ = *first.split(maxsplit=2), "", ""
    verb = verb.lower().rstrip(".,:!?")
    text = argument + newline + below
    match verb:
        case "answer":
            command = _answer(text, shelf)
        case "fix":
            command = _fix(text, shelf)
        case "override":
            command = Override(shelf.put(text.strip())) if text.strip() else None
        case _:
            command = _BARE.get(verb) or _with_argument(verb, argument)
    return command or Unclear(_HINTS.get(verb, _UNKNOWN))


def _with_argument(verb: str, argument: str) -> Command | None:
    """These take nothing more on their line: "deliver after Friday" must not deliver now."""
    argument = argument.strip().rstrip(".!").strip("`").lower()
    if verb == "unattended" and argument in ("on", "off"):
        return Unattended(argument == "on")
    if verb == "undo" and (found := re.fullmatch(r"(?:(?:checkpoint )?([0-9]{1,9}))?", argument)):
        return Undo(int(found[1]) if found[1] else None)
    if verb == "deliver" and re.fullmatch(r"(?:[0-9a-f]{7,40})?", argument):
        return Deliver(argument or None)
    return None


def _answer(text: str, shelf: Shelf) -> Command | None:
    card = choice = None
    if found := _CARD.match(text):
        if len(found[1]) > 9:
            return None
        card, text = int(found[1]), text[len(found[0].rstrip()) :]
    if found := _CHOICE.match(text):
        choice, text = int(found[1] or found[2]), text[found.end() :]
    if choice == 0 or (choice is None and not text.strip()):
        return None
    return Answer(card, choice, _shelve(text, shelf))


def _fix(text: str, shelf: Shelf) -> Command:
    if not (keyword := _UNATTENDED.match(text)):
        return Fix(asks_for_unattended(text), _shelve(text, shelf))
    text = text[keyword.end() :]
    if text.lower() in ("off", "no", "false"):
        return Unclear(_HINTS["unattended"])
    return Fix(True, _shelve(text, shelf))


def _shelve(text: str, shelf: Shelf) -> Text | None:
    return shelf.put(text.strip()) if text.strip() else None
