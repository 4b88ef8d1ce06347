"""Makes a sandbox's connections to the outside, if its allowlist admits them."""

import asyncio
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field

import h11

from bot.sandbox.network.allowlist import Allowlist, Destination
from bot.sandbox.network.streams import Stream
from bot.sandbox.network.upstream import Upstream, upstream_for

MOST_REFUSALS = 10
_CONNECT_SECONDS = 30
_SECONDS_FOR_ONE_ADDRESS = 10


class Refused(Exception):
    """The allowlist does not admit a destination. The message says how to allow it."""


class Unreachable(Exception):
    """An admitted destination can't be reached."""


@dataclass
class Outbound:
    """The way out of one closed sandbox."""

    allowlist: Allowlist
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The variables that may name the operator's own proxy."""
    refusals: list[str] = field(default_factory=list)
    """A message for each of the first `MOST_REFUSALS` destinations that were refused."""

    async def connect(
        self, destination: Destination, *, tunnel: bool
    ) -> tuple[Stream, Upstream | None]:
        """Return a connection for the destination, or raise `Refused` or `Unreachable`.

        With `tunnel`, it leads to the destination itself. Without, it may lead to the operator's
        proxy, which is then returned too, and expects a plain HTTP request.
        """
        if not self.allowlist.admits(destination):
            raise self._refuse(self.allowlist.refusal(destination))
        try:
            async with asyncio.timeout(_CONNECT_SECONDS):
                upstream = upstream_for(destination, "https" if tunnel else "http", self.variables)
                if upstream is None:
                    return await _connect(await self._addresses(destination), destination), None
                await self._check_for_upstream(destination)
                if tunnel:
                    return await upstream.tunnel(destination), None
                return await upstream.connect(), upstream
        except (OSError, EOFError, asyncio.LimitOverrunError, h11.ProtocolError) as error:
            cause = str(error) or "it did not answer in time"
            raise Unreachable(f"autoloop could not connect to `{destination}`: {cause}") from error

    async def _addresses(self, destination: Destination) -> list[str]:
        """Resolve the destination once, and return those of its addresses that are admitted."""
        resolved = await resolve(destination)
        admitted = [each for each in resolved if self.allowlist.admits_address(destination, each)]
        if not admitted:
            raise self._refuse(self.allowlist.refusal(destination, resolved[:3]))
        return admitted

    async def _check_for_upstream(self, destination: Destination) -> None:
        """Refuse a name with any address that is not admitted, since that proxy may pick any."""
        try:
            resolved = await resolve(destination)
        except socket.gaierror:
            return  # Behind a company's proxy, often only that proxy can resolve public names.
        private = [
            each for each in resolved if not self.allowlist.admits_address(destination, each)
        ]
        if private:
            raise self._refuse(self.allowlist.refusal(destination, private[:3]))

    def _refuse(self, message: str) -> Refused:
        if message not in self.refusals and len(self.refusals) < MOST_REFUSALS:
            self.refusals.append(message)
        return Refused(message)


async def resolve(destination: Destination) -> list[str]:
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(destination.host, destination.port, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(address[0]) for *_, address in found))


async def _connect(addresses: list[str], destination: Destination) -> Stream:
    """Connect to the first address that answers. Many hosts have no route to an IPv6 address."""
    for address in addresses[:-1]:
        try:
            async with asyncio.timeout(_SECONDS_FOR_ONE_ADDRESS):
                return Stream(*await asyncio.open_connection(address, destination.port))
        except OSError:
            continue
    return Stream(*await asyncio.open_connection(addresses[-1], destination.port))
