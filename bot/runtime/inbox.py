"""The inbox is a process's only writer.

Inputs that arrive together share a transaction, and so one sync of the disk.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from bot.store.database import Unavailable
from bot.store.envelopes import Envelope, Outcome
from bot.store.store import Store
from bot.store.transaction import Transaction
from kernel import operator
from kernel.state import Notice

T = TypeVar("T")
_Waiting = tuple[Sequence[Envelope], "asyncio.Future[list[Outcome]]"]
BATCH = 256

log = logging.getLogger(__name__)


class Inbox:
    def __init__(self, store: Store) -> None:
        self.on_commit: list[Callable[[Sequence[Outcome]], None]] = []
        self.refused = asyncio.Event()
        """Set when inputs were refused because the database couldn't be used."""
        self._store = store
        self._waiting: asyncio.Queue[_Waiting] = asyncio.Queue()
        self._writer = ThreadPoolExecutor(1, "writer")

    async def submit(self, *envelopes: Envelope) -> list[Outcome]:
        """Return once all the envelopes are on disk. Raise `Unavailable` if none is stored."""
        done: asyncio.Future[list[Outcome]] = asyncio.get_running_loop().create_future()
        self._waiting.put_nowait((envelopes, done))
        return await done

    async def submit_patiently(self, envelope: Envelope) -> None:
        """Submit until it works, since an outage is no reason to do hours of work again."""
        while True:
            try:
                await self.submit(envelope)
                return
            except Unavailable as error:
                log.error("%s Waiting to store %s.", error, envelope.origin)
                await asyncio.sleep(2)

    async def tell_of_bug(self, title: str, consequence: str) -> None:
        """Tell the operator that deciding raised an error, unless the same notice is still open."""
        text = f"This is a bug in autoloop, and the service's log has the details. {consequence}"
        notice = Notice(title, text, key=title, alarm=True)
        await self.submit(Envelope(operator.STREAM, operator.Tell(notice), "the service"))

    async def tell_once_a_day(self, notice: Notice) -> None:
        """Tell the operator, unless a notice with the same key was told today or is still open."""
        key = f"{notice.key}/{int(self._store.clock() // 86400)}"
        await self.submit(Envelope(operator.STREAM, operator.Tell(notice), "the service", key))

    async def write(self, work: Callable[[], T]) -> T:
        """Run another write on the writer's thread, between two batches."""
        return await asyncio.get_running_loop().run_in_executor(self._writer, work)

    async def transact(self, work: Callable[[Transaction], T]) -> T:
        """Run a transaction that makes its own inputs, and report their outcomes like any other."""

        def commit() -> tuple[T, list[Outcome]]:
            with self._store.transaction() as transaction:
                return work(transaction), transaction.outcomes

        result, outcomes = await self.write(commit)
        self._report(outcomes)
        return result

    async def run(self) -> None:
        while True:
            batch = [await self._waiting.get()]
            while len(batch) < BATCH and not self._waiting.empty():
                batch.append(self._waiting.get_nowait())
            await self._commit(batch)

    async def _commit(self, batch: list[_Waiting]) -> None:
        envelopes = [envelope for group, _ in batch for envelope in group]
        try:
            outcomes = await self.write(lambda: self._store.commit(envelopes))
        except Exception as error:
            if isinstance(error, Unavailable):
                self.refused.set()
            elif len(batch) > 1:
                for one in batch:  # One bad input must not sink the others.
                    await self._commit([one])
            for _, done in batch:
                if not done.done():
                    done.set_exception(error)
            return
        rest = iter(outcomes)
        for group, done in batch:
            of_group = list(islice(rest, len(group)))
            if not done.done():
                done.set_result(of_group)
        self._report(outcomes)

    def _report(self, outcomes: Sequence[Outcome]) -> None:
        for listener in self.on_commit:
            listener(outcomes)
