"""Keeps room on the disk for the store, which has to take every webhook."""

import asyncio
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from bot.workspace.git import GitError

RESERVE = 200 * 10**6
"""On a small disk, the reserve is a tenth of its size instead."""
_SECONDS_BETWEEN_READINGS = 0.05


def shortage(folder: Path) -> str | None:
    """Return a sentence that says so if the folder's disk has no more than the reserve left."""
    usage = shutil.disk_usage(folder)
    if usage.free > min(RESERVE, usage.total / 10):
        return None
    return f"The disk of autoloop's home has only {usage.free // 10**6} MB free."


@asynccontextmanager
async def leaving_room(folder: Path) -> AsyncIterator[None]:
    """Interrupt the block with a `GitError` as soon as the folder's disk is down to the reserve."""
    problem = shortage(folder)

    async def watch(deadline: asyncio.Timeout) -> None:
        nonlocal problem
        while not (problem := shortage(folder)):
            await asyncio.sleep(_SECONDS_BETWEEN_READINGS)
        deadline.reschedule(0)

    if not problem:
        try:
            async with asyncio.timeout(None) as deadline:
                watcher = asyncio.create_task(watch(deadline))
                try:
                    yield
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not problem:
                raise
    if problem := problem or shortage(folder):
        raise GitError(f"The repository's files don't fit. {problem} Free some space there.")
