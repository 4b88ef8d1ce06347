"""Decides what a sandbox may reach. Nothing here resolves a name or makes a connection."""

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from ipaddress import ip_address
from typing import Self
from urllib.parse import urlsplit

from bot.settings.addresses import Address, is_public, unwrapped
from bot.settings.network import HOST_NAME, Entry, entries_of

_USUAL_PORTS = {"http": 80, "https": 443}


@dataclass(frozen=True)
class Destination:
    """A host and a port. The host is a well-formed name in lower case, or an IP address."""

    host: str
    port: int

    @classmethod
    def of(cls, url: str) -> Self:
        """Return where a URL leads, or `//HOST:PORT`. Raises `ValueError` if that is not clear."""
        parts = urlsplit(url)
        host = (parts.hostname or "").removesuffix(".")
        port = _USUAL_PORTS.get(parts.scheme) if parts.port is None else parts.port
        # The resolver and this module must read a name alike, and C stops at a null byte.
        if not HOST_NAME.fullmatch(host):
            host = str(ip_address(host))
        if not port or "%" in host:
            raise ValueError("The address has no port, or names an interface.")
        return cls(host, port)

    @property
    def address(self) -> Address | None:
        """The host as an IP address, or None if it is a name."""
        with suppress(ValueError):
            return unwrapped(ip_address(self.host))
        return None

    @property
    def is_loopback(self) -> bool:
        """Whether this is the machine itself. Many servers print their address as `0.0.0.0`."""
        if address := self.address:
            return address.is_loopback or self.host == "0.0.0.0"
        return self.host == "localhost"

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Allowlist:
    listed: tuple[str, ...] = ()
    """The agent's `network`."""
    services: tuple[Destination, ...] = ()
    """The model and the MCP servers. The operator gave their URLs, so they may be private."""

    @cached_property
    def _entries(self) -> list[Entry]:
        return entries_of(self.listed)

    def admits(self, destination: Destination) -> bool:
        """Say whether the destination is listed.

        This is asked before a name is resolved, since a look-up alone can carry data out.
        """
        if destination in self.services:
            return True
        if address := destination.address:
            return self._lists_address(address, destination.port)
        return any(
            entry.port in (None, destination.port) and _matches(entry.host, destination.host)
            for entry in self._entries
            if isinstance(entry.host, str)
        )

    def admits_address(self, destination: Destination, resolved: str) -> bool:
        """Say whether an admitted destination may be reached at an address that it resolved to."""
        address = unwrapped(ip_address(resolved))
        return (
            is_public(address)
            or destination in self.services
            or self._lists_address(address, destination.port)
        )

    def on_loopback(self) -> dict[tuple[str, int], Destination]:
        """Return the admitted ports of the host's loopback, by their address in the sandbox."""
        listed = [
            Destination(str(entry.host.network_address), entry.port)
            for entry in self._entries
            if entry.port and not isinstance(entry.host, str) and entry.host.num_addresses == 1
        ]
        return {
            (_on_own_loopback(destination.address), destination.port): destination
            for destination in (*listed, *self.services)
            if destination.is_loopback
        }

    def refusal(self, destination: Destination, private: Sequence[str] = ()) -> str:
        """Return the message for a refused destination, with the line that would allow it.

        `private` has the addresses that a listed name resolved to. The rest of the list is left
        out of the line, because the message may be posted on a public pull request.
        """
        missing = [Destination(address, destination.port) for address in private] or [destination]
        words = ["..."] if self.listed else []
        words += [json.dumps(str(entry)) for entry in missing]
        cause = "its address is private, and not listed" if private else "it is not listed"
        return (
            f"The sandbox refused a connection to `{destination}`: {cause}. To allow it, the "
            f'operator gives the agent `"network": [{", ".join(words)}]` in rules.json.'
        )

    def _lists_address(self, address: Address, port: int) -> bool:
        return any(
            entry.port in (None, port) and address in entry.host
            for entry in self._entries
            if not isinstance(entry.host, str)
        )


def _on_own_loopback(address: Address | None) -> str:
    return str(address) if address and address.is_loopback else "127.0.0.1"


def _matches(pattern: str, name: str) -> bool:
    return name.endswith(pattern[1:]) if pattern.startswith("*.") else name == pattern
