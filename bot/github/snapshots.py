"""Lets an observation make its reads in one round trip.

An observation's reads depend on each other: the pull request names the head, and the head's checks
come next. But they are nearly always the reads that the last observation made. So a `Snapshot`
sends all of those at once, and the code that needs one then takes its answer from there. Nothing
is skipped, and no answer is older than the snapshot. A read that wasn't foreseen is sent when it
is asked for. Within a snapshot, each is sent only once.

The answers come in no order. Where one must not be older than another, the caller drops them with
`forget_answers`, as it does when the pull request turns out to have a new head.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import asynccontextmanager
from contextvars import ContextVar
from typing import Any

from cachetools import LRUCache

Read = Callable[[], Coroutine[Any, Any, Any]]
_SUBJECTS_REMEMBERED = 512


class Snapshot:
    def __init__(self, foreseen: dict[object, Read]) -> None:
        self.used: dict[object, Read] = {}
        """The reads that were asked for and answered. A 404 is left out, since it costs quota."""
        self._answers = {key: asyncio.create_task(read()) for key, read in foreseen.items()}
        self._tasks = list(self._answers.values())
        self._is_closed = False

    async def answer(self, key: object, read: Read) -> Any:
        if self._is_closed:  # A task that was started in the block has outlived it.
            return await read()
        if key not in self._answers:
            self._answers[key] = asyncio.create_task(read())
            self._tasks.append(self._answers[key])
        answer = await asyncio.shield(self._answers[key])
        self.used[key] = read
        return answer

    def forget(self) -> None:
        self._answers.clear()

    async def close(self) -> None:
        self._is_closed = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


current_snapshot: ContextVar[Snapshot | None] = ContextVar("snapshot", default=None)


def forget_answers() -> None:
    """Have every further read of the present snapshot sent afresh."""
    if snapshot := current_snapshot.get():
        snapshot.forget()


class Snapshots:
    """Remembers which reads each subject's last snapshot was made of."""

    def __init__(self) -> None:
        self._reads: LRUCache[object, dict[object, Read]] = LRUCache(_SUBJECTS_REMEMBERED)

    @asynccontextmanager
    async def take(self, subject: object = None) -> AsyncIterator[None]:
        """Make the block's reads one snapshot. With no `subject`, no read is sent ahead."""
        snapshot = Snapshot(self._reads.pop(subject, {}))
        token = current_snapshot.set(snapshot)
        try:
            yield
            if subject is not None:
                self._reads[subject] = snapshot.used
        finally:
            current_snapshot.reset(token)
            await snapshot.close()
