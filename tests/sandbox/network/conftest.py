import socket

import pytest

from bot.sandbox.network import outbound
from tests.sandbox.network.servers import serving


@pytest.fixture
def site():
    with serving() as site:
        yield site


@pytest.fixture
def other_site():
    with serving() as site:
        yield site


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """Stands in for DNS: names under `.test` lead to loopback. Lists the names asked for."""
    names, resolve = [], outbound.resolve

    async def resolve_on_loopback(destination):
        names.append(destination.host)
        if destination.is_loopback:
            return await resolve(destination)
        if destination.host.endswith(".test"):
            return ["127.0.0.1"]
        raise socket.gaierror("Name or service not known")

    monkeypatch.setattr(outbound, "resolve", resolve_on_loopback)
    return names
