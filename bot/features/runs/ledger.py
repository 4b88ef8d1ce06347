"""Keeps a run's spending in the store as it grows, and reads what the day's budget has left."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from sqlalchemy import bindparam, func, select

from bot.store import queries
from bot.store.database import Unavailable
from bot.store.envelopes import Envelope
from bot.store.indexes import ATTEMPTS
from kernel.budgets import DAY, usd_left
from kernel.facts import Spent
from kernel.spending import CountSpending, total
from kernel.state import Run

if TYPE_CHECKING:
    from bot.context.context import Context

log = logging.getLogger(__name__)

_USD = func.sum(ATTEMPTS.c.usd)
_SPENT_BY_OTHERS = select(_USD, _USD.filter(ATTEMPTS.c.stranger.is_not(None))).where(
    ATTEMPTS.c.at >= bindparam("since"),
    ATTEMPTS.c.at < bindparam("until"),
    (ATTEMPTS.c.run != bindparam("run")) | (ATTEMPTS.c.attempt != bindparam("attempt")),
)


class StoredLedger:
    """The `Ledger` of one attempt. Its spending counts on the day when it started."""

    def __init__(self, context: Context, stream: str, run: Run, day: float, earlier: Spent) -> None:
        self._context, self._stream, self._run, self._day = context, stream, run, day
        self._earlier = earlier
        """What this attempt had spent before the service was restarted."""
        self._unsaved: Spent | None = None
        self._allowance: float | None = None
        self.saving: asyncio.Task[None] | None = None

    def with_earlier(self, spent: Spent) -> Spent:
        return total(self._earlier, spent)

    def record(self, spent: Spent) -> None:
        self._unsaved = self.with_earlier(spent)
        if self.saving is None or self.saving.done():
            self.saving = asyncio.create_task(self._save())

    async def allowance(self) -> float | None:
        with suppress(Unavailable):  # Runs go on through an outage, with the last known figure.
            self._allowance = await asyncio.to_thread(self._read_allowance)
        return self._allowance

    async def _save(self) -> None:
        while spent := self._unsaved:
            self._unsaved = None
            report = CountSpending(run=self._run.number, attempt=self._run.attempt, spent=spent)
            envelope = Envelope(self._stream, report, "the model's proxy")
            try:
                # This passes the inbox's queue by, which nobody reads once the service is stopping.
                await self._context.inbox.write(partial(self._context.store.commit, [envelope]))
            except Unavailable as error:
                # The next figure includes this one, and so does the run's result.
                log.warning("%s The spending of R%d is stored later.", error, self._run.number)

    def _read_allowance(self) -> float:
        run = self._run
        parameters = {"since": self._day, "until": self._day + DAY}
        parameters |= {"run": run.number, "attempt": run.attempt}
        with self._context.store.database.read() as connection:
            by_everyone, by_strangers = connection.execute(_SPENT_BY_OTHERS, parameters).one()
        per_day = self._context.rules.current().budgets.usd_per_day
        left = usd_left(run.job, per_day, by_everyone or 0, by_strangers or 0)
        return left - (self._earlier.usd or 0)


@asynccontextmanager
async def open_ledger(context: Context, run: Run) -> AsyncIterator[StoredLedger]:
    """Yield the ledger of the run's attempt. It is saved however the block ends."""

    def read() -> StoredLedger:
        stored = queries.find_run(context.store, run.number)
        attempts = {row.attempt: row for row in queries.attempts_of(context.store, run.number)}
        assert stored is not None
        row = attempts[run.attempt]
        earlier = Spent(tokens_in=row.tokens_in, tokens_out=row.tokens_out, usd=row.usd)
        return StoredLedger(context, stored.stream, run, row.at // DAY * DAY, earlier)

    ledger = await asyncio.to_thread(read)
    try:
        yield ledger
    finally:
        if ledger.saving:
            await ledger.saving
