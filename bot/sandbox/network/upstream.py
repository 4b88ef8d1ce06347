"""The operator's own proxy, which the usual variables name."""

import asyncio
from base64 import b64encode
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from ipaddress import ip_network
from urllib.parse import unquote, urlsplit

import h11

from bot.sandbox.network.allowlist import Destination
from bot.sandbox.network.streams import Stream


@dataclass(frozen=True)
class Upstream:
    server: Destination
    tls: bool
    headers: list[tuple[bytes, bytes]] = field(repr=False)
    """The proxy's credentials, if it has any. They never enter the sandbox."""

    async def connect(self) -> Stream:
        server = self.server
        return Stream(*await asyncio.open_connection(server.host, server.port, ssl=self.tls))

    async def tunnel(self, destination: Destination) -> Stream:
        """Return a connection to the destination through this proxy.

        It is asked for by name, because company proxies filter by name.
        """
        stream, http = await self.connect(), h11.Connection(h11.CLIENT)
        with ExitStack() as on_failure:
            on_failure.callback(stream.close)
            target = str(destination).encode()
            headers = [(b"Host", target), *self.headers]
            await stream.write(
                http.send(h11.Request(method="CONNECT", target=target, headers=headers))
            )
            # Only the head is read, since what follows it belongs to the tunnel.
            http.receive_data(await stream.reader.readuntil(b"\r\n\r\n"))
            answer = http.next_event()
            if not (isinstance(answer, h11.Response) and 200 <= answer.status_code < 300):
                status = getattr(answer, "status_code", "nothing")
                raise ConnectionError(f"the operator's proxy answered {status}")
            on_failure.pop_all()
        return stream


def upstream_for(
    destination: Destination, scheme: str, variables: Mapping[str, str]
) -> Upstream | None:
    """Return the proxy that the variables name for the destination, or None to connect directly.

    Raises `ConnectionError` if they name one that can't be used, since it must not be bypassed.
    """
    url = _variable(variables, f"{scheme}_proxy") or _variable(variables, "all_proxy")
    exceptions = _variable(variables, "no_proxy").lower().replace(",", " ").split()
    if not url or destination.is_loopback or any(_covers(e, destination) for e in exceptions):
        return None
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"http://{url}")
        if parts.scheme in ("http", "https"):
            login = unquote(f"{parts.username}:{parts.password or ''}").encode()
            credentials = [(b"Proxy-Authorization", b"Basic " + b64encode(login))]
            return Upstream(
                server=Destination.of(parts.geturl()),
                tls=parts.scheme == "https",
                headers=credentials if parts.username else [],
            )
    raise ConnectionError("the operator's proxy must have an http:// or https:// address")


def _variable(variables: Mapping[str, str], name: str) -> str:
    return (variables.get(name) or variables.get(name.upper()) or "").strip()


def _covers(exception: str, destination: Destination) -> bool:
    """Say whether an item of NO_PROXY covers the destination."""
    host = exception.removesuffix(f":{destination.port}").strip("[]")
    if destination.address:
        with suppress(ValueError):
            return destination.address in ip_network(host, strict=False)
    return host == "*" or f".{destination.host}".endswith(f".{host.lstrip('*.')}")
