"""Bounds what connections may hold before they have sent a whole request.

A signature can only be checked once the body is complete, so until then anybody may be sending.
uvicorn gives such a connection no time-out and no limit. Forty stalled bodies would hold a
gigabyte, and a thousand silent connections would use up the process's file descriptors.

When a budget is spent, the connections that have waited longest are closed. A real webhook is
complete within milliseconds, so it still gets through.
"""

import asyncio
import logging
import time
from dataclasses import dataclass

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MOST_CONNECTIONS = 500
"""This is about half of the 1,024 open files that a process usually may have."""
MOST_BYTES = 128 * 1024 * 1024
SECONDS_TO_SEND = 30
_SECONDS_BETWEEN_WARNINGS = 60

log = logging.getLogger(__name__)


@dataclass
class _Wait:
    since: float
    size: int = 0


class IncompleteRequests:
    """The connections that have yet to send a whole request, oldest first."""

    def __init__(self) -> None:
        self._waits: dict[asyncio.Transport, _Wait] = {}
        self._size = 0
        self._next_warning = 0.0

    def begin(self, connection: asyncio.Transport) -> None:
        self.end(connection)
        self._waits[connection] = _Wait(since=time.monotonic())
        if len(self._waits) > MOST_CONNECTIONS:
            self._close_oldest()
            self._warn(f"More than {MOST_CONNECTIONS} connections have sent no whole request.")

    def add(self, connection: asyncio.Transport, size: int) -> None:
        if wait := self._waits.get(connection):
            wait.size += size
            self._size += size
        while self._size > MOST_BYTES:
            self._close_oldest()
            self._warn(f"Incomplete requests hold more than {MOST_BYTES:,} bytes.")

    def end(self, connection: asyncio.Transport) -> None:
        if wait := self._waits.pop(connection, None):
            self._size -= wait.size

    def close_overdue(self) -> None:
        cutoff = time.monotonic() - SECONDS_TO_SEND
        while (oldest := next(iter(self._waits.values()), None)) and oldest.since < cutoff:
            self._close_oldest()
            if oldest.size:  # Browsers open spare connections, and send nothing on them.
                self._warn(f"A request was not complete after {SECONDS_TO_SEND} seconds.")

    def _close_oldest(self) -> None:
        connection = next(iter(self._waits))
        self.end(connection)
        connection.abort()

    def _warn(self, cause: str) -> None:
        if (now := time.monotonic()) >= self._next_warning:
            self._next_warning = now + _SECONDS_BETWEEN_WARNINGS
            log.warning("%s The connection that waited longest was closed.", cause)


def protocol_for(incomplete: IncompleteRequests) -> type[HttpToolsProtocol]:
    """Return uvicorn's HTTP protocol, extended to report its connection to `incomplete`."""

    class Protocol(HttpToolsProtocol):
        def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
            super().connection_made(transport)
            incomplete.begin(transport)

        def data_received(self, data: bytes) -> None:
            super().data_received(data)
            incomplete.add(self.transport, len(data))

        def on_message_complete(self) -> None:
            super().on_message_complete()
            if not self.cycle.response_complete:
                incomplete.end(self.transport)

        def on_response_complete(self) -> None:
            super().on_response_complete()
            if self.cycle.response_complete and not self.transport.is_closing():
                incomplete.begin(self.transport)

        def connection_lost(self, exc: Exception | None) -> None:
            incomplete.end(self.transport)
            super().connection_lost(exc)

    return Protocol
