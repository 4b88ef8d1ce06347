"""Decides which addresses a repository's `live.url` may reach. Nothing here makes a connection."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from bot.settings.addresses import is_public, unwrapped


def may_reach(host: str, address: str, private_hosts: Sequence[str]) -> bool:
    """Say whether `address`, which `host` resolved to, is public or listed by the operator."""
    return is_public(unwrapped(ip_address(address))) or is_listed(host, address, private_hosts)


def is_listed(host: str, address: str, private_hosts: Sequence[str]) -> bool:
    """Say whether the operator lists `host`, or the `address` that it resolved to."""
    target = unwrapped(ip_address(address))
    return any(_lists(entry.strip(), host, target) for entry in private_hosts)


def _lists(entry: str, host: str, address: IPv4Address | IPv6Address) -> bool:
    try:
        return address in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return entry.lower().rstrip(".") == host.lower().rstrip(".")
