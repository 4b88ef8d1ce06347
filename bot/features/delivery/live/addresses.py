"""Decides which addresses a repository's `live.url` may reach. Nothing here makes a connection."""

from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from bot.settings.addresses import is_public, unwrapped


def may_reach(host: str, address: str, private_hosts: Sequence[str]) -> bool:
    """Say whether `address`, which `host` resolved to, is public or listed by the operator."""
    target = unwrapped(ip_address(address))
    return is_public(target) or any(_lists(entry.strip(), host, target) for entry in private_hosts)


def _lists(entry: str, host: str, address: IPv4Address | IPv6Address) -> bool:
    try:
        return address in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        return entry.lower().rstrip(".") == host.lower().rstrip(".")
