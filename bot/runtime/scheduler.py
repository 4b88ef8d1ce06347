"""The scheduler starts queued runs as slots, budgets and pauses allow.

At each step it reads the limits and the pauses. If they have changed, it offers every held run to
the kernel again. Otherwise it offers the runs that have a free slot or whose hold is over.
"""

import asyncio
import logging
from collections.abc import Callable
from functools import partial

from bot.runtime.inbox import Inbox
from bot.runtime.pulse import TICK, Pulse
from bot.store import admission
from bot.store.store import Store
from bot.store.transaction import Transaction
from kernel.budgets import Limits

log = logging.getLogger(__name__)


class Scheduler:
    def __init__(
        self, store: Store, inbox: Inbox, limits: Callable[[], Limits], on_start: Callable[[], None]
    ) -> None:
        self.pulse = Pulse()
        self._store, self._inbox, self._limits, self._on_start = store, inbox, limits, on_start
        self._offered_under: object = None
        """The limits and pauses under which the held runs were last offered."""
        self._pauses_changed = False
        """Whether the pauses changed between a step's read and its offer.

        A run may then be held by a pause that ends before the next step reads. That step would see
        no change in the pauses, and without this flag the run would stay held for ever.
        """
        self._skipped: set[int] = set()
        """Runs whose offer raised an error. They would otherwise block the queue for ever."""

    async def run(self) -> None:
        await self.pulse.run(self._step)

    def caught_up(self) -> bool:
        """Return whether the held runs were offered under the limits and pauses now in force."""
        return (
            not self._pauses_changed
            and (self._limits(), self._store.pauses()) == self._offered_under
        )

    async def _step(self) -> float:
        try:
            return await self._admit()
        except admission.Undecided as undecided:
            title = f"R{undecided.run} can't be started"
            log.exception("%s", title)
            await self._inbox.tell_of_bug(title, "It waits for a restart. Other runs go on.")
            self._skipped.add(undecided.run)
            return 0

    async def _admit(self) -> float:
        limits = self._limits()
        pauses, has_work = await asyncio.to_thread(self._read, limits)
        if self._pauses_changed or (limits, pauses) != self._offered_under:
            self._offered_under, self._pauses_changed = None, False
            after: int | None = 0
            while after is not None:
                after = await self._inbox.transact(partial(self._offer_held, limits, pauses, after))
                self._on_start()
            self._offered_under = limits, pauses
            return 0
        if has_work:
            more = await self._inbox.transact(partial(self._offer_queued, limits, pauses))
            self._on_start()
            return 0 if more else TICK
        return TICK

    def _read(self, limits: Limits) -> tuple[object, bool]:
        with self._store.database.read() as connection:
            run = admission.next_run(connection, limits, self._store.clock(), self._skipped)
        return self._store.pauses(), run is not None

    def _offer_held(
        self, limits: Limits, pauses: object, after: int, transaction: Transaction
    ) -> int | None:
        self._pauses_changed |= admission.pauses_in(transaction) != pauses
        return admission.offer_held(transaction, limits, self._skipped, after)

    def _offer_queued(self, limits: Limits, pauses: object, transaction: Transaction) -> bool:
        self._pauses_changed |= admission.pauses_in(transaction) != pauses
        return admission.offer_queued(transaction, limits, self._skipped)
