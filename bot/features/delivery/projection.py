"""The table of each pull request's latest delivery, which stays after the delivery has ended."""

from collections.abc import Iterator
from typing import cast

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, String, Table

from bot.store.projection import Logged, Projection, Put
from bot.store.tables import METADATA
from kernel.state import State
from pipeline.delivery.facts import Closed, DeliveryFact
from pipeline.delivery.state import Deliveries
from pipeline.delivery.targets.facts import Restored, TakenBack

DELIVERIES = Table(
    "deliveries",
    METADATA,
    Column("subject", String, primary_key=True),
    Column("stream", String, nullable=False),
    # The repository's `owner/name`, in lower case.
    Column("repository", String, nullable=False),
    # Whether the delivery is under way, or has ended and still stops its line.
    Column("open", Boolean, nullable=False),
    Column("status", String, nullable=False),
    Column("proof", String),
    Column("delivery", String, nullable=False),
    Column("requested_at", Double, nullable=False),
    Column("ended_at", Double, index=True),
    # The place of the delivery's latest fact in the log.
    Column("seq", BigInteger, nullable=False, index=True),
    # The fact `TakenBack`, for as long as a delivered change doesn't run.
    Column("taken_back", String),
    Index("deliveries_under_way", "open", "seq"),
    Index("deliveries_by_repository", "repository", "seq"),
)


def _project(logged: Logged, state: State) -> Iterator[Put]:
    if isinstance(logged.fact, Closed):
        yield Put(DELIVERIES, {"subject": logged.subject, "open": False}, partial=True)
    elif isinstance(logged.fact, TakenBack):
        yield Put(DELIVERIES, {"subject": logged.subject, "taken_back": logged.fact}, partial=True)
    elif isinstance(logged.fact, Restored) and logged.fact.everywhere:
        yield Put(DELIVERIES, {"subject": logged.subject, "taken_back": None}, partial=True)
    elif isinstance(logged.fact, DeliveryFact):
        delivery = cast(Deliveries, state.own).by_number[logged.fact.number]
        row = {
            "subject": logged.subject,
            "stream": logged.stream,
            "repository": delivery.item.repo.name.lower(),
            "open": True,
            "status": delivery.status,
            "proof": delivery.ended.proof if delivery.ended else None,
            "delivery": delivery,
            "requested_at": delivery.requested_at,
            "ended_at": delivery.ended.at if delivery.ended else None,
            "seq": logged.seq,
        }
        yield Put(DELIVERIES, row)


DELIVERIES_PROJECTION = Projection((DELIVERIES,), _project)
