"""Removes the folders, worktrees and caches that no thread needs any more.

A thread's files are deleted when it ends. This module deals with what a crash has left behind, with
the worktrees of triages that wait for long, and with the caches of deleted mirrors.
"""

import asyncio
from collections.abc import Iterator
from functools import partial

from sqlalchemy import select

from bot.agents.folders import thread_folder
from bot.context.context import Context
from bot.store.codec import decode
from bot.store.store import Store
from bot.store.tables import EFFECTS, STREAMS
from bot.workspace.folders import delete
from kernel.state import Thread

WAITING_TRIAGES = 100
"""How many waiting triages keep their worktree. It holds no work, and can be made again."""
WAITING_BYTES = 2 * 10**9
"""How much space those worktrees may take up together."""


async def prune(context: Context) -> None:
    home = context.operator.home
    # The folders are listed before the threads are read, so a newer thread's folder isn't deleted.
    folders = set(thread_folder(home, "").parent.glob("*"))
    in_use = (thread_folder(home, thread.name) for thread, _ in _open_threads(context.store))
    if folders:
        # `in_use` is lazy, so the database is read in the worker thread.
        for folder in await asyncio.to_thread(folders.difference, in_use):
            await delete(folder)
    await context.worktrees.prune(partial(_threads_that_keep_a_worktree, context, {}))
    for cache in home.glob("caches/*"):  # A cache is named after its mirror.
        if not context.mirrors.named(cache.name).folder.exists():
            await delete(cache)


def busy_threads(store: Store) -> set[str]:
    """Return the names of the threads that have an effect waiting or running in their lane."""
    lanes = select(EFFECTS.c.lane).where(EFFECTS.c.lane.startswith("thread/"))
    with store.database.read() as connection:
        return {lane.removeprefix("thread/") for lane in connection.scalars(lanes)}


async def _threads_that_keep_a_worktree(context: Context, sizes: dict[str, int]) -> set[str]:
    """Return the names of the threads whose worktree stays. `sizes` saves measuring one twice."""
    names, waiting = await asyncio.to_thread(_working_and_waiting, context.store)
    total = 0
    for name in waiting[:WAITING_TRIAGES]:
        if name not in sizes:
            sizes[name] = await context.worktrees.disk_use(name)
        total += sizes[name]
        if total > WAITING_BYTES:
            break
        names.add(name)
    return names


def _working_and_waiting(store: Store) -> tuple[set[str], list[str]]:
    """Return the threads that need their worktree, and the waiting triages, latest first."""
    # An effect in a thread's lane uses its worktree, perhaps before the thread's first run.
    names = busy_threads(store)
    waiting = []
    for thread, last_asked in _open_threads(store):
        if thread.job.task == "triage" and not any(run.active for run in thread.runs):
            waiting.append((last_asked, thread.name))
        else:
            names.add(thread.name)
    return names, [name for _, name in sorted(waiting, reverse=True)]


def _open_threads(store: Store) -> Iterator[tuple[Thread, int]]:
    """Yield each open thread with the number of its stream's latest card."""
    with store.database.read() as connection:
        for data in connection.scalars(select(STREAMS.c.state)):
            state = decode(data).desk
            yield from ((thread, max(state.cards, default=0)) for thread in state.threads.values())
