"""Signs visitors in and out, and protects the dashboard's forms from cross-site requests."""

import asyncio
import hmac
from collections.abc import Mapping
from dataclasses import dataclass
from urllib.parse import urlsplit

from fastapi import APIRouter, Request, Response

from bot.context.context import Context
from bot.store import sessions
from bot.store.access import OWNER, Access
from bot.store.keys import find_key, key_with_digest
from bot.store.store import Store
from bot.web.bodies import Rejected
from bot.web.pages import page, read_form, see_other


@dataclass(frozen=True)
class Visitor:
    name: str
    proof: str
    """The CSRF token of each form. Another site can have the cookie sent, but can't know this."""
    access: Access = OWNER


def visitor_of(store: Store, request: Request) -> Visitor | None:
    cookie = request.cookies.get(_cookie_name(request), "")
    if not (session := cookie and sessions.find_session(store, cookie)):
        return None
    proof = hmac.digest(cookie.encode(), b"form", "sha256").hex()
    if session.key is None:  # `autoloop open` began the session.
        return Visitor(session.name, proof, OWNER)
    key = key_with_digest(store, session.key)
    return Visitor(session.name, proof, key.access) if key and key.access else None


def check_proof(visitor: Visitor, form: Mapping[str, str]) -> None:
    if not hmac.compare_digest(form.get("proof", "").encode(), visitor.proof.encode()):
        raise Rejected(
            403, "This form is from another site or an earlier sign-in. Reload the page."
        )


def sign_in_page(then: str, problem: str | None = None) -> Response:
    return page("sign_in", 401, then=then, problem=problem)


def auth_routes(context: Context) -> APIRouter:
    router, store = APIRouter(include_in_schema=False), context.store
    public = urlsplit(context.operator.public_url or "")

    def signed_in(request: Request, cookie: str, then: str = "") -> Response:
        # The prefix `./` keeps the redirect on this site, whatever `then` holds.
        response = see_other(f"./{then}")
        behind_tls = public.scheme == "https" and public.hostname == request.url.hostname
        response.set_cookie(
            _cookie_name(request),
            cookie,
            max_age=sessions.VISIT_SECONDS,
            path=None,
            secure=behind_tls or request.url.scheme == "https",
            httponly=True,
        )
        return response

    @router.get("/signin")
    def by_invitation(request: Request, code: str = "") -> Response:
        if cookie := sessions.accept_invitation(store, code):
            return signed_in(request, cookie)
        if visitor_of(store, request):
            return see_other("./")
        return sign_in_page("", code and "That link was used already, or is too old.")

    @router.post("/signin")
    async def by_key(request: Request) -> Response:
        if request.headers.get("sec-fetch-site", "none") not in ("none", "same-origin"):
            raise Rejected(403, "This form is from another site.")
        form = await read_form(request)
        then = form.get("then", "")
        key = await asyncio.to_thread(find_key, store, form.get("key", ""))
        if key is None:
            return sign_in_page(then, "That key is unknown, or was revoked.")
        if key.source is not None:
            return sign_in_page(then, "That key is a source's. Make one without --source.")
        if key.access is None:
            return sign_in_page(then, "That key only reads metrics. Make one with another --role.")
        cookie = await asyncio.to_thread(sessions.begin_session, store, key.name, key.digest)
        return signed_in(request, cookie, then)

    @router.post("/signout")
    async def sign_out(request: Request) -> Response:
        if visitor := await asyncio.to_thread(visitor_of, store, request):
            check_proof(visitor, await read_form(request))
            await asyncio.to_thread(
                sessions.end_session, store, request.cookies[_cookie_name(request)]
            )
        return see_other("./")

    return router


def _cookie_name(request: Request) -> str:
    """Name the cookie after the port.

    Browsers share cookies between ports, and a demo may run beside the real service.
    """
    port = request.headers.get("host", "").rpartition(":")[2]
    return f"autoloop-{port}" if port.isascii() and port.isdecimal() else "autoloop"
