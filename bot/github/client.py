"""The GitHub App's client. Authentication and token expiry are handled here and nowhere else."""

import asyncio
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field

import httpx
from githubkit.auth.app import AppAuth

from bot.errors import Failure
from bot.github import models
from bot.github.allowance import Allowance
from bot.github.errors import NoToken, Refused, Uninstalled
from bot.github.reader import Cache, Reader
from bot.github.repo_api import RepoApi, segment
from bot.github.snapshots import Snapshots
from bot.github.transport import ApiRequest, Grant, Transport
from bot.settings.operator import OperatorSettings
from kernel.records import Time
from pipeline.places import Repo

_SECONDS_LEFT_ON_A_TOKEN = 10 * 60
_WAITS_FOR_A_NEW_TOKEN = (0.5, 1, 1.5, 2)


class _Minted(models.ApiModel):
    token: str
    expires_at: models.Moment


@dataclass
class _Token:
    token: str = field(repr=False)
    expires_at: Time
    minted_at: float
    """When the token was created, by the monotonic clock."""
    has_worked: bool = False


class GitHub:
    def __init__(
        self,
        operator: OperatorSettings,
        scrub: Callable[[str], str],
        clock: Callable[[], Time] = time.time,
    ) -> None:
        assert operator.app_id
        assert operator.private_key
        self.app_id = operator.app_id
        self.operator = operator
        self.scrub = scrub
        self.clock = clock
        self.cache = Cache()
        self.snapshots = Snapshots()
        self.app = Reader(self.send_as_app, self.cache, "app")
        self.moved: dict[Repo, Repo] = {}
        """Maps a repository that was renamed or transferred to where it is now."""
        self.seen_on: dict[int, Time] = {}
        """By repository id, when its settings were last read as `mode: on`. 0 for another mode."""
        self._transport = Transport(operator.github_api_url, clock)
        self._signer = AppAuth(self._transport.kit, str(operator.app_id), operator.private_key)
        self._tokens: dict[Grant, _Token] = {}
        self._minting: dict[Grant, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._login: str | None = None
        self._user_id: int | None = None

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        """Keep connections open for the block. Tasks started inside it share them."""
        async with self._transport.kit:
            yield

    def allowance(self, installation: int) -> Allowance:
        return self._transport.allowance(installation)

    def repo(self, repo: Repo) -> RepoApi:
        return RepoApi(self, self.moved.get(repo, repo))

    def installation(self, id: int) -> Reader:
        async def send(request: ApiRequest) -> httpx.Response:
            return await self.send(request, Grant(id))

        return Reader(send, self.cache, str(id))

    async def find_repo(self, name: str) -> Repo:
        """Find a repository by its present or a former `owner/name`. Raises `Uninstalled`."""
        installation = await self.app.find(f"/repos/{name}/installation", models.Numbered)
        if installation is None:
            raise Uninstalled(name)
        found = await self.installation(installation.id).get(f"/repos/{name}", models.Repository)
        return Repo(found.id, found.full_name, installation.id)

    @property
    def known_login(self) -> str | None:
        """The App's login if it has been read already, for code that can't wait for GitHub."""
        return self._login

    async def login(self) -> str:
        """Return the name under which the App's comments, labels and pushes appear."""
        if self._login is None:
            self._login = f"{(await self.app.get('/app', models.App)).slug}[bot]"
        return self._login

    async def user_id(self, installation: int) -> int:
        """Return the id of the App's bot user, which is not the App's own id."""
        if self._user_id is None:
            path = f"/users/{segment(await self.login())}"
            self._user_id = (await self.installation(installation).get(path, models.Numbered)).id
        return self._user_id

    async def send_as_app(self, request: ApiRequest, payer: int | None = None) -> httpx.Response:
        try:
            return await self._transport.send(request, await self._signer.aget_jwt(), payer)
        except Refused as refusal:
            if refusal.status != 401:
                raise
            fix = "Check AUTOLOOP_APP_ID, the private key and this machine's clock."
            raise Failure(f"GitHub doesn't accept the App's key: {refusal.message} {fix}") from None

    async def send(self, request: ApiRequest, grant: Grant) -> httpx.Response:
        token = await self._token(grant)
        try:
            return await self._send_with(token, request, grant)
        except Refused as refusal:
            if refusal.status != 401 and not _is_suspension(refusal):
                raise
        # A token can be revoked before its time. The request had no effect, so it is sent again.
        if self._tokens.get(grant) is token:
            del self._tokens[grant]
        return await self._send_with(await self._token(grant), request, grant)

    async def token(self, grant: Grant) -> str:
        token = await self._token(grant)
        if grant.contents:  # git doesn't retry, so wait until GitHub accepts the token.
            # `/rate_limit` costs no quota, but Enterprise Server can have it switched off.
            with suppress(Refused):
                await self._send_with(token, ApiRequest("GET", "/rate_limit"), grant)
        return token.token

    async def _send_with(self, token: _Token, request: ApiRequest, grant: Grant) -> httpx.Response:
        """Send the request, and repeat it for a few seconds if the token may be too new.

        A new token takes some seconds to reach all of GitHub (octokit/auth-app.js#65, #589).
        Another would be just as new, so the same one is used again.
        """
        waits = [] if token.has_worked else list(_WAITS_FOR_A_NEW_TOKEN)
        while True:
            try:
                response = await self._transport.send(request, token.token, grant.installation)
            except Refused as refusal:
                is_new = time.monotonic() < token.minted_at + sum(_WAITS_FOR_A_NEW_TOKEN)
                if not (waits and is_new and _may_be_too_new(refusal, grant)):
                    raise
                await asyncio.sleep(waits.pop(0))
            else:
                token.has_worked = True
                return response

    async def _token(self, grant: Grant) -> _Token:
        async with self._minting[grant]:  # Concurrent requests share one new token.
            token = self._tokens.get(grant)
            if token is None or token.expires_at < time.time() + _SECONDS_LEFT_ON_A_TOKEN:
                token = await self._mint(grant)
            # A token for git is not kept: it is rarely needed, and git can't tell us that one was
            # revoked.
            if not grant.contents:
                self._tokens[grant] = token
            return token

    async def _mint(self, grant: Grant) -> _Token:
        body: dict[str, object] = {"repository_ids": [grant.repo]} if grant.repo else {}
        body |= {"permissions": {"contents": grant.contents}} if grant.contents else {}
        if grant.workflows:
            body["permissions"] = {"contents": grant.contents, "workflows": "write"}
        path = f"/app/installations/{grant.installation}/access_tokens"
        try:
            response = await self.send_as_app(
                ApiRequest("POST", path, body=body), grant.installation
            )
        except Refused as refusal:
            # Only these answers mean that the App is gone, which ends the work under way. The 422
            # is for a repository that was removed from the installation.
            is_removed = refusal.status == 422 and "repository" in refusal.message
            if refusal.status == 404 or is_removed or _is_suspension(refusal):
                raise Uninstalled("the repository") from None
            # Callers would take `Refused` for the answer to their own request.
            if refusal.status == 403:
                raise NoToken(f"GitHub gives the App no token: {refusal.message}") from None
            raise
        minted = _Minted.model_validate_json(response.content)
        return _Token(minted.token, minted.expires_at, time.monotonic())


def _is_suspension(refusal: Refused) -> bool:
    return refusal.status == 403 and "suspended" in refusal.message


def _may_be_too_new(refusal: Refused, grant: Grant) -> bool:
    """Say whether GitHub may not yet know the token (401), or a narrowed token's rights (403)."""
    lacks_permission = refusal.status == 403 and "not accessible by integration" in refusal.message
    return refusal.status == 401 or (lacks_permission and grant.repo is not None)
