"""Walks back along a branch, for the reads that need the checks of its latest commits."""

from bot.github import models
from bot.github.repo_api import RepoApi

BASE_COMMITS_READ = 5


class _Parent(models.ApiModel):
    sha: models.Sha


class _Commit(models.ApiModel):
    parents: tuple[_Parent, ...]


async def read_parent(api: RepoApi, sha: str) -> str | None:
    """Return the commit's first parent, if it has one."""
    parents = (await api.get(f"/commits/{sha}", _Commit, per_page=1)).parents
    return parents[0].sha if parents else None
