"""Serves the connections that a sandbox makes to the service, a bounded number at a time.

asyncio's own servers accept every connection at once. A program could then use up the service's
descriptors and memory, which no limit of its run counts. Here the others wait in the kernel.
"""

import asyncio
import logging
import socket
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, closing

import h11

from bot.sandbox.network.outbound import Unreachable
from bot.sandbox.network.streams import Stream

log = logging.getLogger(__name__)

Handler = Callable[[Stream], Awaitable[None]]


@asynccontextmanager
async def serving(
    listener: socket.socket, handler: Handler, *, at_once: int, longest_line: int = 1 << 16
) -> AsyncIterator[None]:
    """Accept connections for the length of the block, and then end them all."""
    listener.setblocking(False)
    task = asyncio.create_task(_accept(listener, handler, at_once, longest_line))
    try:
        yield
    finally:
        await stop(task)


async def stop(*tasks: asyncio.Task[object]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


async def _accept(
    listener: socket.socket, handler: Handler, at_once: int, longest_line: int
) -> None:
    loop, room = asyncio.get_running_loop(), asyncio.Semaphore(at_once)
    async with asyncio.TaskGroup() as group:
        while await room.acquire():
            try:
                connection, _ = await loop.sock_accept(listener)
            except OSError as error:  # accept(2) fails while the service has no descriptor left
                log.warning("A sandbox's connection could not be accepted: %s", error)
                room.release()
                await asyncio.sleep(1)
            else:
                task = group.create_task(_handle(connection, handler, longest_line))
                task.add_done_callback(lambda _: room.release())


async def _handle(connection: socket.socket, handler: Handler, longest_line: int) -> None:
    """Serve one connection. Whatever goes wrong with it, the others go on."""
    is_unix = connection.family == socket.AF_UNIX
    open_streams = asyncio.open_unix_connection if is_unix else asyncio.open_connection
    try:
        with closing(Stream(*await open_streams(sock=connection, limit=longest_line))) as stream:
            await handler(stream)
    except* (OSError, Unreachable, h11.ProtocolError) as errors:
        log.debug("A sandbox's connection broke off: %r", errors.exceptions)
    except* Exception:
        log.exception("A sandbox's connection failed.")
