"""Reads a folder that we don't trust into an index.

`git add` and `git status` would run a nested repository's filters. These plumbing steps don't.
"""

import asyncio
import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath

from bot.workspace.diffs import ABSENT, LINK, SUBMODULE, Change, parse_changes
from bot.workspace.git import Git, nul_separated

Protected = Callable[[str], bool]
"""Is given a path relative to the worktree, or an absolute one where a link leads outside."""


async def untracked(git: Git) -> list[str]:
    """What is neither in the index nor ignored. A nested repository ends in `/`."""
    return await git.names("ls-files", "-z", "--others", "--exclude-standard")


async def survey(git: Git, head: str, new_paths: Iterable[str]) -> list[Change]:
    """How the files differ from `head`, which the index holds. No content is stored."""
    entries = [entry.split("\t", 1) for entry in await git.names("ls-files", "-z", "--stage")]
    tracked = {path for _, path in entries}
    submodules = {path for about, path in entries if about.startswith(SUBMODULE)}
    await stage(git, {*tracked, *new_paths} - submodules, "--info-only")
    options = ("--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=all")
    return parse_changes(await git.names("diff-index", *options, head))


async def stage(git: Git, paths: Collection[str], *options: str) -> None:
    """Makes the index agree with the folder on these paths. Links are stored, never followed."""
    tree = _tree(git)
    present = await asyncio.to_thread(lambda: {path for path in paths if _is_file(tree, path)})
    gone = nul_separated(sorted(set(paths) - present))
    await git.run("update-index", "-z", "--force-remove", "--stdin", stdin=gone)
    options = (*options, "--add", "--replace", "-z", "--stdin")
    await git.run("update-index", *options, stdin=nul_separated(sorted(present)))


async def store(git: Git, head: str, changes: list[Change], protected: Protected) -> list[str]:
    """Leaves the index at `head` plus the changes that are allowed, and returns the others."""
    refused = await asyncio.to_thread(_refused, _tree(git), changes, protected)
    # A file can't take the place of a folder that keeps a refused file, nor the other way round.
    folders = {folder for path in refused for folder in ancestors(path)}
    left_out = {
        change.path
        for change in changes
        if change.path in folders or not refused.isdisjoint([change.path, *ancestors(change.path)])
    }
    await git.run("read-tree", "--reset", "-i", head)
    await stage(git, {change.path for change in changes} - left_out)
    return sorted(left_out)


def ancestors(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents[:-1]]


def _refused(tree: Path, changes: list[Change], protected: Protected) -> set[str]:
    refused = {change.path for change in changes if protected(change.path)}
    hard_links = {}
    for change in changes:
        if change.mode == LINK and any(map(protected, _targets(tree, change.path))):
            refused.add(change.path)
        elif change.mode != ABSENT and (file := (tree / change.path).lstat()).st_nlink > 1:
            hard_links[change.path] = file.st_ino
    if hard_links:
        everything = (Path(folder, name) for folder, _, names in os.walk(tree) for name in names)
        inodes = {p.lstat().st_ino for p in everything if protected(str(p.relative_to(tree)))}
        refused |= {path for path, inode in hard_links.items() if inode in inodes}
    return refused


def _targets(tree: Path, path: str) -> list[str]:
    """Where a link points, and where that leads in the end."""
    link = tree / path
    ends = (Path(os.path.normpath(link.parent / link.readlink())), Path(os.path.realpath(link)))
    return [str(end.relative_to(tree) if end.is_relative_to(tree) else end) for end in ends]


def _is_file(tree: Path, path: str) -> bool:
    with suppress(FileNotFoundError, NotADirectoryError):
        if all(stat.S_ISDIR((tree / up).lstat().st_mode) for up in reversed(ancestors(path))):
            return stat.S_IFMT((tree / path).lstat().st_mode) in (stat.S_IFREG, stat.S_IFLNK)
    return False


def _tree(git: Git) -> Path:
    assert git.tree
    return git.tree
