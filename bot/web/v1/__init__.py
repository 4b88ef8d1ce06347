"""The `/v1` routes. `openapi.yml` describes them, and a test holds the two together."""

import asyncio
from collections.abc import Awaitable, Callable
from functools import cache
from importlib.resources import files

import yaml
from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse, Response

from bot.runtime.service import Service
from bot.web.bodies import Rejected
from bot.web.v1 import deliveries, foreign, looking, sending, steering
from kernel.fields import Invalid

Handler = Callable[[Service, Request], Awaitable[object]]

ROUTES: dict[str, Handler] = {
    "POST /v1/events": sending.post_event,
    "GET /v1/events/{event}": sending.get_event,
    "POST /v1/tell": sending.tell,
    "POST /v1/in/{source:path}": foreign.receive,
    "GET /v1/state": looking.state,
    "GET /v1/stream": looking.stream,
    "GET /v1/cards": looking.cards,
    "GET /v1/deliveries": deliveries.latest,
    "GET /v1/deliveries/{owner}/{repo}/{number}": deliveries.one,
    "POST /v1/cards/{card}/answer": steering.answer,
    "POST /v1/cards/{card}/resolve": steering.resolve,
    "POST /v1/runs/{run}/cancel": steering.cancel,
    "POST /v1/rules/{rule:path}/pause": steering.pause,
    "POST /v1/rules/{rule:path}/resume": steering.resume,
    "POST /v1/rules/{rule:path}/run": steering.run_now,
}


def router(service: Service) -> APIRouter:
    routes = APIRouter()
    for line, handler in ROUTES.items():
        method, path = line.split()
        routes.add_route(path, _endpoint(service, handler), [method])
    for path in ("/v1/openapi.json", "/openapi.json"):
        routes.add_route(path, _describe, ["GET"])
    return routes


@cache
def description() -> object:
    return yaml.safe_load(files(__name__).joinpath("openapi.yml").read_text(encoding="utf-8"))


async def _describe(request: Request) -> Response:
    return JSONResponse(await asyncio.to_thread(description))


def _endpoint(service: Service, handler: Handler) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            answer = await handler(service, request)
        except Invalid as error:
            raise Rejected(400, f"{str(error)[0].upper()}{str(error)[1:]}.") from None
        return answer if isinstance(answer, Response) else JSONResponse(answer)

    return endpoint
