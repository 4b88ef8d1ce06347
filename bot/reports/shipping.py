"""Across all deliveries: which need a person, what is live where, and how long it takes."""

from sqlalchemy import func, select

from bot.delivery.index import DELIVERIES
from bot.delivery.views import latest_deliveries
from bot.store.store import Store
from kernel.records import Time
from pipeline.delivery.state import Delivery

_BLOCKED = DELIVERIES.c.open.is_(True), DELIVERIES.c.status == "blocked"


def blocked(store: Store, limit: int) -> list[Delivery]:
    return latest_deliveries(store, limit, *_BLOCKED)


def count_blocked(store: Store) -> int:
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).where(*_BLOCKED)) or 0


def last_shipped(store: Store, since: Time, limit: int) -> list[Delivery]:
    """For each repository and base branch, the latest merge that was proven deployed or live."""
    proven = DELIVERIES.c.ended_at >= since, DELIVERIES.c.proof.in_(("deployed", "live"))
    latest: dict[tuple[int, str | None], Delivery] = {}
    for it in sorted(latest_deliveries(store, limit, *proven), key=_merged_at, reverse=True):
        latest.setdefault((it.item.repo.id, it.base), it)
    return list(latest.values())


def times_to_live(store: Store, since: Time) -> list[tuple[Time, float]]:
    """When each delivery was proven live, and how many seconds after its label."""
    ended = DELIVERIES.c.ended_at
    times = select(ended, ended - DELIVERIES.c.requested_at)
    with store.database.read() as connection:
        rows = connection.execute(times.where(ended >= since, DELIVERIES.c.proof == "live"))
        return [(at, seconds) for at, seconds in rows]


def _merged_at(it: Delivery) -> Time:
    return it.merged.at if it.merged else 0
