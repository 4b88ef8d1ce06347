"""The API of one repository. Paths are relative to the repository, as in `/pulls/7`."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import httpx

from bot.errors import Failure
from bot.github import models
from bot.github.errors import Denied, Uninstalled
from bot.github.reader import Reader
from bot.github.repo_settings import settings_of
from bot.github.snapshots import forget_answers
from bot.github.transport import ApiRequest, Grant
from bot.runtime.effects import Cancelled
from bot.workspace.mirror import Remote
from kernel.records import Time
from pipeline.places import Repo

if TYPE_CHECKING:
    from bot.github.client import GitHub

_MODE_CACHE_SECONDS = 10


class _Permission(models.ApiModel):
    permission: str


def segment(name: str) -> str:
    """Quote a label, a branch or a login so that it is one segment of a URL's path."""
    return quote(name, safe="").replace(".", "%2E") if name in (".", "..") else quote(name, safe="")


class RepoApi(Reader):
    def __init__(self, github: GitHub, repo: Repo) -> None:
        super().__init__(self._send_to_repo, github.cache, f"repo {repo.id}")
        self.github, self.repo = github, repo

    async def describe(self) -> models.Repository:
        """Read the repository. If it was renamed or transferred, also update `self.repo`."""
        found = await self.find("", models.Repository)
        owner = self.repo.name.partition("/")[0].lower()
        if (
            not found
            or found.id != self.repo.id
            or not found.full_name.lower().startswith(f"{owner}/")
        ):
            await self._relocate()
            return await self.get("", models.Repository)
        self._move_to(replace(self.repo, name=found.full_name))
        return found

    async def can_write(self, login: str, trusted_apps: Collection[str] = ()) -> bool:
        if login.endswith("[bot]"):
            return login.removesuffix("[bot]").lower() in trusted_apps
        found = await self.find(f"/collaborators/{segment(login)}/permission", _Permission)
        return found is not None and found.permission in ("admin", "maintain", "write")

    async def locate(self, path: str) -> str:
        """Return the address to which GitHub redirects a download. It must not get our token."""
        response = await self._send_twice(ApiRequest("GET", path, is_download=True))
        if not response.has_redirect_location:
            raise Failure(f"GitHub doesn't say where to download {path}.")
        return response.headers["location"]

    async def write(
        self, method: str, path: str, body: object = None, deadline: Time | None = None
    ) -> httpx.Response:
        """Send a write once, with a token for this repository alone and with secrets scrubbed."""
        await self._refuse_unless_on()
        clean = _scrubbed(body, self.github.scrub)
        request = ApiRequest(method, path, body=clean, deadline=deadline, is_write=True)
        return await self._send_to_repo(request)

    def require_room(self, writes: int = 1) -> None:
        """Raise `Postponed` if so many writes would be. That spares the reads that lead to them."""
        self.github.allowance(self.repo.installation).require_room(writes)

    async def query(self, query: str, *, deadline: Time | None = None, **variables: object) -> Any:
        """Send a GraphQL query, for the few things that REST lacks."""
        # GitHub Enterprise Server has REST under `/api/v3`, and GraphQL at `/api/graphql`.
        root = self.github.operator.github_api_url.removesuffix("/v3")
        body = _scrubbed({"query": query, "variables": variables}, self.github.scrub)
        request = ApiRequest(
            method="POST",
            url=f"{root}/graphql",
            body=body,
            deadline=deadline,
            is_write=query.lstrip().startswith("mutation"),
        )
        answer = (await self._send_to_repo(request)).json()
        if errors := answer.get("errors"):
            raise Denied("a GraphQL request", 422, str(errors[0].get("message")))
        return answer["data"]

    async def mutate(
        self, query: str, *, deadline: Time | None = None, **variables: object
    ) -> None:
        await self._refuse_unless_on()
        await self.query(query, deadline=deadline, **variables)

    def remote(
        self, repository: models.Repository, push: bool = False, workflows: bool = False
    ) -> Remote:
        """Return the repository as a git remote.

        Each use gets a fresh token, which can change workflow files only if `workflows` is set.
        """

        async def mint() -> str:
            level = "write" if push else "read"
            grant = Grant(
                installation=self.repo.installation,
                repo=self.repo.id,
                contents=level,
                workflows=workflows,
            )
            return await self.github.token(grant)

        async def token() -> str:
            if push:
                await self._refuse_unless_on()
            minted: str = await self._following_transfer(mint)
            return minted

        return Remote(self.repo.id, repository.clone_url, token)

    async def _refuse_unless_on(self) -> None:
        """Raise `Cancelled` unless the repository's mode is `on`.

        Every write is checked here, including one that was ordered before the mode changed.
        """
        if self.github.operator.shadow:
            raise Cancelled("AUTOLOOP_SHADOW is set, so nothing is written to GitHub.")
        age = self.github.clock() - self.github.seen_on.get(self.repo.id, 0)
        if not 0 <= age <= _MODE_CACHE_SECONDS:
            mode = (await settings_of(self)).mode
            if mode != "on":
                raise Cancelled(f"The repository's `mode` is `{mode}`, so nothing is written.")

    async def _send_to_repo(self, request: ApiRequest) -> httpx.Response:
        async def send() -> httpx.Response:
            whole = request.url.startswith(("https://", "http://"))
            url = request.url if whole else f"/repos/{self.repo.name}{request.url}"
            grant = Grant(self.repo.installation, None if request.method == "GET" else self.repo.id)
            return await self.github.send(replace(request, url=url, repo=self.repo.id), grant)

        response: httpx.Response = await self._following_transfer(send)
        return response

    async def _following_transfer(self, attempt: Callable[[], Awaitable[Any]]) -> Any:
        """Run `attempt`, and run it again if the repository turns out to have been transferred.

        A transfer looks like an uninstallation until the new owner's installation is found.
        """
        try:
            return await attempt()
        except Uninstalled:
            await self._relocate()
        return await attempt()

    async def _relocate(self) -> None:
        try:
            found = await self.github.find_repo(self.repo.name)
        except Uninstalled:
            found = None
        if found is None or found.id != self.repo.id:
            raise Uninstalled(self.repo.name)
        self._move_to(found)

    def _move_to(self, repo: Repo) -> None:
        if repo != self.repo:
            self.github.moved.pop(repo, None)
            self.github.moved[self.repo] = repo
            self.repo = repo
            forget_answers()  # What was read under the old name may be another repository's.


def _scrubbed(value: object, scrub: Callable[[str], str]) -> object:
    match value:
        case str():
            return scrub(value)
        case dict():
            return {key: _scrubbed(item, scrub) for key, item in value.items()}
        case list() | tuple():
            return [_scrubbed(item, scrub) for item in value]
    return value
