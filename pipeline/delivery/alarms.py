"""Alarms for the two ways in which GitHub can merge something that nobody asked for."""

from dataclasses import replace

from kernel import cards
from kernel.retries import EffectFailed
from kernel.state import Notice
from kernel.turn import Turn
from pipeline.delivery import stopped_line
from pipeline.delivery.effects import Dequeue, DequeueAgain, WarnStillQueued
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.obstacles import explain_queue_refusal
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Failed, code, commit


def went_to_wrong_base(delivery: Delivery, observation: PullObservation) -> bool:
    """Say whether autoloop's merge went into another branch than the request was for.

    A merge request pins the head but not the base, which the author can change until the last
    moment.
    """
    pull, bound = observation.pull, delivery.bound
    return pull.merged_by == observation.me and bound is not None and bound.base != pull.base


def fail_for_wrong_base(turn: Turn[Deliveries], delivery: Delivery) -> None:
    """Fail a delivery that was merged into the wrong branch, and stop that branch's line.

    No later deploy turns this failure into a success.
    """
    merged, bound = delivery.merged, delivery.bound
    assert merged
    assert bound
    asker = "A rule" if delivery.request.rule else delivery.request.by
    reason = (
        f"{asker} asked for {code(bound.base)}, but the base was changed just as "
        f"autoloop merged, so {commit(merged.sha)} is on {code(merged.base)}. "
        "Revert it unless you want it there."
    )
    title = f"{delivery.item.title} was merged into the wrong branch"
    cards.open_card(turn, delivery.item, Notice(title, reason, alarm=True))
    stopped_line.fail(turn, delivery, replace(delivery.steps, merge=Failed(reason)))


def take_failed_dequeue(turn: Turn[Deliveries], dequeue: Dequeue, failed: EffectFailed) -> None:
    """Warn people that the pull request is still in the merge queue, and keep trying to remove it.

    The queue won't wait for GitHub's API to recover, so the warning can't wait either.
    """
    item = dequeue.item
    cause = explain_queue_refusal(failed.error) or f"{code(failed.error, 400)}."
    text = (
        "autoloop could not take this pull request out of the merge queue, so GitHub may still "
        f"merge it. {cause} Remove it from the queue by hand."
    )
    title = f"{item.title} is still in the merge queue"
    cards.open_card(turn, item, Notice(title, text, key=f"queued/{item.number}", alarm=True))
    turn.order(WarnStillQueued(item, text))
    if not failed.final and not isinstance(dequeue, DequeueAgain):
        turn.order(DequeueAgain(item))
