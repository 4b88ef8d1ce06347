"""Signs people in with GitHub.

`/github-signin` leaves a random secret in a cookie, and sends the browser to GitHub. The `state`
and the PKCE challenge are both derived from that secret. So `/github-callback` accepts a code only
from the browser that asked for it, and nothing is stored for somebody who never comes back.
"""

import asyncio
import hmac
import logging
from functools import partial
from secrets import token_urlsafe
from urllib.parse import quote, unquote

from fastapi import APIRouter, Request, Response

from bot.context.context import Context
from bot.errors import Failure
from bot.github import sign_in
from bot.github.reader import Cache
from bot.runtime.effects import Postponed
from bot.store import github_sessions
from bot.web.bodies import Rejected
from bot.web.dashboard.auth import cookie_name, set_cookie, sign_in_page
from bot.web.pages import see_other

_SECONDS_TO_RETURN = 30 * 60
_LONGEST_THEN = 2000
"""A browser drops a cookie of over 4 KB."""
_NOT_SET_UP = "Ask whoever runs autoloop to compare its settings with the App's."
_REFUSALS = {
    "access_denied": "You declined on GitHub, so you are not signed in.",
    "bad_verification_code": "That sign-in was used already, or is too old. Try again.",
    "incorrect_client_credentials": f"GitHub doesn't accept the client secret. {_NOT_SET_UP}",
    "redirect_uri_mismatch": f"GitHub doesn't know this callback URL. {_NOT_SET_UP}",
    "unverified_user_email": "GitHub needs you to verify your primary email address first.",
}
_REFUSED = "GitHub refused the sign-in. The service's log says why."

log = logging.getLogger(__name__)


def github_auth_routes(context: Context) -> APIRouter:
    router, operator = APIRouter(include_in_schema=False), context.operator
    keep = partial(set_cookie, operator, at_public_address=True)

    def callback_of(request: Request) -> str:
        if not operator.signs_in_with_github:
            raise Rejected(404, "Signing in with GitHub is off. `autoloop doctor` says why.")
        return (operator.public_url or str(request.base_url).rstrip("/")) + sign_in.CALLBACK_PATH

    @router.get("/github-signin")
    async def leave(request: Request, then: str = "") -> Response:
        secret, then = token_urlsafe(32), quote(then, safe="")
        callback = callback_of(request)
        response = see_other(sign_in.authorize_url(operator, callback, _state(secret), secret))
        pending = f"{secret}.{then if len(then) <= _LONGEST_THEN else ''}"
        keep(request, response, _pending(request), pending, _SECONDS_TO_RETURN)
        return response

    @router.get(sign_in.CALLBACK_PATH)
    async def come_back(
        request: Request, code: str = "", state: str = "", error: str = ""
    ) -> Response:
        callback = callback_of(request)
        secret, _, then = request.cookies.get(_pending(request), "").partition(".")
        then = unquote(then)

        def refuse(problem: str) -> Response:
            return sign_in_page(then, problem, operator)

        if not (secret and hmac.compare_digest(state.encode(), _state(secret).encode())):
            return refuse("That sign-in was begun in another browser, or too long ago. Try again.")
        try:
            if error:
                raise sign_in.CodeRefused(error)
            token = await sign_in.redeem(operator, callback, code, secret)
            person = await sign_in.read_person(operator, context.clock, Cache(), token)
        except sign_in.CodeRefused as refusal:
            log.warning("GitHub refused a sign-in: %.100r", refusal.error)
            return refuse(_REFUSALS.get(refusal.error, _REFUSED))
        except (Failure, Postponed) as failure:
            log.warning("A sign-in with GitHub failed. %s", failure)
            return refuse("GitHub gave no usable answer. Try again shortly.")
        if not person.readable:
            return refuse(
                f"GitHub lists none of autoloop's repositories for {person.login}. If your "
                "organisation uses single sign-on, sign in to it on GitHub and try again."
            )
        cookie = await asyncio.to_thread(github_sessions.begin, context.store, token)
        # The prefix `./` keeps the redirect on this site, whatever `then` holds.
        response, seconds = see_other(f"./{then}"), github_sessions.SESSION_SECONDS
        keep(request, response, cookie_name(request), cookie, seconds)
        keep(request, response, _pending(request), "", 0)
        return response

    return router


def _pending(request: Request) -> str:
    return f"{cookie_name(request)}-pending"


def _state(secret: str) -> str:
    return hmac.digest(secret.encode(), b"state", "sha256").hex()
