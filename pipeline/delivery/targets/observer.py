"""Which reads make up an observation of a target, and in which order.

Like `pipeline.delivery.observer`, this gives no verdict and does no I/O. It awaits a reader.
"""

from dataclasses import replace
from typing import Protocol

from kernel.records import Time
from pipeline.delivery.deploy import deployed_commit
from pipeline.delivery.deploy_observation import CONTAINING, AfterMerge, Revert, VersionObservation
from pipeline.delivery.facts import Merged
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.effects import ObserveTarget, TargetObservation, TargetUnchanged
from pipeline.delivery.targets.judge import view_on
from pipeline.delivery.targets.state import Target
from pipeline.places import Repo
from pipeline.settings import (
    BadSettings,
    ByEnvironment,
    ByWorkflow,
    DeliverSettings,
    LiveSettings,
    Settings,
)


class TargetReader(Protocol):
    """The reads for one observation. The endpoint is asked once, however often it is read."""

    async def read_answer(self, live: LiveSettings) -> VersionObservation:
        """Return the endpoint's answer without asking GitHub, and so without its commit."""

    async def read_settings(self) -> tuple[Repo, Settings | BadSettings]:
        """Return the repository under its present name, and its settings."""

    async def read_version(self, live: LiveSettings) -> VersionObservation:
        """Return the endpoint's answer with the commit that it names."""

    async def read_deployed(self, deploy: ByEnvironment | ByWorkflow) -> str | None:
        """Return the commit of the latest deploy that has succeeded, if that can be told."""

    async def read_relation(self, later: str, earlier: str) -> str:
        """Say how `later` stands to `earlier`: `identical`, `ahead`, `behind`, `diverged`, …"""

    async def read_after_merge(
        self, settings: DeliverSettings, delivery: Delivery, sighting: VersionObservation | None
    ) -> AfterMerge | None:
        """Return what one delivery is judged by, given the probe that all of them share.

        None means that GitHub can't be asked now, so the delivery is not judged this time.
        """

    async def read_revert(
        self, settings: DeliverSettings, merged: Merged, running: str
    ) -> Revert | None:
        """Return what `running`, which contains the merge, has undone of the change."""


async def observe_target(
    reader: TargetReader, effect: ObserveTarget, state: Deliveries, at: Time
) -> TargetObservation | TargetUnchanged | None:
    target = state.targets.get(effect.name)
    if target is None:
        return None
    if effect.if_changed and await _is_unchanged(reader, target):
        return TargetUnchanged(target.name, at)
    repo, settings = await reader.read_settings()
    observation = TargetObservation(repo=repo, name=target.name, at=at, settings=settings)
    if isinstance(settings, BadSettings) or settings.mode != "on":
        return observation
    if target.settings not in settings.deliver.all_targets:
        return observation
    narrowed, followers = (
        settings.deliver.narrowed_to(target.settings),
        state.following(target.name),
    )
    probe = await reader.read_version(narrowed.live) if narrowed.live else None
    afters = {}
    for delivery in followers:
        sighting = probe and replace(probe, has_merge=await _has_merge(reader, probe, delivery))
        view = view_on(delivery, delivery.targets[target.name])
        if after := await reader.read_after_merge(narrowed, view, sighting):
            afters[delivery.number] = after
    if probe is None:
        assert narrowed.deploy, "A target has a deploy or an endpoint."
        # Read after the followers' deploys, so that it is at least as new as any of those.
        probe = VersionObservation("", await reader.read_deployed(narrowed.deploy))
    for number, after in afters.items():
        revert = await _read_follower_revert(
            reader, narrowed, state.by_number[number], probe, after
        )
        afters[number] = replace(after, revert=revert)
    observation = replace(observation, probe=probe, afters=afters)
    if probe.commit is None:
        return observation
    behind = await _is_behind(reader, probe.commit, target)
    lacks = [each.number for each in followers if not await _has_merge(reader, probe, each)]
    for change in target.recent if behind else ():
        if await reader.read_relation(probe.commit, change.merged.sha) not in CONTAINING:
            lacks.append(change.item.number)
    reverts = await _read_recent_reverts(reader, narrowed, target, probe.commit, lacks)
    return replace(observation, behind=behind, lacks=tuple(lacks), reverts=reverts)


async def _read_follower_revert(
    reader: TargetReader,
    settings: DeliverSettings,
    delivery: Delivery,
    probe: VersionObservation,
    after: AfterMerge,
) -> Revert | None:
    """Compare the change with the commit that would prove it."""
    assert delivery.merged
    running = None if settings.live else deployed_commit(after, settings.deploy)
    if await _has_merge(reader, probe, delivery):
        running = probe.commit
    return await reader.read_revert(settings, delivery.merged, running) if running else None


async def _read_recent_reverts(
    reader: TargetReader, settings: DeliverSettings, target: Target, running: str, lacks: list[int]
) -> dict[int, Revert] | None:
    """Compare the recent changes with a commit, unless the target has settled on that before."""
    series, proven = target.series, target.proven
    if proven is None or (series and series.steady and series.commit == running):
        return None
    if (
        _has_side_releases(target)
        and await reader.read_relation(running, proven.commit) == "diverged"
    ):
        return None
    reverts = {}
    for change in target.recent:
        if change.item.number not in lacks:
            revert = await reader.read_revert(settings, change.merged, running)
            if revert and revert.whole:
                reverts[change.item.number] = revert
    return reverts


def _has_side_releases(target: Target) -> bool:
    """Say whether a release from a maintenance branch leaves the latest release in place."""
    return not (target.settings.live or target.settings.holds_line)


async def _is_unchanged(reader: TargetReader, target: Target) -> bool:
    live, series = target.settings.live, target.series
    if live is None or series is None or not series.steady:
        return False
    answer = await reader.read_answer(live)
    return (answer.digest, answer.bad) == (series.digest, series.bad)


async def _has_merge(reader: TargetReader, probe: VersionObservation, delivery: Delivery) -> bool:
    assert delivery.merged
    if probe.commit is None:
        return False
    return await reader.read_relation(probe.commit, delivery.merged.sha) in CONTAINING


async def _is_behind(reader: TargetReader, running: str, target: Target) -> bool:
    """Say whether the running commit lacks what was last proven.

    The proof may have come from a commit beside the default branch, such as a release's. No later
    commit contains that one, so a commit that has diverged from it is judged by the merge.
    """
    if (proven := target.proven) is None:
        return False
    relation = await reader.read_relation(running, proven.commit)
    if relation == "diverged" and not _has_side_releases(target):
        return await reader.read_relation(running, proven.merged.sha) not in CONTAINING
    return relation == "behind"
