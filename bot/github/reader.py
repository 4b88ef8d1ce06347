"""Reads from GitHub with conditional requests and paging, and parses the answers into models."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache, partial
from typing import Any, TypeVar

import httpx
from cachetools import LRUCache
from pydantic import TypeAdapter, ValidationError

from bot.errors import Failure
from bot.github.errors import Refused, Unreachable
from bot.github.snapshots import current_snapshot
from bot.github.transport import ApiRequest

T = TypeVar("T")
Send = Callable[[ApiRequest], Awaitable[httpx.Response]]

PAGE = 100
MOST_PAGES = 200
_CACHE_BYTES = 64 * 1024 * 1024


@dataclass(frozen=True)
class CachedResponse:
    value: Any
    size: int
    etag: str | None = None
    next: str | None = None


class Cache:
    """Keeps earlier answers with their ETags, and drops the least recently used when it is full.

    GitHub is still asked every time, but "not modified" doesn't count against the rate limit.
    """

    def __init__(self) -> None:
        self._answers: LRUCache[object, CachedResponse] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda answer: answer.size
        )

    def get(self, key: object) -> CachedResponse | None:
        return self._answers.get(key)

    def put(self, key: object, answer: CachedResponse) -> None:
        self._answers.pop(key, None)
        # `LRUCache` raises an error for an answer that is larger than the whole cache.
        if answer.size <= _CACHE_BYTES:
            self._answers[key] = answer


class Reader:
    def __init__(self, send: Send, cache: Cache, who: str) -> None:
        self._send, self._cache, self._who = send, cache, who

    async def get(self, path: str, shape: type[T], **params: Any) -> T:
        value: T = (await self._read(path, params, shape)).value
        return value

    async def find(self, path: str, shape: type[T], **params: Any) -> T | None:
        """Like `get`, but return None if GitHub answers 404."""
        try:
            return await self.get(path, shape, **params)
        except Refused as refusal:
            if refusal.status == 404:
                return None
            raise

    async def pages(
        self, path: str, shape: type[T], under: str = "", most: int | None = None, **params: Any
    ) -> list[T]:
        """Return a paged list, or its first `most` entries.

        If GitHub wraps the list in an object, `under` is its key there.
        """
        items: list[T] = []
        url, query = path, {"per_page": min(PAGE, most or PAGE), **params}
        for page in range(MOST_PAGES):
            # If a later page were read first, an entry that moves between them could be on neither.
            read = self._fetch if page else self._read
            answer = await read(url, query, _list_of(shape), under)
            items += answer.value
            if answer.next is None or (most is not None and len(items) >= most):
                return items[:most]
            url, query = answer.next, {}
        raise Failure(f"GitHub lists more than {PAGE * MOST_PAGES:,} entries at {path}.")

    async def _read(
        self, url: str, params: dict[str, Any], shape: Any, under: str = ""
    ) -> CachedResponse:
        key = (self._who, url, str(params), shape)
        read = partial(self._fetch, url, params, shape, under)
        snapshot = current_snapshot.get()
        answer: CachedResponse = await (snapshot.answer(key, read) if snapshot else read())
        return answer

    async def _fetch(
        self, url: str, params: dict[str, Any], shape: Any, under: str = ""
    ) -> CachedResponse:
        key = (self._who, url, str(params), shape)
        known = self._cache.get(key)
        headers = {"If-None-Match": known.etag} if known and known.etag else {}
        response = await self._send_twice(ApiRequest("GET", url, params or None, headers=headers))
        if known and response.status_code == 304:
            return known
        value = parse(response, shape, under)
        following = response.links.get("next", {}).get("url")
        # A full last page keeps its ETag when a further page appears, so that ETag is not used.
        may_grow = isinstance(value, list) and len(value) >= PAGE and not following
        etag = None if may_grow else response.headers.get("etag")
        answer = CachedResponse(value=value, size=len(response.content), etag=etag, next=following)
        self._cache.put(key, answer)
        return answer

    async def _send_twice(self, request: ApiRequest) -> httpx.Response:
        """Send a read, and repeat it once if it gets no answer or a server error.

        GitHub closes idle connections and has brief 502s, and a read is safe to repeat.
        """
        try:
            return await self._send(request)
        except (Unreachable, Refused) as error:
            if isinstance(error, Refused) and error.status < 500:
                raise
        return await self._send(request)


def parse(response: httpx.Response, shape: Any, under: str = "") -> Any:
    try:
        if under:
            return _adapter(shape).validate_python(response.json()[under])
        return _adapter(shape).validate_json(response.content)
    except (ValueError, KeyError, TypeError) as error:
        first = error.errors()[0] if isinstance(error, ValidationError) else None
        cause = f"{'.'.join(map(str, first['loc']))}: {first['msg']}" if first else repr(error)
        raise Failure(f"GitHub's answer at {response.url.path} can't be read ({cause}).") from None


def _list_of(shape: Any) -> Any:
    return list[shape]


@cache
def _adapter(shape: Any) -> TypeAdapter[Any]:
    return TypeAdapter(shape)
