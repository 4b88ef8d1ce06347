"""Judging an observation in shadow mode. Every verdict comes from delivery's own judge.

Shadow mode pretends that a writer has asked for the present head, and that no other delivery and
no pause is in the way. It applies a delivery's facts to a `Delivery` without recording them.
"""

from dataclasses import replace
from typing import assert_never

from kernel.records import Time
from kernel.state import KernelState
from pipeline.delivery import facts
from pipeline.delivery.authority import pushed_at
from pipeline.delivery.auto.records import Preview
from pipeline.delivery.auto.requests import preview
from pipeline.delivery.evolve import apply
from pipeline.delivery.judge import (
    bad_settings,
    judge_after_merge,
    judge_at_merge,
    judge_before_merge,
    judge_end,
)
from pipeline.delivery.observation import (
    BeforeMerge,
    MergedPhase,
    NewlyMergedPhase,
    OpenPhase,
    PullObservation,
    Unread,
)
from pipeline.delivery.review import judge_review
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.judge import begin as begin_target
from pipeline.delivery.targets.judge import judge_target
from pipeline.delivery.targets.membership import named
from pipeline.delivery.targets.summary import sum_up
from pipeline.delivery.verdicts import Blocked, Failed, Skipped, Steps, Verdict, Waiting, place_of
from pipeline.places import Item
from pipeline.settings import BadSettings
from pipeline.shadow.records import Shadow

_NOT_REVIEWED = Skipped("In shadow mode an agent reviews only at `autoloop shadow --review`.")
_HOW = {
    "merge": "",
    "enqueue": ", through GitHub's merge queue",
    "update": ", after bringing it up to date and another run of its checks",
}


def begin(item: Item, me: str, now: Time) -> Shadow:
    request = facts.Request(by=me, at=now, label="")
    return Shadow(Delivery(item=item, request=request, requested_at=now, since=now, judged_at=now))


def end(shadow: Shadow, reason: str, now: Time) -> Shadow:
    ended = facts.Ended(number=shadow.delivery.number, status="withdrawn", reason=reason, at=now)
    return replace(shadow, delivery=apply(shadow.delivery, ended))


def judge(
    shadow: Shadow, observation: PullObservation, merged_at: Time | None, kernel: KernelState
) -> Shadow:
    if merged_at and not shadow.delivery.merged:
        shadow = _take_merge(shadow, observation, merged_at, kernel)
    if shadow.delivery.merged:
        return _judge_merged(shadow, observation) if merged_at else shadow
    if not observation.pull.open:
        return end(shadow, "The pull request was closed.", observation.at)
    delivery = _judge_open(shadow.delivery, observation, kernel, shadow.review_wanted)
    return replace(shadow, delivery=delivery, auto=preview(observation))


def would_merge(delivery: Delivery) -> bool:
    return delivery.steps.merge.on == "merge"


def _with_steps(delivery: Delivery, steps: Steps, now: Time) -> Delivery:
    """Return the delivery with these verdicts.

    They replace the old ones even if they compare equal, since `again_at` may differ.
    """
    if steps == delivery.steps:
        return replace(delivery, steps=steps)
    judged = facts.Judged(number=delivery.number, steps=steps, before=delivery.steps, at=now)
    return apply(delivery, judged)


def _judge_open(
    delivery: Delivery, observation: PullObservation, kernel: KernelState, review_wanted: bool
) -> Delivery:
    pull, now = observation.pull, observation.at
    match phase := observation.phase:
        case BadSettings():
            return _with_steps(delivery, Steps(merge=bad_settings(phase)), now)
        case OpenPhase():
            phase = replace(phase, before=replace(phase.before, pause=None))
        case Unread() | MergedPhase():
            raise AssertionError("The observation of an open pull request has its checks.")
        case _:
            assert_never(phase)
    review = _review(delivery, observation, phase, kernel, review_wanted)
    bound = delivery.bound
    if bound is None or (bound.head, bound.base) != (pull.head, pull.base):
        bound = facts.Bound(
            number=delivery.number,
            head=pull.head,
            base=pull.base,
            at=now,
            pushed_at=pushed_at(phase.before, pull.head, now),
        )
        delivery = apply(delivery, bound)
    steps, go = judge_before_merge(observation, phase, delivery, bound, Deliveries(), review, now)
    if go:
        reason = f"With the label, autoloop would merge it{_HOW[go.action]}."
        steps = replace(steps, merge=Waiting(reason, on="merge"))
    return _with_steps(delivery, steps, now)


def _review(
    delivery: Delivery,
    observation: PullObservation,
    phase: OpenPhase,
    kernel: KernelState,
    review_wanted: bool,
) -> Verdict:
    """Judge the review if one was asked for, and skip it otherwise."""
    diffs = [review.diff for review in (delivery.reviewed, delivery.review_asked) if review]
    if observation.pull.merge_sha:  # A merged pull request no longer has a diff against its base.
        is_same_head = delivery.head == observation.pull.head
        return delivery.steps.review if is_same_head and diffs else _NOT_REVIEWED
    reviewer = phase.before.reviewer
    if review_wanted or (reviewer and reviewer.diff in diffs):
        return judge_review(reviewer, delivery, kernel, phase.settings, observation.at)
    return _NOT_REVIEWED


def _take_merge(
    shadow: Shadow, observation: PullObservation, merged_at: Time, kernel: KernelState
) -> Shadow:
    """Judge the pull request as it stood at its merge: the last verdicts may be minutes old."""
    assert observation.pull.merge_sha
    phase = observation.phase
    if isinstance(phase, NewlyMergedPhase):
        phase = OpenPhase(phase.settings, _as_of(phase.before, merged_at))
    pull = replace(observation.pull, mergeable=True, behind=False)
    at_merge = PullObservation(
        item=observation.item,
        at=merged_at,
        request=None,
        settings=observation.settings,
        pull=pull,
        me=observation.me,
        events=observation.events,
        writers=observation.writers,
        phase=phase,
    )
    delivery = _judge_open(shadow.delivery, at_merge, kernel, review_wanted=False)
    merged, steps = judge_at_merge(
        observation, delivery, observation.pull.merge_sha, observation.at
    )
    step, verdict = delivery.steps.current
    place = place_of(step, verdict)
    held = f"{merged.by} merged it, where autoloop would have held it {place}: {verdict.reason}"
    return Shadow(
        delivery=_with_steps(apply(delivery, merged), steps, observation.at),
        differences=() if would_merge(delivery) else (held,),
        auto=shadow.auto if shadow.delivery.head == pull.head else Preview(),
    )


def _as_of(before: BeforeMerge, merged_at: Time) -> BeforeMerge:
    """Undo what has happened since the merge: checks that ended, and a base that was closed."""
    checks = tuple(
        replace(check, state="pending") if check.at > merged_at else check
        for check in before.checks
    )
    below = before.base_pull
    was_closed = below is not None and below.closed_at is not None and below.closed_at < merged_at
    return replace(
        before,
        checks=checks,
        stacked=False,
        base_pull=below if was_closed else None,
        red_on_base=tuple(check for check in before.red_on_base if check.at <= merged_at),
    )


def _judge_merged(shadow: Shadow, observation: PullObservation) -> Shadow:
    delivery, now = shadow.delivery, observation.at
    match phase := observation.phase:
        case BadSettings():
            return end(shadow, bad_settings(phase).reason, now)
        case MergedPhase():
            settings = phase.settings
        case Unread() | OpenPhase():
            raise AssertionError("The observation of a merged pull request has its deploys.")
        case _:
            assert_never(phase)
    targets = {}
    for target in named(settings, phase.after.targets) if phase.after.on_default_branch else ():
        progress = delivery.targets.get(target.name) or begin_target(delivery, target)
        if after := phase.after.by_target.get(target.name):
            following = replace(delivery, targets={target.name: progress})
            progress = judge_target(after, following, target, settings, now)
        if target.holds_line:
            targets[target.name] = progress
    delivery = replace(delivery, targets=targets)
    steps = sum_up(delivery) if targets else judge_after_merge(phase.after, delivery, settings, now)
    delivery = _with_steps(delivery, steps, now)
    step, verdict = steps.current
    if delivered := judge_end(delivery, steps, now):
        return replace(shadow, delivery=apply(delivery, delivered))
    if isinstance(verdict, Failed | Blocked):
        failed = facts.Ended(number=delivery.number, status="failed", reason=verdict.reason, at=now)
        stopped = f"autoloop would have held the line at {step}: {verdict.reason}"
        differences = (*shadow.differences, stopped)
        return Shadow(apply(delivery, failed), differences=differences, auto=shadow.auto)
    return replace(shadow, delivery=delivery)
