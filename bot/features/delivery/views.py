"""Shows deliveries as plain data, for the command line, the API and the dashboard."""

from collections.abc import Iterator

from sqlalchemy import ColumnElement, func, select

from bot.features.delivery.projection import DELIVERIES
from bot.store.codec import decode
from bot.store.reporting import SHOWN, Section
from bot.store.store import Store
from bot.timestamps import iso
from kernel.records import Time
from pipeline.delivery.state import Delivery


def latest_deliveries(store: Store, limit: int, *only: ColumnElement[bool]) -> list[Delivery]:
    """Return deliveries, most recently changed first. `only` are conditions on `DELIVERIES`."""
    found = select(DELIVERIES.c.delivery).where(*only).order_by(DELIVERIES.c.seq.desc())
    with store.database.read() as connection:
        return [decode(data) for data in connection.scalars(found.limit(limit))]


def find_delivery(store: Store, subject: str) -> Delivery | None:
    return next(iter(latest_deliveries(store, 1, DELIVERIES.c.subject == subject)), None)


def delivery_view(delivery: Delivery) -> dict[str, object]:
    return {
        "subject": delivery.item.title,
        "repository": delivery.item.repo.name,
        "number": delivery.number,
        "status": delivery.status,
        "step": delivery.steps.current[0],
        "reason": delivery.reason,
        "headline": f"{delivery.heading}. {delivery.reason}".strip(),
        "proof": delivery.ended.proof if delivery.ended else None,
        "head_sha": delivery.head,
        "merge_sha": delivery.merged.sha if delivery.merged else None,
        "base": delivery.base,
        "requester": delivery.request.by,
        "requested_at": iso(delivery.requested_at),
        "ended_at": iso(delivery.ended.at if delivery.ended else None),
        "urgent": delivery.urgent,
        "stops_line": delivery.failure is not None,
        "steps": [
            {"step": step, "state": verdict.state, "reason": verdict.reason, "link": verdict.link}
            for step, verdict in delivery.steps
        ],
    }


def standing(store: Store, subject: str) -> dict[str, object]:
    return delivery_view(delivery) if (delivery := find_delivery(store, subject)) else {}


def overview(store: Store) -> Iterator[Section]:
    rows = [
        delivery_view(delivery)
        for delivery in latest_deliveries(store, SHOWN, DELIVERIES.c.open.is_(True))
    ]
    yield Section("deliveries", "Deliveries", ("subject", "status", "step", "reason"), rows)


_BLOCKED = DELIVERIES.c.open.is_(True), DELIVERIES.c.status == "blocked"


def blocked(store: Store, limit: int) -> list[Delivery]:
    return latest_deliveries(store, limit, *_BLOCKED)


def count_blocked(store: Store) -> int:
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).where(*_BLOCKED)) or 0


def last_shipped(store: Store, since: Time, limit: int) -> list[Delivery]:
    """Return the latest merge that was proven deployed or live, for each repository and base."""
    proven = DELIVERIES.c.ended_at >= since, DELIVERIES.c.proof.in_(("deployed", "live"))
    latest: dict[tuple[int, str | None], Delivery] = {}
    for delivery in sorted(latest_deliveries(store, limit, *proven), key=_merged_at, reverse=True):
        latest.setdefault((delivery.item.repo.id, delivery.base), delivery)
    return list(latest.values())


def times_to_live(store: Store, since: Time) -> list[tuple[Time, float]]:
    """Return when each delivery was proven live, and how many seconds after its request."""
    ended = DELIVERIES.c.ended_at
    times = select(ended, ended - DELIVERIES.c.requested_at)
    with store.database.read() as connection:
        rows = connection.execute(times.where(ended >= since, DELIVERIES.c.proof == "live"))
        return [(at, seconds) for at, seconds in rows]


def _merged_at(delivery: Delivery) -> Time:
    return delivery.merged.at if delivery.merged else 0
