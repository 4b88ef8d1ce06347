"""Acting on an observation of a pull request that is not merged yet.

The request is checked first: it must still stand, and cover the present head and base. Then the
steps are judged, and GitHub is asked to update, enqueue or merge if the verdicts allow that.
"""

from typing import assert_never

from kernel.turn import Turn
from pipeline.delivery import authority, stacks
from pipeline.delivery.authority import Withdrawn
from pipeline.delivery.auto import requests as auto
from pipeline.delivery.clearing import clear_obstacles
from pipeline.delivery.conversations import resolve_moot_conversations
from pipeline.delivery.effects import Advance, Dequeue, SetLabels, ShowCheck, check_key
from pipeline.delivery.facts import Attempted, Bound, DependenciesBound, Ended, RefusalsCleared
from pipeline.delivery.freshness import RENEWED_UNTIL, fingerprint
from pipeline.delivery.judge import bad_settings, judge_before_merge
from pipeline.delivery.merge import Go, handing_over, in_queue, may_have_enqueued, queue_event
from pipeline.delivery.observation import (
    BeforeMerge,
    MergedPhase,
    OpenPhase,
    PullObservation,
    Unread,
)
from pipeline.delivery.progress import observe_again, record, record_steps, stand_at
from pipeline.delivery.revert_policy import why_withdraw
from pipeline.delivery.review import ensure_review, judge_review
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets import membership
from pipeline.delivery.targets.gate import judge_check
from pipeline.delivery.targets.schedule import observe_before_merge
from pipeline.delivery.urgency import follow_priority_label
from pipeline.delivery.verdicts import Blocked, Steps, Verdict, Waiting
from pipeline.settings import BadSettings


def consider(turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation) -> None:
    if withdrawn := _withdrawal(turn, delivery, observation):
        if handing_over(observation, delivery):
            # If the delivery ended now, nobody would take the pull request out of the merge queue
            # again.
            observe_again(turn, delivery, delivery.soon(turn.now) - turn.now)
        else:
            withdraw(turn, delivery, withdrawn.reason, observation)
        return
    match phase := observation.phase:
        case BadSettings():
            _hold(turn, delivery, observation, bad_settings(phase))
        case OpenPhase():
            _consider_open(turn, delivery, observation, phase)
        case Unread() | MergedPhase():
            raise AssertionError("A delivery whose request stands has an open pull request.")
        case _:
            assert_never(phase)


def _withdrawal(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation
) -> Withdrawn | None:
    """Return why the request no longer stands. A rule's or a revert's has more conditions."""
    withdrawn = authority.withdrawal(observation, delivery)
    if withdrawn := withdrawn or auto.withdrawal(turn.own.auto, observation, delivery):
        return withdrawn
    phase = observation.phase
    reason = isinstance(phase, OpenPhase) and why_withdraw(turn.own, delivery, phase, turn.now)
    return Withdrawn(reason) if reason else None


def _consider_open(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, phase: OpenPhase
) -> None:
    delivery = follow_priority_label(turn, delivery, observation, phase.settings.priority_label)
    names = tuple(dependency.name for dependency in phase.before.dependencies)
    if names != delivery.depends_on:
        delivery = record(turn, delivery, DependenciesBound(delivery.number, names))
    outcome = _authorise(turn, delivery, observation, phase.before)
    delivery = turn.own.by_number[delivery.number]
    match outcome:
        case Withdrawn(reason=reason):
            withdraw(turn, delivery, reason, observation)
        case Verdict():
            _hold(turn, delivery, observation, outcome)
        case Bound():
            _judge_and_act(turn, delivery, outcome, observation, phase)
        case _:
            assert_never(outcome)


def withdraw(
    turn: Turn[Deliveries], delivery: Delivery, reason: str, observation: PullObservation | None
) -> None:
    """End the delivery before its merge, remove the label, and leave the merge queue."""
    record(
        turn,
        delivery,
        Ended(number=delivery.number, status="withdrawn", reason=reason, at=turn.now),
    )
    if observation is None or not authority.label_removed(observation, delivery):
        turn.order(SetLabels(delivery.item, remove=delivery.request.label))
    if observation:
        _leave_queue(turn, delivery, observation)
    elif delivery.has_turn and may_have_enqueued(delivery):
        # The pull request can't be observed, and may be in the merge queue.
        turn.order(Dequeue(delivery.item))


def _authorise(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, before: BeforeMerge
) -> Bound | Withdrawn | Verdict:
    """Bind the request, or move it to a new head.

    The result is a `Bound` only if the request covers the head and the base as they are now.
    """
    bound = delivery.bound
    if bound is None:
        first = authority.bind(observation, before, delivery, turn.now)
        if not isinstance(first, Bound):
            return first
        bound, delivery = first, record(turn, delivery, first)
        if withdrawn := authority.withdrawal(observation, delivery):
            return withdrawn
        if not (observation.pull.labelled or delivery.request.reverts):
            turn.order(SetLabels(delivery.item, add=observation.label))
    if delivery.request.rule:
        covered = auto.follow(turn.own.auto, observation, delivery, bound, turn.now)
        if isinstance(covered, Bound) and covered != bound:
            record(turn, delivery, covered)
        return covered
    if held := stacks.follow_base(turn, delivery, observation, before):
        return held
    delivery = turn.own.by_number[delivery.number]
    bound = delivery.bound or bound
    if bound.head != observation.pull.head:
        moved = authority.follow(observation, before, delivery, bound, turn.now)
        if not isinstance(moved, Bound):
            return moved
        bound, delivery = moved, record(turn, delivery, moved)
    return stacks.follow_head(turn, delivery, bound, observation, before) or bound


def _hold(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, verdict: Verdict
) -> None:
    """Wait for something that holds the whole delivery, before any step is judged.

    A block or a stack's move is shown at the merge, which is the one step that is never off.
    """
    is_at_merge = isinstance(verdict, Blocked) or verdict.on in ("stack", "pause")
    steps = Steps(merge=verdict) if is_at_merge else Steps(review=verdict)
    stand_at(turn, delivery, steps)
    _leave_queue(turn, delivery, observation)


def _judge_and_act(
    turn: Turn[Deliveries],
    delivery: Delivery,
    bound: Bound,
    observation: PullObservation,
    phase: OpenPhase,
) -> None:
    before = phase.before
    membership.configure(turn, delivery.item.repo, phase.settings.all_targets)
    delivery = membership.find_lines(turn, delivery, phase.settings, before)
    ensure_review(turn, delivery, before, bound.head)
    delivery = turn.own.by_number[delivery.number]
    was_held_by_rules = delivery.attempt is not None and delivery.attempt.held_by_rules
    if was_held_by_rules and not observation.pull.held_by_rules and refused(delivery):
        delivery = record(turn, delivery, RefusalsCleared(delivery.number))
    review = judge_review(before.reviewer, delivery, turn.desk, phase.settings, turn.now)
    steps, go = judge_before_merge(observation, phase, delivery, bound, turn.own, review, turn.now)
    judged, steps = steps, clear_obstacles(turn, bound, observation, phase, steps)
    delivery = turn.own.by_number[delivery.number]
    watched = delivery.steps.checks.watched
    if isinstance(steps.checks, Waiting) and watched not in (None, steps.checks.watched):
        # A check that passed during this observation did not wake the delivery, and may have been
        # the last check to finish.
        observe_again(turn, delivery)
    resolve_moot_conversations(turn, delivery, before.unresolved, review)
    if go and steps == judged:
        _advance(turn, delivery, observation, go, steps)
        return
    stand_at(turn, delivery, steps, has_webhooks=observation.has_webhooks)
    observe_before_merge(turn, turn.own.by_number[delivery.number])
    if steps.merge.on != "merge":
        _leave_queue(turn, delivery, observation)
    elif delivery.group and in_queue(observation):
        current = turn.own.by_number[delivery.number]
        turn.order(
            ShowCheck(item=delivery.item, sha=delivery.group, state="success", delivery=current)
        )


def refused(delivery: Delivery) -> bool:
    """Say whether the delivery is blocked after GitHub refused its last attempt."""
    return delivery.status == "blocked" and bool(
        delivery.attempt_ended and delivery.attempt_ended.refusal
    )


def _advance(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, go: Go, steps: Steps
) -> None:
    """Take the turn in the line, and order the merge, the enqueue or the update."""
    pull, event = observation.pull, queue_event(observation)
    delivery = record_steps(turn, delivery, steps)
    attempted = Attempted(
        number=delivery.number,
        action=go.action,
        head=pull.head,
        at=turn.now,
        queue_event=event.id if event else 0,
        held_by_rules=pull.held_by_rules,
        in_background=pull.in_stack and go.action != "update",
    )
    delivery = record(turn, delivery, attempted)
    if go.action != "update":
        # A waiting update of autoloop's check would undo the green state that the merge sets.
        turn.cancel(check_key(delivery.item, pull.head))
    # A renewal reads no target, so it is allowed only if the last look at each will still hold.
    is_renewable = go.action == "update" or not judge_check(
        turn.own, delivery, observation.at + RENEWED_UNTIL
    )
    advance = Advance(
        item=delivery.item,
        action=go.action,
        head=pull.head,
        seen_at=observation.at,
        method=go.method,
        delivery=delivery,
        label=observation.label if pull.labelled else None,
        in_stack=pull.in_stack,
        approval_doubt=go.approval_doubt,
        fingerprint=fingerprint(observation) if is_renewable else None,
    )
    turn.order(advance)


def _leave_queue(turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation) -> None:
    """Take the pull request out of the merge queue, unless a person has put it there."""
    event = queue_event(observation)
    if event and in_queue(observation) and event.by == observation.me and observation.pull.open:
        turn.order(Dequeue(delivery.item))
