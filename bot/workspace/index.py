"""Reads a folder that we don't trust into a git index.

`git add` and `git status` would run a nested repository's filters. These plumbing commands don't.
"""

import asyncio
import filecmp
import os
import stat
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from bot.workspace.diffs import ABSENT, LINK, SUBMODULE, FileChange, parse_changes
from bot.workspace.folders import delete
from bot.workspace.git import Git, absolute_search_path, nul_separated

Protected = Callable[[str], bool]
"""Says whether a path must not be committed.

The path is relative to the worktree, or absolute where a link leads outside.
"""

_FILES = ("100644", "100755")
# For `find`: rules such as `.gitignore`, and the files by which git recognises a nested repository.
_READ_BY_GIT = ("-ipath", "*/.git*", "-o", "-iname", "HEAD", "-o", "-iname", "commondir")


async def remove_pipes(git: Git) -> None:
    """Remove the named pipes that git would open and wait on for ever. A pipe holds no data.

    This is for an agent's worktree, never for a person's own checkout.
    """
    tree = _tree(git)
    process = await asyncio.create_subprocess_exec(
        "find",
        *(".", "-type", "p", "(", *_READ_BY_GIT, ")", "-print0"),
        cwd=tree,
        env={"PATH": absolute_search_path()},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
    )
    for name in (await process.communicate())[0].split(b"\0")[:-1]:
        pipe = tree / os.fsdecode(name)
        pipe.parent.chmod(pipe.parent.stat().st_mode | stat.S_IRWXU)
        pipe.unlink()


async def untracked(git: Git) -> list[str]:
    """Return the paths that are neither in the index nor ignored.

    The path of a nested repository ends in `/`.
    """
    await remove_pipes(git)
    return await git.names("ls-files", "-z", "--others", "--exclude-standard")


async def survey(git: Git, head: str, new_paths: Iterable[str]) -> list[FileChange]:
    """Return how the tracked files and `new_paths` differ from `head`, which the index must hold.

    No file's content is stored.
    """
    entries = [entry.split("\t", 1) for entry in await git.names("ls-files", "-z", "--stage")]
    tracked = {path for _, path in entries}
    submodules = {path for about, path in entries if about.startswith(SUBMODULE)}
    await stage(git, {*tracked, *new_paths} - submodules, "--info-only")
    options = ("--cached", "--raw", "-z", "--no-renames", "--ignore-submodules=all")
    changes = parse_changes(await git.names("diff-index", *options, head))
    same = await untouched(git, head, changes)
    return [change for change in changes if change.path not in same]


async def untouched(git: Git, head: str, changes: Iterable[FileChange]) -> set[str]:
    """Return the paths among `changes` whose files are just what a checkout of `head` writes.

    Git takes such a file for changed if it was committed before the attribute that converts it.
    """
    files = {
        change.path
        for change in changes
        if change.old_mode == change.mode and change.mode in _FILES
    }
    if not files:
        return set()
    tree = _tree(git)
    with TemporaryDirectory(prefix="autoloop-files-") as scratch, git.on(Path(scratch)) as fresh:
        await fresh.run("read-tree", head)
        await fresh.run("checkout-index", "-z", "--stdin", stdin=nul_separated(files))
        return await asyncio.to_thread(
            lambda: {path for path in files if _is_copy(tree, Path(scratch), path)}
        )


async def convert(git: Git, paths: Collection[str], scratch: Path) -> None:
    """Rewrite these staged files as a checkout would write them, where git converts them.

    Each is written under `scratch` and then moved, so that a kill never leaves it missing.
    """
    options = ("-z", "--stdin", "text", "eol", "ident", "working-tree-encoding")
    fields = (await git.data("check-attr", *options, stdin=nul_separated(paths))).split(b"\0")
    converted = {
        os.fsdecode(path)
        for path, value in zip(fields[::3], fields[2::3], strict=False)
        if value not in (b"unspecified", b"unset")
    }
    files = [path for path in converted if _is_file(_tree(git), path)]
    await delete(scratch)
    prefix = f"--prefix={scratch}/"
    await git.run("checkout-index", prefix, "-z", "--stdin", stdin=nul_separated(files))
    for path in files:
        (scratch / path).replace(_tree(git) / path)
    await stage(git, files)  # The index holds each file's size and time.


async def stage(git: Git, paths: Collection[str], *options: str) -> None:
    """Makes the index agree with the folder on these paths. Links are stored, never followed."""
    tree = _tree(git)
    present = await asyncio.to_thread(lambda: {path for path in paths if _is_file(tree, path)})
    gone = nul_separated(sorted(set(paths) - present))
    await git.run("update-index", "-z", "--force-remove", "--stdin", stdin=gone)
    options = (*options, "--add", "--replace", "-z", "--stdin")
    await git.run("update-index", *options, stdin=nul_separated(sorted(present)))


async def store(git: Git, head: str, changes: list[FileChange], protected: Protected) -> list[str]:
    """Set the index to `head` plus the allowed changes, and return the paths that were left out."""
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


def _refused(tree: Path, changes: list[FileChange], protected: Protected) -> set[str]:
    """Return the changed paths that are protected, or are symbolic or hard links to such a path."""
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
    """Return where a link points, and where that leads in the end."""
    link = tree / path
    ends = (Path(os.path.normpath(link.parent / link.readlink())), Path(os.path.realpath(link)))
    return [str(end.relative_to(tree) if end.is_relative_to(tree) else end) for end in ends]


def _is_copy(tree: Path, other: Path, path: str) -> bool:
    return _is_file(tree, path) and filecmp.cmp(tree / path, other / path, shallow=False)


def _is_file(tree: Path, path: str) -> bool:
    """Return whether the path is a file or a link, with only real folders on the way to it."""
    with suppress(FileNotFoundError, NotADirectoryError):
        if all(stat.S_ISDIR((tree / up).lstat().st_mode) for up in reversed(ancestors(path))):
            return stat.S_IFMT((tree / path).lstat().st_mode) in (stat.S_IFREG, stat.S_IFLNK)
    return False


def _tree(git: Git) -> Path:
    assert git.tree
    return git.tree
