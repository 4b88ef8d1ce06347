"""The routes that read a snapshot of the state, and follow the log."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Annotated

from fastapi import APIRouter, Header, Request
from fastapi.responses import JSONResponse, StreamingResponse
from pydantic import WithJsonSchema
from sqlalchemy import func, select

from bot.features.delivery.projection import DELIVERIES
from bot.features.delivery.views import delivery_views, latest_deliveries
from bot.features.runs.overview import spending, unfinished_runs
from bot.reports import activity, visible
from bot.reports.why import sentence
from bot.store import queries
from bot.store.access import Access
from bot.store.codec import encode
from bot.store.indexes import RUNS
from bot.store.keys import ApiKey, key_with_digest
from bot.store.projection import Logged
from bot.store.reporting import SHOWN
from bot.store.snapshot import snapshot
from bot.store.store import Store
from bot.store.tables import FACTS
from bot.timestamps import iso
from bot.web.v1 import models
from bot.web.v1.dependencies import AppContext, KeyAccess, OwnerKey
from kernel.fields import Invalid

CARDS_SHOWN = 500
RUNS_SHOWN = 60
_FACTS_AT_ONCE = 200
_SECONDS_BETWEEN_POLLS = 0.25  # Nothing notifies this process when another process commits.
_POLLS_BETWEEN_PINGS = 60  # Proxies drop a connection that stays silent.


router = APIRouter()

_POSITION = WithJsonSchema({"type": "integer", "minimum": 0})


@router.head("/v1/cards", include_in_schema=False)
@router.get("/v1/cards", response_model=models.Cards)
async def list_cards(context: AppContext, access: KeyAccess) -> JSONResponse:
    """List the latest 500 open cards, oldest first. For viewers."""
    return JSONResponse({"cards": await asyncio.to_thread(_cards, context.store, access)})


@router.head("/v1/state", include_in_schema=False)
@router.get("/v1/state", response_model=models.State)
async def get_state(context: AppContext, access: KeyAccess) -> JSONResponse:
    """Get one consistent snapshot of the state. For viewers."""
    return JSONResponse(await asyncio.to_thread(_state, context.store, access))


@router.head("/v1/stream", include_in_schema=False)
@router.get(
    "/v1/stream",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/event-stream": {}}}},
)
async def stream_facts(
    context: AppContext,
    key: OwnerKey,
    request: Request,
    after: Annotated[str | None, _POSITION] = None,
    last_event_id: Annotated[str | None, Header(alias="Last-Event-ID"), _POSITION] = None,
) -> StreamingResponse:
    """Follow the log as server-sent events, with no gap and no repeat. For owners.

    Each fact is an event named `fact`. The stream starts after the position `after`, which is 0
    by default, and goes on until the client leaves.
    """
    # A browser that reconnects repeats the address, so the header takes precedence.
    after = last_event_id or ("0" if after is None else after)
    if not re.fullmatch("[0-9]{1,18}", after):
        raise Invalid("`after` must be a whole number from 0, of at most 18 digits")
    headers = {"Cache-Control": "no-store", "X-Accel-Buffering": "no"}
    lines = _follow(context.store, request, key, int(after))
    return StreamingResponse(lines, media_type="text/event-stream", headers=headers)


def _cards(store: Store, access: Access) -> list[dict[str, object]]:
    found = queries.open_cards_where(store, CARDS_SHOWN, visible.cards_for(access))
    return [visible.card(store, access, card) for card in found]


def _state(live: Store, access: Access) -> dict[str, object]:
    with snapshot(live) as store, store.database.read() as connection:
        sections, readable = _sections(store, access), access.read.subjects(RUNS.c.subject)
        rows = queries.latest_runs(store, RUNS_SHOWN, readable)
        latest = (visible.run(store, access, row) for row in rows)
        runs = {str(view["id"]): view for view in (*sections["runs"], *latest)}
        totals = {
            state: connection.scalar(select(func.count()).where(RUNS.c.state == state, readable))
            for state in ("active", "queued", "held")
        }
        return {
            "seq": connection.scalar(select(func.max(FACTS.c.seq))) or 0,
            "now": iso(store.clock()),
            "totals": totals | {"cards": activity.count_open_cards(store, access)},
            **sections,
            "cards": _cards(store, access),
            "runs": [runs[id] for id in sorted(runs, key=lambda id: int(id[1:]))],
        }


def _sections(store: Store, access: Access) -> dict[str, Sequence[Mapping[str, object]]]:
    """Return the sections of `status`. Any that is not named here belongs to the operator."""
    if access.is_owner:
        return {part.key: part.rows for part in store.logic.reporting.sections(store)}
    under_way = DELIVERIES.c.open.is_(True), access.read.subjects(DELIVERIES.c.subject)
    return {
        "pauses": visible.pauses(store, access),
        "runs": [visible.run(store, access, row) for row in unfinished_runs(store, access.read)],
        "spending": spending(store, scope=access.write),
        "deliveries": delivery_views(store, latest_deliveries(store, SHOWN, *under_way)),
        "missions": visible.missions(store, access),
        "timers": [],
        "unrouted": [],
    }


async def _follow(store: Store, request: Request, key: ApiKey, after: int) -> AsyncIterator[str]:
    """Yield the facts after a position, until the key is revoked or the service stops.

    Writers take turns, so facts become visible in the order of `seq` and none is skipped.
    """

    def read() -> list[tuple[int, str]] | None:
        if key_with_digest(store, key.digest) is None:
            return None
        later = select(FACTS).where(FACTS.c.seq > after).order_by(FACTS.c.seq)
        facts = store.facts(later.limit(_FACTS_AT_ONCE))
        return [(logged.seq, _message(store, logged)) for logged in facts]

    idle = 0
    while not request.app.state.stopping and (found := await asyncio.to_thread(read)) is not None:
        if found:
            after = found[-1][0]
            yield "".join(message for _, message in found)
            continue
        idle += 1
        if idle % _POLLS_BETWEEN_PINGS == 0:
            yield ": still here\n\n"
        await asyncio.sleep(_SECONDS_BETWEEN_POLLS)


def _message(store: Store, logged: Logged) -> str:
    data = {
        "seq": logged.seq,
        "at": iso(logged.at),
        "kind": logged.fact.tag,
        "event": logged.input,
        "subject": logged.subject,
        "text": sentence(store, logged.fact),
        "fact": json.loads(encode(logged.fact)),
    }
    return f"id: {logged.seq}\nevent: fact\ndata: {json.dumps(data)}\n\n"
