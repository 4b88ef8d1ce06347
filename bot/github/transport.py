"""Sends one request to GitHub, follows redirects, obeys rate limits, and classifies errors."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime
from typing import Any

import githubkit
import httpx
from githubkit.cache import MemCacheStrategy
from githubkit.exception import RateLimitExceeded, RequestError, RequestFailed
from githubkit.throttling import LocalThrottler

from bot.github.allowance import Allowance
from bot.github.errors import Denied, Refused, TooLate, Unreachable
from bot.runtime import counters
from kernel.records import Time

API_VERSION = "2022-11-28"
"""In later versions of the API, a pull request has no `merge_commit_sha`."""

_MOST_REDIRECTS = 3
_SECONDARY_LIMIT_SECONDS = 60


@dataclass(frozen=True)
class ApiRequest:
    method: str
    url: str
    """A path from the API's root, or a whole URL on the same host."""
    params: Mapping[str, Any] | None = None
    body: object = None
    headers: Mapping[str, str] = field(default_factory=dict)
    deadline: Time | None = None
    """The request is not sent after this time."""
    is_download: bool = False
    """GitHub answers with a 302 to where the content is. That answer is returned, not followed."""
    repo: int | None = None
    """The id of the repository in whose share of the reads it waits."""
    is_write: bool = False
    """It counts against the limit on writes, unlike a GraphQL query or a request for a token."""


@dataclass(frozen=True)
class Grant:
    """The scope of an installation token."""

    installation: int
    repo: int | None = None
    """None means all of the installation's repositories. Such a token is used only to read."""
    contents: str | None = None
    """`read` or `write` makes it a token for git, which can do nothing else."""
    workflows: bool = False
    """Lets a token for git change workflow files too. It is never set for an agent's work."""


class _Kit(githubkit.GitHub[githubkit.UnauthAuthStrategy]):
    def _get_client_defaults(self) -> dict[str, Any]:
        # One installation's hanging requests would fill httpx's pool of 100 connections. githubkit
        # has no option for that, and a transport of our own would ignore HTTPS_PROXY.
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=30)
        return super()._get_client_defaults() | {"limits": limits}


class Transport:
    def __init__(self, api_url: str, clock: Callable[[], Time]) -> None:
        # githubkit would repeat a POST after a 5xx, and turn one into a GET at a redirect.
        self.kit = _Kit(
            base_url=api_url,
            user_agent="autoloop",
            timeout=20,
            auto_retry=False,
            follow_redirects=False,
            http_cache=False,
            cache_strategy=MemCacheStrategy(),
            throttler=LocalThrottler(1000),
        )
        self._root, self._clock = httpx.URL(api_url), clock
        self._allowances: dict[int | None, Allowance] = {}

    def allowance(self, payer: int | None) -> Allowance:
        if payer not in self._allowances:
            self._allowances[payer] = Allowance(payer, self._clock)
        return self._allowances[payer]

    async def send(self, request: ApiRequest, token: str, payer: int | None) -> httpx.Response:
        """Send the request. `payer` is the installation whose rate limit it uses, or None for the
        App's.
        """
        url, params = request.url, request.params
        for _ in range(_MOST_REDIRECTS + 1):
            is_read = request.method == "GET"
            async with self.allowance(payer).reading(request.repo) if is_read else nullcontext():
                response = await self._send_once(request, url, params, token, payer)
            if not response.has_redirect_location or (
                request.is_download and response.status_code == 302
            ):
                return response
            url, params = str(response.url.join(response.headers["location"])), None
        raise Unreachable(f"GitHub keeps redirecting {request.method} {request.url}.")

    async def _send_once(
        self, request: ApiRequest, url: str, params: Any, token: str, payer: int | None
    ) -> httpx.Response:
        name, target = f"{request.method} {request.url}", httpx.URL(url)
        if target.host and (target.scheme, target.netloc) != (self._root.scheme, self._root.netloc):
            raise Unreachable(f"{name} leads to another host, which must not get our token.")
        if request.deadline is not None and self._clock() > request.deadline:
            raise TooLate(f"It was too late to send {name}.")
        allowance = self.allowance(payer)
        allowance.require_no_hold()
        if request.is_write:
            allowance.count_write()
        ours = {"Authorization": f"Bearer {token}", "X-GitHub-Api-Version": API_VERSION}
        headers = {**request.headers, **ours}
        try:
            answer = await self.kit.arequest(
                request.method, url, params=params, json=request.body, headers=headers
            )
        except RateLimitExceeded as error:
            _count(error.response.raw_response, payer)
            raise allowance.hold(_seconds_limited(error)) from None
        except RequestFailed as error:
            _count(error.response.raw_response, payer)
            raise self._refusal(name, error.response.raw_response, payer) from None
        except RequestError as error:
            cause = str(error.exc) or type(error.exc).__name__
            raise Unreachable(f"GitHub gave no answer to {name}: {cause}") from None
        response: httpx.Response = answer.raw_response
        _count(response, payer)
        return response

    def _refusal(self, name: str, response: httpx.Response, payer: int | None) -> Exception:
        status, message = response.status_code, _message(response)
        if status == 429 or (status == 403 and "rate limit" in message.lower()):
            return self.allowance(payer).hold(_SECONDARY_LIMIT_SECONDS)
        if status in (400, 403, 410, 422):
            return Denied(name, status, message)
        return Refused(name, status, message)


def _seconds_limited(error: RateLimitExceeded) -> float:
    """Return how long a limit lasts. Its end is a time by GitHub's clock, and ours may differ."""
    headers = error.response.headers
    is_spent = headers.get("x-ratelimit-remaining") == "0" and "retry-after" not in headers
    if is_spent and "x-ratelimit-reset" in headers and "date" in headers:
        now = parsedate_to_datetime(headers["date"]).timestamp()
        return int(headers["x-ratelimit-reset"]) - now
    return error.retry_after.total_seconds()


def _count(response: httpx.Response, payer: int | None) -> None:
    counters.GITHUB_REQUESTS.labels(response.status_code).inc()
    if payer and (left := response.headers.get("x-ratelimit-remaining", "")).isdecimal():
        counters.GITHUB_ALLOWANCE.labels(payer).set(int(left))


def _message(response: httpx.Response) -> str:
    try:
        body = response.json()
        parts = [body.get("details") or body, *(body.get("errors") or ())]
        messages = (part.get("message", "") if isinstance(part, dict) else part for part in parts)
        return " ".join(" ".join(map(str, messages)).split())[:500]
    except (ValueError, AttributeError, TypeError):
        return response.reason_phrase
