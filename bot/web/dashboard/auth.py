"""Signs visitors in and out, and protects the dashboard's forms from cross-site requests."""

import asyncio
import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from urllib.parse import urlencode, urlsplit

from fastapi import APIRouter, Request, Response

from bot.context.context import Context
from bot.github.sign_in import Person
from bot.settings.operator import OperatorSettings
from bot.store import github_sessions, sessions
from bot.store.access import OWNER, Access
from bot.store.keys import find_key, key_with_digest
from bot.store.store import Store
from bot.web.bodies import Rejected
from bot.web.dashboard.people import People, access_of
from bot.web.pages import page, read_form, see_other


@dataclass(frozen=True)
class Visitor:
    name: str
    proof: str
    """The CSRF token of each form. Another site can have the cookie sent, but can't know this."""
    access: Access = OWNER
    person: Person | None = None
    """This is set if they signed in with GitHub."""


async def identify(store: Store, people: People, request: Request) -> Visitor | None:
    """Return the visitor, however they signed in."""
    if visitor := await asyncio.to_thread(visitor_of, store, request):
        return visitor
    cookie = request.cookies.get(cookie_name(request), "")
    if person := cookie and await people.find(cookie):
        return Visitor(person.login, _proof_of(cookie), access_of(person), person)
    return None


def visitor_of(store: Store, request: Request) -> Visitor | None:
    """Return the visitor if they signed in with a key or with `autoloop open`."""
    cookie = request.cookies.get(cookie_name(request), "")
    if not (session := cookie and sessions.find_session(store, cookie)):
        return None
    proof = _proof_of(cookie)
    if session.key is None:  # `autoloop open` began the session.
        return Visitor(session.name, proof, OWNER)
    key = key_with_digest(store, session.key)
    return Visitor(session.name, proof, key.access) if key and key.access else None


def check_proof(visitor: Visitor, form: Mapping[str, str]) -> None:
    _check_proof(visitor.proof, form)


def _proof_of(cookie: str) -> str:
    return hmac.digest(cookie.encode(), b"form", "sha256").hex()


def _check_proof(proof: str, form: Mapping[str, str]) -> None:
    if not hmac.compare_digest(form.get("proof", "").encode(), proof.encode()):
        raise Rejected(
            403, "This form is from another site or an earlier sign-in. Reload the page."
        )


def sign_in_page(
    then: str, problem: str | None = None, operator: OperatorSettings | None = None
) -> Response:
    with_github = None
    if operator and operator.signs_in_with_github:
        # GitHub sends the browser back to the public address, so the sign-in must begin there too.
        with_github = f"{operator.public_url or '.'}/github-signin?{urlencode({'then': then})}"
    return page("sign_in", 401, then=then, problem=problem, with_github=with_github)


def set_cookie(
    operator: OperatorSettings,
    request: Request,
    response: Response,
    name: str,
    value: str,
    seconds: int,
    *,
    at_public_address: bool = False,
) -> None:
    """Set a cookie, which is `Secure` if anything shows that the browser uses HTTPS.

    The request's own address may not show it, since nginx replaces `Host` by default.
    """
    public = urlsplit(operator.public_url or "")
    is_public = at_public_address or public.hostname == request.url.hostname
    secure = "https" in (
        request.url.scheme,
        request.headers.get("origin", "").partition(":")[0],
        public.scheme if is_public else None,
    )
    response.set_cookie(name, value, max_age=seconds, path=None, secure=secure, httponly=True)


def auth_routes(context: Context) -> APIRouter:
    router, store, operator = APIRouter(include_in_schema=False), context.store, context.operator
    refuse = partial(sign_in_page, operator=operator)

    def signed_in(request: Request, cookie: str, then: str = "") -> Response:
        # The prefix `./` keeps the redirect on this site, whatever `then` holds.
        response = see_other(f"./{then}")
        set_cookie(
            operator, request, response, cookie_name(request), cookie, sessions.VISIT_SECONDS
        )
        return response

    @router.get("/signin")
    def by_invitation(request: Request, code: str = "") -> Response:
        if cookie := sessions.accept_invitation(store, code):
            return signed_in(request, cookie)
        cookie = request.cookies.get(cookie_name(request), "")
        if visitor_of(store, request) or (not code and github_sessions.find_token(store, cookie)):
            return see_other("./")
        return refuse("", code and "That link was used already, or is too old.")

    @router.post("/signin")
    async def by_key(request: Request) -> Response:
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise Rejected(403, "This form is from another site.")
        form = await read_form(request)
        then = form.get("then", "")
        key = await asyncio.to_thread(find_key, store, form.get("key", ""))
        if key is None:
            return refuse(then, "That key is unknown, or was revoked.")
        if key.source is not None:
            return refuse(then, "That key is a source's. Make one without --source.")
        if key.access is None:
            return refuse(then, "That key only reads metrics. Make one with another --role.")
        cookie = await asyncio.to_thread(sessions.begin_session, store, key.name, key.digest)
        return signed_in(request, cookie, then)

    @router.post("/signout")
    async def sign_out(request: Request) -> Response:
        # This asks GitHub nothing, so that it also works while GitHub is down.
        if cookie := request.cookies.get(cookie_name(request)):
            _check_proof(_proof_of(cookie), await read_form(request))
            await asyncio.to_thread(sessions.end_session, store, cookie)
            await asyncio.to_thread(github_sessions.end, store, cookie)
        return see_other("./")

    return router


def cookie_name(request: Request) -> str:
    """Name the cookie after the port.

    Browsers share cookies between ports, and a demo may run beside the real service.
    """
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"autoloop-{port}" if port.isascii() and port.isdecimal() else "autoloop"
