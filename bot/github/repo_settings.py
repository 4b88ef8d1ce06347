"""Fetches a repository's settings from its default branch and from its owner's `.github`."""

from __future__ import annotations

import asyncio
from base64 import b64decode
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from bot.github.models import ApiModel
from bot.github.reader import Reader
from bot.settings.repository import SettingsFile, read_settings
from kernel.records import Time
from pipeline.settings import BadSettings, Settings

if TYPE_CHECKING:
    from bot.github.client import GitHub
    from bot.github.repo_api import RepoApi

NAMES = ("autoloop.yml", "autoloop.yaml")
PATHS = tuple(f".github/{name}" for name in NAMES)
_SECONDS_ABSENT, _SECONDS_ABSENT_AT_A_MERGE = 900, 60
"""How long a missing file is taken to stay missing, unless a webhook or polling says otherwise."""

# A 404 counts against the rate limit, and most owners have no `.github` repository.
_absent_at: WeakKeyDictionary[GitHub, dict[str, Time]] = WeakKeyDictionary()
_forgotten_at: WeakKeyDictionary[GitHub, dict[str, Time]] = WeakKeyDictionary()
_read_settings = lru_cache(maxsize=1024)(read_settings)


class _Entry(ApiModel):
    name: str
    size: int = 0
    content: str = ""


class _Found(NamedTuple):
    files: tuple[SettingsFile, ...] = ()
    problem: str | None = None


async def settings_of(
    api: RepoApi, at: str | None = None, inherited_at: str | None = None
) -> Settings | BadSettings:
    """Return the settings that are in force for the repository.

    `at` reads the repository's file at another commit, and `inherited_at` does so for the owner's.
    Settings that are read that way are only for checking, and must never be acted on.
    """
    local, inherited = await asyncio.gather(
        _find(api, "", api.repo.name, at), _inherited(api, inherited_at)
    )
    pairs = product(local.files or [None], inherited.files or [None])
    # If there is both a .yml and a .yaml file, the file that keeps autoloop from writing takes
    # precedence.
    settings = min(
        (_read_settings(*pair) for pair in pairs), key=lambda candidate: candidate.mode == "on"
    )
    if problem := local.problem or inherited.problem:
        settings = BadSettings(problem, mode=settings.mode)
    if not (at or inherited_at):
        api.github.seen_on[api.repo.id] = api.github.clock() if settings.mode == "on" else 0
    shadowed = api.github.operator.shadow and settings.mode == "on"
    return replace(settings, mode="shadow") if shadowed else settings


def forget_absence(github: GitHub, owner: str) -> None:
    """Forget that the owner had no shared settings, so that the next read asks GitHub again."""
    if _absent_at.get(github, {}).pop(owner.lower(), None) is not None:
        _forgotten_at.setdefault(github, {})[owner.lower()] = github.clock()


async def has_unseen_shared_settings(api: RepoApi, seen_at: Time) -> bool:
    """Say whether the owner has shared settings that were taken to be missing at `seen_at`."""
    github, owner = api.github, api.repo.name.partition("/")[0].lower()
    is_just_forgotten = seen_at <= _forgotten_at.get(github, {}).get(owner, 0) <= github.clock()
    if not (is_just_forgotten or owner in _absent_at.get(github, {})):
        return False
    return await _inherited(api, None, _SECONDS_ABSENT_AT_A_MERGE) != _Found()


async def _inherited(api: RepoApi, at: str | None, trusted_for: int = _SECONDS_ABSENT) -> _Found:
    github, owner = api.github, api.repo.name.partition("/")[0]
    absent, name = _absent_at.setdefault(github, {}), f"{owner}/.github"
    if name == api.repo.name or 0 <= github.clock() - absent.get(owner.lower(), 0) < trusted_for:
        return _Found()
    found = await _find(github.installation(api.repo.installation), f"/repos/{name}", name, at)
    if found == _Found() and not at:
        absent[owner.lower()] = github.clock()
    elif not at:
        forget_absence(github, owner)
    return found


async def _find(reader: Reader, root: str, repository: str, at: str | None) -> _Found:
    ref = {"ref": at} if at else {}
    listing: Any = list[_Entry] | _Entry
    entries = await reader.find(f"{root}/contents/.github", listing, **ref)
    names = (
        [entry.name for entry in entries if entry.name in NAMES]
        if isinstance(entries, list)
        else []
    )
    files, problem = [], None
    for file_name in names:
        file = await reader.get(f"{root}/contents/.github/{file_name}", listing, **ref)
        name = f"{repository}/.github/{file_name}"
        # GitHub leaves out the content of a file over 1 MB, which must not read as an empty one.
        if not isinstance(file, _Entry) or (file.size and not file.content):
            problem = f"{name} is too large, or is not a file."
        else:
            files.append(SettingsFile(name, b64decode(file.content)))
    if len(names) > 1:
        problem = f"{repository} has both {' and '.join(NAMES)} in .github. Keep one."
    return _Found(tuple(files), problem)
