"""The process of one issue's triage.

A new issue or a command orders `ObserveIssue`. If the observation allows it, a run of the agent is
queued, and its verdict goes to GitHub by `ApplyTriage`. A sweep has read the issue already, so it
queues the run at once. The stream's only state is the kernel's thread, while that is open.
"""

from typing import Literal, assert_never

from kernel import operator, threads, timers
from kernel.facts import RunFinished, TimerSet
from kernel.receipts import Receipt
from kernel.records import Fact, Input, Record
from kernel.retries import EffectFailed
from kernel.state import Job, Notice
from kernel.turn import Turn
from pipeline import commands
from pipeline.comments.records import Commanded, accept, decline
from pipeline.places import Steer
from pipeline.settings import BadSettings, Settings, TriageSettings
from pipeline.triage.records import (
    Applied,
    ApplyTriage,
    Dropped,
    IssueEnded,
    IssueObservation,
    IssueOpened,
    ObserveIssue,
    Swept,
    TriageBrief,
    TriageJudged,
    TriageRequested,
)
from pipeline.triage.verdict import TriageVerdict

NOT_SET_UP = (
    "Triage is not set up here. A maintainer can switch it on by naming an agent under "
    "`issues.triage` in `.github/autoloop.yml`."
)
SWITCHED_OFF = "autoloop is switched off here: `.github/autoloop.yml` has `mode: off`."
CLOSED = "The issue is not open."
NOT_UNASKED = "In shadow mode, only `autoloop triage` starts the agent."


class Nothing(Record, tag="triage.state"):
    """The state of a triage, which is empty."""


def triage_settings(settings: Settings | BadSettings) -> TriageSettings | str:
    """Return the settings for triage, or a message that says why there is no triage."""
    if settings.mode == "off":
        return SWITCHED_OFF
    if isinstance(settings, BadSettings):
        return settings.problem
    return settings.triage or NOT_SET_UP


class TriageProcess:
    initial = Nothing()

    def evolve(self, state: Nothing, fact: Fact) -> Nothing:
        return state

    def decide(self, turn: Turn[Nothing], input: Input) -> None:
        match input:
            case IssueOpened(item=item):
                turn.order(ObserveIssue(item))
            case Commanded():
                _obey(turn, input)
            case IssueObservation(look=ObserveIssue(commanded=Commanded() as commanded)):
                _on_command(turn, input, commanded)
            case IssueObservation() if not turn.desk.threads and not input.triaged:
                _on_new_issue(turn, input)
            case Swept(item=item) if not turn.desk.threads:
                requested = TriageRequested(item, input.by, sweep=True)
                _begin(turn, requested, input.agent, TriageBrief(item, input.shadow))
            case Applied() | Dropped():
                turn.record(input.item, input)
            case EffectFailed(effect=ObserveIssue(item=item) | ApplyTriage(item=item), error=error):
                turn.record(item, Dropped(item, error))
            case IssueEnded():
                threads.stop(turn, turn.stream, CLOSED)
            case Steer(wish=action, by=by):
                _steer(turn, action, by)
            case _:
                pass  # The issue is triaged or being triaged already, or the input is not ours.

    def react(self, turn: Turn[Nothing], fact: Fact) -> None:
        match fact:
            case RunFinished(
                job=Job(brief=TriageBrief() as brief),
                receipt=Receipt(report=TriageVerdict() as verdict),
            ):
                turn.record(brief.item, TriageJudged(verdict, brief.shadow))
                if verdict.writes and not brief.shadow:
                    turn.order(ApplyTriage(brief.item, verdict, fact.job.sweep))
            case TimerSet(thread=name, timer=timer):
                # An issue could otherwise talk the agent into waking itself for ever.
                timers.cancel_timer(turn, turn.desk.threads[name], timer.key)
            case _:
                pass  # No other fact needs a follow-up.


def _obey(turn: Turn[Nothing], commanded: Commanded) -> None:
    command = commanded.command
    assert isinstance(command, commands.TriageStreamCommand), "The router sends a triage no other."
    match command:
        case commands.TriageCommand():
            turn.order(ObserveIssue(commanded.comment.item, commanded))
        case commands.StopCommand():
            _steer_by_comment(turn, "stop", commanded)
        case commands.RetryCommand():
            _steer_by_comment(turn, "retry", commanded)
        case _:
            assert_never(command)


def _on_new_issue(turn: Turn[Nothing], observation: IssueObservation) -> None:
    """Start the triage of a new issue. If broken settings prevent that, tell the operator."""
    item, triage = observation.look.item, _settings_or_refusal(observation)
    if isinstance(triage, TriageSettings) and observation.settings.mode == "shadow":
        turn.record(item, Dropped(item, NOT_UNASKED))
    elif isinstance(triage, TriageSettings):
        _begin(
            turn,
            TriageRequested(item, None),
            triage.agent,
            TriageBrief(item, shadow=False),
            observation.stranger,
        )
    elif triage not in (NOT_SET_UP, SWITCHED_OFF, CLOSED):
        turn.record(item, Dropped(item, triage))
        notice = Notice(f"New issues in {item.repo.name} can't be triaged", triage)
        operator.tell(turn, notice, once_a_day=f"triage/{item.repo.id}")


def _on_command(turn: Turn[Nothing], observation: IssueObservation, commanded: Commanded) -> None:
    """Start a new triage in place of any that is under way, or reply why not."""
    item, comment, triage = (
        observation.look.item,
        commanded.comment,
        _settings_or_refusal(observation),
    )
    if isinstance(triage, str):
        decline(turn, comment, triage)
        return
    accept(turn, comment, commanded.command)
    threads.stop(turn, turn.stream, f"{comment.by} asked for a new triage.")
    brief = TriageBrief(item, observation.settings.mode == "shadow", observation.text)
    _begin(turn, TriageRequested(item, comment.by), triage.agent, brief)


def _settings_or_refusal(observation: IssueObservation) -> TriageSettings | str:
    """Return the settings for triage, or a message that says why this issue can't be triaged."""
    triage = triage_settings(observation.settings)
    if isinstance(triage, str):
        return triage
    return observation.agent_problem or (triage if observation.open else CLOSED)


def _begin(
    turn: Turn[Nothing],
    requested: TriageRequested,
    agent: str,
    brief: TriageBrief,
    stranger: str | None = None,
) -> None:
    item = requested.item
    turn.record(item, requested)
    job = Job(
        agent=agent,
        task="triage",
        brief=brief,
        repo=item.repo.name,
        stranger=stranger,
        sweep=requested.sweep,
        needs_report=True,
    )
    threads.queue(turn, turn.stream, item, job)


def _steer_by_comment(
    turn: Turn[Nothing], action: Literal["stop", "retry"], commanded: Commanded
) -> None:
    comment = commanded.comment
    if _steer(turn, action, comment.by):
        accept(turn, comment, commanded.command)
    else:
        decline(turn, comment, "The triage has no such run any more, or none failed.")


def _steer(turn: Turn[Nothing], action: Literal["stop", "retry"], by: str) -> bool:
    """Stop or retry the triage, and return whether there was anything to stop or retry."""
    match action:
        case "stop":
            return threads.stop(turn, turn.stream, f"{by} stopped it.")
        case "retry":
            return threads.retry(turn, turn.stream, by)
        case _:
            assert_never(action)
