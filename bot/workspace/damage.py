"""Removes what is damaged from a mirror, so that it is fetched again.

A power cut can leave an object or a ref as an empty file, and git then fails for good. As little as
possible is removed: unpushed work may rest on a commit that no branch on GitHub has any more.
"""

import asyncio
from dataclasses import replace
from pathlib import Path

from bot.workspace.folders import delete
from bot.workspace.git import Git

_NEVER_EMPTY = (
    "HEAD",
    "config",
    "refs/**/*",
    "objects/??/*",
    "objects/pack/*.pack",
    "objects/pack/*.idx",
)


async def remove_damage(git: Git, own: Path, published: Path) -> bool:
    """Clean both repositories of a locked mirror, and return whether anything was damaged."""
    found = False
    for repository in filter(Path.exists, (own, published)):
        found |= await asyncio.to_thread(_remove_empty_files, repository)
        await replace(git, directory=repository).run("init", "--bare", "--template=")
    if not published.exists():
        return found
    cache = replace(git, directory=published)
    if not found and not await _is_damaged(cache):
        return False
    # A fetch leaves out all that the refs lead to, and some of that is missing now.
    await delete(published / "packed-refs")
    await delete(published / "refs")
    (published / "refs").mkdir()
    if await _is_damaged(cache):
        for entry in (published / "objects").iterdir():
            await delete(entry)
    return True


def _remove_empty_files(repository: Path) -> bool:
    files = (path for pattern in _NEVER_EMPTY for path in repository.glob(pattern))
    empty = [path for path in files if path.is_file() and not path.stat().st_size]
    for path in empty:
        path.unlink()
    return bool(empty)


async def _is_damaged(git: Git) -> bool:
    """Go by git's words, since `fsck` also fails on oddities that old histories really have."""
    return (await git.run("fsck", "--no-dangling", ok=range(256))).reports_damage
