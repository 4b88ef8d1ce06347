"""Moves aside the ignored files that an agent has left in a worktree, while checks run.

They are in no commit, so no check may depend on them. What `setup` made stays in place, and so do
the folders in which package managers keep their work.
"""

import json
import os
import re
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import PurePosixPath

from bot.workspace import index
from bot.workspace.folders import delete, write_whole
from bot.workspace.git import readable
from bot.workspace.worktrees import MADE_BY_SETUP, PACKAGES_TO_IGNORE, Worktree

_NEVER_SOURCE = (".venv", "venv", ".tox", ".nox", "*.egg-info", "node_modules", ".gradle")
_PACKAGES = (*_NEVER_SOURCE, ".yarn", ".pnp.*", "vendor", "target")
_SHELTER = "aside"
_PATHS = "paths.json"


async def record_setup(worktree: Worktree, not_packages: Collection[str] = ()) -> None:
    """Note the ignored files that are there now as the work of `setup`.

    Its new package folders, but for `not_packages`, stay out of every later checkpoint.
    """
    packages = (path for path in await new_packages(worktree) if path not in not_packages)
    patterns = (re.sub(r"[*?[\\]", r"\\\g<0>", path) for path in packages)
    with (worktree.path.parent / PACKAGES_TO_IGNORE).open("ab") as file:
        file.writelines(os.fsencode(f"/{pattern}\n") for pattern in patterns)
    write_whole(worktree.path.parent / MADE_BY_SETUP, json.dumps(await _ignored(worktree)))


async def new_packages(worktree: Worktree) -> list[str]:
    """Return the folders with a package folder's name that are neither tracked nor ignored."""
    async with worktree.locked() as git:
        await index.remove_pipes(git)
        new = await git.names("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    folders = (path for path in new if path.endswith("/") and "\n" not in path)
    return [path for path in folders if any(map(PurePosixPath(path).match, _NEVER_SOURCE))]


@asynccontextmanager
async def set_aside(worktree: Worktree) -> AsyncIterator[list[str]]:
    """Move the leftovers out of the worktree during the block, and yield their paths.

    No agent may be at work meanwhile.
    """
    await put_back(worktree)
    shelter, paths = worktree.path.parent / _SHELTER, await _leftovers(worktree)
    shelter.mkdir()
    write_whole(shelter / _PATHS, json.dumps(paths))
    try:
        for number, path in enumerate(paths):
            (worktree.path / path).rename(shelter / str(number))
        yield [readable(path) for path in paths]
    finally:
        await put_back(worktree)


async def put_back(worktree: Worktree) -> None:
    """Return what is set aside to its place, also after a kill, unless that place is taken."""
    shelter = worktree.path.parent / _SHELTER
    record = shelter / _PATHS
    for number, path in enumerate(json.loads(record.read_text()) if record.exists() else ()):
        place, sheltered = worktree.path / path, shelter / str(number)
        # A command may have put a link in place of a folder on the way.
        direct = os.path.realpath(place) == str(place) and place.parent.is_dir()
        if direct and os.path.lexists(sheltered) and not os.path.lexists(place):
            sheltered.rename(place)
    await delete(shelter)


async def _leftovers(worktree: Worktree) -> list[str]:
    record = worktree.path.parent / MADE_BY_SETUP
    # Either `setup` has not run yet, or it ran under an earlier release that kept no record.
    if not record.exists():
        return []
    made_by_setup = set(json.loads(record.read_text()))
    return [
        path
        for path in await _ignored(worktree)
        if made_by_setup.isdisjoint([path, *index.ancestors(path)])
        and not any(map(PurePosixPath(path).match, _PACKAGES))
    ]


async def _ignored(worktree: Worktree) -> list[str]:
    """Return the ignored paths. A folder that holds only ignored files stands for all of them."""
    options = ("-z", "--others", "--ignored", "--exclude-standard", "--directory")
    async with worktree.locked() as git:
        await index.remove_pipes(git)
        paths = {path.removesuffix("/") for path in await git.names("ls-files", *options)}
    return sorted(path for path in paths if paths.isdisjoint(index.ancestors(path)))
