"""The stream of a repository's comments, which checks each command and routes it.

A comment arrives as `CommentPosted`. The effect `Vet` looks up its author's access, the open
questions and the work under way, and returns them as `Vetted`. Each command is then refused with a
reply, carried out here, or sent on as `Commanded` to the recipient that the table in
`pipeline.commands` names.
"""

from dataclasses import field
from typing import Any, assert_never

from kernel.cards import AnswerCard
from kernel.records import Effect, Fact, Input, Record
from kernel.state import Audience
from kernel.text import Text
from kernel.turn import Turn
from pipeline import commands, places
from pipeline.commands import Command
from pipeline.comments.records import SWAPPED, Commanded, Comment, IssueText, accept, decline
from pipeline.settings import BadSettings, Settings

REPLIES_TO_A_STRANGER = 10
"""How many refusals a person without write access is sent in one hour and repository.

Each reply is a write, and GitHub allows an installation 500 writes an hour.
"""


class CommentPosted(Input, tag="comment.posted"):
    comment: Comment
    commands: tuple[Command, ...]
    words: Text | None = None
    """A reporter's plain reply, which may answer a question."""
    edited: bool = False
    issue: IssueText | None = None
    """The issue's text. It is set only if a command starts work on the issue."""
    may_be_edited: bool = False
    """True if polling found it in a review. It takes a further request to learn of an edit."""
    mention: Text | None = None
    """The words of a comment that may address the App. `Vet` makes a question of them if so."""


class Vet(Effect, tag="comment.vet"):
    """Look up what is needed to judge a comment's commands. The result is `Vetted`."""

    posted: CommentPosted

    @property
    def key(self) -> str:
        return f"vet/{self.posted.comment.key}/{self.posted.edited}"

    @property
    def lane(self) -> str:
        return f"vet/{self.posted.comment.item.number}"


class AskedQuestion(Record, tag="comment.asked"):
    """A question that was asked on the comment's issue or pull request."""

    card: int
    stream: str
    audience: Audience
    approval: bool
    open: bool
    answered_by: str | None = None


class Vetted(Input, tag="comment.vetted"):
    posted: CommentPosted
    writer: bool
    settings: Settings | BadSettings
    questions: tuple[AskedQuestion, ...]
    """The questions that were asked there before the comment, oldest first."""
    busy: tuple[str, ...]
    """The streams that are working on the comment's issue or pull request."""
    swapped: bool = False
    """Whether the issue's text may have been changed since the comment was written."""
    overtaken: bool = False
    """Whether a delivery was requested there after the comment was written."""


class Explain(Effect, tag="comment.explain"):
    """Reply with the history that `autoloop why` prints."""

    comment: Comment

    @property
    def key(self) -> str:
        return f"explain/{self.comment.key}"


class PostHelp(Effect, tag="comment.help"):
    comment: Comment

    @property
    def key(self) -> str:
        return f"help/{self.comment.key}"


class StrangerRefused(Fact, tag="comment.stranger_refused"):
    by: str
    hour: int


class Refusals(Record, tag="comment.refusals"):
    """How many refusals each person without write access has been sent in the latest hour."""

    hour: int = 0
    counts: dict[str, int] = field(default_factory=dict)


class CommentsProcess:
    initial = Refusals()

    def evolve(self, state: Refusals, fact: Fact) -> Refusals:
        if not isinstance(fact, StrangerRefused):
            return state
        counts = state.counts if state.hour == fact.hour else {}
        return Refusals(fact.hour, {**counts, fact.by: counts.get(fact.by, 0) + 1})

    def decide(self, turn: Turn[Refusals], input: Input) -> None:
        match input:
            case CommentPosted():
                turn.order(Vet(input))
            case Vetted(settings=settings) if settings.mode == "on":
                _route(turn, input)
            case _:
                pass

    def react(self, turn: Turn[Refusals], fact: Fact) -> None:
        pass


def _route(turn: Turn[Refusals], vetted: Vetted) -> None:
    posted = vetted.posted
    if posted.edited:
        _refuse(turn, vetted, "Commands in an edited comment don't run. Post a new comment.")
        return
    if not posted.commands:
        for asked in vetted.questions:
            if asked.open and _may_answer_as_reporter(posted.comment, asked):
                _send_answer(turn, posted.comment, asked, None, posted.words)
    for command in posted.commands:
        if problem := _dispatch(turn, vetted, command):
            _refuse(turn, vetted, problem)


def _dispatch(turn: Turn[Refusals], vetted: Vetted, command: Command) -> str | None:
    """Carry out or forward a command. If it can't run, return the reason."""
    if isinstance(command, commands.UnclearCommand):
        return command.hint
    if isinstance(command, commands.AnswerCommand):
        return _answer(turn, vetted, command)  # Some questions can be answered without access.
    definition = commands.definition_of(command)
    if refusal := _refusal(vetted, definition):
        return refusal
    if isinstance(command, commands.ForwardedCommand):
        return _forward(turn, vetted, command, definition.recipient)
    comment = vetted.posted.comment
    accept(turn, comment, command)
    match command:
        case commands.HelpCommand():
            turn.order(PostHelp(comment))
        case commands.WhyCommand():
            turn.order(Explain(comment))
        case _:
            assert_never(command)
    return None


def _refusal(vetted: Vetted, definition: commands.Definition[Any]) -> str | None:
    if not vetted.writer:
        return "That command needs write access to this repository. Ask a maintainer to write it."
    if definition.reads_issue and vetted.swapped:
        return SWAPPED
    if definition.can_be_overtaken and vetted.overtaken:
        return (
            "That was written before the latest request to deliver, so it did not run. "
            "Write it again if it still holds."
        )
    on_pull_request = vetted.posted.comment.on_pull_request
    match definition.applies_to:
        case "pull request":
            return None if on_pull_request else "That works only on a pull request."
        case "issue":
            return "That works only on an issue." if on_pull_request else None
        case "either":
            return None
        case _:
            assert_never(definition.applies_to)


def _forward(
    turn: Turn[Refusals], vetted: Vetted, command: Command, recipient: commands.Recipient[Any]
) -> str | None:
    """Send a command to its recipient's streams. If there is none, return the reason."""
    comment = vetted.posted.comment
    deliveries = places.deliveries_stream(comment.item.repo.id)
    match recipient.name:
        case "delivery":
            streams = [deliveries]
        case "triage":
            streams = [places.triage_stream(comment.item)]
        case "mission" if comment.on_pull_request:
            missions = [stream for stream in vetted.busy if stream.startswith("mission/")]
            streams = missions or [places.mission_stream(comment.item)]
        case "mission":
            streams = [places.mission_stream(comment.item)]
        case "ask":
            streams = [places.ask_stream(comment.item)]
        case "work under way":
            # A delivery is the later stage, so a command on a mission's pull request means the
            # delivery.
            if deliveries in vetted.busy or (comment.on_pull_request and not vetted.busy):
                streams = [deliveries]
            elif vetted.busy:
                streams = list(vetted.busy)
            else:
                return "Nothing is under way here."
        case "comments":
            raise ValueError(f"{command.tag} is not a command to forward")
        case _:
            assert_never(recipient.name)
    commanded = Commanded(
        comment=comment, command=command, settings=vetted.settings, issue=vetted.posted.issue
    )
    for stream in streams:
        turn.send(stream, commanded)
    return None


def _answer(turn: Turn[Refusals], vetted: Vetted, answer: commands.AnswerCommand) -> str | None:
    comment = vetted.posted.comment
    meant = [asked for asked in vetted.questions if answer.card in (None, asked.card)]
    still_open = [asked for asked in meant if asked.open]
    if not meant:
        return (
            f"Q{answer.card} is no question here." if answer.card else "No question is open here."
        )
    if not still_open:
        last = meant[-1]
        how = f"was answered by {last.answered_by}" if last.answered_by else "is no longer open"
        return f"Q{last.card} {how}."
    if len(still_open) > 1:
        names = ", ".join(f"Q{asked.card}" for asked in still_open)
        return f"{names} are open. Say which, as in `/autoloop answer Q{still_open[0].card} 1`."
    asked = still_open[0]
    if not vetted.writer and not _may_answer_as_reporter(comment, asked):
        return f"Answering Q{asked.card} needs write access to this repository."
    _send_answer(turn, comment, asked, answer.choice, answer.text)
    return None


def _may_answer_as_reporter(comment: Comment, asked: AskedQuestion) -> bool:
    return asked.audience == "reporter" and not asked.approval and comment.by == comment.reporter


def _send_answer(
    turn: Turn[Refusals],
    comment: Comment,
    asked: AskedQuestion,
    choice: int | None,
    text: Text | None,
) -> None:
    index = None if choice is None else choice - 1
    turn.send(
        asked.stream,
        AnswerCard(card=asked.card, by=comment.by, choice=index, text=text, via=comment),
    )


def _refuse(turn: Turn[Refusals], vetted: Vetted, reason: str) -> None:
    comment = vetted.posted.comment
    if not vetted.writer:
        hour = int(turn.now // 3600)
        if turn.own.hour == hour and turn.own.counts.get(comment.by, 0) >= REPLIES_TO_A_STRANGER:
            return
        turn.record(None, StrangerRefused(comment.by, hour))
    decline(turn, comment, reason)
