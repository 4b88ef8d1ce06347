"""The server's side of one HTTP/1.1 exchange with an agent's program."""

import asyncio
import json
from collections.abc import Iterable
from contextlib import suppress

import h11

from bot.agents.model_proxy.screening import Refused

LARGEST_REQUEST = 32 << 20
"""In bytes. Anthropic takes no more either."""
_ERROR_TYPES = {400: "invalid_request_error", 401: "authentication_error", 403: "permission_error"}


class Exchange:
    """One request and its response. The connection is then closed, which is cheap on loopback."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._http = h11.Connection(h11.SERVER)

    async def request(self) -> h11.Request:
        event = await self._next_event()
        if not isinstance(event, h11.Request):
            raise ConnectionResetError
        return event

    async def body(self) -> bytes:
        if self._http.they_are_waiting_for_100_continue:
            await self._send(h11.InformationalResponse(status_code=100, headers=[]))
        body = bytearray()
        while isinstance(event := await self._next_event(), h11.Data):
            body += event.data
            if len(body) > LARGEST_REQUEST:
                raise Refused(413, f"A model call may have at most {LARGEST_REQUEST >> 20} MiB.")
        return bytes(body)

    @property
    def has_responded(self) -> bool:
        return self._http.our_state is not h11.SEND_RESPONSE

    async def respond(self, status: int, headers: Iterable[tuple[bytes, bytes]]) -> None:
        closing = [*headers, (b"connection", b"close")]
        await self._send(h11.Response(status_code=status, headers=closing))

    async def write(self, data: bytes) -> None:
        await self._send(h11.Data(data=data))

    async def end(self) -> None:
        await self._send(h11.EndOfMessage())

    async def refuse(self, refusal: Refused) -> None:
        """Answer with an error in the shape that the programs of all three vendors can read."""
        kind = _ERROR_TYPES.get(refusal.status, "api_error")
        error = {"type": "error", "error": {"type": kind, "message": f"autoloop: {refusal}"}}
        body = json.dumps(error).encode()
        headers = [(b"content-type", b"application/json"), (b"content-length", b"%d" % len(body))]
        await self.respond(refusal.status, headers)
        await self.write(body)
        await self.end()
        # Closing with unread input would reset the connection, and the answer could be lost.
        while self._http.their_state is h11.SEND_BODY:
            await self._next_event()

    async def _next_event(self) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            self._http.receive_data(await self._reader.read(1 << 18))
        return event

    async def _send(self, event: h11.Event) -> None:
        """Send the event, unless the program has hung up.

        That is no error, because the vendor's answer is still read to the counts at its end.
        """
        data = self._http.send(event)
        if data and not self._writer.is_closing():
            self._writer.write(data)
            with suppress(ConnectionError):
                await self._writer.drain()
