"""The `/autoloop` commands that people write in comments.

Each command is a record, and has a row in the table `Commands`. The parser, the help text and the
routing in `pipeline.comments.process` all read that table. The type check ties the parts together:
`definition_of` needs a row for every record, a row's parser must return a command that its
recipient takes, and each recipient has an exhaustive match over its commands.
"""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum
from typing import Any, Generic, Literal, TypeVar, assert_never

from kernel.records import Record
from kernel.text import Text, TextBuffer
from pipeline.comments.quoting import Line, Place, read_lines
from pipeline.phrases import asks_for_unattended

MAX_COMMANDS = 20


class AnswerCommand(Record, tag="command.answer"):
    card: int | None
    choice: int | None
    """The number of the chosen option, counted from 1."""
    text: Text | None


class TriageCommand(Record, tag="command.triage"):
    pass


class FixCommand(Record, tag="command.fix"):
    unattended: bool
    instructions: Text | None


class AskCommand(Record, tag="command.ask"):
    question: Text


class UnattendedCommand(Record, tag="command.unattended"):
    on: bool


class UndoCommand(Record, tag="command.undo"):
    checkpoint: int | None


class DeliverCommand(Record, tag="command.deliver"):
    sha: str | None
    urgent: bool = False


class ReviewCommand(Record, tag="command.review"):
    pass


class OverrideCommand(Record, tag="command.override"):
    reason: Text


class StopCommand(Record, tag="command.stop"):
    pass


class RetryCommand(Record, tag="command.retry"):
    pass


class WhyCommand(Record, tag="command.why"):
    pass


class HelpCommand(Record, tag="command.help"):
    pass


class UnclearCommand(Record, tag="command.unclear"):
    hint: str
    """One line that shows the right form. It never repeats what the person wrote."""


SteeringCommand = StopCommand | RetryCommand
DeliveryCommand = DeliverCommand | ReviewCommand | OverrideCommand | SteeringCommand
TriageStreamCommand = TriageCommand | SteeringCommand
MissionCommand = FixCommand | UnattendedCommand | UndoCommand | SteeringCommand
AskStreamCommand = AskCommand | SteeringCommand
ForwardedCommand = DeliveryCommand | TriageStreamCommand | MissionCommand | AskStreamCommand
LocalCommand = AnswerCommand | WhyCommand | HelpCommand
"""A command that the comments process carries out itself."""
Command = ForwardedCommand | LocalCommand | UnclearCommand

Taken = TypeVar("Taken", bound=Command)


@dataclass(frozen=True)
class Recipient(Generic[Taken]):
    """The process that gets a command. The type parameter is the commands that it takes."""

    name: Literal["comments", "delivery", "triage", "mission", "ask", "work under way"]


_COMMENTS = Recipient[LocalCommand]("comments")
_DELIVERY = Recipient[DeliveryCommand]("delivery")
_TRIAGE = Recipient[TriageStreamCommand]("triage")
_MISSION = Recipient[MissionCommand]("mission")
_ASK = Recipient[AskStreamCommand]("ask")
_WORK_UNDER_WAY = Recipient[SteeringCommand]("work under way")


@dataclass(frozen=True, kw_only=True)
class Definition(Generic[Taken]):
    word: str
    parse: Callable[[str, TextBuffer], Taken | UnclearCommand]
    """Reads the text that follows the word, up to the next command."""
    help: tuple[str, str] | None
    """Its usage and its effect, for `/autoloop help`. None if it has no line of its own there."""
    applies_to: Literal["issue", "pull request", "either"]
    recipient: Recipient[Taken]
    reads_issue: bool = False
    """Whether it starts work from the issue's text. A later edit of that text then refuses it."""
    can_be_overtaken: bool = False
    """Whether it is refused if a delivery was requested after it was written."""


_END_OF_WORD = r"(?:[.,:;)!]?(?:\s+|\Z))"
_CARD = re.compile(rf"\s*\[?[Qq]([0-9]+)\]?{_END_OF_WORD}")
_CHOICE = re.compile(rf"[^\S\n]*([0-9]{{1,2}}){_END_OF_WORD}|\s*([0-9]{{1,2}})\s*\Z")
_UNATTENDED = re.compile(rf"\s*unattended{_END_OF_WORD}", re.IGNORECASE)
_ON_OR_OFF = UnclearCommand("Write `/autoloop unattended on` or `/autoloop unattended off`.")


def _parse_answer(text: str, texts: TextBuffer) -> AnswerCommand | UnclearCommand:
    unclear = UnclearCommand(
        "Write `/autoloop answer [Q12] 2` to pick an option (from 1), or answer in words."
    )
    card = choice = None
    if found := _CARD.match(text):
        if len(found[1]) > 9:
            return unclear
        card, text = int(found[1]), text[len(found[0].rstrip()) :]
    if found := _CHOICE.match(text):
        choice, text = int(found[1] or found[2]), text[found.end() :]
    if choice == 0 or (choice is None and not text.strip()):
        return unclear
    return AnswerCommand(card=card, choice=choice, text=_optional_text(text, texts))


def _parse_fix(text: str, texts: TextBuffer) -> FixCommand | UnclearCommand:
    if not (keyword := _UNATTENDED.match(text)):
        return FixCommand(asks_for_unattended(text), _optional_text(text, texts))
    text = text[keyword.end() :]
    if text.lower() in ("off", "no", "false"):
        return _ON_OR_OFF
    return FixCommand(unattended=True, instructions=_optional_text(text, texts))


def _parse_ask(text: str, texts: TextBuffer) -> AskCommand | UnclearCommand:
    if question := _optional_text(text, texts):
        return AskCommand(question)
    return UnclearCommand("Write `/autoloop ask` and your question.")


def _parse_unattended(text: str, texts: TextBuffer) -> UnattendedCommand | UnclearCommand:
    argument = _argument(text)
    return UnattendedCommand(argument == "on") if argument in ("on", "off") else _ON_OR_OFF


def _parse_undo(text: str, texts: TextBuffer) -> UndoCommand | UnclearCommand:
    if found := re.fullmatch(r"(?:(?:checkpoint )?([0-9]{1,9}))?", _argument(text)):
        return UndoCommand(int(found[1]) if found[1] else None)
    return UnclearCommand(
        "Write `/autoloop undo`, or `/autoloop undo 2` to go back to checkpoint 2."
    )


def _parse_deliver(text: str, texts: TextBuffer) -> DeliverCommand | UnclearCommand:
    words = [word.strip("`") for word in _argument(text).split()]
    sha = " ".join(word for word in words if word != "urgent")
    if re.fullmatch(r"([0-9a-f]{7,40})?", sha):
        return DeliverCommand(sha or None, urgent="urgent" in words)
    return UnclearCommand(
        "Write `/autoloop deliver`, `/autoloop deliver urgent`, "
        "or `/autoloop deliver SHA` with 7 to 40 hex digits."
    )


def _parse_override(text: str, texts: TextBuffer) -> OverrideCommand | UnclearCommand:
    if reason := _optional_text(text, texts):
        return OverrideCommand(reason)
    return UnclearCommand("Write `/autoloop override REASON`. The reason is recorded.")


def _argument(text: str) -> str:
    """Return the whole rest of the line, so that "deliver after Friday" does not deliver now."""
    return text.partition("\n")[0].strip().rstrip(".!").strip("`").lower()


def _optional_text(text: str, texts: TextBuffer) -> Text | None:
    return texts.put(text.strip()) if text.strip() else None


class Commands(Enum):
    """The table of commands."""

    ANSWER = Definition(
        word="answer",
        parse=_parse_answer,
        help=(
            "`/autoloop answer [Q12] 2 [remark]`",
            "Pick option 2 of a question, or answer in words",
        ),
        applies_to="either",
        recipient=_COMMENTS,
    )
    TRIAGE = Definition(
        word="triage",
        parse=lambda text, texts: TriageCommand(),
        help=("`/autoloop triage`", "Triage this issue (again)"),
        applies_to="issue",
        recipient=_TRIAGE,
    )
    FIX = Definition(
        word="fix",
        parse=_parse_fix,
        help=("`/autoloop fix [unattended] [instructions]`", "Work on this issue or pull request"),
        applies_to="either",
        recipient=_MISSION,
        reads_issue=True,
    )
    ASK = Definition(
        word="ask",
        parse=_parse_ask,
        help=("`/autoloop ask QUESTION`", "Have an agent read the code and answer"),
        applies_to="either",
        recipient=_ASK,
    )
    UNATTENDED = Definition(
        word="unattended",
        parse=_parse_unattended,
        help=("`/autoloop unattended on`, `off`", "Switch the mode for this issue"),
        applies_to="either",
        recipient=_MISSION,
    )
    UNDO = Definition(
        word="undo",
        parse=_parse_undo,
        help=("`/autoloop undo [checkpoint]`", "Take back the whole task, or back to a checkpoint"),
        applies_to="either",
        recipient=_MISSION,
    )
    DELIVER = Definition(
        word="deliver",
        parse=_parse_deliver,
        help=(
            "`/autoloop deliver [urgent] [SHA]`",
            "Deliver this pull request. An urgent one goes first",
        ),
        applies_to="pull request",
        recipient=_DELIVERY,
        can_be_overtaken=True,
    )
    REVIEW = Definition(
        word="review",
        parse=lambda text, texts: ReviewCommand(),
        help=("`/autoloop review`", "Have the agent review this pull request, and merge nothing"),
        applies_to="pull request",
        recipient=_DELIVERY,
    )
    OVERRIDE = Definition(
        word="override",
        parse=_parse_override,
        help=("`/autoloop override REASON`", "Overrule the agent's blocking review of this commit"),
        applies_to="pull request",
        recipient=_DELIVERY,
    )
    STOP = Definition(
        word="stop",
        parse=lambda text, texts: StopCommand(),
        help=("`/autoloop stop`, `retry`", "End what is under way here, or try it again now"),
        applies_to="either",
        recipient=_WORK_UNDER_WAY,
        can_be_overtaken=True,
    )
    RETRY = Definition(
        word="retry",
        parse=lambda text, texts: RetryCommand(),
        help=None,
        applies_to="either",
        recipient=_WORK_UNDER_WAY,
    )
    WHY = Definition(
        word="why",
        parse=lambda text, texts: WhyCommand(),
        help=("`/autoloop why`", "Tell what happened here, and why"),
        applies_to="either",
        recipient=_COMMENTS,
    )
    HELP = Definition(
        word="help",
        parse=lambda text, texts: HelpCommand(),
        help=None,
        applies_to="either",
        recipient=_COMMENTS,
    )


def definition_of(command: ForwardedCommand | LocalCommand) -> Definition[Any]:
    match command:
        case AnswerCommand():
            return Commands.ANSWER.value
        case TriageCommand():
            return Commands.TRIAGE.value
        case FixCommand():
            return Commands.FIX.value
        case AskCommand():
            return Commands.ASK.value
        case UnattendedCommand():
            return Commands.UNATTENDED.value
        case UndoCommand():
            return Commands.UNDO.value
        case DeliverCommand():
            return Commands.DELIVER.value
        case ReviewCommand():
            return Commands.REVIEW.value
        case OverrideCommand():
            return Commands.OVERRIDE.value
        case StopCommand():
            return Commands.STOP.value
        case RetryCommand():
            return Commands.RETRY.value
        case WhyCommand():
            return Commands.WHY.value
        case HelpCommand():
            return Commands.HELP.value
        case _:
            assert_never(command)


DEFINITIONS: dict[str, Definition[Any]] = {row.value.word: row.value for row in Commands}
"""The table's rows, by their words."""

_WORDS = [f"`{word}`" for word in DEFINITIONS]
_UNKNOWN = f"Write `/autoloop` and one of {', '.join(_WORDS[:-1])} or {_WORDS[-1]}."
_UNDER_QUOTE = "That `/autoloop` line is part of the quote above it. Put a blank line between them."
_TOO_MANY = f"Nothing was done: a comment may hold at most {MAX_COMMANDS} `/autoloop` commands."

_START = re.compile(r" {0,3}(?ai:/autoloop)[:,]?(?!\S)")


def parse_commands(body: str, texts: TextBuffer) -> tuple[Command, ...]:
    """Return a comment's commands. The text of each runs up to the next, and leaves out quotes."""
    passages: list[list[Line]] = []
    for line in read_lines(body):
        if line.place in (Place.PROSE, Place.UNDER_QUOTE) and _START.match(line.source):
            passages.append([line])
        elif passages:
            passages[-1].append(line)
    if len(passages) > MAX_COMMANDS:
        return (UnclearCommand(_TOO_MANY),)
    return tuple(_parse(passage, texts) for passage in passages)


def own_words(body: str) -> str:
    """Return a comment without its quotes, hidden parts and e-mail trailer. Code is kept."""
    return _unquoted(read_lines(body)).lstrip("\n")


def _unquoted(lines: Iterable[Line]) -> str:
    kept = [""]
    for line in lines:
        words = "" if line.place is Place.QUOTE else line.words
        if line.place is Place.CODE or words.strip() or kept[-1].strip():
            kept.append(words)
    return "\n".join(kept[1:]).rstrip()


def _parse(passage: list[Line], texts: TextBuffer) -> Command:
    if passage[0].place is Place.UNDER_QUOTE:
        return UnclearCommand(_UNDER_QUOTE)
    first, newline, below = _unquoted(passage).partition("\n")
    words = first.split(maxsplit=2)
    word = words[1].lower().rstrip(".,:!?") if len(words) > 1 else ""
    rest_of_line = words[2] if len(words) > 2 else ""
    definition: Definition[Command] | None = DEFINITIONS.get(word or Commands.HELP.value.word)
    if definition is None:
        return UnclearCommand(_UNKNOWN)
    return definition.parse(rest_of_line + newline + below, texts)
