"""Writes the git directory through which an agent reads its worktree's history.

The directory borrows the objects that its mirror has fetched from the remote, and holds a copy of
the rest of its own commit's history. So an agent can't read another thread's unpushed work.
"""

import json
import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from bot.workspace.folders import delete
from bot.workspace.git import NO_DRIVERS, Git
from bot.workspace.mirror import Mirror
from bot.workspace.refs import write_refs

_ALTERNATES = "objects/info/alternates"


async def write_git_directory(git: Git, sha: str, directory: Path, mirror: Mirror) -> None:
    """Write a git directory at `sha` for the files and the index of `git`."""
    assert git.tree
    # The index goes first and comes back last, so that `is_whole` can tell after a crash.
    (directory / "index").unlink(missing_ok=True)
    await delete(directory)
    config = "[core]\n\trepositoryformatversion = 0\n\tbare = false\n"
    if remote := mirror.remote:
        config += f'[remote "origin"]\n\turl = {json.dumps(remote.url, ensure_ascii=False)}\n'
    files = {"HEAD": f"{sha}\n", "config": config, "info/attributes": NO_DRIVERS}
    for name, content in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_text(content)
    await lend_history(mirror, sha, directory)
    if (mirror.path / "shallow").exists():
        shutil.copy(mirror.path / "shallow", directory)
    # git compares the index's time with the files', so the copy keeps it.
    shutil.copy2(git.index, directory / "index.new")
    (directory / "index.new").replace(directory / "index")
    await point(git.tree, directory)


def is_whole(directory: Path) -> bool:
    """Return False if the service was killed while `write_git_directory` was writing this one."""
    return (directory / "index").exists()


async def lend_history(mirror: Mirror, sha: str, directory: Path) -> None:
    """Give a git directory the remote's refs and objects, and the history of `sha`."""
    await delete(directory / "refs")
    await delete(directory / "objects")
    for folder in ("refs", "objects/info", "objects/pack"):
        (directory / folder).mkdir(parents=True)
    tips = await write_refs(replace(mirror.git, directory=mirror.lent), directory)
    if mirror.lent != mirror.path and not await mirror.is_published(sha):
        await _copy_history(mirror, sha, directory, tips)
    # This comes last, so that `borrows_only_lent` is true only of a whole directory.
    (directory / _ALTERNATES).write_text(f"{mirror.lent}/objects\n")


def borrows_only_lent(mirror: Mirror, directory: Path) -> bool:
    """Return False for a directory of an earlier release, which borrowed unpushed work too."""
    file = directory / _ALTERNATES
    return file.exists() and file.read_text() == f"{mirror.lent}/objects\n"


async def point(tree: Path, directory: Path) -> None:
    """Replace the tree's `.git`, whatever it is, by a file that points to the git directory."""
    pointer = tree / ".git"
    if pointer.is_dir() and not pointer.is_symlink():
        await delete(pointer)
    pointer.unlink(missing_ok=True)
    pointer.write_text(f"gitdir: {directory}\n")


async def _copy_history(mirror: Mirror, sha: str, directory: Path, tips: Collection[str]) -> None:
    """Copy what `sha` reaches, and none of the `tips` does, into a git directory."""
    # Git writes a pack among its own objects first, where `Mirror.locked` would remove it. The
    # mirror's path is quoted, since a colon would divide it.
    places = {
        "GIT_OBJECT_DIRECTORY": str(directory / "objects"),
        "GIT_ALTERNATE_OBJECT_DIRECTORIES": json.dumps(
            f"{mirror.path}/objects", ensure_ascii=False
        ),
    }
    revisions = "".join((f"{sha}\n", *(f"^{tip}\n" for tip in tips)))
    options = ("--revs", "--quiet", "--non-empty", str(directory / "objects/pack/pack"))
    await replace(mirror.git, env=places).run("pack-objects", *options, stdin=revisions.encode())
