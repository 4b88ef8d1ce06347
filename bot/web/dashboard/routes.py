"""The dashboard's routes. Each page is rendered on GET, and receives its own forms on POST."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from fastapi import APIRouter, Request, Response

from bot.context.context import Context
from bot.errors import BadUsage, Failure
from bot.github.links import item_link
from bot.store.access import Access
from bot.web.bodies import Rejected
from bot.web.dashboard import contents
from bot.web.dashboard.actions import act, act_as
from bot.web.dashboard.auth import Visitor, check_proof, identify, sign_in_page
from bot.web.dashboard.people import GitHubSilent, People
from bot.web.pages import page, read_form, see_other

Content = Callable[[Context, Mapping[str, str], Access], Mapping[str, object]]

PAGES: dict[str, tuple[str, Content]] = {
    "": ("inbox", contents.inbox),
    "deliveries": ("deliveries", contents.deliveries),
    "missions": ("missions", contents.missions),
    "runs": ("runs", contents.runs),
    "run": ("run", contents.run),
    "why": ("why", contents.why),
    "trends": ("trends", contents.trends),
}
"""Each path's template, and the function that returns the template's values."""


def page_routes(context: Context) -> APIRouter:
    router, people = APIRouter(include_in_schema=False), People(context)
    for path in PAGES:
        router.add_api_route(f"/{path}", _route(context, people, path), methods=["GET", "POST"])
    router.add_api_route("/inbox", _to_inbox)
    return router


def _to_inbox() -> Response:
    return see_other("./")


def _route(context: Context, people: People, path: str) -> Callable[[Request], Awaitable[Response]]:
    async def respond(request: Request) -> Response:
        here = f"{path}?{request.url.query}".removesuffix("?")
        try:
            visitor = await identify(context.store, people, request)
        except GitHubSilent as silence:
            return page("sign_in", 503, then=here, problem=str(silence), with_github=None)
        if visitor is None:
            return sign_in_page(here, operator=context.operator)
        show = partial(_show, context, path, request.query_params, visitor)
        if request.method == "GET":
            return await asyncio.to_thread(show, None, {})
        form = await read_form(request)
        check_proof(visitor, form)
        try:
            if visitor.person:
                problem = await act_as(context, form, visitor.person)
            else:
                problem = await act(context, form, f"{visitor.name} (dashboard)", visitor.access)
        except Rejected as rejected:
            return await asyncio.to_thread(show, str(rejected), form, rejected.status)
        if problem:
            return await asyncio.to_thread(show, problem, form, 409)
        return see_other(f"./{here}#done")

    return respond


def _show(
    context: Context,
    path: str,
    query: Mapping[str, str],
    visitor: Visitor,
    problem: str | None,
    sent: Mapping[str, str],
    status: int = 200,
) -> Response:
    template, content = PAGES[path]
    if "card" in sent:  # The form was refused. Its card stays, even if it is closed by now.
        query = {**query, "held": f"{sent['card']},{query.get('held', '')}"}
    try:
        values = content(context, query, visitor.access)
    except Failure as failure:
        status = 400 if path == "trends" and isinstance(failure, BadUsage) else 404
        template, values = "missing", {"cause": str(failure)}
    return page(
        template,
        status,
        path=path,
        banner=context.operator.banner,
        visitor=visitor,
        problem=problem,
        sent=sent,
        now=context.clock(),
        on_github=partial(item_link, context.operator),
        **contents.frame(context, visitor.access),
        **values,
    )
