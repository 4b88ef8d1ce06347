"""Sends one model call to the vendor with the real key, and passes the answer on as it arrives."""

import asyncio
import json
import re
import ssl
from collections.abc import Iterable
from contextlib import aclosing
from dataclasses import dataclass
from functools import partial

import httpx

from bot.agents.errors import AgentError
from bot.agents.model_proxy.meter import Meter
from bot.agents.model_proxy.prices import PriceList
from bot.agents.model_proxy.screening import Json, Refused
from bot.agents.model_proxy.usage import UsageReader
from bot.agents.model_proxy.vendors import Endpoint, Upstream
from bot.agents.model_proxy.wire import Exchange
from bot.agents.protocol import Trouble
from bot.secrets import REDACTED, Scrubber

# Only known headers are sent on. Some gateways take the host to call, with our key, from a header.
_REQUEST_HEADERS = re.compile(
    rb"accept|user-agent|anthropic-(version|beta)|openai-beta|originator|(session|thread)[-_]id"
    rb"|x-(app|client-request-id|(stainless|claude-code|codex|openai|deepseek)-.*)"
)
_RESPONSE_HEADERS = re.compile(
    rb"content-type|retry-after(-ms)?|(x-)?request-id|openai-model|anthropic-ratelimit-.*"
    rb"|x-(should-retry|reasoning-included|(ratelimit|codex)-.*)"
)
_LONGEST_ERROR = 1 << 20
_LONGEST_EVENT = 64 << 20
_SHORTEST_KEY = 12
"""A shorter key is a local server's placeholder, such as `ollama`, which a model may well write."""


@dataclass(frozen=True)
class Call:
    """A request that has passed screening. Its parsed form, which is far larger, is not kept."""

    endpoint: Endpoint
    url: httpx.URL
    headers: Iterable[tuple[bytes, bytes]]
    body: bytes
    model: str


class Forwarder:
    """Forwards the calls of one turn to one vendor."""

    def __init__(
        self, upstream: Upstream, client: httpx.AsyncClient, prices: PriceList, meter: Meter
    ) -> None:
        self.upstream = upstream
        self._client, self._prices, self._meter = client, prices, meter
        self._scrub = Scrubber(upstream.secrets()).scrub

    async def forward(self, call: Call, exchange: Exchange) -> None:
        """Raise `Refused` if the vendor can't be reached, and `AgentError` to end the turn."""
        if call.endpoint.billed:
            await self._meter.admit(call.model, self._prices)
        headers = httpx.Headers([h for h in call.headers if _REQUEST_HEADERS.fullmatch(h[0])])
        headers.update({"content-type": "application/json", "accept-encoding": "identity"})
        headers.update(self.upstream.headers(call.endpoint.api))
        request = self._client.build_request("POST", call.url, headers=headers, content=call.body)
        try:
            async with aclosing(await self._send(call, request)) as response:
                if response.is_success:
                    await self._pass_answer(call, response, exchange)
                else:
                    await self._pass_error(response, exchange)
        except httpx.HTTPError as error:
            cause = self._scrub(unreachable(call.url, error))
            if is_untrusted(error):
                raise AgentError(Trouble("setup", cause)) from None
            raise Refused(502, cause) from None

    async def _send(self, call: Call, request: httpx.Request) -> httpx.Response:
        """Return the start of the answer. A call that is cut off before that is estimated.

        The vendor may have worked on it for minutes, since an answer that is not streamed starts
        only when it is complete.
        """
        try:
            return await self._client.send(request, stream=True)
        except (asyncio.CancelledError, httpx.ReadError, httpx.RemoteProtocolError):
            unanswered = UsageReader(call.endpoint.api, False, len(call.body))
            self._charge(call, unanswered, object())
            raise

    async def _pass_answer(self, call: Call, response: httpx.Response, exchange: Exchange) -> None:
        streamed = "event-stream" in response.headers.get("content-type", "").lower()
        reader = UsageReader(call.endpoint.api, streamed, len(call.body))
        keys = KeyFilter(self.upstream.keys.values())
        charge = partial(self._charge, call, reader, object())
        try:
            await exchange.respond(response.status_code, self._headers_of(response))
            async for chunk in response.aiter_bytes():
                was_complete = reader.complete
                reader.feed(chunk)
                if reader.pending_bytes > _LONGEST_EVENT:
                    raise Refused(502, f"The answer has more than {_LONGEST_EVENT >> 20} MiB.")
                await exchange.write(keys.filter(chunk))
                # Codex makes its next call once it has the last event, before the stream has ended.
                if reader.complete and not was_complete:
                    charge()
        finally:
            reader.finish()
            charge()
        await exchange.write(keys.held)
        await exchange.end()

    async def _pass_error(self, response: httpx.Response, exchange: Exchange) -> None:
        """Pass an error on without the key, which vendors quote when they reject it."""
        if response.status_code < 400:
            fix = f"Set {self.upstream.vendor.url_variable} to the final address."
            raise Refused(502, f"{response.url.host} redirects, which is not followed. {fix}")
        body = bytearray()
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > _LONGEST_ERROR:
                raise Refused(response.status_code, "The vendor's error is too long to pass on.")
        await exchange.respond(response.status_code, self._headers_of(response))
        await exchange.write(self._scrub(body.decode(errors="replace")).encode())
        await exchange.end()

    def _headers_of(self, response: httpx.Response) -> list[tuple[bytes, bytes]]:
        return [
            (name, self._scrub(value.decode("latin-1")).encode("latin-1"))
            for name, value in response.headers.raw
            if _RESPONSE_HEADERS.fullmatch(name.lower())
        ]

    def _charge(self, call: Call, reader: UsageReader, identity: object) -> None:
        if call.endpoint.billed:
            models = [name for name in (reader.model, call.model) if name]
            cost = self._prices.cost(reader.api, reader.usage(), models, reader.tier)
            self._meter.charge(identity, cost)


class KeyFilter:
    """Takes keys out of a stream. It holds bytes back only while they may be the start of one."""

    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = [key.encode() for key in keys if len(key) >= _SHORTEST_KEY]
        self.held = b""

    def filter(self, chunk: bytes) -> bytes:
        data = self.held + chunk
        for key in self._keys:
            data = data.replace(key, REDACTED.encode())
        starts = (n for key in self._keys for n in range(1, len(key)) if data.endswith(key[:n]))
        end = len(data) - max(starts, default=0)
        self.held = data[end:]
        return data[:end]


def asking_for_usage(endpoint: Endpoint, body: bytes, request: Json) -> bytes:
    """Return the body to send. A streamed chat reports its token counts only if it is asked to."""
    options = request.get("stream_options")
    options = options if isinstance(options, dict) else {}
    streamed_chat = endpoint.api == "chat" and request.get("stream")
    if not streamed_chat or options.get("include_usage") is True:
        return body
    return json.dumps(request | {"stream_options": options | {"include_usage": True}}).encode()


def is_untrusted(error: BaseException | None) -> bool:
    """Return whether the error, or one behind it, is about the server's certificate."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None


def unreachable(url: httpx.URL, error: httpx.HTTPError) -> str:
    """Say why the model's host gave no answer, and what to do."""
    detail = str(error).rstrip(".") or type(error).__name__
    if is_untrusted(error):
        fix = "If a private CA signed it, set SSL_CERT_FILE to a bundle that has that CA."
        return f"The certificate of {url.host} is not trusted ({detail}). {fix}"
    return f"The call to {url.host} failed ({detail}). Check the base URL and HTTPS_PROXY."
