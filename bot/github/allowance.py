"""Keeps an installation within GitHub's limits, and gives its merges the first claim on them.

Every request has a rank, which the code that causes it sets with `ranked`. A write that doesn't
fit its rank's part of the limits is postponed before it is sent. Reads wait for one of a few
places, so that a repository whose reads hang holds up no other.

The counts are in memory, so each process has its own. GitHub's refusals cover what they miss.
"""

import asyncio
import math
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar

from bot.runtime.effects import Postponed
from bot.timestamps import iso
from kernel.records import Time
from kernel.state import Notice
from pipeline.pace import WRITE_LIMITS, Rank, first_room

# GitHub allows an installation 100 requests at once. The rest is left for writes.
READS_OF_A_REPOSITORY, READS_OF_AN_INSTALLATION, READS_FOR_MERGES = 25, 60, 25
_SECONDS_TO_TELL = 300
_SECONDS_BETWEEN_TRIES = 30

_rank: ContextVar[Rank] = ContextVar("rank", default="ordinary")


@contextmanager
def ranked(rank: Rank) -> Iterator[None]:
    """Give this rank to the requests made in the block, and in the tasks that it starts."""
    token = _rank.set(rank)
    try:
        yield
    finally:
        _rank.reset(token)


class Allowance:
    """What one installation may send now. `installation` is None for the App's own requests."""

    def __init__(self, installation: int | None, clock: Callable[[], Time]) -> None:
        self._installation, self._clock = installation, clock
        self._refused_until: Time = 0
        self._writes: deque[Time] = deque(maxlen=WRITE_LIMITS["merge"].per_hour)
        self._for_merges = asyncio.Semaphore(READS_FOR_MERGES)
        self._for_others = asyncio.Semaphore(READS_OF_AN_INSTALLATION)
        self._by_repo: dict[int, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(READS_OF_A_REPOSITORY)
        )

    @asynccontextmanager
    async def reading(self, repo: int | None) -> AsyncIterator[None]:
        """Hold a place for one read."""
        is_for_merge = _rank.get() == "merge"
        async with AsyncExitStack() as places:
            if repo is not None and not is_for_merge:
                await places.enter_async_context(self._by_repo[repo])
            await places.enter_async_context(self._for_merges if is_for_merge else self._for_others)
            yield

    def hold(self, seconds: float) -> Postponed:
        """Hold back all requests after GitHub has refused one, and return the error to raise."""
        self._refused_until = self._clock() + max(seconds, 1)
        return self._refusal()

    def require_no_hold(self) -> None:
        if self._refused_until > self._clock():
            raise self._refusal()

    def require_room(self, writes: int = 1) -> None:
        """Raise `Postponed` unless so many writes of the present rank may be sent now."""
        rank, now = _rank.get(), self._clock()
        while self._writes and self._writes[-1] > now + 3600:  # The clock was set back.
            self._writes.pop()
        until = first_room(self._writes, writes, WRITE_LIMITS[rank])
        if until <= now:
            return
        if rank != "merge":
            # Otherwise all waiting effects would be tried again whenever one write fits.
            until = math.ceil(until / _SECONDS_BETWEEN_TRIES) * _SECONDS_BETWEEN_TRIES
        if rank == "progress":
            raise Postponed(until)
        waiting = "Merges" if rank == "merge" else "Merges go first, and comments and labels"
        text = (
            f"GitHub allows it 500 writes an hour, and autoloop has sent {len(self._writes)} "
            f"lately. {waiting} wait until {iso(until)}. Nothing is lost."
        )
        raise self._postponed(until, f"writes/{rank}", "is short of writes", text)

    def count_write(self) -> None:
        self.require_room()
        self._writes.append(self._clock())

    def _refusal(self) -> Postponed:
        text = (
            f"GitHub takes no request until {iso(self._refused_until)}. Until then nothing is "
            "merged or written there, and then everything goes on by itself. If this recurs, "
            "look for another program that uses the same App."
        )
        return self._postponed(self._refused_until, "requests", "has met its rate limit", text)

    def _postponed(self, until: Time, kind: str, state: str, text: str) -> Postponed:
        if until < self._clock() + _SECONDS_TO_TELL:
            return Postponed(until)
        who = f"Installation {self._installation}" if self._installation else "The App"
        key = f"limit/{self._installation}/{kind}"
        return Postponed(until, Notice(f"{who} {state} at GitHub", text, key=key, alarm=True))
