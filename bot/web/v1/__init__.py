"""The `/v1` API. FastAPI generates its OpenAPI description from the routes and their models."""

import asyncio
from collections.abc import AsyncIterator
from functools import cache

from fastapi import APIRouter, Depends, Request
from fastapi.openapi.utils import get_openapi
from fastapi.responses import JSONResponse, Response

from bot.context.context import Context
from bot.web.bodies import Rejected
from bot.web.v1 import control, deliveries, events, models, reports, status, webhooks
from kernel.fields import Invalid

_ROUTERS = (
    events.router,
    webhooks.router,
    status.router,
    deliveries.router,
    reports.router,
    control.router,
)
_REFUSALS = (
    "400 an invalid field; 401 no valid key or signature; 403 the wrong kind of key; 404 no such "
    "thing; 409 too late, or paused; 413 too large; 503 the database is down, so send it again."
)


def router(context: Context) -> APIRouter:
    """Return all of the API's routes, serving from `context`."""

    async def around_each_request(request: Request) -> AsyncIterator[None]:
        request.state.context = context
        try:
            yield
        except Invalid as error:
            raise Rejected(400, f"{str(error)[0].upper()}{str(error)[1:]}.") from None

    routes = APIRouter()
    for part in _ROUTERS:
        routes.include_router(part, dependencies=[Depends(around_each_request)])
    for path in ("/v1/openapi.json", "/openapi.json"):
        routes.add_route(path, _describe, ["GET"])
    return routes


@cache
def description() -> object:
    """Return the OpenAPI document."""
    described = APIRouter(
        responses={"default": {"model": models.Refused, "description": _REFUSALS}},
        generate_unique_id_function=lambda route: route.name,
    )
    for part in _ROUTERS:
        described.include_router(part)
    return get_openapi(
        title="autoloop",
        version="1",
        description="Send events, read the state, answer questions and steer rules.",
        routes=described.routes,
    )


async def _describe(request: Request) -> Response:
    return JSONResponse(await asyncio.to_thread(description))
