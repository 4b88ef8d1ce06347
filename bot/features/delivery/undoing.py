"""Reads whether the commit that runs still has a merged change, and who has reverted it if not."""

from typing import cast

from bot.context.context import Context
from bot.github import models
from bot.github.reader import CachedResponse
from bot.github.repo_api import RepoApi
from bot.workspace import diffs
from bot.workspace.mirror import Mirror
from bot.workspace.undoing import find_undoing
from pipeline.delivery.deploy_observation import Revert
from pipeline.globs import matches_list
from pipeline.settings import DeliverSettings

_CACHED_BYTES = 500


class _Commit(models.ApiModel):
    author: models.User | models.ApiModel | None = None
    """GitHub gives null, or an empty object, for an address that belongs to no account."""


async def read_revert(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    *,
    number: int,
    head: str,
    merge: str,
    running: str,
    settings: DeliverSettings,
) -> Revert | None:
    """Return what `running`, which contains the merge, has lost of the pull request's change."""
    if running == merge:
        return None
    key = api.repo.id, merge, running, settings.skip_deploy_paths, "revert"
    if known := api.github.cache.get(key):
        return cast(Revert | None, known.value)
    mirror = context.mirrors.of(api.remote(repository))
    await mirror.ensure(running, merge)
    before, paths = await _read_change(api, mirror, number, head, merge)
    # A target remembers hundreds of changes, and most have files that nobody has touched since.
    if paths.isdisjoint(each.path for each in await diffs.changes(mirror.git, merge, running)):
        api.github.cache.put(key, CachedResponse(None, size=1))
        return None
    undoing = await find_undoing(
        mirror.git,
        before=before,
        merge=merge,
        later=running,
        is_ignored=lambda path: matches_list(path, settings.skip_deploy_paths),
    )
    revert = None
    if undoing:
        by = await _read_author(api, undoing.commit) if undoing.whole else None
        revert = Revert(commit=undoing.commit, by=by, whole=undoing.whole, paths=undoing.paths[:50])
    api.github.cache.put(key, CachedResponse(revert, _CACHED_BYTES))
    return revert


async def _read_change(
    api: RepoApi, mirror: Mirror, number: int, head: str, merge: str
) -> tuple[str, frozenset[str]]:
    """Return the commit from before the merge, and the paths that the merge changed."""
    key = api.repo.id, merge, "change"
    if known := api.github.cache.get(key):
        return cast(tuple[str, frozenset[str]], known.value)
    await mirror.fetch_pull(number, head)
    before = await mirror.start_of_merge(merge, head)
    paths = frozenset(each.path for each in await diffs.changes(mirror.git, before, merge))
    api.github.cache.put(key, CachedResponse((before, paths), _CACHED_BYTES + sum(map(len, paths))))
    return before, paths


async def _read_author(api: RepoApi, sha: str) -> str | None:
    author = (await api.get(f"/commits/{sha}", _Commit, per_page=1)).author
    return author.login if isinstance(author, models.User) else None
