"""Decides whether a label or a command dates from before its repository was switched on.

Such a request must not be acted on. It is too early if it is older than the App's installation or
than `last_fresh_start`, or if the settings of that time did not say `mode: on`. Those settings are
read from the commit that the default branch was at then.
"""

import asyncio
from collections.abc import Iterator
from functools import partial
from typing import cast

from sqlalchemy import select

from bot.context.context import Context
from bot.features.repo_setup import repositories
from bot.github import models
from bot.github.client import GitHub
from bot.github.errors import Refused, Uninstalled
from bot.github.reader import Reader
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import forget_absence, settings_of
from bot.github.webhooks import Hook
from bot.store.store import Store
from bot.store.tables import INPUTS
from kernel import operator
from kernel.records import Time
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline import polling
from pipeline.places import Repo
from pipeline.settings import BadSettings, Settings

_WEBHOOK_MAY_LAG = 60
_NEW_HOME_GRACE_SECONDS = 3600
"""How many seconds before its first start a new home accepts requests from.

That covers a label added just before the first `up`, but not the history of an old App.
"""
_PUSHES_READ = (10, 1000)


class InstallationModel(models.Numbered):
    updated_at: models.Moment
    suspended_at: models.Moment | None = None


class _Push(models.ApiModel):
    before: models.Sha
    timestamp: models.Moment


class _TooLongAgo(Exception):
    """There have been too many pushes since then to find the settings of that time."""


async def too_early(context: Context, api: RepoApi, at: Time, label: str | None = None) -> bool:
    """Say whether a request made at `at` is too early, in a repository that is on now.

    GitHub's times are whole seconds, and a request in the same second is in time. If `label` is
    given, it must also have been the label that started a delivery at that time.
    """
    commits = await _commits_at(context, api, at)
    if commits is None or not any(commits):
        return commits is None
    settings = await settings_of(api, *commits)
    label_then = settings.label if isinstance(settings, BadSettings) else settings.deliver.label
    return settings.mode != "on" or (
        label is not None and label.casefold() != label_then.casefold()
    )


async def settings_at(context: Context, api: RepoApi, at: Time) -> Settings | BadSettings | None:
    """Return the settings of that time, or None if nothing from that time counts."""
    commits = await _commits_at(context, api, at)
    return await settings_of(api, *commits) if commits else None


async def _commits_at(
    context: Context, api: RepoApi, at: Time
) -> tuple[str | None, str | None] | None:
    """Return `_head_at` of the repository and of its owner's `.github`, or None if too early."""
    fresh_start = await asyncio.to_thread(last_fresh_start, context.store)
    if at < fresh_start or at < await _installed_at(context, api):
        return None
    owner = api.repo.name.partition("/")[0]
    try:
        repo_head, owner_head = await asyncio.gather(
            _head_at(api, "", at),
            _head_at(api.github.installation(api.repo.installation), f"/repos/{owner}/.github", at),
        )
    except _TooLongAgo:
        return None
    if owner_head:
        forget_absence(api.github, owner)
    return repo_head, owner_head


def last_fresh_start(store: Store) -> Time:
    """Return the time before which no request counts.

    It is the latest of the log's beginning, the last restore, and the end of `AUTOLOOP_SHADOW`.
    """
    with store.database.read() as connection:
        first = connection.scalar(select(INPUTS.c.at).order_by(INPUTS.c.number).limit(1))
    shadow = cast(polling.PollingState, store.state(polling.STREAM).own).shadow
    restores = store.history(operator.STREAM, [operator.Restored.tag], last=1)
    # Just after a start without `AUTOLOOP_SHADOW`, the stored state still says that it is on.
    switched = store.clock() if shadow.on else shadow.at
    log_start = (first or store.clock()) - _NEW_HOME_GRACE_SECONDS
    return int(max(log_start, switched, *(restore.at for restore in restores)))


async def _head_at(reader: Reader, root: str, at: Time) -> str | None:
    """Return the commit that the default branch was at then, or None if it has not moved since."""
    if (repository := await reader.find(root, models.Repository)) is None:
        return None
    for most in _PUSHES_READ:
        ref = f"refs/heads/{repository.default_branch}"
        try:
            pushes = await reader.pages(f"{root}/activity", _Push, most=most, ref=ref)
        except Refused as refusal:
            # Without the list of pushes, only the requests that were seen while the repository was
            # off are left out.
            if refusal.status in (403, 404):
                return None
            raise
        later = [push.before for push in pushes if push.timestamp > at]
        if len(later) < most:
            return next((sha for sha in reversed(later) if sha.strip("0")), None)
    raise _TooLongAgo


async def _installed_at(context: Context, api: RepoApi) -> Time:
    known = await asyncio.to_thread(
        repositories.find, context.store, repositories.WATCHED.c.id == api.repo.id
    )
    if (row := known.get(api.repo.id)) is None or row.installation != api.repo.installation:
        row = await _add(context, api.github, api.repo, 0)
    return row.installed_at


def listen(context: Context, hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    at = (hook.sent_at or context.clock()) - _WEBHOOK_MAY_LAG
    for repo in hook.installed:
        yield Message(polling.STREAM, polling.Installed(repo, at), f"{hook.key}/{repo.id}")


async def watch(context: Context, github: GitHub, effect: polling.Watch, texts: TextBuffer) -> None:
    await _add(context, github, effect.repo, effect.at)


async def _add(
    context: Context, github: GitHub, repo: Repo, not_before: Time
) -> repositories.WatchedRepository:
    """Record when the App was installed on the repository.

    GitHub doesn't say when a repository was added, so the installation's last change stands in.
    """
    found = await github.app.find(f"/app/installations/{repo.installation}", InstallationModel)
    if found is None:
        raise Uninstalled(repo.name)
    at = max(found.updated_at, not_before)
    return await context.inbox.write(partial(repositories.add, context.store, repo, at))
