import asyncio
import socket
from contextlib import closing

from bot.sandbox.network.streams import Stream


async def test_a_slow_reader_leaves_nothing_waiting_in_the_service():
    ours, theirs = socket.socketpair()
    ours.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, 4096)
    data = bytes(40_000)  # more than the socket takes, and less than asyncio would buffer

    with theirs, closing(Stream(*await asyncio.open_connection(sock=ours))) as stream:
        writing = asyncio.create_task(stream.write(data))
        received = await asyncio.to_thread(theirs.recv, 1)
        assert not writing.done()
        while len(received) < len(data):
            received += await asyncio.to_thread(theirs.recv, len(data))
        await writing
