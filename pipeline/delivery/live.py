"""The step `live`: the version endpoint shows the merge commit, or a descendant, and stays so."""

from dataclasses import replace

from kernel.records import Time
from pipeline.delivery.deploy_observation import AfterMerge, VersionObservation
from pipeline.delivery.facts import Probed
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.state import PROBES as PROBES
from pipeline.delivery.verdicts import Failed, Passed, Verdict, Waiting, commit, span
from pipeline.globs import matches_list
from pipeline.settings import DeliverSettings, LiveSettings


def only_docs(after: AfterMerge, settings: DeliverSettings) -> bool:
    """Say whether the merge differs from what is running only in paths that need no deploy."""
    paths = after.unreleased
    return bool(paths) and all(matches_list(path, settings.skip_deploy_paths) for path in paths)


def count_probe(
    after: AfterMerge, delivery: Delivery, settings: DeliverSettings, live: LiveSettings, now: Time
) -> Probed | None:
    """Return the new count of consecutive good probes, if this probe changes the count.

    A probe that comes before `live.every` has passed can break a series, but not extend it.
    """
    sighting, row, number = after.sighting, delivery.probed, delivery.number
    counts = sighting is not None and (sighting.has_merge or only_docs(after, settings))
    shown = sighting.commit if sighting and counts and not sighting.bad else None
    if sighting is None or shown is None:
        broken = Probed(number=number, commit=None, times=0, has_merge=False, at=now)
        return broken if row and row.commit else None
    # A newer commit that contains the merge continues the series, unless the delivery has failed:
    # then the newer commit may be its revert.
    moved_on = row and row.has_merge and sighting.has_merge and not delivery.failure
    if row is None or not (row.commit == shown or moved_on):
        return Probed(number=number, commit=shown, times=1, has_merge=sighting.has_merge, at=now)
    if row.times < PROBES and now >= row.at + live.every:
        return replace(row, commit=shown, times=row.times + 1, has_merge=sighting.has_merge, at=now)
    return None


def steady(delivery: Delivery) -> bool:
    """Say whether enough probes in a row have passed."""
    return delivery.probed is not None and delivery.probed.times >= PROBES


def next_probe(delivery: Delivery, live: LiveSettings) -> Time | None:
    """Return when to probe again, or None unless a series of good probes is still too short."""
    row = delivery.probed
    return row.at + live.every if row and row.commit and not steady(delivery) else None


def judge_live(
    sighting: VersionObservation,
    delivery: Delivery,
    settings: DeliverSettings,
    live: LiveSettings,
    now: Time,
) -> Verdict:
    assert delivery.merged
    said, merge = f"The endpoint {sighting.said}", commit(delivery.merged.sha)
    if sighting.has_merge and steady(delivery):
        how = (
            "the merge commit"
            if sighting.commit == delivery.merged.sha
            else f"which contains {merge}"
        )
        return Passed(f"{said}, {how}, on {PROBES} probes in a row.")
    limit = settings.timeouts.live
    # A series of good probes may finish after the time-out. Otherwise autoloop's own downtime would
    # fail a commit that is live.
    if sighting.has_merge and not sighting.bad:
        reason = f"{said}. Probing again, to see that it stays so."
        return Waiting(reason, on="progress", again_at=next_probe(delivery, live))
    lacks_merge = sighting.commit and not sighting.bad
    last = f"{said}, which doesn't contain {merge}." if lacks_merge else f"{said}."
    if now >= delivery.since + limit:
        return Failed(f"Not live after {span(limit)}, the limit in `deliver.timeouts.live`. {last}")
    return Waiting(last, on="progress", again_at=min(now + live.every, delivery.since + limit))
