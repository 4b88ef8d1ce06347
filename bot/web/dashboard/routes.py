"""Each page shows itself on GET, and takes its own forms on POST."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from fastapi import APIRouter, Request, Response

from bot.errors import Failure
from bot.github.links import item_link
from bot.runtime.service import Service
from bot.web.dashboard import contents
from bot.web.dashboard.actions import act
from bot.web.dashboard.door import Visitor, check_proof, sign_in_page, visitor_of
from bot.web.pages import page, read_form, see_other

Content = Callable[[Service, Mapping[str, str]], Mapping[str, object]]

PAGES: dict[str, tuple[str, Content]] = {
    "": ("inbox", contents.inbox),
    "deliveries": ("deliveries", contents.deliveries),
    "missions": ("missions", contents.missions),
    "runs": ("runs", contents.runs),
    "run": ("run", contents.run),
    "why": ("why", contents.why),
    "trends": ("trends", contents.trends),
}
"""By path: its template, and what fills it."""


def page_routes(service: Service) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    for path in PAGES:
        router.add_api_route(f"/{path}", _route(service, path), methods=["GET", "POST"])
    return router


def _route(service: Service, path: str) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        here = f"{path}?{request.url.query}".removesuffix("?")
        visitor = await asyncio.to_thread(visitor_of, service.store, request)
        if visitor is None:
            return sign_in_page(here)
        show = partial(_show, service, path, request.query_params, visitor)
        if request.method == "GET":
            return await asyncio.to_thread(show, None, {})
        check_proof(visitor, form := await read_form(request))
        if problem := await act(service, form, f"{visitor.name} (dashboard)"):
            return await asyncio.to_thread(show, problem, form)
        return see_other(f"./{here}")

    return respond


def _show(
    service: Service,
    path: str,
    query: Mapping[str, str],
    visitor: Visitor,
    problem: str | None,
    sent: Mapping[str, str],
) -> Response:
    template, content = PAGES[path]
    try:
        status, values = 409 if problem else 200, content(service, query)
    except Failure as failure:
        status, template, values = 404, "missing", {"cause": str(failure)}
    return page(
        template,
        status,
        path=path,
        visitor=visitor,
        problem=problem,
        sent=sent,
        now=service.clock(),
        on_github=partial(item_link, service.operator),
        **contents.frame(service),
        **values,
    )
