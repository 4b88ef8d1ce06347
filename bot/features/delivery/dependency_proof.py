"""Reads how far a merged pull request has come, for another that depends on it."""

import asyncio
from typing import cast

from bot.context.context import Context
from bot.features.delivery.ancestry import contains, observe_version
from bot.features.delivery.deploys import latest_deployed
from bot.features.delivery.live.credentials import credentials_of
from bot.features.delivery.touched import read_touched
from bot.features.delivery.undoing import read_revert
from bot.features.delivery.views import find_delivery, find_taken_back
from bot.github import models
from bot.github.reader import CachedResponse
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from kernel.records import Time
from pipeline.delivery.depends_on import Standing, standing_of
from pipeline.delivery.targets.membership import named
from pipeline.delivery.targets.state import PROBES
from pipeline.places import Item
from pipeline.settings import BadSettings, DeliverSettings, TargetSettings


async def read_merged_standing(
    context: Context, api: RepoApi, repository: models.Repository, pull: models.PullRequest
) -> Standing:
    """Return what its delivery has proven, or else what its repository's targets show now."""
    subject = Item(api.repo, pull.number).subject
    delivery = await asyncio.to_thread(find_delivery, context.store, subject)
    if delivery and delivery.status != "withdrawn":
        taken_back = await asyncio.to_thread(find_taken_back, context.store, [subject])
        return "taken_back" if taken_back else standing_of(delivery)
    settings = await settings_of(api)
    if settings.mode == "off" or pull.base.ref != repository.default_branch:
        return "met"
    if isinstance(settings, BadSettings):
        return "unproven"
    touched = await read_touched(context, api, repository, pull, pull.base.sha, settings.deliver)
    targets = named(settings.deliver, touched)
    holding = [target for target in targets if target.holds_line]
    standings = {
        await _read_on_target(context, api, repository, pull, settings.deliver, target)
        for target in holding or targets
    }
    if not holding and "met" in standings:
        return "met"
    worst_first: tuple[Standing, ...] = ("taken_back", "unproven", "settling")
    return next((standing for standing in worst_first if standing in standings), "met")


async def _read_on_target(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    settings: DeliverSettings,
    target: TargetSettings,
) -> Standing:
    """Read whether a merge that no delivery follows is running on the target."""
    assert pull.merge_commit_sha
    merge, running = pull.merge_commit_sha, None
    if target.live:
        credentials = credentials_of(context.rules.current(), api.repo.name)
        sighting = await observe_version(api, target.live, credentials=credentials)
        running = None if sighting.bad else sighting.commit
    elif target.deploy:
        running = await latest_deployed(api, target.deploy, repository.default_branch)
    key = api.repo.id, merge, target.name, "running since"
    if running is None or not await contains(api, running, merge):
        api.github.cache.put(key, CachedResponse(None, size=1))
        return "unproven"
    revert = await read_revert(
        context,
        api,
        repository,
        number=pull.number,
        head=pull.head.sha,
        merge=merge,
        running=running,
        settings=settings,
    )
    if revert and revert.whole:
        return "taken_back"
    if target.live is None:
        return "met"
    # No delivery counts the probes, so it has to be seen for as long as a proof and a soak take.
    known, now = api.github.cache.get(key), context.clock()
    since = cast(Time, known.value) if known and known.value else now
    api.github.cache.put(key, CachedResponse(since, size=1))
    is_settled = now >= since + (PROBES - 1) * target.live.every + target.live.soak
    return "met" if is_settled else "settling"
