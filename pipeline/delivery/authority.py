"""Who asked for which commit, and whether that request still stands.

A label says nothing about commits, so a request is first bound to the head and the base that its
requester saw (`bind`). It then moves with the pushes of people who can write, with autoloop's
updates from the base, and with the delivery's own repairs (`follow`). Anything else that changes
what would be merged withdraws it, as does a stop (`withdrawal`). `stacks` has the one case in which
a request moves to another base.
"""

from collections.abc import Sequence
from dataclasses import replace

from kernel.records import Record, Time
from pipeline.delivery.facts import Bound, Push, Request
from pipeline.delivery.observation import (
    BeforeMerge,
    Labelled,
    PullEvent,
    PullObservation,
    priority_label_of,
)
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Blocked, Waiting, code, commit

_WEBHOOK_MAY_LAG = 5
_READS_MAY_LAG = 60
_MERGE_QUEUE = "github-merge-queue[bot]"
BASE_CHANGES = ("base_ref_changed", "automatic_base_change_succeeded")
AGAIN = "To deliver it as it is now, add the label again."


class Withdrawn(Record):
    reason: str


def label_event(observation: PullObservation) -> PullEvent | None:
    return observation.latest("labeled", "unlabeled")


def lags(observation: PullObservation) -> bool:
    """Say whether the pull request, its events and the label's webhook contradict each other.

    They are read at different times, so a recent contradiction means that one of them lags.
    """
    event, webhook = label_event(observation), observation.heard
    recent = observation.at - _READS_MAY_LAG
    if observation.pull.merge_sha is None and observation.time_of("merged") > recent:
        return True
    if event and event.kind == "labeled" and not observation.pull.labelled and event.at > recent:
        return True
    priority_label = (priority_label_of(observation.settings) or "").casefold()
    if webhook and webhook.label.casefold() == priority_label:
        return observation.priority is None and observation.at < webhook.at + _WEBHOOK_MAY_LAG
    ours = webhook is not None and webhook.label.casefold() == observation.label.casefold()
    shown_until = event.at + _WEBHOOK_MAY_LAG if event else 0
    return webhook is not None and ours and webhook.at > max(recent, shown_until)


def new_request(observation: PullObservation, delivery: Delivery | None) -> Request | None:
    """Return a request for the label, if somebody other than autoloop has newly added it."""
    event, webhook = label_event(observation), observation.heard
    if (
        not (observation.pull.labelled and event and event.kind == "labeled")
        or event.by == observation.me
    ):
        return None
    if event == observation.early_label:
        return None
    request = Request(by=event.by, at=event.at, label=observation.label, event=event.id)
    if webhook and _is_about(webhook, request):
        signed = replace(request, sha=webhook.head, base=webhook.base)
        if delivery and delivery.request == request and delivery.bound is None:
            # The label's webhook came after the request was recorded. Only the webhook names the
            # head and the base that were labelled, so the request is replaced.
            return signed
        request = signed
    is_new = _is_newer(event, delivery) if delivery else event.id > observation.used_event
    return request if is_new else None


def _is_about(webhook: Labelled, request: Request) -> bool:
    same = webhook.label.casefold() == request.label.casefold() and webhook.by == request.by
    return same and webhook.at >= request.at - _WEBHOOK_MAY_LAG


def _is_newer(event: PullEvent, delivery: Delivery) -> bool:
    known = delivery.bound.label_event if delivery.bound else delivery.request.event
    return event.at > delivery.request.at if known is None else event.id > known


def label_removed(observation: PullObservation, delivery: Delivery) -> bool:
    """Say whether somebody took the label away.

    A request that a comment made stands without the label until autoloop has added it.
    """
    event, bound = label_event(observation), delivery.bound
    had_it = delivery.request.event is not None or (bound is not None and bound.labelled)
    return not observation.pull.labelled and (
        had_it or (event is not None and _is_newer(event, delivery))
    )


def withdrawal(observation: PullObservation, delivery: Delivery) -> Withdrawn | None:
    """Return why the request no longer stands, or None if it does."""
    request, pull, bound = delivery.request, observation.pull, delivery.bound
    if delivery.stopped_by:
        return Withdrawn(f"{delivery.stopped_by} stopped it.")
    if observation.stop and request.precedes(observation.stop.comment, observation.stop.at):
        return Withdrawn(f"{observation.stop.by} stopped it.")
    if label_removed(observation, delivery):
        return Withdrawn(f"The label {code(request.label)} was removed.")
    if observation.early_label:
        return Withdrawn(f"The label was renewed before the repository was switched on. {AGAIN}")
    if not (request.rule or request.reverts) and request.by not in observation.writers:
        app = code(request.by.removesuffix("[bot]").lower())
        trust = (
            f" To trust this app, add {app} to `deliver.trusted_apps` in `.github/autoloop.yml`."
        )
        hint = trust if request.by.endswith("[bot]") else " Ask a maintainer to add the label."
        return Withdrawn(f"{request.by} has no write access to this repository.{hint}")
    if pull.merge_sha is None and (not pull.open or observation.time_of("closed") > request.at):
        return Withdrawn("The pull request was closed.")
    if bound and _base_was_changed(observation, delivery, bound):
        return Withdrawn(f"The base was changed from {code(bound.base)}. {AGAIN}")
    return None


def _base_was_changed(observation: PullObservation, delivery: Delivery, bound: Bound) -> bool:
    """Return whether the pull request's base branch was changed since the request.

    A change there and back counts too, since CI may have run against the other base. If no person
    has moved an open member of a stack, `stacks.follow_base` decides.
    """
    request, pull = delivery.request, observation.pull
    may_follow = delivery.stack is not None and pull.open
    changes = (
        event
        for event in observation.events
        if event.kind == "base_ref_changed" and event.by != observation.me
    )
    return (bound.base != pull.base and not may_follow) or any(
        event.at >= request.at if request.event is None else event.id > request.event
        for event in changes
    )


def bind(
    observation: PullObservation, before: BeforeMerge, delivery: Delivery, now: Time
) -> Bound | Withdrawn | Blocked:
    """Work out which commit the requester meant. It need not be the head any more."""
    request, pull = delivery.request, observation.pull
    if request.sha and request.base:
        return _bound(observation, before, request.sha, request.base, now)
    if observation.time_of(*BASE_CHANGES) >= request.at:
        return Withdrawn(f"The base was changed after {request.by} asked. {AGAIN}")
    if request.sha and not pull.head.startswith(request.sha):
        return Withdrawn(f"The head is {commit(pull.head)}, and not {code(request.sha)} as asked.")
    known = bool(before.pushes) and before.pushes[0].after == pull.head
    # GitHub's times are whole seconds, so a push in the same second may be the later one.
    later = [push for push in before.pushes if push.at >= request.at]
    doubtful = [push for push in later if not _trusted(push, observation, before, delivery)]
    if request.sha != pull.head and (late := [push for push in doubtful if push.at > request.at]):
        return _pushed_by(late[0], observation)
    vouch = f"`/autoloop deliver {'urgent ' if request.urgent else ''}{pull.head}`"
    if pull.fork and request.sha and request.sha != pull.head:
        # Making two commits that share their first 7 digits takes under a second.
        return Blocked(
            f"A fork's owner can make several commits that begin with {code(request.sha)}. "
            f"Look at the head, then name it in full with {vouch}."
        )
    complete = len(later) < len(before.pushes) or (known and not later[-1].before.strip("0"))
    if request.sha or (known and complete and not doubtful):
        return _bound(observation, before, pull.head, pull.base, now)
    return Blocked(
        f"Nothing shows that {commit(pull.head)} was the head when {request.by} asked. "
        f"Look at it, then vouch for it with {vouch}.",
        again_at=delivery.soon(now),
    )


def follow(
    observation: PullObservation, before: BeforeMerge, delivery: Delivery, bound: Bound, now: Time
) -> Bound | Withdrawn | Waiting:
    """Move the request to a new head, but only if writers made every push that led to it."""
    head = observation.pull.head
    # A branch can make the same move twice, and GitHub's list of pushes can lag. So no earlier
    # push vouches for this one, and neither does a list that doesn't end at the head.
    since = (bound.pushed_at if bound.pushed_by else delivery.request.at) - _WEBHOOK_MAY_LAG
    reported = [push for push in delivery.pushes if push.at >= since]
    listed = [push for push in before.pushes if push.at >= since]
    if listed and listed[0].after != head:
        listed = []
    chain = _chain(listed, bound.head, head) or _chain(reported, bound.head, head)
    if chain is None:
        noticed = delivery.judged_at if delivery.steps.review.on == "pusher" else now
        if now < (deadline := noticed + _WEBHOOK_MAY_LAG):
            return Waiting("Finding out who pushed new commits.", on="pusher", again_at=deadline)
        return Withdrawn(f"There are new commits, and nothing shows who pushed them. {AGAIN}")
    repeats = [push for push in reported if push.after == head and push.at >= chain[0].at]
    for push in (*chain, *repeats):
        if not _trusted(push, observation, before, delivery):
            return _pushed_by(push, observation)
    repairs = [push for push in chain if delivery.repairs.made(push, bound.base)]
    return Bound(
        number=observation.item.number,
        head=head,
        base=bound.base,
        at=now,
        pushed_at=chain[0].at,
        pushed_by=chain[0].by,
        update=not repairs and all(push.by == observation.me for push in chain),
        repaired=chain[0] in repairs,
        label_event=bound.label_event,
        labelled=bound.labelled,
    )


def pushed_at(before: BeforeMerge, head: str, default: Time) -> Time:
    """Return when `head` was pushed, or `default` if GitHub doesn't list that push."""
    return next((push.at for push in before.pushes if push.after == head), default)


def _bound(
    observation: PullObservation, before: BeforeMerge, head: str, base: str, now: Time
) -> Bound:
    event = label_event(observation)
    return Bound(
        number=observation.item.number,
        head=head,
        base=base,
        at=now,
        pushed_at=pushed_at(before, head, now),
        label_event=event.id if event else 0,
        labelled=observation.pull.labelled,
    )


def _chain(pushes: Sequence[Push], start: str, end: str) -> list[Push] | None:
    """Return the pushes that led from `start` to `end`, newest first, or None if one is missing."""
    chain: list[Push] = []
    rest = list(pushes)
    while end != start:
        push = next((each for each in rest if each.after == end), None)
        if push is None:
            return None
        rest.remove(push)
        chain.append(push)
        end = push.before
    return chain


def _trusted(
    push: Push, observation: PullObservation, before: BeforeMerge, delivery: Delivery
) -> bool:
    if _is_github_restacking(push, observation, before, delivery):
        return True
    if push.by == observation.me:
        return push.after in before.updates or delivery.repairs.made(push, observation.pull.base)
    # In a fork, an app does what the fork's owner tells it.
    return push.by in observation.writers and not (
        observation.pull.fork and push.by.endswith("[bot]")
    )


def _is_github_restacking(
    push: Push, observation: PullObservation, before: BeforeMerge, delivery: Delivery
) -> bool:
    """Say whether this is GitHub's rebase of one of its own stacks, and the patch has survived it.

    The push is taken to be in the name of whoever merged a member below.
    """
    stack, view, pull = delivery.stack, before.stack, observation.pull
    if not (stack and view and pull.in_stack) or push.by not in (observation.me, _MERGE_QUEUE):
        return False
    return view.applies(stack.asked_for.patch)


def _pushed_by(push: Push, observation: PullObservation) -> Withdrawn:
    who = (
        "An agent's work added"
        if push.by == observation.me
        else f"{push.by}, who can't write, pushed"
    )
    return Withdrawn(f"{who} new commits ({commit(push.after)}). {AGAIN}")
