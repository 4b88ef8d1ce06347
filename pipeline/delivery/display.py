"""When a change to a delivery is worth a write to its status comment or its check run.

GitHub allows an installation 500 writes an hour. So what needs a person is shown at once, and so
are the request, the merge and the end. Routine progress waits: each further change replaces the
edit that is waiting, and most never need one of their own.
"""

from kernel.turn import Turn
from pipeline.delivery.effects import CheckState, ShowCheck, ShowStatus
from pipeline.delivery.state import CHECKING_TARGETS, Deliveries, Delivery
from pipeline.delivery.verdicts import Ahead, Blocked, Done, Passed, Step, Steps, Verdict, Waiting

SECONDS_TO_SHOW_PROGRESS = 1200
_SECONDS_TO_SHOW_MORE_FAILURES = 300
_SECONDS_TO_SHOW_THE_LINE = 60
_SECONDS_TO_MERGE = 20


def show_status(turn: Turn[Deliveries], old: Delivery | None, new: Delivery) -> None:
    before = old.steps if old else Steps()
    if _has_news(old, new):
        turn.order(ShowStatus(new))
    elif new.steps not in (before, Steps()):
        turn.order(ShowStatus(new), _seconds_to_show(old, new))


def _has_news(old: Delivery | None, new: Delivery) -> bool:
    """Say whether something has changed that the verdicts don't show."""
    return _outcome(old) != _outcome(new) if old else new.ended is not None


def _outcome(delivery: Delivery) -> tuple[object, ...]:
    ending = delivery.ended, delivery.revert, delivery.release
    return ending, delivery.prioritised, delivery.repairs, delivery.reruns.flaky


def _seconds_to_show(old: Delivery | None, new: Delivery) -> float:
    before = old.steps if old else Steps()
    changes = [
        (step, before.verdict_of(step), verdict)
        for step, verdict in new.steps
        if verdict != before.verdict_of(step)
    ]
    unusual = [
        (was, now)
        for step, was, now in changes
        if not (_is_routine(step, was) and _is_routine(step, now))
    ]
    is_newly_merged = new.merged is not None and isinstance(before.deploy, Ahead)
    is_news = before == Steps() or is_newly_merged or _has_passed_on_a_target(old, new)
    if is_news or any(not was.on == now.on == "failed_check" for was, now in unusual):
        return _SECONDS_TO_MERGE if _is_about_to_change(new) else 0
    if unusual:
        return _SECONDS_TO_SHOW_MORE_FAILURES
    if _is_in_line(new.steps) and before.merge.on != "line":
        return _SECONDS_TO_SHOW_THE_LINE
    return SECONDS_TO_SHOW_PROGRESS


def _is_routine(step: Step, verdict: Verdict) -> bool:
    """Say whether the verdict is one that a delivery has when all goes well."""
    if isinstance(verdict, Waiting):
        is_updating = verdict.on == "" and step == "merge"
        return is_updating or verdict.on in ("progress", "last_check", "pusher", "line", "merge")
    return isinstance(verdict, Ahead | Done)


def _is_in_line(steps: Steps) -> bool:
    return steps.merge.on == "line" and steps.merge != CHECKING_TARGETS


def _has_passed_on_a_target(old: Delivery | None, new: Delivery) -> bool:
    """Say whether a step has passed on one of several targets. The others may take days."""
    return len(new.targets) > 1 and _passed_on_targets(old) != _passed_on_targets(new)


def _passed_on_targets(delivery: Delivery | None) -> int:
    targets = delivery.targets.values() if delivery else ()
    return sum(isinstance(step, Passed) for each in targets for step in (each.deploy, each.live))


def _is_about_to_change(delivery: Delivery) -> bool:
    """Say whether an effect that is under way will replace the verdicts within moments."""
    is_newly_merged = delivery.merged is not None and isinstance(delivery.steps.deploy, Ahead)
    is_merging = delivery.steps.merge.on == "merge" or delivery.steps.merge == CHECKING_TARGETS
    return delivery.status == "waiting" and (is_merging or is_newly_merged)


def _advancing(delivery: Delivery) -> bool:
    """Say whether the effect that merges is under way. That effect turns our check green itself."""
    return (
        delivery.steps.merge.on == "merge"
        and delivery.attempt is not None
        and delivery.attempt_ended is None
    )


def show_check(turn: Turn[Deliveries], old: Delivery | None, new: Delivery) -> None:
    if old is None or old.merged or (head := new.head or old.head) is None:
        return
    was, now = _check_state(old), _check_state(new)
    if now == "success" and _advancing(new):
        return
    if new.merged and was == "success":
        return
    more_checks_failed = old.steps.current[1].on == new.steps.current[1].on == "failed_check"
    has_other_cause = now == "failure" and old.reason != new.reason and not more_checks_failed
    if (was, old.head) != (now, head) or has_other_cause:
        turn.order(ShowCheck(new.item, head, now, new))


def _check_state(delivery: Delivery) -> CheckState:
    """Return the state in which autoloop's own check should be.

    GitHub lets `neutral` pass, so it is shown only where our check is not what holds the merge.
    """
    if delivery.merged:
        return "neutral"
    if delivery.status == "waiting" and delivery.steps.checks.on == "last_check":
        # The last running check may be waiting for autoloop's check. `last_check` is never set
        # where autoloop's check is required.
        return "neutral"
    if delivery.status == "waiting":
        return "success" if delivery.steps.merge.on == "merge" else "in_progress"
    if delivery.status == "blocked":
        # Nothing is wrong with a pull request that the line holds, and it may hold a hundred.
        return "in_progress" if is_held_by_line(delivery) else "failure"
    return "cancelled"


def is_held_by_line(delivery: Delivery) -> bool:
    verdict = delivery.steps.current[1]
    return isinstance(verdict, Blocked) and verdict.on in ("line", "red_base")
