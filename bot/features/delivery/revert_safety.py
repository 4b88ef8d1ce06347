"""Reads from git and the deploys whether an automatic revert may go on, and whether it is exact."""

import asyncio
from collections.abc import Sequence
from typing import cast

from bot.context.context import Context
from bot.features.delivery.ancestry import relation
from bot.features.delivery.deploys import NoSuchWorkflow, deploys
from bot.features.delivery.views import find_delivery
from bot.github import models
from bot.github.reader import CachedResponse
from bot.github.repo_api import RepoApi
from bot.workspace.git import Conflict
from bot.workspace.mirror import Mirror
from bot.workspace.undoing import undoes_an_earlier_commit
from pipeline.delivery.effects import FailedSoak
from pipeline.delivery.facts import Merged
from pipeline.delivery.revert_policy import SECONDS_A_FAILURE_IS_NEW, never_reverted
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.membership import named, touched_by
from pipeline.delivery.verdicts import commit, names
from pipeline.globs import matches_list
from pipeline.places import item_subject
from pipeline.settings import DeliverSettings


async def revert_all(mirror: Mirror, wave: Sequence[Merged], onto: str) -> str:
    """Commit the revert of each merge in turn, and return the last commit. Raises `Conflict`."""
    for merged in wave:
        await mirror.fetch_pull(merged.number, merged.head)
        message = f"Revert #{merged.number}\n\nThis reverts commit {merged.sha}."
        onto = await mirror.revert(merged.sha, merged.head, onto, message)
    return onto


async def why_not_open(
    context: Context,
    api: RepoApi,
    mirror: Mirror,
    wave: Sequence[Merged],
    soak: FailedSoak,
    tip: str,
) -> str | None:
    """Return why a person has to decide after all, to follow "because", or None."""
    if context.clock() > soak.at + SECONDS_A_FAILURE_IS_NEW:
        return "the failure is over an hour old"
    for merged in wave:
        await mirror.fetch_pull(merged.number, merged.head)
        before = await mirror.start_of_merge(merged.sha, merged.head)
        if await undoes_an_earlier_commit(mirror.git, before, merged.sha):
            return f"#{merged.number} is a revert itself"
    return await _describe_doubt(api, mirror, wave, soak, tip)


async def why_not_merge(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    tip: str,
    settings: DeliverSettings,
    revert: Delivery,
) -> str | None:
    """Check again what may have changed since an automatic revert was opened. Others get None."""
    failed = await _read_wave(context, revert)
    failure = failed[0].failure if failed else None
    if failure is None or failure.target is None:
        return None
    targets, progress = named(settings, [failure.target]), failed[0].targets.get(failure.target)
    if not (targets and progress and progress.soak):
        return "the settings of the target that failed have changed"
    soak = FailedSoak(
        target=targets[0], commit=progress.soak.commit, at=failure.at, settings=settings
    )
    mirror = context.mirrors.of(api.remote(repository))
    return await _describe_doubt(api, mirror, _merges(failed), soak, tip)


async def _read_wave(context: Context, revert: Delivery) -> list[Delivery]:
    """Return the deliveries that an automatic revert undoes, newest first."""
    wave = []
    for number in revert.request.reverts:
        subject = item_subject(revert.item.repo.id, number)
        failed = await asyncio.to_thread(find_delivery, context.store, subject)
        assert failed
        wave.append(failed)
    return wave


def _merges(wave: Sequence[Delivery]) -> list[Merged]:
    return [member.merged for member in wave if member.merged]


async def _describe_doubt(
    api: RepoApi, mirror: Mirror, wave: Sequence[Merged], soak: FailedSoak, tip: str
) -> str | None:
    for merged in wave if soak.settings.never_revert else ():
        await mirror.fetch_pull(merged.number, merged.head)
        before = await mirror.start_of_merge(merged.sha, merged.head)
        paths = await mirror.changed_paths(before, merged.sha)
        if listed := never_reverted(paths, soak.settings.never_revert):
            return f"#{merged.number} changes {names(listed)}, which `deliver.never_revert` lists"
    try:
        return await _describe_later_deploy(api, mirror, soak, wave[0].base, tip)
    except NoSuchWorkflow:
        return "the workflow that deploys can't be found"


async def _describe_later_deploy(
    api: RepoApi, mirror: Mirror, soak: FailedSoak, branch: str, tip: str
) -> str | None:
    """Name a deploy that may be the cause or the cure, since an error names no commit."""
    if soak.target.deploy is None:
        paths = await mirror.changed_paths(soak.commit, tip)
        shipped = [
            path for path in paths if not matches_list(path, soak.settings.skip_deploy_paths)
        ]
        if shipped and touched_by(shipped, [soak.target]):
            return f"{commit(tip)} has been pushed since, and its deploy may be under way"
        return None
    async for deploy in deploys(api, soak.target.deploy, branch):
        if deploy.state in ("pending", "approval"):
            return f"a deploy of {commit(deploy.sha)} is under way"
        if deploy.state != "skipped":
            is_later = await relation(api, deploy.sha, soak.commit) in ("ahead", "diverged")
            return f"{commit(deploy.sha)} has had a deploy since" if is_later else None
    return None


async def is_exact_inverse(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    base_sha: str,
    revert: Delivery,
) -> bool:
    """Say whether merging the pull request now gives the same tree as reverting the wave afresh."""
    if not revert.request.reverts:
        return False
    key = api.repo.id, base_sha, pull.head.sha, revert.request.reverts, "inverse"
    if known := api.github.cache.get(key):
        return cast(bool, known.value)
    wave = _merges(await _read_wave(context, revert))
    mirror = context.mirrors.of(api.remote(repository))
    await mirror.fetch_pull(pull.number, pull.head.sha)
    try:
        expected = await revert_all(mirror, wave, base_sha)
    except Conflict:
        return False
    tree, is_clean = await mirror.merged_tree(base_sha, pull.head.sha)
    wanted_tree = await mirror.git.text("rev-parse", f"{expected}^{{tree}}")
    is_exact = is_clean and tree == wanted_tree
    api.github.cache.put(key, CachedResponse(is_exact, size=1))
    return is_exact
