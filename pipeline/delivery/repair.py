"""When a delivery starts a repair, and what its steps show meanwhile.

A repair answers all that blocks in one push, so it starts only once the review and the checks have
ended. A mission does the work (`repair_messages`). Its push moves the request on
(`authority.follow`), and the new head is then reviewed and checked like any other.

Nothing here makes a step pass. A `Blocked` verdict becomes `Waiting` while a repair is to come or
under way, and otherwise gains a sentence on why there is none.
"""

from dataclasses import dataclass, replace
from typing import assert_never

from kernel.records import Time
from kernel.turn import Turn
from pipeline.delivery.check_observation import Check
from pipeline.delivery.facts import Bound, Finding, Push, Request, TurnEnded
from pipeline.delivery.failures import Failures
from pipeline.delivery.observation import OpenPhase, PullObservation
from pipeline.delivery.progress import record
from pipeline.delivery.repair_messages import call_off, hand_over
from pipeline.delivery.repair_state import (
    Repair,
    RepairFinished,
    RepairStarted,
    describe_causes,
)
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import (
    STEPS,
    STEPS_BEFORE_MERGE,
    Blocked,
    Skipped,
    Step,
    Steps,
    Verdict,
    Waiting,
    code,
    count,
    span,
)
from pipeline.repair_rounds import Rounds, RoundsReset, RoundStarted, person_who_pushed
from pipeline.repairs import Causes, StartRepair, always_needs_a_yes
from pipeline.settings import FixSettings, RepairSettings, Settings

_CLOCKS_MAY_DIFFER = 5
_SECONDS_TO_SHOW_A_PUSH = 120
_SECONDS_TO_FIND_CONFLICTS = 30
_SECONDS_HELD_UNTOLD = 20 * 60
_AGAIN = "To have it tried again, write `/autoloop retry`."


@dataclass(frozen=True, kw_only=True)
class Situation:
    """One observation of an open pull request, with the verdicts that it has led to."""

    delivery: Delivery
    bound: Bound
    observation: PullObservation
    phase: OpenPhase
    failures: Failures
    steps: Steps


@dataclass(frozen=True, kw_only=True)
class _Blockers:
    """What blocks the pull request, as far as `deliver.repair.for` has it repaired."""

    checks: tuple[Check, ...]
    findings: tuple[Finding, ...] | None
    """None unless the review blocks."""
    conflict: bool

    @property
    def cause(self) -> str:
        findings = None if self.findings is None else len(self.findings)
        return describe_causes([check.name for check in self.checks], findings, self.conflict)

    @property
    def steps(self) -> list[Step]:
        blocked: dict[Step, bool] = {
            "review": self.findings is not None,
            "checks": bool(self.checks),
            "merge": self.conflict,
        }
        return [step for step, is_blocked in blocked.items() if is_blocked]


def consider_repair(turn: Turn[Deliveries], situation: Situation) -> Steps:
    """Start, continue or call off a repair, and return the verdicts to show."""
    rounds = _count_rounds(turn, situation)
    if reason := _why_call_off(situation):
        call_off(turn, situation.delivery, reason)
        situation = replace(situation, delivery=turn.own.by_number[situation.delivery.number])
    settings = situation.phase.settings.repair
    if settings is None or not (blockers := _find_blockers(situation, settings)).steps:
        return situation.steps
    if under_way := _under_way(situation, turn.now):
        verdict = under_way
    elif refusal := _why_no_repair(turn.own, situation, settings, rounds):
        return _with_refusal(situation.steps, blockers, refusal)
    elif wait := _wait_for_the_rest(situation, turn.now):
        verdict = replace(
            wait, reason=f"{code(settings.agent)} will repair {blockers.cause} {wait.reason}"
        )
    else:
        verdict = _repairing(_start(turn, situation, settings, blockers, rounds), turn.now)
    delivery = turn.own.by_number[situation.delivery.number]
    if delivery.has_turn:
        record(turn, delivery, TurnEnded(delivery.number))
    return _with_wait(situation.steps, blockers, settings, verdict)


def find_unreviewed_repair(situation: Situation) -> Blocked | None:
    """Block if a repair was pushed with no yes, and would need one under today's settings.

    A request that was made after the push covers the repair by itself. Each announced push counts,
    since one can arrive although its step is then cancelled or fails.
    """
    delivery, head = situation.delivery, situation.bound.head
    if isinstance(situation.steps.review, Skipped):
        problem = "neither a person nor a reviewer has looked at that"
    elif _needs_a_yes(situation):
        problem = "the settings no longer allow that without a writer's yes"
    else:
        return None
    for repair in delivery.repairs.all:
        is_unapproved = repair.announced and not repair.approved_by
        if is_unapproved and not _has_seen(delivery.request, repair, head):
            return Blocked(
                f"An agent has repaired it, and {problem}. "
                f"Look at it, then vouch for it with `/autoloop deliver {head}`."
            )
    return None


def _needs_a_yes(situation: Situation) -> bool:
    """Say whether today's settings allow no repair without a yes, or allow none at all."""
    repair = situation.phase.settings.repair
    return repair is None or always_needs_a_yes(repair.approve, _fix_settings(situation))


def _fix_settings(situation: Situation) -> FixSettings | None:
    settings = situation.observation.settings
    return settings.fix if isinstance(settings, Settings) else None


def _has_seen(request: Request, repair: Repair, head: str) -> bool:
    """Say whether the request names the head, or was written after the repair was pushed.

    When autoloop received the request shows nothing, since its webhook can be late. The
    request's time is by GitHub's clock, and the repair's by ours.
    """
    names_head = request.sha is not None and head.startswith(request.sha)
    finished = repair.finished
    return names_head or (finished is not None and request.at > finished.at + _CLOCKS_MAY_DIFFER)


def _count_rounds(turn: Turn[Deliveries], situation: Situation) -> Rounds:
    """Return the pull request's count of rounds, having reset it if a person has pushed."""
    bound, before = situation.bound, situation.phase.before
    # GitHub's list of pushes can lag behind the webhook that moved the request.
    last_push = Push(before="", after=bound.head, by=bound.pushed_by or "", at=bound.pushed_at)
    person = person_who_pushed(before.rounds, before.pushes)
    if person is None and bound.pushed_by:
        person = person_who_pushed(before.rounds, [last_push])
    if person is None:
        return before.rounds
    turn.record(situation.delivery.item, RoundsReset(person, turn.now))
    return Rounds(reset_at=turn.now)


def _why_call_off(situation: Situation) -> str | None:
    repair, bound = situation.delivery.repairs.current, situation.bound
    if repair is None or repair.called_off or repair.made(bound.head):
        return None
    if repair.started.head != bound.head:
        return f"{bound.pushed_by or 'Somebody'} pushed to the branch."
    if repair.started.base != bound.base:
        return "The base was changed."
    if situation.phase.settings.repair is None:
        return "Repairs were switched off."
    if _needs_a_yes(situation) and not repair.started.needs_a_yes:
        return "The settings now want a yes to every repair."
    if situation.steps.are_done(STEPS_BEFORE_MERGE) and situation.observation.pull.mergeable:
        return "Nothing is left to repair."
    return None


def _find_blockers(situation: Situation, settings: RepairSettings) -> _Blockers:
    steps, reviewed = situation.steps, situation.delivery.reviewed
    checks_block = "checks" in settings.causes and isinstance(steps.checks, Blocked)
    findings = None
    if "review" in settings.causes and steps.review.on == "findings" and reviewed:
        findings = tuple(reviewed.review.blocking_findings)
    return _Blockers(
        checks=tuple(situation.failures.repairable) if checks_block else (),
        findings=findings,
        conflict="conflicts" in settings.causes and situation.observation.pull.mergeable is False,
    )


def _under_way(situation: Situation, now: Time) -> Verdict | None:
    """Wait while the latest repair is under way, or GitHub has yet to show the new head."""
    repair = situation.delivery.repairs.latest
    if repair is None:
        return None
    if repair.finished is None:
        return _repairing(repair, now)
    has_moved = repair.finished.outcome in ("pushed", "overtaken")
    is_recent = now < repair.finished.at + _SECONDS_TO_SHOW_A_PUSH
    if has_moved and is_recent and repair.started.head == situation.bound.head:
        reason = "Waiting for GitHub to show the new commit."
        return Waiting(reason, on="repair", again_at=situation.delivery.soon(now))
    return None


def _repairing(repair: Repair, now: Time) -> Waiting | Blocked:
    """Show a repair that is under way. It blocks once its agent has long been unable to start."""
    started = repair.started
    reason = (
        f"{code(started.agent)} is repairing {started.cause} "
        f"(round {started.round} of {started.rounds})."
    )
    if repair.question is not None:
        return Waiting(f"{reason} It goes on once Q{repair.question} is answered.", on="answer")
    if repair.hold is None:
        return Waiting(reason, on="repair")
    if now < (deadline := repair.held_since + _SECONDS_HELD_UNTOLD):
        return Waiting(f"{reason} {repair.hold}", on="repair", again_at=deadline)
    return Blocked(
        f"The repair of {started.cause} has been held up for {span(_SECONDS_HELD_UNTOLD)}. "
        f"{repair.hold} Push a fix yourself, or wait: the repair goes on by itself once it can.",
        on="repair",
    )


def _why_no_repair(
    everyone: Deliveries, situation: Situation, settings: RepairSettings, rounds: Rounds
) -> str | None:
    delivery = situation.delivery
    if any(other.revert == delivery.number for other in everyone.by_number.values()):
        return "It is not repaired, since a revert has to undo exactly what was merged."
    if situation.observation.pull.fork:
        return "It is not repaired, since autoloop never pushes to a fork."
    repair = delivery.repairs.latest
    # The same repair of the same commit would end the same way, so only a person starts it again.
    finished = repair.finished if repair and repair.started.head == situation.bound.head else None
    if finished and rounds.reset_at < finished.at and (reason := _why_given_up(finished)):
        return f"{reason} {_AGAIN}"
    if rounds.used >= settings.rounds:
        return (
            f"Repairs have stopped after {count(rounds.used, 'round')}. "
            "To allow more, write `/autoloop retry`."
        )
    return None


def _why_given_up(finished: RepairFinished) -> str | None:
    # A verdict holds only autoloop's own words. The status comment shows an agent's, and the output
    # of a program, which follows the reason's first line.
    own_words = finished.reason.partition("\n")[0] if isinstance(finished.reason, str) else ""
    details = f" {own_words}" if own_words else ""
    match finished.outcome:
        case "failed":
            return f"The repair pushed nothing.{details}"
        case "declined":
            return f"The repair was turned down.{details}"
        case "busy":
            return "It is not repaired, since an agent has other work on this branch."
        case "pushed" | "overtaken" | "cancelled":
            return None
        case _:
            assert_never(finished.outcome)


def _wait_for_the_rest(situation: Situation, now: Time) -> Waiting | None:
    """Wait while something else may yet turn out to block. The reason ends a sentence."""
    delivery, steps, settings = situation.delivery, situation.steps, situation.phase.settings
    pushed_at, mergeable = situation.bound.pushed_at, situation.observation.pull.mergeable
    if isinstance(steps.review, Waiting):
        return Waiting("once the review has ended.", on="repair")
    deadline = pushed_at + settings.settle
    if situation.failures.running:
        deadline = max(pushed_at, delivery.since) + settings.timeouts.checks
    # While there is a conflict, GitHub starts no `pull_request` workflow, so none is waited for.
    is_awaited = isinstance(steps.checks, Waiting) and mergeable is not False
    if now < deadline or is_awaited or steps.checks.on == "rerun":
        again_at = deadline if now < deadline else None
        return Waiting("once the checks have ended.", on="repair", again_at=again_at)
    if mergeable is None and now < max(pushed_at, delivery.judged_at) + _SECONDS_TO_FIND_CONFLICTS:
        reason = "once GitHub has looked for conflicts."
        return Waiting(reason, on="repair", again_at=delivery.soon(now))
    return None


def _start(
    turn: Turn[Deliveries],
    situation: Situation,
    settings: RepairSettings,
    blockers: _Blockers,
    rounds: Rounds,
) -> Repair:
    delivery, bound, observation = situation.delivery, situation.bound, situation.observation
    started = RepairStarted(
        number=delivery.number,
        head=bound.head,
        branch=observation.pull.branch,
        base=bound.base,
        agent=settings.agent,
        round=rounds.used + 1,
        rounds=settings.rounds,
        cause=blockers.cause,
        at=turn.now,
        needs_a_yes=_needs_a_yes(situation),
    )
    turn.record(delivery.item, RoundStarted(round=started.round, at=turn.now, head=bound.head))
    turn.record(delivery.item, started)
    fix = _fix_settings(situation)
    start = StartRepair(
        pull=delivery.item,
        branch=started.branch,
        head=bound.head,
        by=delivery.request.by,
        causes=Causes(findings=blockers.findings or (), conflict=blockers.conflict),
        settings=replace(fix, agent=settings.agent) if fix else FixSettings(settings.agent),
        round=started.round,
        rounds=settings.rounds,
        approve=settings.approve,
        reviewed=situation.phase.before.reviewer is not None,
    )
    hand_over(turn, start, blockers.checks)
    return Repair(started)


def _with_refusal(steps: Steps, blockers: _Blockers, refusal: str) -> Steps:
    """Say at the first blocked step why it is not repaired."""
    step = blockers.steps[0]
    verdict = steps.verdict_of(step)
    return steps.with_verdict(step, replace(verdict, reason=f"{verdict.reason} {refusal}"))


def _with_wait(steps: Steps, blockers: _Blockers, settings: RepairSettings, wait: Verdict) -> Steps:
    """Show the wait at the first step that the repair clears, and have the others wait too."""
    waiting = blockers.steps
    if steps.merge.on != "conflict" and "merge" in waiting:
        waiting.remove("merge")  # A draft needs a person, whatever else is repaired.
    restarts_checks = "checks" in settings.causes or blockers.conflict
    if restarts_checks and isinstance(steps.checks, Blocked) and "checks" not in waiting:
        waiting = [step for step in STEPS if step in (*waiting, "checks")]
    for step in waiting:
        verdict = wait if step == waiting[0] else Waiting("It waits for the repair.", on="repair")
        steps = steps.with_verdict(step, replace(verdict, link=steps.verdict_of(step).link))
    return steps
