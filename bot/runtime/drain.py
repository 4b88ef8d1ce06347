"""Does the effects that are due, in this process."""

import asyncio
import logging

from bot.runtime.performing import Performers
from bot.runtime.pulse import TICK, Pulse
from bot.store import outbox
from bot.store.envelopes import Claim
from bot.store.store import Store
from kernel.records import Time

AT_ONCE = 128
AFTER_A_CRASH = 10

log = logging.getLogger(__name__)


class Drain:
    def __init__(self, store: Store, performers: Performers) -> None:
        self.pulse = Pulse()
        self._store, self._performers = store, performers
        self._tasks: dict[int, asyncio.Task[None]] = {}
        self._lanes: set[tuple[str, str]] = set()
        self._ended: list[Claim] = []

    async def run(self) -> None:
        try:
            await self.pulse.run(self._step)
        finally:
            # What is interrupted keeps its row, and is done again after the next start.
            for task in self._tasks.values():
                task.cancel()
            await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    async def _step(self) -> float:
        # Only between reads: a row read while its effect was under way may be settled by now.
        for claim in self._ended:
            del self._tasks[claim.id]
            self._lanes.remove((claim.stream, claim.effect.lane))
        self._ended.clear()

        now, under_way = self._store.clock(), list(self._tasks)
        due, wanted, next_due = await asyncio.to_thread(self._read, now, under_way)
        for id in under_way:
            if id not in wanted and not self._tasks[id].cancelling():
                self._tasks[id].cancel()
        for claim in due:
            lane = claim.stream, claim.effect.lane
            if lane not in self._lanes and len(self._tasks) < AT_ONCE:
                self._lanes.add(lane)
                self._start(claim)
        return TICK if next_due is None else next_due - self._store.clock()

    def _read(self, now: Time, under_way: list[int]) -> tuple[list[Claim], set[int], Time | None]:
        with self._store.database.read() as connection:
            return (
                outbox.due(connection, now, under_way, 2 * AT_ONCE),
                outbox.still_ordered(connection, under_way) if under_way else set(),
                outbox.next_due(connection, now),
            )

    def _start(self, claim: Claim) -> None:
        def ended(_: object) -> None:
            self._ended.append(claim)
            self.pulse.wake()

        self._tasks[claim.id] = asyncio.create_task(self._perform(claim))
        self._tasks[claim.id].add_done_callback(ended)

    async def _perform(self, claim: Claim) -> None:
        try:
            await self._performers.perform(claim)
        except Exception:
            log.exception("The outcome of %s in %s was not stored", claim.effect.tag, claim.stream)
            await asyncio.sleep(AFTER_A_CRASH)  # Its row is still due, and must not spin.
