"""A TCP connection as a pair of streams: copying between two, and speaking HTTP on one."""

import asyncio
from dataclasses import dataclass

import h11

_CHUNK_BYTES = 1 << 16


@dataclass(frozen=True)
class Stream:
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter

    def __post_init__(self) -> None:
        # With data left in its buffer, a closed connection would stay open until the peer reads.
        # The TLS transport would never resume writing with this limit.
        if self.writer.get_extra_info("sslcontext") is None:
            self.writer.transport.set_write_buffer_limits(high=0)

    async def read(self) -> bytes:
        return await self.reader.read(_CHUNK_BYTES)

    async def write(self, data: bytes) -> None:
        """Send data, and wait while the other side is slow, so that nothing piles up in memory."""
        if self.writer.is_closing():  # uvloop would raise a RuntimeError
            raise ConnectionResetError("The connection is closed.")
        self.writer.write(data)
        await self.writer.drain()

    def close(self) -> None:
        """Close the connection. Unsent data is dropped if the task is being cancelled.

        Otherwise a peer that never reads could keep the connection beyond the end of the run.
        """
        task = asyncio.current_task()
        if task and task.cancelling():
            self.writer.transport.abort()
        else:
            self.writer.close()


async def splice(one: Stream, other: Stream) -> None:
    """Copy in both directions until both have ended, or one has broken."""
    async with asyncio.TaskGroup() as group:
        group.create_task(_copy(one, other))
        group.create_task(_copy(other, one))


async def _copy(source: Stream, sink: Stream) -> None:
    while data := await source.read():
        await sink.write(data)
    if not sink.writer.is_closing() and sink.writer.can_write_eof():
        sink.writer.write_eof()
    else:
        sink.writer.close()


@dataclass(frozen=True)
class HttpPeer:
    """One side of an HTTP/1.1 conversation. h11 does the parsing and the framing."""

    stream: Stream
    http: h11.Connection

    async def receive(self) -> object:
        """Return h11's next event."""
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.stream.read())
        return event

    async def send(self, event: h11.Event) -> None:
        if data := self.http.send(event):
            await self.stream.write(data)

    async def pass_body_to(self, other: "HttpPeer") -> None:
        while isinstance(event := await self.receive(), h11.Data):
            await other.send(event)
        await other.send(h11.EndOfMessage())
