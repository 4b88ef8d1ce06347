"""How each fact changes a delivery."""

from dataclasses import replace
from typing import assert_never

from kernel.records import Fact
from pipeline.delivery import facts
from pipeline.delivery.auto.records import AutoFact, evolve_auto
from pipeline.delivery.repair_state import RepairFact, evolve_repairs
from pipeline.delivery.rerun_state import RerunFact, evolve_reruns
from pipeline.delivery.stack_state import Restacked, StackFact, evolve_stack, without_attempts
from pipeline.delivery.state import CHECKING_TARGETS, Deliveries, Delivery
from pipeline.delivery.targets import evolve as targets
from pipeline.delivery.targets.facts import AnyFact
from pipeline.delivery.verdicts import Blocked, Done, Failed, Waiting

_PUSHES_REMEMBERED = 30
_NOTIFICATIONS_REMEMBERED = 30


def evolve(state: Deliveries, fact: Fact) -> Deliveries:
    if isinstance(fact, AnyFact):
        return targets.evolve_targets(state, fact)
    if isinstance(fact, AutoFact):
        return replace(state, auto=evolve_auto(state.auto, fact))
    by_number = dict(state.by_number)
    if isinstance(fact, facts.Requested):
        by_number[fact.number] = _requested(by_number.get(fact.number), fact)
    elif isinstance(fact, facts.Closed):
        closed = by_number.pop(fact.number, None)
        if closed and closed.status == "failed":
            state = replace(state, targets=targets.without_change(state.targets, fact.number))
    elif isinstance(fact, RerunFact):
        delivery = by_number[fact.number]
        by_number[fact.number] = replace(delivery, reruns=evolve_reruns(delivery.reruns, fact))
    elif isinstance(fact, RepairFact):
        delivery = by_number[fact.number]
        by_number[fact.number] = replace(delivery, repairs=evolve_repairs(delivery.repairs, fact))
    elif isinstance(fact, StackFact):
        by_number[fact.number] = _stacking(by_number[fact.number], fact)
    elif isinstance(fact, facts.Change):
        by_number[fact.number] = apply(by_number[fact.number], fact)
    else:
        return state
    return replace(state, by_number=by_number)


def apply(delivery: Delivery, fact: facts.Change) -> Delivery:
    """Return the delivery as it is after `fact`."""
    if isinstance(fact, facts.BeforeMergeFact):
        return _before_merge(delivery, fact)
    if isinstance(fact, facts.MergeFact):
        return _merging(delivery, fact)
    return _after_merge(delivery, fact)


def _requested(old: Delivery | None, fact: facts.Requested) -> Delivery:
    new = Delivery(
        item=fact.item, request=fact.request, requested_at=fact.at, since=fact.at, judged_at=fact.at
    )
    if old is None:
        return new
    new = replace(new, notified=old.notified)
    new = replace(new, reruns=old.reruns, repairs=old.repairs)
    # The new request keeps the review, which belongs to a diff and not to a requester.
    return replace(
        new, review_asked=old.review_asked, reviewed=old.reviewed, overridden=old.overridden
    )


def _before_merge(delivery: Delivery, fact: facts.BeforeMergeFact) -> Delivery:
    match fact:
        case facts.Bound(at=at, update=update):
            delivery = replace(
                _without_attempts(delivery), has_turn=delivery.has_turn and update, group=None
            )
            return replace(
                delivery, bound=fact, since=at, pushes=delivery.pushes if not delivery.bound else ()
            )
        case facts.PushHeard(push=push):
            return replace(delivery, pushes=(push, *delivery.pushes)[:_PUSHES_REMEMBERED])
        case facts.Moved(item=item):
            return replace(delivery, item=item)
        case facts.Titled(title=title):
            return replace(delivery, title=title)
        case facts.Prioritised():
            return replace(delivery, prioritised=fact)
        case facts.PriorityDropped():
            return replace(delivery, prioritised=None)
        case facts.DependenciesBound(names=names):
            return replace(delivery, depends_on=names)
        case facts.Judged():
            return _judged(delivery, fact)
        case facts.ReviewAsked() | facts.Reviewed() | facts.ReviewKept() | facts.Overridden():
            return _reviewing(delivery, fact)
        case facts.StopAsked(by=by):
            return replace(delivery, stopped_by=by)
        case facts.LongBlockTold():
            return replace(delivery, long_block_told=True)
        case facts.PeopleNotified():
            notified = (*delivery.notified, fact)[-_NOTIFICATIONS_REMEMBERED:]
            return replace(delivery, notified=notified)
        case _:
            assert_never(fact)


def _stacking(delivery: Delivery, fact: StackFact) -> Delivery:
    if isinstance(fact, Restacked) and delivery.bound:
        delivery = replace(delivery, bound=replace(delivery.bound, base=fact.base), since=fact.at)
    return replace(delivery, stack=evolve_stack(delivery.stack, fact))


def _reviewing(delivery: Delivery, fact: facts.ReviewFact) -> Delivery:
    match fact:
        case facts.ReviewAsked():
            return replace(delivery, review_asked=fact)
        case facts.Reviewed():
            return replace(delivery, reviewed=fact, review_asked=None)
        case facts.ReviewKept(reviewed=reviewed):
            return replace(delivery, reviewed=reviewed, review_asked=None)
        case facts.Overridden():
            return replace(delivery, overridden=fact)
        case _:
            assert_never(fact)


def _merging(delivery: Delivery, fact: facts.MergeFact) -> Delivery:
    match fact:
        case facts.Attempted():
            return replace(delivery, attempt=fact, attempt_ended=None, has_turn=True)
        case facts.MergeAttemptEnded(counted=counted):
            return replace(delivery, attempt_ended=fact, tries=delivery.tries + counted)
        case facts.RefusalsCleared():
            return _without_attempts(delivery)
        case facts.TurnEnded():
            return replace(delivery, has_turn=False, group=None)
        case facts.GroupFormed(sha=sha):
            return replace(delivery, group=sha)
        case facts.Merged(at=at):
            return replace(delivery, merged=fact, since=at, has_turn=False, review_asked=None)
        case _:
            assert_never(fact)


def _after_merge(delivery: Delivery, fact: facts.AfterMergeFact) -> Delivery:
    match fact:
        case facts.Probed():
            return replace(delivery, probed=fact)
        case facts.Ended(status=status):
            return replace(
                delivery,
                ended=fact,
                failure=fact if status == "failed" and fact.cause != "reverted" else None,
                targets=targets.after_end(delivery.targets, fact),
            )
        case facts.Retried():
            return _retried(delivery, fact)
        case facts.RevertOpened(revert=revert):
            return replace(delivery, revert=revert.number, is_revert_automatic=fact.automatic)
        case facts.RevertDropped():
            return replace(delivery, revert=None, is_revert_automatic=False)
        case facts.LineReleased(reason=reason):
            released = targets.after_release(delivery.targets)
            return replace(delivery, failure=None, release=reason, targets=released)
        case _:
            assert_never(fact)


def _without_attempts(delivery: Delivery) -> Delivery:
    return replace(delivery, tries=0, attempt=None, attempt_ended=None)


def _retried(delivery: Delivery, fact: facts.Retried) -> Delivery:
    # A failed merge step is not reset, since waiting can't mend a merge into the wrong branch.
    steps = delivery.steps
    for step, verdict in delivery.steps:
        if isinstance(verdict, Failed) and step != "merge":
            steps = steps.with_verdict(step, Waiting("Looking again."))
    asked = None
    if delivery.review_asked and not fact.review_anew:
        asked = replace(delivery.review_asked, at=fact.at)
    delivery = replace(_without_attempts(delivery), steps=steps, review_asked=asked)
    delivery = replace(delivery, targets=targets.after_retry(delivery.targets, fact.at))
    delivery = replace(delivery, stack=without_attempts(delivery.stack))
    return replace(delivery, since=fact.at, ended=None, stopped_by=None, approval_since=None)


def _judged(delivery: Delivery, fact: facts.Judged) -> Delivery:
    """Store the new verdicts, and keep the time-outs in step with them.

    The deploy's time-out pauses while the deploy awaits an approval. The time-out of `live` begins
    when the deploy is done.
    """
    deploy, since, approval_since = fact.steps.deploy, delivery.since, delivery.approval_since
    if deploy.on == "approval":
        approval_since = approval_since or fact.at
    elif approval_since:
        since, approval_since = since + fact.at - approval_since, None
    if isinstance(deploy, Done) and not isinstance(delivery.steps.deploy, Done):
        since = fact.at
    blocked = isinstance(fact.steps.current[1], Blocked)
    checking_since = delivery.checking_since if fact.steps.merge.on == "merge" else None
    if fact.steps.merge == CHECKING_TARGETS:
        checking_since = delivery.checking_since or fact.at
    return replace(
        delivery,
        steps=fact.steps,
        judged_at=fact.at,
        since=since,
        approval_since=approval_since,
        checking_since=checking_since,
        blocked_since=(delivery.blocked_since or fact.at) if blocked else None,
        long_block_told=delivery.long_block_told and blocked,
    )
