"""One issue's triage. Its stream holds nothing but the thread, and nothing once that is over."""

from kernel import operator, threads, timers
from kernel.facts import RunFinished, TimerSet
from kernel.receipts import Receipt
from kernel.records import Fact, Input, Record
from kernel.retries import EffectFailed
from kernel.state import Job, Notice
from kernel.turn import Turn
from pipeline import commands
from pipeline.comments.said import Commanded, accept, decline
from pipeline.places import Steer
from pipeline.settings import BadSettings, Settings, TriageSettings
from pipeline.triage.records import (
    Applied,
    Apply,
    Brief,
    Dropped,
    IssueEnded,
    IssueOpened,
    Judged,
    Look,
    Requested,
    Seen,
    Swept,
)
from pipeline.triage.verdict import Verdict

NOT_SET_UP = "Triage is not set up here: see `issues.triage` in `.github/autoloop.yml`."
SWITCHED_OFF = "The repository's `mode` is `off`."
CLOSED = "The issue is not open."
NOT_UNASKED = "In shadow mode, only `autoloop triage` starts the agent."


class Nothing(Record, tag="triage.state"):
    pass


def triage_settings(settings: Settings | BadSettings) -> TriageSettings | str:
    """The settings, or why there is no triage under them."""
    if settings.mode == "off":
        return SWITCHED_OFF
    if isinstance(settings, BadSettings):
        return settings.problem
    return settings.triage or NOT_SET_UP


class TriageProcess:
    initial = Nothing()

    def evolve(self, own: Nothing, fact: Fact) -> Nothing:
        return own

    def decide(self, turn: Turn[Nothing], input: Input) -> None:
        match input:
            case IssueOpened(item=item):
                turn.order(Look(item))
            case Commanded(command=commands.Triage(), comment=comment):
                turn.order(Look(comment.item, input))
            case Seen(look=Look(commanded=Commanded() as commanded)):
                _on_command(turn, input, commanded)
            case Seen() if not turn.desk.threads and not input.triaged:
                _on_new_issue(turn, input)
            case Swept(item=item) if not turn.desk.threads:
                requested = Requested(item, input.by, sweep=True)
                _begin(turn, requested, input.agent, Brief(item, input.shadow))
            case Applied() | Dropped():
                turn.record(input.item, input)
            case EffectFailed(effect=Look(item=item) | Apply(item=item), error=error):
                turn.record(item, Dropped(item, error))
            case IssueEnded():
                threads.stop(turn, turn.stream, CLOSED)
            case Steer(wish=wish, by=by):
                _steer(turn, wish == "stop", by)
            case Commanded(command=commands.Stop() | commands.Retry() as command, comment=comment):
                if _steer(turn, isinstance(command, commands.Stop), comment.by):
                    accept(turn, comment, command)
                else:
                    decline(turn, comment, "The triage has no such run any more, or none failed.")

    def react(self, turn: Turn[Nothing], fact: Fact) -> None:
        match fact:
            case RunFinished(
                job=Job(brief=Brief() as brief), receipt=Receipt(report=Verdict() as verdict)
            ):
                turn.record(brief.item, Judged(verdict, brief.shadow))
                if verdict.writes and not brief.shadow:
                    turn.order(Apply(brief.item, verdict, fact.job.sweep))
            case TimerSet(thread=name, timer=timer):
                # An issue could otherwise talk the agent into waking itself for ever.
                timers.cancel_timer(turn, turn.desk.threads[name], timer.key)


def _on_new_issue(turn: Turn[Nothing], seen: Seen) -> None:
    item, found = seen.look.item, _agreed(seen)
    if isinstance(found, TriageSettings) and seen.settings.mode == "shadow":
        turn.record(item, Dropped(item, NOT_UNASKED))
    elif isinstance(found, TriageSettings):
        _begin(turn, Requested(item, None), found.agent, Brief(item, shadow=False), seen.stranger)
    elif found not in (NOT_SET_UP, SWITCHED_OFF, CLOSED):
        turn.record(item, Dropped(item, found))
        notice = Notice(f"New issues in {item.repo.name} can't be triaged", found)
        operator.tell(turn, notice, once_a_day=f"triage/{item.repo.id}")


def _on_command(turn: Turn[Nothing], seen: Seen, commanded: Commanded) -> None:
    item, comment, found = seen.look.item, commanded.comment, _agreed(seen)
    if isinstance(found, str):
        decline(turn, comment, found)
        return
    accept(turn, comment, commanded.command)
    threads.stop(turn, turn.stream, f"{comment.by} asked for a new triage.")
    brief = Brief(item, seen.settings.mode == "shadow", seen.text)
    _begin(turn, Requested(item, comment.by), found.agent, brief)


def _agreed(seen: Seen) -> TriageSettings | str:
    found = triage_settings(seen.settings)
    if isinstance(found, str):
        return found
    return seen.agent_problem or (found if seen.open else CLOSED)


def _begin(
    turn: Turn[Nothing], requested: Requested, agent: str, brief: Brief, stranger: str | None = None
) -> None:
    item = requested.item
    turn.record(item, requested)
    job = Job(agent, "triage", brief, item.repo.name, stranger, requested.sweep, needs_report=True)
    threads.queue(turn, turn.stream, item, job)


def _steer(turn: Turn[Nothing], stop: bool, by: str) -> bool:
    if stop:
        return threads.stop(turn, turn.stream, f"{by} stopped it.")
    return threads.retry(turn, turn.stream, by)
