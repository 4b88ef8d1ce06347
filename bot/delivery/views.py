"""Deliveries as plain data, the same wherever they are shown."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, select

from bot.delivery.index import DELIVERIES
from bot.reports.sections import SHOWN, Section
from bot.reports.views import iso
from bot.store.codec import decode
from bot.store.store import Store
from pipeline.delivery.state import Delivery


def latest_deliveries(store: Store, limit: int, *only: ColumnElement[bool]) -> list[Delivery]:
    """The most recently changed first. `only` are conditions on `DELIVERIES`."""
    found = select(DELIVERIES.c.delivery).where(*only).order_by(DELIVERIES.c.seq.desc())
    with store.database.read() as connection:
        return [decode(data) for data in connection.scalars(found.limit(limit))]


def find_delivery(store: Store, subject: str) -> Delivery | None:
    return next(iter(latest_deliveries(store, 1, DELIVERIES.c.subject == subject)), None)


def delivery_view(it: Delivery) -> dict[str, object]:
    return {
        "subject": it.item.title,
        "repository": it.item.repo.name,
        "number": it.number,
        "status": it.status,
        "step": it.steps.current[0],
        "reason": it.reason,
        "headline": f"{it.heading}. {it.reason}".strip(),
        "proof": it.ended.proof if it.ended else None,
        "head_sha": it.head,
        "merge_sha": it.merged.sha if it.merged else None,
        "base": it.base,
        "requester": it.request.by,
        "requested_at": iso(it.requested_at),
        "ended_at": iso(it.ended.at if it.ended else None),
        "stops_line": it.failure is not None,
        "steps": [
            {"step": step, "state": verdict.state, "reason": verdict.reason, "link": verdict.link}
            for step, verdict in it.steps
        ],
    }


def standing(store: Store, subject: str) -> dict[str, object]:
    return delivery_view(it) if (it := find_delivery(store, subject)) else {}


def overview(store: Store) -> Iterator[Section]:
    rows = [
        delivery_view(it) for it in latest_deliveries(store, SHOWN, DELIVERIES.c.open.is_(True))
    ]
    yield Section("deliveries", "Deliveries", ("subject", "status", "step", "reason"), rows)
