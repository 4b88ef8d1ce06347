"""Shows the lines: who is next to merge, and what holds each pull request."""

from collections.abc import Collection
from typing import Any, cast

from sqlalchemy import select

from bot.features.delivery.projection import DELIVERIES
from bot.store import names
from bot.store.access import EVERYTHING, Scope
from bot.store.store import Store
from bot.timestamps import iso
from pipeline.delivery.positions import Position, positions
from pipeline.delivery.state import Deliveries
from pipeline.places import deliveries_stream


def positions_in(store: Store, repos: Collection[int] | None) -> list[Position]:
    streams = select(DELIVERIES.c.stream).where(DELIVERIES.c.open.is_(True)).distinct()
    if repos is not None:
        streams = streams.where(DELIVERIES.c.stream.in_(map(deliveries_stream, repos)))
    with store.database.read() as connection:
        found = list(connection.scalars(streams))
    states = (cast(Deliveries, store.state(stream).own) for stream in found)
    everyone = (position for state in states for position in positions(state))
    return sorted(everyone, key=lambda position: position.delivery.item.repo.name.lower())


def line_in(store: Store, place: str | None, scope: Scope = EVERYTHING) -> list[dict[str, Any]]:
    """Return each delivery under way in `OWNER`, `OWNER/REPO` or the scope, in line order."""
    with store.database.read() as connection:
        repos = names.scope_of(connection, place, scope).repos
    return [_view(store, position) for position in positions_in(store, repos)]


def _view(store: Store, position: Position) -> dict[str, Any]:
    delivery = position.delivery
    return {
        "subject": delivery.item.title,
        "repository": delivery.item.repo.name,
        "repository_id": delivery.item.repo.id,
        "number": delivery.number,
        "title": store.text(delivery.title) if delivery.title else "",
        "base": delivery.base,
        "targets": list(delivery.lines or ()),
        "stage": position.stage,
        "place": position.place,
        "urgent": delivery.urgent,
        "status": delivery.status,
        "step": delivery.steps.current[0],
        "reason": delivery.reason,
        "requester": delivery.request.by,
        "requested_at": iso(delivery.requested_at),
    }
