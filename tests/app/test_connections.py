"""Connections that never send a whole request, beside a webhook that must get through."""

import socket
from contextlib import ExitStack, suppress

import httpx
import pytest

from bot.app import connections

STALLED_BODY = (
    b"POST /webhooks/github HTTP/1.1\r\nHost: x\r\nX-Hub-Signature-256: sha256=0\r\n"
    b"Content-Length: 20000000\r\n\r\n" + b"x" * 100_000
)
ENDLESS_HEADER = b"GET /healthz HTTP/1.1\r\nX-Long: " + b"x" * 100_000


@pytest.fixture
def connect(autoloop):
    with ExitStack() as stack:

        def connect_and_send(data):
            address = ("127.0.0.1", httpx.URL(autoloop.url).port)
            connection = stack.enter_context(socket.create_connection(address, timeout=60))
            connection.sendall(data)
            return connection

        yield connect_and_send


def read_until_closed(connection):
    received = b""
    with suppress(ConnectionResetError):
        while chunk := connection.recv(65536):
            received += chunk
    return received


@pytest.mark.parametrize(
    ("limit", "value", "data", "warning"),
    [
        ("MOST_CONNECTIONS", 5, b"", "More than 5 connections"),
        ("MOST_BYTES", 500_000, STALLED_BODY, "more than 500,000 bytes"),
        ("MOST_BYTES", 500_000, ENDLESS_HEADER, "more than 500,000 bytes"),
    ],
    ids=["silent", "body", "header"],
)
def test_past_a_budget_the_oldest_is_closed_and_a_webhook_gets_through(
    github, connect, monkeypatch, caplog, limit, value, data, warning
):
    monkeypatch.setattr(connections, "SECONDS_TO_SEND", 3600)
    monkeypatch.setattr(connections, limit, value)
    oldest, *_ = [connect(data) for _ in range(10)]
    assert read_until_closed(oldest) == b""

    github.create_repo("acme/shop").open_issue(by="visitor")
    github.webhooks.wait()
    assert github.webhooks.deliveries[-1].status == 202
    assert caplog.text.count(warning) == 1


def test_a_request_that_stalls_is_closed_also_after_a_whole_one(connect, monkeypatch):
    monkeypatch.setattr(connections, "SECONDS_TO_SEND", 1)
    first = connect(STALLED_BODY)
    second = connect(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n")
    assert second.recv(65536).startswith(b"HTTP/1.1 200")
    second.sendall(b"GET /heal")

    assert read_until_closed(first) == b""
    assert b"HTTP/1.1" not in read_until_closed(second)
