"""The reads for a merged pull request: its deploys, the version endpoint and its revert."""

from dataclasses import replace

from bot.context.context import Context
from bot.features.delivery.ancestry import (
    CONTAINING,
    branch_tip,
    contains,
    observe_version,
    relation,
)
from bot.features.delivery.deploys import (
    NoSuchWorkflow,
    deploys,
    read_target,
    runs_beside,
    runs_without_deployment,
)
from bot.features.delivery.live.credentials import credentials_of
from bot.features.delivery.touched import read_touched
from bot.github import models
from bot.github.repo_api import RepoApi
from kernel.records import Time
from pipeline.delivery.deploy_observation import AfterMerge, Deploy, VersionObservation
from pipeline.delivery.deploy_outcome import outcome_of
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Passed
from pipeline.settings import ByEnvironment, ByWorkflow, DeliverSettings

_CLOCKS_MAY_DIFFER = 60


async def observe_after_merge(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    settings: DeliverSettings,
    delivery: Delivery,
) -> AfterMerge:
    """Read the deploys and probe the endpoint of the one target in `settings`."""
    if pull.base.ref != repository.default_branch:
        return AfterMerge(on_default_branch=False)
    live, credentials = settings.live, credentials_of(context.rules.current(), api.repo.name)
    sighting = (
        await observe_version(api, live, pull.merge_commit_sha, credentials) if live else None
    )
    return await observe_proof(context, api, repository, pull, settings, delivery, sighting)


async def observe_merge(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    settings: DeliverSettings,
    delivery: Delivery,
) -> AfterMerge:
    """Read which targets the merge concerns, and whether its revert was closed."""
    if pull.base.ref != repository.default_branch:
        return AfterMerge(on_default_branch=False)
    revert = (
        await api.get(f"/pulls/{delivery.revert}", models.PullRequest) if delivery.revert else None
    )
    return AfterMerge(
        revert_closed=revert is not None and _came_to_nothing(revert, pull),
        targets=await read_touched(context, api, repository, pull, pull.base.sha, settings),
    )


def _came_to_nothing(revert: models.PullRequest, pull: models.PullRequest) -> bool:
    """Say whether the revert is closed, and did not get into the branch that needs it."""
    has_arrived = revert.merged_at is not None and revert.base.ref == pull.base.ref
    return revert.state != "open" and not has_arrived


async def observe_proof(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    settings: DeliverSettings,
    delivery: Delivery,
    sighting: VersionObservation | None,
) -> AfterMerge:
    """Add what GitHub knows of the merge's deploys to a probe that has been made."""
    sha, branch = pull.merge_commit_sha, repository.default_branch
    assert sha
    after = AfterMerge(sighting=sighting, author=pull.user.login)
    try:
        if settings.deploy and (delivery.failure or not isinstance(delivery.steps.deploy, Passed)):
            since = (pull.merged_at or 0) - _CLOCKS_MAY_DIFFER
            after = await _with_deploys(api, after, settings.deploy, branch, sha, since)
        if settings.skip_deploy_paths and (
            old := await _running(api, branch, settings, sighting, sha)
        ):
            unreleased = await context.mirrors.of(api.remote(repository)).changed_paths(old, sha)
            after = replace(after, unreleased=unreleased)
    except NoSuchWorkflow as error:
        return replace(after, problem=str(error))
    return after


async def _with_deploys(
    api: RepoApi,
    after: AfterMerge,
    target: ByEnvironment | ByWorkflow,
    branch: str,
    merge_sha: str,
    since: Time,
) -> AfterMerge:
    """Add the merge's deploys to the observation, and possible causes if none has succeeded."""
    found: list[Deploy] = []
    beside: list[Deploy] = []
    async for deploy in deploys(api, target, branch, since):
        related = await relation(api, deploy.sha, merge_sha)
        if related in CONTAINING:
            found.append(deploy)
            if outcome_of(deploy, target).state == "success":
                if isinstance(target, ByEnvironment) and deploy.run:
                    beside += await runs_beside(api, deploy.run, target.environment)
                if not beside:
                    return replace(after, deploys=tuple(found))
        elif related == "unrelated" and deploy.state == "success":
            found.append(replace(deploy, related=False))
    if isinstance(target, ByEnvironment):
        with_deployment = {deploy.id for deploy in found}
        found += [deploy for deploy in beside if deploy.id not in with_deployment]
        known = {deploy.run.id for deploy in found if deploy.run}
        async for deploy in runs_without_deployment(api, target.environment, branch, since, known):
            if await contains(api, deploy.sha, merge_sha):
                found.append(deploy)
    # The tip tells whether a later commit will make up for a deploy that was skipped. It is read
    # after the deploys, so that it includes any push that cancelled one of them.
    has_skipped = any(outcome_of(deploy, target).state == "skipped" for deploy in found)
    tip = await branch_tip(api, branch) if has_skipped else None
    workflow, environments = await read_target(api, target, branch)
    return replace(
        after, deploys=tuple(found), tip=tip, workflow=workflow, environments=environments
    )


async def _running(
    api: RepoApi,
    branch: str,
    settings: DeliverSettings,
    sighting: VersionObservation | None,
    merge_sha: str,
) -> str | None:
    """Return the commit that is running, if that commit is known and lacks the merge."""
    if sighting:
        return None if sighting.has_merge else sighting.commit
    if settings.deploy:
        async for deploy in deploys(api, settings.deploy, branch):
            # Where no deploy names its commit, waiting for one would prove no more than the merge.
            if outcome_of(deploy, settings.deploy).state in ("success", "unattributed"):
                return None if await contains(api, deploy.sha, merge_sha) else deploy.sha
    return None
