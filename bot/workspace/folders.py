"""Locks a folder against other tasks and processes, writes in it, measures it, or removes it."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.workspace.git import GitError
from bot.workspace.removal import remove_tree


@asynccontextmanager
async def held(folder: Path) -> AsyncIterator[int]:
    """Create the folder, lock it, and yield the lock's descriptor.

    The system frees the lock when its last holder dies.
    """
    try:
        while (lock := _try_lock(folder)) is None:
            await asyncio.sleep(0.02)
        try:
            yield lock
        finally:
            os.close(lock)
    except OSError as error:
        raise GitError(f"Can't work in {folder}: {error.strerror or error}.") from error


def _try_lock(folder: Path) -> int | None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    lock = None
    try:
        lock = os.open(folder, os.O_RDONLY)
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The previous holder may have removed the folder that we opened.
        if os.path.samestat(os.fstat(lock), folder.stat()):
            return lock
    except (BlockingIOError, FileNotFoundError):
        pass
    if lock is not None:
        os.close(lock)
    return None


def write_whole(file: Path, text: str) -> None:
    """Write a file so that a kill leaves its old text or the new one. It must have one writer."""
    draft = file.with_suffix(".new")
    draft.write_text(text)
    draft.replace(file)


async def delete(path: Path) -> None:
    """Remove a file or a tree, following no link."""
    if not os.path.lexists(path):
        return
    try:
        await asyncio.to_thread(remove_tree, path)
    except OSError as error:
        raise GitError(str(error)) from error


def size_of(folder: Path) -> int:
    return sum(
        Path(parent, name).lstat().st_size for parent, _, names in os.walk(folder) for name in names
    )


async def disk_use(folder: Path) -> int:
    """Return the bytes that a folder takes up, for one that agents write in.

    This uses `du`, since `os.walk` gives up on deep trees, and files may vanish meanwhile.
    """
    process = await asyncio.create_subprocess_exec(
        "du", "-sk", folder, stdout=asyncio.subprocess.PIPE, stderr=asyncio.subprocess.DEVNULL
    )
    return 1024 * int((await process.communicate())[0].partition(b"\t")[0] or 0)
