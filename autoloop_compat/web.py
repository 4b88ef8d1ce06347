"""The handlers of `/v1` as they were released, as thin wrappers around today's FastAPI routes.

In those releases a handler took the service and the request, and returned the response's JSON.
"""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from fastapi import Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from bot.context.context import Context
from bot.store.envelopes import Outcome
from bot.web.bearer import access_of, any_key, owner_key
from bot.web.v1 import control, deliveries, events, models, status, webhooks
from bot.web.v1.dependencies import body_of, fields_of, parse_number

Handler = Callable[[Context, Request], Awaitable[object]]
Route = Callable[..., Awaitable[BaseModel]]


def number_in(request: Request, name: str, letter: str = "") -> int:
    return parse_number(request.path_params[name], name, letter)


async def receipt(service: Context, outcome: Outcome) -> object:
    return (await events.acknowledge(service, outcome)).model_dump()


async def get_event(service: Context, request: Request) -> object:
    key = await any_key(service.store, request)
    response = await events.get_progress(service, key, request.path_params["event"])
    return json.loads(bytes(response.body))


async def receive(service: Context, request: Request) -> object:
    return (await webhooks.receive_webhook(service, request, **request.path_params)).model_dump()


async def stream(service: Context, request: Request) -> object:
    key = await owner_key(service.store, request)
    after, last = request.query_params.get("after", "0"), request.headers.get("last-event-id", "")
    return await status.stream_facts(service, key, request, after, last)


def _sending(route: Route) -> Handler:
    async def handler(service: Context, request: Request) -> object:
        key = await any_key(service.store, request)
        source = await events.source_of(key, request.query_params.get("source"))
        return (await route(service, key, source, await fields_of(request))).model_dump()

    return handler


def _reading(route: Callable[..., Awaitable[JSONResponse]]) -> Handler:
    async def handler(service: Context, request: Request) -> Any:
        access = await access_of(service.store, request)
        return json.loads(bytes((await route(service, access, **request.path_params)).body))

    return handler


def _changing(route: Route, body: type[BaseModel] = models.RequestBody) -> Handler:
    async def handler(service: Context, request: Request) -> object:
        by = await control.actor_of(await owner_key(service.store, request))
        fields = await body_of(body)(request)
        return (await route(service, by, fields, **request.path_params)).model_dump()

    return handler


post_event = _sending(events.send_event)
tell = _sending(events.send_notice)
state = _reading(status.get_state)
cards = _reading(status.list_cards)
latest = _reading(deliveries.list_deliveries)
one = _reading(deliveries.get_delivery)
answer = _changing(control.answer_card, models.AnswerBody)
resolve = _changing(control.resolve_card, models.ResolveBody)
cancel = _changing(control.cancel_run)
pause = _changing(control.pause_rule, models.PauseBody)
resume = _changing(control.resume_rule)
run_now = _changing(control.run_rule, models.RunBody)

ROUTES: dict[str, Handler] = {
    "POST /v1/events": post_event,
    "GET /v1/events/{event}": get_event,
    "POST /v1/tell": tell,
    "POST /v1/in/{source:path}": receive,
    "GET /v1/state": state,
    "GET /v1/stream": stream,
    "GET /v1/cards": cards,
    "GET /v1/deliveries": latest,
    "GET /v1/deliveries/{owner}/{repo}/{number}": one,
    "POST /v1/cards/{card}/answer": answer,
    "POST /v1/cards/{card}/resolve": resolve,
    "POST /v1/runs/{run}/cancel": cancel,
    "POST /v1/rules/{rule:path}/pause": pause,
    "POST /v1/rules/{rule:path}/resume": resume,
    "POST /v1/rules/{rule:path}/run": run_now,
}
