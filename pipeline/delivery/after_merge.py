"""Acting on what is known of a merged pull request: wait for proof, deliver, or stop the line.

An observation of the pull request only says which targets it follows. The proof comes from the
observations of those targets (`targets.process`), each of which ends in `conclude`.
"""

from collections.abc import Iterable
from typing import assert_never

from kernel.turn import Turn
from pipeline.delivery import stopped_line
from pipeline.delivery.deploy_observation import AfterMerge, Revert
from pipeline.delivery.effects import DELIVERED_LABEL, AnnounceFix, ReopenIssues, SetLabels
from pipeline.delivery.facts import Ended, LineReleased, Retried
from pipeline.delivery.judge import bad_settings, judge_after_merge, judge_at_merge, judge_end
from pipeline.delivery.observation import MergedPhase, OpenPhase, PullObservation, Unread
from pipeline.delivery.progress import (
    SECONDS_WHILE_BLOCKED,
    observe_again,
    record,
    record_steps,
    stand_at,
    tell_of_long_block,
)
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets import membership, schedule
from pipeline.delivery.targets.judge import describe_revert
from pipeline.delivery.targets.progress import Progress
from pipeline.delivery.targets.summary import sum_up
from pipeline.delivery.verdicts import Failed, Passed, Step, Steps, commit
from pipeline.settings import BadSettings, DeliverSettings

_SECONDS_WHILE_AWAITING_A_RELEASE = 3600


def take_merge(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, sha: str
) -> Delivery:
    """Record a merge that is observed for the first time, whoever made it."""
    merged, steps = judge_at_merge(observation, delivery, sha, turn.now)
    return record_steps(turn, record(turn, delivery, merged), steps)


def consider(turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation) -> None:
    match phase := observation.phase:
        case BadSettings():
            _without_settings(turn, delivery, phase)
        case MergedPhase():
            _follow_targets(turn, delivery, phase.after, phase.settings)
        case Unread() | OpenPhase():
            raise AssertionError("The observation of a merged pull request has its deploys.")
        case _:
            assert_never(phase)


def conclude(
    turn: Turn[Deliveries], numbers: Iterable[int], target: str, settings: DeliverSettings
) -> None:
    """Act on these deliveries' progress. Those that fail on the target do so together."""
    failing = []
    for number in dict.fromkeys(numbers):
        delivery = turn.own.by_number[number]
        was_released = delivery.ended and not delivery.failure  # Along with its revert.
        if not was_released and _conclude(turn, delivery, sum_up(delivery)):
            failing.append(turn.own.by_number[number])
    stopped_line.fail_wave(turn, failing, target, settings)


def _follow_targets(
    turn: Turn[Deliveries], delivery: Delivery, after: AfterMerge, settings: DeliverSettings
) -> None:
    touched = membership.named(settings, after.targets) if after.on_default_branch else []
    membership.configure(turn, delivery.item.repo, settings.all_targets)
    delivery = membership.find_lines(turn, delivery, settings, after)
    delivery = membership.follow(turn, delivery, touched)
    if delivery.ended and after.revert_closed and delivery.revert:
        reason = f"The revert #{delivery.revert} was closed, or went into another branch."
        stopped_line.drop_revert(turn, delivery, reason)
        delivery = turn.own.by_number[delivery.number]
    holds_nothing = delivery.lines == () and not delivery.failure
    wait = _SECONDS_WHILE_AWAITING_A_RELEASE if holds_nothing else SECONDS_WHILE_BLOCKED
    observe_again(turn, delivery, wait)
    awaited = [name for name, progress in delivery.targets.items() if progress.needs_observing]
    for name in awaited:
        schedule.observe(turn, turn.own.targets[name])
    if not awaited:
        steps = (
            sum_up(delivery) if touched else judge_after_merge(after, delivery, settings, turn.now)
        )
        if _conclude(turn, delivery, steps):
            stopped_line.fail(turn, turn.own.by_number[delivery.number], steps)


def _conclude(turn: Turn[Deliveries], delivery: Delivery, steps: Steps) -> bool:
    """Deliver, release or go on waiting. Return True if the delivery is to fail instead."""
    failed = [progress for progress in delivery.targets.values() if progress.failure]
    is_over = bool(failed) and all(
        each.outlived_by or each.reverted or each.done for each in failed
    )
    reverts = [progress.reverted for progress in delivery.targets.values() if progress.reverted]
    delivered = judge_end(delivery, steps, turn.now)
    if reverts and (is_over or not failed):
        _end_as_reverted(turn, delivery, steps, reverts[0])
    elif is_over and (outlived := [each for each in failed if each.outlived_by]):
        stopped_line.outlive(turn, delivery, _describe_later_commit(outlived[0]))
    elif delivered and (is_over or not delivery.ended):
        _deliver(turn, delivery, steps, delivered)
    elif is_over and not delivery.is_in_wrong_base:
        _resume(turn, delivery, steps)
    elif delivery.ended:
        pass  # The line stays stopped.
    elif delivery.stopped_by:
        stopped_line.stop_by_hand(turn, record_steps(turn, delivery, steps), delivery.stopped_by)
    else:
        tell_of_long_block(turn, record_steps(turn, delivery, steps))
        return isinstance(steps.current[1], Failed)
    return False


def _end_as_reverted(
    turn: Turn[Deliveries], delivery: Delivery, steps: Steps, revert: Revert
) -> None:
    """End a delivery whose change was undone. It asks nothing, and frees a line that it stopped."""
    reason = describe_revert(revert)
    turn.order(ReopenIssues(delivery.item, reason))
    if delivery.failure:
        stopped_line.outlive(turn, delivery, reason)
        return
    ended = Ended(
        number=delivery.number, status="failed", reason=reason, at=turn.now, cause="reverted"
    )
    record(turn, record_steps(turn, delivery, steps), ended)
    turn.order(SetLabels(delivery.item, remove=delivery.request.label))


def _describe_later_commit(progress: Progress) -> str:
    how = "live" if progress.probed else "deployed"
    return f"A later commit, {commit(progress.outlived_by or '')}, is {how}."


def _resume(turn: Turn[Deliveries], delivery: Delivery, steps: Steps) -> None:
    """Go on waiting for the other targets, since those that failed have passed after all."""
    reason = "It has passed after all where it failed."
    stopped_line.drop_question(turn, delivery, reason)
    if delivery.ended:
        delivery = record(turn, delivery, Retried(delivery.number, "autoloop", turn.now))
    record_steps(turn, record(turn, delivery, LineReleased(delivery.number, reason)), steps)


def _deliver(turn: Turn[Deliveries], delivery: Delivery, steps: Steps, delivered: Ended) -> None:
    assert delivery.merged
    sha = commit(delivery.merged.sha)
    delivery = record_steps(turn, delivery, steps)
    stopped_line.drop_question(turn, delivery, f"{sha} is {delivered.proof} after all.")
    record(turn, delivery, delivered)
    turn.order(SetLabels(delivery.item, add=DELIVERED_LABEL, remove=delivery.request.label))
    if delivered.proof and delivered.proof != "merged":
        turn.order(AnnounceFix(delivery.item, delivered.proof))


def _without_settings(turn: Turn[Deliveries], delivery: Delivery, settings: BadSettings) -> None:
    if delivery.ended:
        observe_again(turn, delivery, SECONDS_WHILE_BLOCKED)
    elif delivery.stopped_by:
        stopped_line.stop_by_hand(turn, delivery, delivery.stopped_by)
    else:
        step: Step = "live" if isinstance(delivery.steps.deploy, Passed) else "deploy"
        stand_at(turn, delivery, delivery.steps.with_verdict(step, bad_settings(settings)))
