"""The App's OAuth flow, and what the token that it gives says about a person.

Every request here counts against the person's own rate limit, and never an installation's.
"""

from base64 import urlsafe_b64encode
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from hashlib import sha256
from urllib.parse import urlencode

import httpx

from bot.errors import Failure
from bot.github.errors import Refused, Unreachable
from bot.github.links import site_url
from bot.github.models import ApiModel, Id
from bot.github.reader import Cache, Reader, parse
from bot.github.repo_api import segment
from bot.github.transport import ApiRequest, Transport
from bot.settings.operator import OperatorSettings
from kernel.records import Time

CALLBACK_PATH = "/github-callback"


@dataclass(frozen=True, kw_only=True)
class Person:
    login: str
    readable: Mapping[int, str]
    """The name of each repository that they may read, by its id."""
    writable: frozenset[int]


class CodeRefused(Failure):
    """GitHub gave no token for a code. `error` is its name for the reason."""

    def __init__(self, error: str) -> None:
        super().__init__(f"GitHub refused the sign-in ({error}).")
        self.error = error


class _Redeemed(ApiModel):
    access_token: str = ""
    error: str = "no token"


class _User(ApiModel):
    login: str


class _Installation(ApiModel):
    id: Id


class _Permissions(ApiModel):
    pull: bool = False
    push: bool = False


class _Repository(ApiModel):
    id: Id
    full_name: str
    permissions: _Permissions = _Permissions()


class _Role(ApiModel):
    permission: str


def authorize_url(operator: OperatorSettings, callback: str, state: str, verifier: str) -> str:
    """Return GitHub's page that asks the person, and then sends them to `callback` with a code."""
    challenge = urlsafe_b64encode(sha256(verifier.encode()).digest()).decode().rstrip("=")
    query = {
        "client_id": operator.client_id,
        "redirect_uri": callback,
        "state": state,
        "code_challenge": challenge,
        "code_challenge_method": "S256",
        "allow_signup": "false",
    }
    return f"{site_url(operator)}/login/oauth/authorize?{urlencode(query)}"


async def redeem(operator: OperatorSettings, callback: str, code: str, verifier: str) -> str:
    """Exchange a code for the person's token."""
    form = {
        "client_id": operator.client_id,
        "client_secret": operator.client_secret,
        "redirect_uri": callback,
        "code": code,
        "code_verifier": verifier,
    }
    headers = {"Accept": "application/json", "User-Agent": "autoloop"}
    try:
        async with httpx.AsyncClient(timeout=20, headers=headers) as http:
            response = await http.post(f"{site_url(operator)}/login/oauth/access_token", data=form)
    except httpx.HTTPError as error:
        raise Unreachable(f"GitHub gave no answer to a sign-in: {error!r}") from None
    if response.status_code != 200:
        raise Refused("a sign-in", response.status_code, response.reason_phrase)
    # A refusal has the status 200 too.
    redeemed: _Redeemed = parse(response, _Redeemed)
    if not redeemed.access_token:
        raise CodeRefused(redeemed.error)
    return redeemed.access_token


async def read_person(
    operator: OperatorSettings, clock: Callable[[], Time], cache: Cache, token: str
) -> Person:
    """Ask who holds the token, and what they may do. A revoked token is `Refused` with 401."""
    # A transport of its own keeps one person's rate limit from holding up anybody else.
    transport = Transport(operator.github_api_url, clock)

    async def send(request: ApiRequest) -> httpx.Response:
        return await transport.send(request, token, None)

    reader = Reader(send, cache, sha256(token.encode()).hexdigest())
    async with transport.kit:
        login = (await reader.get("/user", _User)).login
        repos = await _repositories(reader, login)
    return Person(
        login=login,
        readable={repo.id: repo.full_name for repo in repos if repo.permissions.pull},
        writable=frozenset(r.id for r in repos if r.permissions.pull and r.permissions.push),
    )


async def _repositories(reader: Reader, login: str) -> list[_Repository]:
    try:
        installations = await reader.pages("/user/installations", _Installation, "installations")
    except Refused as refusal:
        if refusal.status != 404:
            raise
        return await _without_installations(reader, login)
    found: list[_Repository] = []
    for installation in installations:
        path = f"/user/installations/{installation.id}/repositories"
        try:
            found += await reader.pages(path, _Repository, "repositories")
        except Refused as refusal:
            # One owner's suspension, IP allow list or single sign-on leaves the others readable.
            if refusal.status not in (403, 404):
                raise
    return found


async def _without_installations(reader: Reader, login: str) -> list[_Repository]:
    """List the person's repositories on a server that lacks `/user/installations`.

    npm's `emulate` is one. Its list claims every permission for everybody, so each role is read.
    """
    found = []
    for repo in await reader.pages("/user/repos", _Repository):
        path = f"/repos/{repo.full_name}/collaborators/{segment(login)}/permission"
        role = await reader.find(path, _Role)
        writes = role is not None and role.permission in ("admin", "maintain", "write", "push")
        permissions = _Permissions(pull=role is not None, push=writes)
        found.append(_Repository(id=repo.id, full_name=repo.full_name, permissions=permissions))
    return found
