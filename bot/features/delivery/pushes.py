"""Reads who pushed to a branch from GitHub's activity log. A commit's author and date can be
forged.
"""

from collections.abc import Iterable

from bot.github import models
from bot.github.errors import Refused
from bot.github.models import ApiModel
from bot.github.repo_api import RepoApi
from pipeline.delivery.facts import Push

_LATEST = 30
_UPDATE_MESSAGE = "Merge branch '"


class _Activity(ApiModel):
    before: str
    after: str
    actor: models.Someone = models.GHOST
    timestamp: models.Moment


class _Parent(ApiModel):
    sha: models.Sha


class _Details(ApiModel):
    message: str


class _Commit(ApiModel):
    commit: _Details
    parents: tuple[_Parent, ...]


async def read_pushes(
    api: RepoApi, head: models.BranchEnd, most: int = _LATEST
) -> tuple[Push, ...]:
    """Return the latest pushes to the branch, newest first.

    The result is empty for a fork that was deleted, or that the App may not read.
    """
    if head.repo is None:
        return ()
    reader, path = api.github.installation(api.repo.installation), f"/repos/{head.repo.full_name}"
    try:
        found = await reader.pages(
            f"{path}/activity", _Activity, most=most, ref=f"refs/heads/{head.ref}"
        )
    except Refused as refusal:
        if refusal.status in (403, 404):
            return ()
        raise
    return tuple(
        Push(before=push.before, after=push.after, by=push.actor.login, at=push.timestamp)
        for push in found
    )


async def updates_among(api: RepoApi, ours: Iterable[Push]) -> tuple[str, ...]:
    """Return the commits among autoloop's own pushes that only merge the base into the branch.

    Its other pushes are an agent's work, which may have a merge commit too. GitHub words the
    message of an update, and autoloop that of an agent's merge, so the message tells them apart.
    """
    updates = []
    for push in set(ours):
        found = await api.find(f"/commits/{push.after}", _Commit, per_page=1)
        if found is None or not found.commit.message.startswith(_UPDATE_MESSAGE):
            continue
        if len(found.parents) == 2 and found.parents[0].sha == push.before:
            updates.append(push.after)
    return tuple(sorted(updates))
