"""The commands that control work: `answer`, `resolve`, `stop`, `retry`, `pause` and `resume`."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from bot.errors import BadUsage, Failure
from bot.reports.numbers import number_of
from bot.terminal import print_text

if TYPE_CHECKING:
    from bot.settings.operator import OperatorSettings
    from bot.store.queries import StoredCard
    from bot.store.store import Store

app = typer.Typer()

Card = Annotated[str, typer.Argument(help="The card's id: Q12.")]
Subject = Annotated[str, typer.Argument(help="A run, R12, or all at OWNER/REPO#N.")]
Place = Annotated[str | None, typer.Argument(help="OWNER or OWNER/REPO. Default: everything.")]


@app.command()
def answer(
    card: Card,
    words: Annotated[
        list[str], typer.Argument(help="An option's number (from 1), words, or both.")
    ],
) -> None:
    """Answer a question."""
    from bot.cli.operator import Operator
    from kernel.cards import AnswerCard
    from kernel.facts import AnswerRefused

    operator = Operator()
    stored = _open_card(operator.store, card)
    choice = int(words[0]) - 1 if re.fullmatch("[0-9]{1,2}", words[0]) else None
    remark = " ".join(words if choice is None else words[1:]).strip()
    text = operator.text(remark) if remark else None
    response = AnswerCard(stored.card.number, operator.name, choice, text)
    for fact in operator.send(stored.stream, response).facts:
        if isinstance(fact, AnswerRefused):
            raise Failure(fact.problem)
    print_text(f"Answered Q{stored.card.number}.")


@app.command()
def resolve(
    card: Card, reason: Annotated[list[str] | None, typer.Argument(help="Recorded.")] = None
) -> None:
    """Close a notice, or an agent's question that needs no answer any more."""
    from bot.cli.operator import Operator
    from kernel.cards import ResolveCard

    operator = Operator()
    stored = _open_card(operator.store, card)
    number, why = stored.card.number, operator.text(" ".join(reason)) if reason else "Seen."
    if not operator.send(stored.stream, ResolveCard(number, why, operator.name)).facts:
        raise Failure(f"Something waits for the answer to Q{number}. Use `autoloop answer`.")
    print_text(f"Closed Q{number}.")


def _open_card(store: Store, text: str) -> StoredCard:
    from bot.store.queries import find_card
    from kernel.facts import CardAnswered

    number = number_of("Q", text)
    if (stored := find_card(store, number)) is None:
        raise Failure(f"There is no card Q{number}. `autoloop cards` lists the open ones.")
    if isinstance(stored.closing, CardAnswered):
        raise Failure(f"Q{number} was answered by {stored.closing.answer.by}.")
    if not stored.open:
        raise Failure(f"Q{number} is no longer open.")
    return stored


@app.command()
def stop(subject: Subject) -> None:
    """Stop a run, or what is under way at an issue or pull request."""
    if not _steer(subject, "stop"):
        raise Failure(f"{subject} has nothing to stop.")
    print_text(f"Stopped {subject}.")


@app.command()
def retry(subject: Subject) -> None:
    """Try a failed run or a blocked delivery again now."""
    if not _steer(subject, "retry"):
        raise Failure(f"{subject} has nothing to try again.")
    print_text(f"{subject} will be tried again.")


def _steer(subject: str, action: Literal["stop", "retry"]) -> bool:
    """Stop or retry a run, or the work at an issue or pull request. Return whether any changed."""
    from bot.cli.operator import Operator
    from bot.reports.why import find_item
    from bot.store.queries import find_run
    from kernel.threads import RetryRun, StopRun
    from pipeline.places import Steer

    operator = Operator()
    if "/" in subject:
        key = find_item(operator.store, subject)
        streams = {entry.stream for entry in operator.store.history(key)}
        steer = Steer(int(key.partition("#")[2]), action, operator.name)
        outcomes = [operator.send(stream, steer) for stream in sorted(streams)]
        return any(outcome.facts for outcome in outcomes)
    number = number_of("R", subject)
    if (run := find_run(operator.store, number)) is None:
        raise Failure(f"There is no run R{number}.")
    kind = StopRun if action == "stop" else RetryRun
    return bool(operator.send(run.stream, kind(number, operator.name)).facts)


@app.command()
def pause(
    place: Place = None,
    reason: Annotated[str | None, typer.Option(help="Recorded.")] = None,
    until: Annotated[
        str | None, typer.Option(help="When it ends: 2030-01-31T09:00Z, or 2h from now.")
    ] = None,
) -> None:
    """Hold everything, an owner or a repository: nothing merges or starts there."""
    from bot.cli.operator import Operator
    from bot.cli.options import parsed
    from bot.reports.moments import future_moment
    from bot.timestamps import iso
    from kernel.operator import STREAM, Pause

    operator, scope = Operator(), _scope(place)
    now = operator.store.clock()
    end = None if until is None else parsed("--until", lambda text: future_moment(text, now), until)
    _check_names(operator.settings, place)
    why = operator.text(reason) if reason else None
    operator.send(STREAM, Pause(scope=scope, by=operator.name, reason=why, until=end))
    paused = f"Paused {scope} until {iso(end)}" if end else f"Paused {scope}"
    print_text(f"{paused}. Runs that have started go on; `autoloop stop` ends one.")


@app.command()
def resume(
    place: Place = None,
    agent: Annotated[str | None, typer.Option(help="Resume this agent instead.")] = None,
) -> None:
    """End a pause."""
    from bot.cli.operator import Operator
    from kernel.operator import STREAM, Resume, agent_scope

    operator, scope = Operator(), agent_scope(agent) if agent else _scope(place)
    resumed = operator.send(STREAM, Resume(scope, operator.name)).facts
    if not resumed:  # A repository or agent that was removed while paused can still be resumed.
        _check_names(operator.settings, place, agent)
    print_text(f"Resumed {scope}." if resumed else f"There was no pause on {scope}.")
    if rest := operator.store.pauses():
        print_text(f"Still paused: {', '.join(rest)}.")


def _check_names(settings: OperatorSettings, place: str | None, agent: str | None = None) -> None:
    if agent:
        from bot.features.runs.handlers import agent_problem
        from bot.settings.rules import RulesFile

        if problem := agent_problem(RulesFile(settings).current(), agent, None):
            raise BadUsage(problem)
    elif place:
        from bot.cli.places import check_place

        check_place(settings, place)


def _scope(place: str | None) -> str:
    from kernel.operator import EVERYTHING, place_scope

    if place is not None and not re.fullmatch(r"[\w-]+(/[\w.-]+)?", place):
        raise BadUsage(f"{place!r} is not OWNER or OWNER/REPO.")
    return EVERYTHING if place is None else place_scope(place)
