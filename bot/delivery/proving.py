"""The part of a look that comes after the merge."""

from bot.delivery.ancestry import contains, sight
from bot.delivery.deploys import NoSuchWorkflow, deploys
from bot.github import shapes
from bot.github.repo_api import RepoApi
from bot.runtime.service import Service
from pipeline.delivery.observation import AfterMerge, Deploy, Sighting
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Passed
from pipeline.settings import DeliverSettings

_CLOCKS_MAY_DIFFER = 60


async def observe_after_merge(
    service: Service,
    api: RepoApi,
    repository: shapes.Repository,
    pull: shapes.PullRequest,
    wanted: DeliverSettings,
    it: Delivery,
) -> AfterMerge:
    sha, branch = pull.merge_commit_sha, repository.default_branch
    assert sha
    if pull.base.ref != branch:
        return AfterMerge(on_default_branch=False)
    sighting = await sight(api, wanted.live, sha) if wanted.live else None
    revert = await api.get(f"/pulls/{it.revert}", shapes.PullRequest) if it.revert else None
    closed = revert is not None and revert.state != "open" and revert.merged_at is None
    found: list[Deploy] = []
    unreleased: tuple[str, ...] = ()
    try:
        if wanted.deploy and (it.failure or not isinstance(it.steps.deploy, Passed)):
            since = (pull.merged_at or 0) - _CLOCKS_MAY_DIFFER
            async for deploy in deploys(api, wanted.deploy, branch, since):
                if await contains(api, deploy.sha, sha):
                    found.append(deploy)
                    if deploy.state == "success":
                        break
        if wanted.skip_deploy_paths and (old := await _running(api, branch, wanted, sighting, sha)):
            unreleased = await service.mirrors.of(api.remote(repository)).changed_paths(old, sha)
    except NoSuchWorkflow as error:
        return AfterMerge(sighting=sighting, revert_closed=closed, problem=str(error))
    return AfterMerge(True, tuple(found), sighting, unreleased, closed)


async def _running(
    api: RepoApi, branch: str, wanted: DeliverSettings, sighting: Sighting | None, merge_sha: str
) -> str | None:
    """The commit that is running, if that is known and it lacks the merge."""
    if sighting:
        return None if sighting.has_merge else sighting.commit
    if wanted.deploy:
        async for deploy in deploys(api, wanted.deploy, branch):
            if deploy.state == "success":
                return None if await contains(api, deploy.sha, merge_sha) else deploy.sha
    return None
