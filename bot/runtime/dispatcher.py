"""The dispatcher does the effects that are due, each in a task of its own.

At each step it cancels the tasks whose effects were cancelled or given to another machine, takes as
many due effects from its queue as it has room for, and sleeps until the next one is due.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext
from typing import Protocol
from weakref import WeakValueDictionary

from bot.runtime.effects import EffectHandlers
from bot.runtime.pulse import TICK, Pulse
from bot.store import outbox
from bot.store.database import Unavailable
from bot.store.envelopes import Claim
from bot.store.store import Store
from kernel.records import Time

AT_ONCE = 128
"""The most effects that one process does at the same time."""
AT_ONCE_IN_A_STREAM = 16
"""A stream's further effects wait, so that one whose effects hang leaves room for the others."""
AFTER_A_CRASH = 10
"""The seconds to wait before repeating an effect whose outcome could not be stored."""

log = logging.getLogger(__name__)


class EffectQueue(Protocol):
    """The source of a process's effects. It gives out one effect of each lane at a time."""

    @property
    def machines(self) -> tuple[str, ...] | None:
        """The names of the machines that run agents now, or None if there is only this one."""

    def connected(self, wake: Callable[[], None]) -> AbstractAsyncContextManager[None]: ...

    async def take(self, running: Collection[Claim], room: int) -> list[Claim]:
        """Return at most `room` effects that are due.

        An effect that was returned earlier and is missing from `running` counts as finished.
        """


class OutboxQueue:
    """The queue for SQLite. There is only one process, so it takes every due effect."""

    machines = None

    def __init__(self, store: Store) -> None:
        self._store = store

    @asynccontextmanager
    async def connected(self, wake: Callable[[], None]) -> AsyncIterator[None]:
        yield

    async def take(self, running: Collection[Claim], room: int) -> list[Claim]:
        return await asyncio.to_thread(self._take, list(running), room)

    def _take(self, running: list[Claim], room: int) -> list[Claim]:
        firsts: dict[tuple[str, str], Claim] = {}
        with self._store.database.read() as connection:
            while (left := room - len(firsts)) > 0:
                busy = [*running, *firsts.values()]
                page = outbox.due(connection, self._store.clock(), busy, left)
                for claim in page:
                    firsts.setdefault((claim.stream, claim.effect.lane), claim)
                # A full page may hold the effects of only one lane, so only a short page ends the
                # search.
                if len(page) < left:
                    break
        return list(firsts.values())


class Dispatcher:
    def __init__(self, store: Store, handlers: EffectHandlers, queue: EffectQueue) -> None:
        self.pulse = Pulse()
        self._store, self._handlers, self._queue = store, handlers, queue
        self._tasks: dict[asyncio.Task[None], Claim] = {}
        self._shares: WeakValueDictionary[str, asyncio.Semaphore] = WeakValueDictionary()

    async def run(self) -> None:
        try:
            await self.pulse.run(self._step)
        finally:
            # An interrupted effect keeps its row in the outbox, so it is done again.
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _step(self) -> float:
        # Finished tasks are dropped only here, before the reads. If one were dropped after them,
        # the row that was read for it could look due, and its effect would be done twice.
        self._tasks = {task: claim for task, claim in self._tasks.items() if not task.done()}
        running = list(self._tasks.values())
        ordered, next_due = await asyncio.to_thread(self._read, running)
        for task, claim in self._tasks.items():
            if (claim.id, claim.job) not in ordered and not task.cancelling():
                task.cancel()
        room = AT_ONCE - _count_at_work(running)
        taken = await self._queue.take(running, room)
        if taken and len(taken) == room:
            self.pulse.wake()  # Some of these may only wait, which leaves room for more.
        for claim in taken:
            task = asyncio.create_task(self._handle(claim))
            task.add_done_callback(lambda _: self.pulse.wake())
            self._tasks[task] = claim
        return TICK if next_due is None else next_due - self._store.clock()

    def _read(self, running: list[Claim]) -> tuple[set[tuple[int, int | None]], Time | None]:
        with self._store.database.read() as connection:
            return (
                outbox.still_ordered(connection, running) if running else set(),
                outbox.next_due(connection, self._store.clock()),
            )

    async def _handle(self, claim: Claim) -> None:
        share = self._shares.setdefault(claim.stream, asyncio.Semaphore(AT_ONCE_IN_A_STREAM))
        try:
            async with share if claim.effect.queues else nullcontext():
                await self._handlers.perform(claim)
        except Unavailable as error:
            log.error("%s %s in %s is done again.", error, claim.effect.tag, claim.stream)
            await asyncio.sleep(TICK)
        except Exception:
            log.exception("The outcome of %s in %s was not stored", claim.effect.tag, claim.stream)
            await asyncio.sleep(AFTER_A_CRASH)  # The row is still due, so avoid a busy loop.


def _count_at_work(claims: Collection[Claim]) -> int:
    """Count the claimed effects, but for those that wait for their stream's share."""
    by_stream = Counter(claim.stream for claim in claims if claim.effect.queues)
    return len(claims) - sum(max(0, count - AT_ONCE_IN_A_STREAM) for count in by_stream.values())
