"""A loop that runs when it is woken, and now and then by itself."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.store.database import Unavailable

TICK = 1.0
"""The command line writes to the database from another process, which wakes nothing here."""

log = logging.getLogger(__name__)


class Pulse:
    def __init__(self) -> None:
        self._woken = asyncio.Event()
        self._stepped: float | None = None

    def wake(self) -> None:
        self._woken.set()

    def silence(self) -> float:
        """Seconds since a step last went well, or 0 if the loop doesn't run in this process."""
        return 0 if self._stepped is None else time.monotonic() - self._stepped

    async def run(self, step: Callable[[], Awaitable[float]]) -> None:
        """`step` gives the longest time to wait before the next one."""
        self._stepped = time.monotonic()
        while True:
            self._woken.clear()
            try:
                wait = min(await step(), TICK)
                self._stepped = time.monotonic()
            except Unavailable as error:
                log.error("%s", error)
                wait = TICK
            with suppress(TimeoutError):
                async with asyncio.timeout(wait):
                    await self._woken.wait()
