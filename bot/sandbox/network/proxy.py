"""The HTTP proxy that a closed sandbox talks to.

`CONNECT` opens a tunnel, whose content is not looked at. A plain `http://` request is passed on
over a connection of its own, so each request is judged, also when a client reuses its connection.
Redirects are not followed: the client asks again, and that request is judged like any other.
"""

import asyncio
from contextlib import closing
from http import HTTPStatus
from urllib.parse import urlsplit

import h11

from bot.sandbox.network.allowlist import Destination
from bot.sandbox.network.outbound import Outbound, Refused, Unreachable
from bot.sandbox.network.streams import HttpPeer, Stream, splice

_IDLE_SECONDS = 60
_FOR_ONE_HOP = {
    *(b"connection", b"keep-alive", b"te", b"upgrade", b"expect", b"host"),
    *(b"proxy-connection", b"proxy-authorization", b"proxy-authenticate"),
}
_USAGE = "This proxy takes `CONNECT HOST:PORT`, or a request for a whole http:// address."


async def serve_proxy(outbound: Outbound, stream: Stream) -> None:
    """Answer the requests on one connection from the sandbox."""
    client = HttpPeer(stream, h11.Connection(h11.SERVER))
    while True:
        async with asyncio.timeout(_IDLE_SECONDS):
            request = await client.receive()
        if not isinstance(request, h11.Request):
            return
        await _answer(outbound, client, request)
        if client.http.states != {h11.CLIENT: h11.DONE, h11.SERVER: h11.DONE}:
            return
        client.http.start_next_cycle()


async def serve_port(outbound: Outbound, destination: Destination, stream: Stream) -> None:
    """Join a connection from the sandbox to an admitted port of the host's loopback."""
    server, _ = await outbound.connect(destination, tunnel=True)
    with closing(server):
        await splice(stream, server)


async def _answer(outbound: Outbound, client: HttpPeer, request: h11.Request) -> None:
    tunnel = request.method == b"CONNECT"
    try:
        destination = _destination(request)
    except ValueError:
        await _explain(client, request, HTTPStatus.BAD_REQUEST, _USAGE)
        return
    try:
        server, upstream = await outbound.connect(destination, tunnel=tunnel)
    except (Refused, Unreachable) as error:
        status = HTTPStatus.FORBIDDEN if isinstance(error, Refused) else HTTPStatus.BAD_GATEWAY
        await _explain(client, request, status, str(error))
        return
    with closing(server):
        if tunnel:
            await client.send(h11.Response(status_code=200, headers=[], reason="Connected"))
            await server.write(client.http.trailing_data[0])
            await splice(client.stream, server)
        else:
            onward = _onward(request, destination, upstream.headers if upstream else None)
            await _exchange(client, HttpPeer(server, h11.Connection(h11.CLIENT)), onward)


def _destination(request: h11.Request) -> Destination:
    target = request.target.decode("ascii")
    if request.method == b"CONNECT":
        return Destination.of(f"//{target}")
    if not target.lower().startswith("http://"):
        raise ValueError(_USAGE)
    return Destination.of(target)


def _onward(
    request: h11.Request, destination: Destination, for_upstream: list[tuple[bytes, bytes]] | None
) -> h11.Request:
    """Return the request to send on. `for_upstream` has the headers for the operator's proxy.

    The host is written anew, so that the next server can't read another one than was judged.
    """
    parts = urlsplit(request.target.decode("ascii"))
    host = str(destination).removesuffix(":80")
    path = (parts.path or "/") + (f"?{parts.query}" if parts.query else "")
    headers = [(b"Host", host.encode()), (b"Connection", b"close"), *_passed_on(request)]
    if for_upstream is None:
        return h11.Request(method=request.method, target=path, headers=headers)
    target = f"http://{host}{path}"
    return h11.Request(method=request.method, target=target, headers=headers + for_upstream)


def _passed_on(message: h11.Request | h11.Response) -> list[tuple[bytes, bytes]]:
    dropped = set(_FOR_ONE_HOP)
    if any(name == b"transfer-encoding" for name, _ in message.headers):
        # With both, the next server might take a part of the body for a second request.
        dropped.add(b"content-length")
    return [item for item in message.headers.raw_items() if item[0].lower() not in dropped]


async def _exchange(client: HttpPeer, server: HttpPeer, request: h11.Request) -> None:
    if client.http.they_are_waiting_for_100_continue:
        await client.send(h11.InformationalResponse(status_code=100, headers=[]))
    await server.send(request)
    await client.pass_body_to(server)
    while isinstance(response := await server.receive(), h11.InformationalResponse):
        pass
    if isinstance(response, h11.Response):
        status, headers = response.status_code, _passed_on(response)
        await client.send(h11.Response(status_code=status, headers=headers, reason=response.reason))
        await server.pass_body_to(client)


async def _explain(client: HttpPeer, request: h11.Request, status: HTTPStatus, text: str) -> None:
    body = f"{text}\n".encode()
    headers = [
        ("Content-Type", "text/plain; charset=utf-8"),
        ("Content-Length", str(len(body))),
        ("Connection", "close"),
    ]
    await client.send(h11.Response(status_code=status, headers=headers, reason=status.phrase))
    if request.method != b"HEAD":
        await client.send(h11.Data(body))
    await client.send(h11.EndOfMessage())
