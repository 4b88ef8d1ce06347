"""A request as its route sees it: what the path names, and the ways to answer."""

from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import Any, TypeVar
from urllib.parse import quote, urlencode

from bot.demo.github.app import Token
from bot.demo.github.issues import Comment, Issue
from bot.demo.github.messages import Json, Refusal, Request, Response, not_found
from bot.demo.github.pulls import PullRequest
from bot.demo.github.repository import Repo
from bot.demo.github.world import World

Item = TypeVar("Item")


def one(candidates: Iterable[Item | None]) -> Item:
    for candidate in candidates:
        if candidate is not None:
            return candidate
    raise not_found()


class Call:
    token: Token  # each set only on the routes that have one
    repo: Repo
    body: Json

    def __init__(self, world: World, request: Request, parts: dict[str, str]) -> None:
        self.world, self.request, self.parts, self.query = world, request, parts, request.query
        self.by = world.app.login

    @property
    def id(self) -> int:
        return int(self.parts["id"])

    @property
    def issue(self) -> Issue:
        return one([self.repo.issues.get(int(self.parts["number"]))])

    @property
    def pull(self) -> PullRequest:
        if isinstance(issue := self.issue, PullRequest):
            return issue
        raise not_found()

    @property
    def comment(self) -> Comment:
        return one([self.repo.comments.get(int(self.parts["comment"]))])

    def required(self, name: str) -> Any:
        if self.body.get(name) is None:
            raise Refusal(422, f'Invalid request.\n\n"{name}" wasn\'t supplied.')
        return self.body[name]

    def accepts(self, media: str) -> bool:
        return f".{media}" in self.request.headers.get("accept", "")

    def wants(self, **fields: object) -> bool:
        """Whether each of these values passes the query's filter of that name, if it has one."""
        return all(self.query.get(name) in (None, str(value)) for name, value in fields.items())

    def since(self) -> float:
        try:
            return datetime.fromisoformat(self.query.get("since", "1970-01-01T00Z")).timestamp()
        except ValueError as error:
            raise Refusal(422, "The since parameter needs to be in ISO 8601 format") from error

    def ordered(self, items: Iterable[Any], direction: str) -> list[Any]:
        """By `sort` and `direction`; the argument is the direction when none is asked for."""
        time = "updated_at" if self.query.get("sort") == "updated" else "created_at"
        descending = self.query.get("direction", direction) == "desc"
        return sorted(items, key=lambda item: (getattr(item, time), item.id), reverse=descending)

    def page(
        self,
        items: Sequence[Item],
        shape: Callable[[Item], Json],
        under: str | None = None,
        **more: Any,
    ) -> Response:
        """One numbered page: a list, or an object with the list `under` a key."""
        size, number = self._size(), self._count("page", 1)
        last = max(1, -(-len(items) // size))
        pages = {"prev": number - 1, "first": 1} if number > 1 else {}
        pages |= {"next": number + 1, "last": last} if number < last else {}
        shown = [shape(item) for item in items[(number - 1) * size : number * size]]
        body = {"total_count": len(items), under: shown, **more} if under else shown
        return Response(200, body, self._links("page", pages))

    def page_by_cursor(self, items: Sequence[Json], cursor: str) -> Response:
        """For the routes that have no page numbers. The cursor is the last id seen."""
        ids = [item["id"] for item in items]
        start = ids.index(seen) + 1 if (seen := self._count(cursor, 0)) in ids else 0
        end = start + self._size()
        links = self._links(cursor, {"next": ids[end - 1]} if end < len(ids) else {})
        return Response(200, items[start:end], links)

    def _size(self) -> int:
        return min(self._count("per_page", 30), 100)

    def _count(self, name: str, default: int) -> int:
        text = self.query.get(name, "")
        return (int(text) if text.isdecimal() else 0) or default

    def _links(self, name: str, targets: dict[str, int]) -> dict[str, str]:
        url = self.world.url + quote(self.request.path)
        links = [
            f'<{url}?{urlencode({**self.query, name: value})}>; rel="{relation}"'
            for relation, value in targets.items()
        ]
        return {"Link": ", ".join(links)} if links else {}
