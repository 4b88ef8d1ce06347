"""Looks up cards and runs, whichever stream they are in."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, select

from bot.store.codec import decode
from bot.store.indexes import ATTEMPTS, CARDS, RUNS, StoredAttempt, StoredRun
from bot.store.store import Store
from kernel.facts import CardAnswered, CardResolved
from kernel.records import Time
from kernel.state import Card

LARGEST_NUMBER = 2**63 - 1


@dataclass(frozen=True)
class StoredCard:
    card: Card
    stream: str
    open: bool
    closing: CardAnswered | CardResolved | None
    opened_at: Time
    first_fact: int


def find_card(store: Store, number: int) -> StoredCard | None:
    return next(iter(_cards(store, 1, CARDS.c.number == min(number, LARGEST_NUMBER))), None)


def open_cards(store: Store, limit: int, group: str | None = None) -> list[StoredCard]:
    """Return the latest `limit` open cards, oldest first."""
    in_group = [CARDS.c.group == group] if group else []
    return open_cards_where(store, limit, *in_group)


def open_cards_where(store: Store, limit: int, *only: ColumnElement[bool]) -> list[StoredCard]:
    """Return the latest `limit` open cards that meet the conditions, oldest first."""
    return _cards(store, limit, CARDS.c.state == "open", *only)


def questions_about(store: Store, subject: str) -> list[StoredCard]:
    """Return the subject's open and closed questions, oldest first."""
    return _cards(store, 500, CARDS.c.subject == subject, CARDS.c.kind == "question")


def find_run(store: Store, number: int) -> StoredRun | None:
    return next(iter(latest_runs(store, 1, RUNS.c.number == min(number, LARGEST_NUMBER))), None)


def latest_runs(store: Store, limit: int, *only: ColumnElement[bool]) -> list[StoredRun]:
    """Return the latest `limit` runs that meet the conditions, oldest first."""
    found = select(RUNS).where(*only).order_by(RUNS.c.number.desc()).limit(limit)
    return [StoredRun(**row) for row in _rows(store, found)][::-1]


def attempts_of(store: Store, run: int) -> list[StoredAttempt]:
    found = select(ATTEMPTS).where(ATTEMPTS.c.run == run).order_by(ATTEMPTS.c.attempt)
    return [StoredAttempt(**row) for row in _rows(store, found)]


def _cards(store: Store, limit: int, *only: ColumnElement[bool]) -> list[StoredCard]:
    found = select(CARDS).where(*only).order_by(CARDS.c.number.desc()).limit(limit)
    return [
        StoredCard(
            card=decode(row["card"]),
            stream=row["stream"],
            open=row["state"] == "open",
            closing=decode(row["closing"]) if row["closing"] else None,
            opened_at=row["opened_at"],
            first_fact=row["first_fact"],
        )
        for row in _rows(store, found)[::-1]
    ]


def _rows(store: Store, query: Any) -> list[dict[str, Any]]:
    with store.database.read() as connection:
        return [dict(row) for row in connection.execute(query).mappings()]
