"""Sends one request to a version endpoint. Whatever the site does, `probe` does not raise."""

import asyncio
import socket
import ssl
import zlib
from collections.abc import AsyncIterator, Sequence
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, field
from functools import cache

import httpx

from bot.features.delivery.live.addresses import is_listed, may_reach
from bot.features.delivery.live.credentials import NO_CREDENTIALS, Credentials
from bot.features.delivery.live.extract import (
    Problem,
    as_version,
    from_field,
    from_pattern,
    unmet_requirement,
)
from pipeline.settings import LiveSettings

DEADLINE_SECONDS = 15.0
_CONNECT_SECONDS = 5.0
_LARGEST_BODY = 1_000_000
_MOST_REDIRECTS = 5
_HEADERS = {
    "Accept": "application/json, */*;q=0.8",
    "Accept-Encoding": "gzip",
    "Cache-Control": "no-cache",
    "Pragma": "no-cache",
    "User-Agent": "autoloop",
}


@dataclass(frozen=True)
class Shown:
    value: str
    """The version, as one short line. The site wrote it, so it is untrusted text."""
    unmet: str | None = None
    """The path in `live.require` at which the answer lacks the required value."""


@dataclass(frozen=True)
class NotShown:
    problem: str
    """What went wrong, in autoloop's own words that continue "The endpoint": "answered 502"."""
    bad: bool = field(default=False, compare=False)
    """Whether that shows that the site is unhealthy. If not, nothing is known of it."""
    unmet: str | None = None


async def probe(
    live: LiveSettings, private_hosts: Sequence[str], credentials: Credentials = NO_CREDENTIALS
) -> Shown | NotShown:
    try:
        async with (
            asyncio.timeout(DEADLINE_SECONDS),
            _get(live.url, private_hosts, credentials) as response,
        ):
            return await _judge_response(response, live, credentials)
    except Problem as problem:
        return NotShown(str(problem))
    except TimeoutError:
        return NotShown(f"did not answer within {DEADLINE_SECONDS:g} s")
    except (httpx.InvalidURL, ValueError):
        return NotShown("has, or redirects to, an invalid URL")
    except (httpx.HTTPError, OSError):
        return NotShown("broke off, or did not answer in HTTP")


async def _judge_response(
    response: httpx.Response, live: LiveSettings, credentials: Credentials
) -> Shown | NotShown:
    if not response.is_success:
        return NotShown(f"answered {response.status_code}", bad=response.is_server_error)
    body = ""
    if live.header is None or live.require:
        body = credentials.redact((await _read(response)).decode("utf-8-sig", errors="replace"))
    unmet = unmet_requirement(body, live.require) if live.require else None
    try:
        return Shown(as_version(await _extract(response, body, live, credentials)), unmet)
    except Problem as problem:
        return NotShown(str(problem), bad=unmet is not None, unmet=unmet)


async def _extract(
    response: httpx.Response, body: str, live: LiveSettings, credentials: Credentials
) -> str:
    if live.header is not None:
        if live.header not in response.headers:
            raise Problem("sent no header as named in `live.header`")
        return credentials.redact(response.headers[live.header])
    if live.field is not None:
        return from_field(body, live.field)
    if live.pattern is not None:
        return await asyncio.to_thread(from_pattern, body, live.pattern)
    return body


@asynccontextmanager
async def _get(
    start: str, private_hosts: Sequence[str], credentials: Credentials
) -> AsyncIterator[httpx.Response]:
    url = httpx.URL(start)
    for _ in range(_MOST_REDIRECTS + 1):
        # A bare transport uses no proxy or cookie. Each hop gets a new one, because a pooled
        # connection to the same address would skip the next host's certificate check.
        async with (
            httpx.AsyncHTTPTransport(verify=_tls()) as transport,
            aclosing(await _send(transport, url, private_hosts, credentials)) as response,
        ):
            if not response.has_redirect_location:
                yield response
                return
        if credentials.found_in(response.headers["Location"]):
            raise Problem("redirects to an address that holds the credential")
        previous, url = url, url.join(response.headers["Location"])
        if (previous.scheme, url.scheme) == ("https", "http"):
            raise Problem("redirects from https to http")
    raise Problem(f"redirects more than {_MOST_REDIRECTS} times")


async def _send(
    transport: httpx.AsyncHTTPTransport,
    url: httpx.URL,
    private_hosts: Sequence[str],
    credentials: Credentials,
) -> httpx.Response:
    if url.scheme not in ("http", "https") or not url.host or not 0 < (url.port or 80) < 65536:
        raise httpx.InvalidURL("not a web address")
    host = url.raw_host.decode()
    allowed = [found for found in await _resolve(host) if may_reach(host, found, private_hosts)]
    if not allowed:
        raise Problem("leads to a private address that AUTOLOOP_PRIVATE_HOSTS doesn't list")
    secret_headers = credentials.headers_for(url)
    if secret_headers and url.scheme == "http":
        allowed = [address for address in allowed if is_listed(host, address, private_hosts)]
        if not allowed:
            raise Problem(
                "is plain http, and AUTOLOOP_PRIVATE_HOSTS doesn't list it for a credential"
            )
    headers = httpx.Headers({"Host": url.netloc.decode(), **_HEADERS})
    headers.update(secret_headers)
    for address in allowed:
        # The request names the checked address, so a second DNS answer can't replace it.
        request = httpx.Request(
            "GET",
            url.copy_with(host=address),
            headers=headers,
            extensions={"sni_hostname": host, "timeout": {"connect": _CONNECT_SECONDS}},
        )
        try:
            return await transport.handle_async_request(request)
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            if "CERTIFICATE_VERIFY_FAILED" in str(error):
                raise Problem("has a certificate that can't be verified") from None
    raise Problem("accepts no connection")


async def _resolve(host: str) -> list[str]:
    try:
        found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except socket.gaierror:
        raise Problem("has a host name that doesn't resolve") from None
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


async def _read(response: httpx.Response) -> bytes:
    body = b""
    async for chunk in response.aiter_raw():
        body = _bounded(body + chunk)
    if response.headers.get("Content-Encoding", "identity").lower() == "identity":
        return body
    # httpx would unpack without a limit.
    unpacker = zlib.decompressobj(wbits=zlib.MAX_WBITS | 32)
    try:
        body = _bounded(unpacker.decompress(body, _LARGEST_BODY + 1))
    except zlib.error:
        raise Problem("is compressed, but not with gzip") from None
    if not unpacker.eof:
        raise Problem("broke off")
    return body


def _bounded(body: bytes) -> bytes:
    if len(body) > _LARGEST_BODY:
        raise Problem("is larger than 1 MB")
    return body


@cache
def _tls() -> ssl.SSLContext:
    return httpx.create_ssl_context()
