"""Moves aside the ignored files that an agent has left in a worktree, while checks run.

They are in no commit, so no check may depend on them. What `setup` made stays in place, and so do
the folders in which package managers keep their work.
"""

import json
import os
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path, PurePosixPath

from bot.workspace import index
from bot.workspace.folders import delete
from bot.workspace.git import readable
from bot.workspace.worktrees import MADE_BY_SETUP, PACKAGES_TO_IGNORE, Worktree

_NEVER_SOURCE = (".venv", "venv", ".tox", ".nox", "*.egg-info", "node_modules", ".gradle")
_PACKAGES = (*_NEVER_SOURCE, ".yarn", ".pnp.*", "vendor", "target")


async def record_setup(worktree: Worktree) -> None:
    """Note the ignored files that are there now as the work of `setup`."""
    await _ignore_new_packages(worktree)
    (worktree.path.parent / MADE_BY_SETUP).write_text(json.dumps(await _ignored(worktree)))


async def _ignore_new_packages(worktree: Worktree) -> None:
    """Keep the package folders that hold no tracked file out of every later checkpoint."""
    async with worktree.locked() as git:
        await index.remove_pipes(git)
        new = await git.names("ls-files", "-z", "--others", "--exclude-standard", "--directory")
    folders = (path for path in new if path.endswith("/") and "\n" not in path)
    packages = (path for path in folders if any(map(PurePosixPath(path).match, _NEVER_SOURCE)))
    patterns = (re.sub(r"[*?[\\]", r"\\\g<0>", path) for path in packages)
    with (worktree.path.parent / PACKAGES_TO_IGNORE).open("ab") as file:
        file.writelines(os.fsencode(f"/{pattern}\n") for pattern in patterns)


@asynccontextmanager
async def set_aside(worktree: Worktree) -> AsyncIterator[list[str]]:
    """Move the leftovers out of the worktree during the block, and yield their paths.

    A leftover is not put back if the block creates its path anew. No agent may be at work
    meanwhile.
    """
    shelter = worktree.path.parent / "aside"
    paths = await _leftovers(worktree)
    await delete(shelter)
    shelter.mkdir()
    moved: dict[Path, Path] = {}
    try:
        for number, path in enumerate(paths):
            place = worktree.path / path
            moved[place] = place.rename(shelter / str(number))
        yield [readable(path) for path in paths]
    finally:
        for place, sheltered in moved.items():
            # A command may have put a link in place of a folder on the way.
            direct = os.path.realpath(place) == str(place)
            if direct and place.parent.is_dir() and not os.path.lexists(place):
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
