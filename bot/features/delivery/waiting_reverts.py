"""Finds the reverts that a person asked for, and that nobody has labelled for delivery yet."""

from typing import Any, cast

from sqlalchemy import select

from bot.features.delivery.projection import DELIVERIES
from bot.store.access import Scope
from bot.store.store import Store
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import code
from pipeline.places import Item, deliveries_stream


def waiting_reverts(store: Store, scope: Scope) -> list[dict[str, Any]]:
    failed = select(DELIVERIES.c.stream).where(
        DELIVERIES.c.open.is_(True),
        DELIVERIES.c.status == "failed",
        scope.subjects(DELIVERIES.c.subject),
    )
    with store.database.read() as connection:
        streams = sorted(connection.scalars(failed.distinct()))
    return [_view(*revert) for stream in streams for revert in _waves(store, stream).items()]


def reverted_by(store: Store, subject: str) -> list[Delivery]:
    """Return the failed deliveries that wait for this pull request to be labelled."""
    repo, _, number = subject.partition("#")
    return _waves(store, deliveries_stream(int(repo))).get(int(number), [])


def standing(store: Store, subject: str) -> dict[str, Any]:
    if wave := reverted_by(store, subject):
        view = _view(int(subject.partition("#")[2]), wave)
        return {"headline": view["advice"], "waiting_revert": view}
    return {}


def _waves(store: Store, stream: str) -> dict[int, list[Delivery]]:
    """Return the failed deliveries by the number of the revert that they wait for."""
    everyone = cast(Deliveries, store.state(stream).own).by_number
    waves: dict[int, list[Delivery]] = {}
    for delivery in everyone.values():
        if delivery.failure and delivery.revert and delivery.revert not in everyone:
            waves.setdefault(delivery.revert, []).append(delivery)
    return waves


def _view(number: int, wave: list[Delivery]) -> dict[str, Any]:
    first, numbers = wave[0], ", ".join(f"#{delivery.number}" for delivery in wave)
    return {
        "subject": Item(first.item.repo, number).title,
        "reverts": [delivery.item.title for delivery in wave],
        "advice": f"To revert {numbers}, add the label {code(first.request.label)} to #{number}.",
    }
