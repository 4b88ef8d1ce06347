"""Sending requests by hand, since httpx would use more of the cores than the service does."""

import asyncio
import hmac
import json
import re
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit
from uuid import uuid4

from tests.bench.measuring import p99

CONNECTIONS = 32
_LENGTH = re.compile(rb"content-length: (\d+)")


def webhook(secret, event, payload):
    """A signed request, in the two parts between which its delivery id goes."""
    body = json.dumps(payload, separators=(",", ":")).encode()
    head = (
        f"POST /webhooks/github HTTP/1.1\r\nHost: bench\r\nContent-Length: {len(body)}\r\n"
        f"X-Hub-Signature-256: sha256={hmac.digest(secret.encode(), body, 'sha256').hex()}\r\n"
        f"Content-Type: application/json\r\nX-GitHub-Event: {event}\r\nX-GitHub-Delivery: "
    )
    return head.encode(), b"\r\n\r\n" + body


async def flood(urls, webhooks):
    """Gives the rate a second, and the 99th percentile of the waits in seconds."""
    unsent, waits, prefix = enumerate(webhooks), [], uuid4().hex.encode()

    async def send(url):
        reader, writer = await asyncio.open_connection("127.0.0.1", urlsplit(url).port)
        for number, (head, rest) in unsent:
            sent = time.monotonic()
            writer.write(b"%s%s-%d%s" % (head, prefix, number, rest))
            answer = await reader.readuntil(b"\r\n\r\n")
            assert answer.startswith((b"HTTP/1.1 202", b"HTTP/1.1 200")), answer
            await reader.readexactly(int(_LENGTH.search(answer)[1]))
            waits.append(time.monotonic() - sent)
        writer.close()

    start = time.monotonic()
    await asyncio.gather(*(send(urls[each % len(urls)]) for each in range(CONNECTIONS)))
    return len(waits) / (time.monotonic() - start), p99(waits)


class Source:
    """Posts events to `/v1/events`, one at a time."""

    def __init__(self, member, name="bench"):
        self._member = member
        self._key = member.cli("key", "create", name, "--source", "bench").out.strip()

    def post(self, type):
        """Gives the times at which it was sent and acknowledged."""
        event = json.dumps({"id": (id := uuid4().hex), "type": type, "subject": id}).encode()
        with closing(HTTPConnection(urlsplit(self._member.url).netloc)) as connection:
            connection.connect()
            sent = time.time()
            connection.request(
                "POST", "/v1/events", event, {"Authorization": f"Bearer {self._key}"}
            )
            answer = connection.getresponse()
            assert answer.status in (200, 202), answer.read()
            return sent, time.time()

    def write(self):
        """The seconds for one durable write: an event that is recorded, and that no rule takes."""
        sent, acknowledged = self.post("unwanted")
        return acknowledged - sent
