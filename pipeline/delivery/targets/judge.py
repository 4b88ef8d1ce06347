"""Judging one merged delivery on one target.

The rules of `deploy` and `live` are those of `pipeline.delivery.judge`. They are given the delivery
and the settings as they would be if this were the only target. This module adds what depends on
the target's history: the soak, a rollback, a revert, and what may follow a failure.
"""

from collections.abc import Collection
from dataclasses import replace

from kernel.records import Time
from pipeline.delivery.deploy import deployed_commit, failed_deploy
from pipeline.delivery.deploy_observation import AfterMerge, Revert
from pipeline.delivery.evolve import apply
from pipeline.delivery.facts import Cause, Judged
from pipeline.delivery.judge import judge_after_merge
from pipeline.delivery.live import count_probe
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.progress import Progress, Soak, TargetFailure
from pipeline.delivery.targets.soak import count_in_soak, judge_soak
from pipeline.delivery.targets.state import PROBES, Alert
from pipeline.delivery.verdicts import Done, Failed, Passed, Verdict, Waiting, commit, names
from pipeline.globs import matches_list
from pipeline.settings import DeliverSettings, LiveSettings, TargetSettings


def begin(delivery: Delivery, target: TargetSettings) -> Progress:
    """Return the progress with which a merged delivery starts to follow a target."""
    failure = TargetFailure("stopped", delivery.failure.deploy) if delivery.failure else None
    progress = Progress(since=delivery.since, holds_line=target.holds_line, failure=failure)
    if delivery.targets or not target.is_default:
        return progress
    # A release that knew no targets kept all this in the delivery itself.
    return replace(
        progress,
        deploy=delivery.steps.deploy,
        live=delivery.steps.live,
        approval_since=delivery.approval_since,
        probed=delivery.probed,
    )


def view_on(delivery: Delivery, progress: Progress) -> Delivery:
    """Return the delivery as it would be if it followed only the target with this progress."""
    failure = None
    if delivery.failure and progress.failure:
        failure = replace(delivery.failure, deploy=progress.failure.deploy)
    return replace(
        delivery,
        steps=replace(delivery.steps, deploy=progress.deploy, live=progress.live),
        since=progress.since,
        approval_since=progress.approval_since,
        probed=progress.probed,
        failure=failure,
    )


def judge_target(
    after: AfterMerge,
    delivery: Delivery,
    target: TargetSettings,
    settings: DeliverSettings,
    now: Time,
    *,
    alert: Alert | None = None,
    is_gone: bool = False,
    is_steady: bool = False,
    wave: Collection[str] = (),
) -> Progress:
    """Return the delivery's progress on the target after this observation.

    `is_gone` says that the commit that runs there lacks the merge, and `is_steady` that the probes
    agree on it. `wave` has the merge commits of the deliveries that failed together with this one.
    """
    assert delivery.merged
    old, settings = delivery.targets[target.name], settings.narrowed_to(target)
    if after.revert and after.revert.whole:
        if is_steady or settings.live is None:
            return undo(old, after.revert, has_endpoint=settings.live is not None)
        assert after.sighting
        after = replace(after, sighting=replace(after.sighting, has_merge=False))
    old = replace(old, reverted=None)
    if target.paths:  # What the other targets have yet to ship is no difference here.
        own_files = (path for path in after.unreleased if matches_list(path, target.paths))
        after = replace(after, unreleased=tuple(own_files))
    new = _judge_steps(after, delivery, old, settings, now)
    if settings.live:
        new = _judge_health(after, new, settings, settings.live, alert, now)
    elif isinstance(new.deploy, Passed) and is_gone:
        new = replace(new, deploy=_judge_replaced_deploy(old, settings, now), since=old.since)
    elif isinstance(new.deploy, Passed):
        new = replace(new, proven=old.proven or deployed_commit(after, settings.deploy))
    if old.failure:
        # It counts as delivered only if a commit that failed is running, since a later commit may
        # be its revert.
        running = _running(after, new, settings, is_gone)
        if running and running not in (delivery.merged.sha, old.failure.commit, *wave):
            return replace(old, probed=new.probed, outlived_by=running)
        if delivery.ended and not (running and new.done):
            return replace(old, probed=new.probed, soak=new.soak, arrived_at=new.arrived_at)
    if cause := _cause(new, is_gone and settings.live is None, after, settings):
        running = new.soak.commit if new.soak else None
        failure = TargetFailure(cause, failed_deploy(after, settings.deploy), running)
        return replace(new, failure=failure)
    return _with_lost_part(new, after.revert) if after.revert and new.done and not old.done else new


def describe_revert(revert: Revert) -> str:
    who = revert.by or "Somebody"
    return f"{who} reverted it in {commit(revert.commit)}, and what is running lacks the change."


def undo(progress: Progress, revert: Revert, has_endpoint: bool) -> Progress:
    """Fail a target whose running commit has undone the change. That alone stops no line."""
    undone = replace(progress, probed=None, proven=None, soak=None, reverted=revert)
    if has_endpoint:
        return replace(undone, live=Failed(describe_revert(revert)))
    return replace(undone, deploy=Failed(describe_revert(revert)))


def _with_lost_part(progress: Progress, revert: Revert) -> Progress:
    """Have the step that gives the proof say which part of the change was undone."""
    note = f"Its change to {names(revert.paths)} was undone by {commit(revert.commit)}."
    if isinstance(live := progress.live, Passed):
        return replace(progress, live=replace(live, reason=f"{live.reason} {note}"))
    deploy = progress.deploy
    return replace(progress, deploy=replace(deploy, reason=f"{deploy.reason} {note}"))


def roll_back(progress: Progress, reason: str, has_endpoint: bool) -> Progress:
    """Fail a target that the delivery had passed, and that no longer runs the change."""
    failure = TargetFailure("rolled_back", commit=progress.proven)
    failed = replace(progress, probed=None, proven=None, soak=None, failure=failure)
    if has_endpoint:
        return replace(failed, live=Failed(reason))
    return replace(failed, deploy=Failed(reason))


def _judge_steps(
    after: AfterMerge, delivery: Delivery, old: Progress, settings: DeliverSettings, now: Time
) -> Progress:
    view = view_on(delivery, old)
    if not old.holds_line:  # A release or a promotion by hand has no time-out, so none has begun.
        view = replace(view, since=now)
    if settings.live and (probed := count_probe(after, view, settings, settings.live, now)):
        view = apply(view, probed)
    steps = judge_after_merge(after, view, settings, now)
    view = apply(view, Judged(number=view.number, steps=steps, before=view.steps, at=now))
    return replace(
        old,
        deploy=steps.deploy,
        live=steps.live,
        since=view.since if old.holds_line else old.since,
        approval_since=view.approval_since,
        probed=view.probed,
    )


def _judge_health(
    after: AfterMerge,
    progress: Progress,
    settings: DeliverSettings,
    live: LiveSettings,
    alert: Alert | None,
    now: Time,
) -> Progress:
    """Note the proof, and keep the step `live` open until the soak after it has passed."""
    sighting, soak, shown = after.sighting, progress.soak, _shown_steadily(progress)
    if sighting is None:
        return progress
    if progress.arrived_at is None and (isinstance(progress.deploy, Passed) or sighting.has_merge):
        progress = replace(progress, arrived_at=now)
    if shown and isinstance(progress.live, Passed):
        # A delivery that has failed keeps no proof until its soak has passed, so it is noted again.
        progress = replace(progress, proven=progress.proven or shown)
        soak = soak or Soak(
            proof=progress.live.reason, commit=shown, began_at=now, ends_at=now + live.soak
        )
    if soak is None or not live.soak:
        return replace(progress, soak=None)
    # Senders give an alert's start in whole seconds.
    is_new = alert is not None and alert.began_at >= int(progress.arrived_at or now)
    soak = count_in_soak(soak, sighting, alert if is_new else None, live, now)
    patience = settings.timeouts.live if progress.holds_line else None
    verdict = judge_soak(soak, sighting, shown is not None, live, patience, now)
    return replace(progress, soak=soak, live=verdict)


def _judge_replaced_deploy(old: Progress, settings: DeliverSettings, now: Time) -> Verdict:
    """Judge a deploy that succeeded, but has been followed by one of a commit without the merge."""
    reason = "It was deployed, but a later deploy put back a commit that lacks it."
    deadline = old.since + settings.timeouts.deploy
    if old.failure and now < deadline:  # A person chose to keep waiting.
        return Waiting(reason, again_at=deadline)
    return Failed(reason)


def _shown_steadily(progress: Progress) -> str | None:
    probed = progress.probed
    return probed.commit if probed and probed.has_merge and probed.times >= PROBES else None


def _running(
    after: AfterMerge, progress: Progress, settings: DeliverSettings, is_gone: bool
) -> str | None:
    """Return the commit that is running, if it is known and contains the merge."""
    if settings.live:
        return _shown_steadily(progress)
    return None if is_gone else deployed_commit(after, settings.deploy)


def _cause(
    progress: Progress, is_gone: bool, after: AfterMerge, settings: DeliverSettings
) -> Cause | None:
    if isinstance(progress.deploy, Failed):
        return "rolled_back" if is_gone and deployed_commit(after, settings.deploy) else "deploy"
    if isinstance(progress.live, Failed) and isinstance(progress.deploy, Done):
        return "soak" if progress.soak and progress.soak.failure else "live"
    return None
