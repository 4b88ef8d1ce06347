"""Finds the targets that a pull request touches, by its whole diff in git."""

from bot.context.context import Context
from bot.github import models
from bot.github.repo_api import RepoApi
from bot.workspace import diffs, merges
from bot.workspace.git import readable
from pipeline.delivery.targets.membership import touched_by
from pipeline.settings import DeliverSettings


async def read_touched(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    base_sha: str,
    settings: DeliverSettings,
) -> tuple[str, ...] | None:
    """Return the targets' names, or None for all of them if no target has `paths`."""
    if pull.base.ref != repository.default_branch:
        return None
    if not any(target.paths for target in settings.targets):
        return None
    mirror, head = context.mirrors.of(api.remote(repository)), pull.head.sha
    await mirror.fetch_pull(pull.number, head)
    merge = pull.merge_commit_sha if pull.merged_at else None
    if merge and merge != head:
        await mirror.ensure(merge)
        before = await merges.before_merge(mirror.git, merge, head)
        paths = [change.path for change in await diffs.changes(mirror.git, before, merge)]
    else:
        paths = await mirror.merge_paths(base_sha, head)
    return touched_by([readable(path) for path in paths], settings.targets)
