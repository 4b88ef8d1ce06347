"""The App's OAuth flow, and the routes that take a person's token."""

import secrets
from base64 import urlsafe_b64encode
from hashlib import sha256
from html import escape
from urllib.parse import parse_qsl, urlencode

from bot.demo.github.app import Installation
from bot.demo.github.messages import Json, Refusal, Response, not_found
from bot.demo.github.repository import Repo
from bot.demo.github.routes.call import Call, one
from bot.demo.github.routes.table import route

_CODE_SECONDS = 600
_TOKEN_SECONDS = 8 * 3600
_ROLES = {
    "read": "pull",
    "triage": "triage",
    "write": "push",
    "maintain": "maintain",
    "admin": "admin",
}


@route("GET /login/oauth/authorize", "nothing")
def authorize(call: Call) -> Response:
    """Offer each person as a link. Following one stands for signing in as them and agreeing."""
    app, query = call.world.app, call.query
    if query.get("client_id") != app.client_id:
        raise not_found()
    if query.get("redirect_uri") not in app.callback_urls:
        raise Refusal(400, "The redirect_uri is not associated with this application.")
    if "login" in query:
        code = secrets.token_hex(10)
        app.codes[code] = query, call.world.clock.now() + _CODE_SECONDS
        back = urlencode({"code": code, "state": query.get("state", "")})
        return Response(302, None, {"Location": f"{query['redirect_uri']}?{back}"})
    people = sorted({login for repo in call.world.repos.values() for login in repo.roles})
    links = (
        f'<p><a href="?{escape(urlencode(query | {"login": login}))}">{escape(login)}</a>'
        for login in people
    )
    head = '<!doctype html><title>Simulated GitHub</title><link rel="icon" href="data:,">'
    page = f"{head}<h1>Sign in as</h1>{''.join(links)}"
    return Response(200, page.encode(), {"Content-Type": "text/html; charset=utf-8"})


@route("POST /login/oauth/access_token", "nothing")
def redeem_code(call: Call) -> Json:
    """Give a token for a code. As on GitHub, a refusal has the status 200 too."""
    app, now = call.world.app, call.world.clock.now()
    form = dict(parse_qsl(call.request.content.decode(errors="replace")))
    if (form.get("client_id"), form.get("client_secret")) != (app.client_id, app.client_secret):
        return {"error": "incorrect_client_credentials"}
    asked, until = app.codes.pop(form.get("code", ""), ({}, 0))
    digest = sha256(form.get("code_verifier", "").encode()).digest()
    challenge = urlsafe_b64encode(digest).decode().rstrip("=")
    if until <= now or asked.get("code_challenge", challenge) != challenge:
        return {"error": "bad_verification_code"}
    if form.get("redirect_uri", asked["redirect_uri"]) != asked["redirect_uri"]:
        return {"error": "redirect_uri_mismatch"}
    token = f"ghu_{secrets.token_hex(18)}"
    app.user_tokens[token] = asked["login"], now + _TOKEN_SECONDS
    return {"access_token": token, "expires_in": _TOKEN_SECONDS, "token_type": "bearer"}


def _login(call: Call) -> str:
    login, until = call.world.app.user_tokens.get(call.request.credential, ("", 0))
    if until <= call.world.clock.now():
        raise Refusal(401, "Bad credentials")
    return login


def _shared(call: Call, installation: Installation) -> list[Repo]:
    """Return the installation's repositories where the person has a role. Being public is none."""
    repos = (call.world.repos[id] for id in sorted(installation.repositories))
    return [repo for repo in repos if repo.roles.get(_login(call)) in _ROLES]


@route("GET /user", "nothing")
def get_user(call: Call) -> Json:
    return call.world.user(_login(call))


@route("GET /user/installations", "nothing")
def list_user_installations(call: Call) -> Response:
    _login(call)
    found = [each for each in call.world.app.installations.values() if _shared(call, each)]
    return call.page(found, call.world.installation, "installations")


@route("GET /user/installations/{id}/repositories", "nothing")
def list_user_repositories(call: Call) -> Response:
    login, installation = _login(call), one([call.world.app.installations.get(call.id)])
    if installation.suspended_at:
        raise Refusal(403, "This installation has been suspended")

    def with_permissions(repo: Repo) -> Json:
        rank = list(_ROLES).index(repo.roles[login])
        permissions = {name: level <= rank for level, name in enumerate(_ROLES.values())}
        return repo.json() | {"permissions": permissions}

    return call.page(_shared(call, installation), with_permissions, "repositories")
