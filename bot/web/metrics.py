"""`GET /metrics`: this process's counters, and gauges that are read from the store."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest
from prometheus_client.core import GaugeMetricFamily
from sqlalchemy import func, select

from bot.context.context import Context
from bot.features.delivery.projection import DELIVERIES
from bot.store.indexes import ATTEMPTS, CARDS, RUNS
from bot.store.store import Store
from bot.store.tables import EFFECTS
from bot.web.bearer import metrics_key
from kernel.budgets import DAY

_UNFINISHED = ("queued", "held", "active")
_OPEN = ("waiting", "blocked", "failed")


def metrics_router(context: Context) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @router.get("/metrics")
    async def metrics(request: Request) -> Response:
        await metrics_key(context.store, request)
        gauges = await asyncio.to_thread(generate_latest, _StoreCollector(context.store))
        return Response(generate_latest(REGISTRY) + gauges, media_type=CONTENT_TYPE_LATEST)

    return router


@dataclass(frozen=True)
class _StoreCollector:
    """A Prometheus collector. Its queries read only unfinished work and today's spending."""

    store: Store

    def collect(self) -> Iterator[GaugeMetricFamily]:
        now, count = self.store.clock(), func.count()
        runs = select(RUNS.c.state, count).where(RUNS.c.state.in_(_UNFINISHED))
        cards = select(CARDS.c.kind, count).where(CARDS.c.state == "open")
        deliveries = select(DELIVERIES.c.status, count).where(DELIVERIES.c.open)
        due = select(count).select_from(EFFECTS).where(EFFECTS.c.due <= now)
        spent = select(func.sum(ATTEMPTS.c.usd)).where(ATTEMPTS.c.at >= now // DAY * DAY)
        with self.store.database.read() as connection:
            found = connection.execute(runs.group_by(RUNS.c.state)).all()
            yield _labelled_gauge("runs", "Unfinished runs.", "state", _UNFINISHED, found)
            found = connection.execute(cards.group_by(CARDS.c.kind)).all()
            yield _labelled_gauge(
                "cards_open", "What waits for a person.", "kind", ("question", "notice"), found
            )
            found = connection.execute(deliveries.group_by(DELIVERIES.c.status)).all()
            yield _labelled_gauge(
                "deliveries", "Under way, or stopping a line.", "status", _OPEN, found
            )
            yield _gauge(
                "effects_due", "Effects that are due or under way.", connection.scalar(due)
            )
            yield _gauge("spent_today_usd", "Since midnight UTC.", connection.scalar(spent))
        pauses = self.store.pauses().values()
        in_force = sum(pause.until is None or pause.until > now for pause in pauses)
        yield _gauge("pauses", "Pauses in force.", in_force)


def _gauge(name: str, meaning: str, value: float | None) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"autoloop_{name}", meaning, value or 0)


def _labelled_gauge(
    name: str, meaning: str, label: str, values: Sequence[str], rows: Sequence[Sequence[Any]]
) -> GaugeMetricFamily:
    gauge = GaugeMetricFamily(f"autoloop_{name}", meaning, labels=[label])
    counts = {row[0]: row[1] for row in rows}
    for value in values:
        gauge.add_metric([value], counts.get(value, 0))
    return gauge
