"""How each fact changes a target, or a delivery's progress on one."""

from dataclasses import replace
from typing import assert_never

from kernel.records import Time
from pipeline.delivery.facts import Ended
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets import facts
from pipeline.delivery.targets.progress import Progress, TargetFailure
from pipeline.delivery.targets.state import How, Series, Shipped, Target
from pipeline.delivery.verdicts import Failed, Verdict, Waiting
from pipeline.settings import TargetSettings

SECONDS_WATCHED = 24 * 3600
_FEWEST_REMEMBERED = 20
_MOST_REMEMBERED = 500


def evolve_targets(state: Deliveries, fact: facts.AnyFact) -> Deliveries:
    if isinstance(fact, facts.ProgressFact):
        delivery = apply_progress(state.by_number[fact.number], fact)
        return replace(state, by_number=state.by_number | {fact.number: delivery})
    targets = dict(state.targets)
    if isinstance(fact, facts.TargetRemoved):
        del targets[fact.target]
    elif isinstance(fact, facts.TargetConfigured):
        targets[fact.target] = _configured(targets.get(fact.target), fact)
    else:
        targets[fact.target] = _changed(targets[fact.target], fact)
    return replace(state, targets=targets)


def apply_progress(delivery: Delivery, fact: facts.ProgressFact) -> Delivery:
    match fact:
        case facts.LinesFound(lines=lines):
            return replace(delivery, lines=lines)
        case facts.Progressed(target=name, progress=progress):
            targets = dict(delivery.targets)
            if progress:
                targets[name] = progress
            else:
                del targets[name]
            return replace(delivery, targets=targets)
        case _:
            assert_never(fact)


def after_end(targets: dict[str, Progress], ended: Ended) -> dict[str, Progress]:
    """Have a failure that no target caused, such as a stop, hold every target that isn't done."""
    if ended.status != "failed" or ended.cause:
        return targets
    stopped = TargetFailure("stopped")
    return {
        name: progress if progress.done or progress.failure else replace(progress, failure=stopped)
        for name, progress in targets.items()
    }


def after_retry(targets: dict[str, Progress], at: Time) -> dict[str, Progress]:
    """Start the time-outs again, and the soak of each target that has failed."""
    retried = {}
    for name, progress in targets.items():
        if progress.failure and not progress.done:
            progress = replace(progress, soak=None, arrived_at=None)
        retried[name] = replace(
            progress,
            since=at,
            approval_since=None,
            deploy=_reopened(progress.deploy),
            live=_reopened(progress.live),
        )
    return retried


def after_release(targets: dict[str, Progress]) -> dict[str, Progress]:
    return {name: replace(progress, failure=None) for name, progress in targets.items()}


def without_change(targets: dict[str, Target], number: int) -> dict[str, Target]:
    """Forget a change that was not delivered in the end, so that nothing takes it back."""
    return {
        name: replace(target, recent=_others(target, number)) for name, target in targets.items()
    }


def _reopened(verdict: Verdict) -> Verdict:
    return Waiting("Looking again.") if isinstance(verdict, Failed) else verdict


def _configured(old: Target | None, fact: facts.TargetConfigured) -> Target:
    if old is None or place_of(old.settings) != place_of(fact.settings):
        return Target(repo=fact.repo, branch=fact.branch, settings=fact.settings)
    return replace(old, repo=fact.repo, branch=fact.branch, settings=fact.settings)


def place_of(settings: TargetSettings) -> object:
    """Return what tells where the target is. A proof in one place says nothing of another."""
    return settings.live.url if settings.live else settings.deploy


def _changed(target: Target, fact: facts.TargetChange) -> Target:
    match fact:
        case facts.TargetProbed(series=series):
            return replace(target, series=series, trouble=_trouble(target, series))
        case facts.TargetChecked(at=at):
            return replace(target, checked_at=at)
        case facts.TargetWatched(until=until):
            return replace(target, watched_until=until)
        case facts.RunningChanged(commit=commit, since=since):
            return replace(target, running=commit, watched_until=since + SECONDS_WATCHED)
        case facts.Proven(shipped=shipped):
            return _proven(target, shipped)
        case facts.AlertHeard(alert=alert):
            return replace(target, alert=alert)
        case facts.TakenBack(item=item, how=how):
            return _marked(target, item.number, how)
        case facts.Restored(item=item):
            return _marked(target, item.number, None)
        case _:
            assert_never(fact)


def _trouble(target: Target, series: Series) -> Series | None:
    if target.proven and (series.bad or series.behind):
        return series
    # An endpoint that tells nothing has not recovered. A deploy that doesn't name its commit has
    # at least replaced the one that was behind.
    has_recovered = series.good and series.steady
    return None if has_recovered or target.settings.live is None else target.trouble


def _proven(target: Target, shipped: Shipped) -> Target:
    changes = sorted(
        (*_others(target, shipped.item.number), shipped), key=lambda change: change.merged.at
    )
    today = sum(change.at > shipped.at - SECONDS_WATCHED for change in changes)
    remembered = min(max(today, _FEWEST_REMEMBERED), _MOST_REMEMBERED)
    target = replace(
        target, recent=tuple(changes[-remembered:]), watched_until=shipped.at + SECONDS_WATCHED
    )
    # A change can be proven by a commit that is itself a rollback of later changes.
    is_behind = target.series is not None and target.series.behind
    if is_behind and target.proven and target.proven.merged.at > shipped.merged.at:
        return target
    return replace(target, proven=shipped)


def _others(target: Target, number: int) -> tuple[Shipped, ...]:
    return tuple(change for change in target.recent if change.item.number != number)


def _marked(target: Target, number: int, how: How | None) -> Target:
    recent = tuple(
        replace(change, taken_back=how) if change.item.number == number else change
        for change in target.recent
    )
    return replace(target, recent=recent)
