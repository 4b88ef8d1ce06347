"""The table of flaky checks, with a row for each check that failed and passed on one commit."""

from collections.abc import Iterator
from typing import cast

from sqlalchemy import Column, Double, Index, String, Table, func, select

from bot.store.access import EVERYTHING, Scope
from bot.store.projection import Logged, Projection, Put
from bot.store.reporting import SHOWN, Section
from bot.store.store import Store
from bot.store.tables import METADATA
from bot.timestamps import iso
from kernel.records import Time
from kernel.state import State
from pipeline.delivery.rerun_state import Flaked
from pipeline.delivery.state import Deliveries

DAYS_SHOWN = 30

FLAKY_CHECKS = Table(
    "flaky_checks",
    METADATA,
    # The pull request.
    Column("subject", String, primary_key=True),
    Column("head", String, primary_key=True),
    Column("name", String, primary_key=True),
    # The repository's `owner/name`, in lower case.
    Column("repository", String, nullable=False),
    Column("at", Double, nullable=False, index=True),
    Index("flaky_checks_by_repository", "repository", "at"),
)


def _project(logged: Logged, state: State) -> Iterator[Put]:
    if isinstance(logged.fact, Flaked):
        delivery = cast(Deliveries, state.own).by_number[logged.fact.number]
        row = {
            "subject": logged.subject,
            "head": logged.fact.check.head,
            "name": logged.fact.check.name,
            "repository": delivery.item.repo.name.lower(),
            "at": logged.at,
        }
        yield Put(FLAKY_CHECKS, row)


FLAKY_PROJECTION = Projection((FLAKY_CHECKS,), _project)


def flaky_checks(
    store: Store, since: Time, limit: int, scope: Scope = EVERYTHING
) -> list[dict[str, object]]:
    """Return each check that was flaky since then, with on how many commits. Most often first."""
    columns = FLAKY_CHECKS.c
    query = (
        select(columns.repository, columns.name, func.count(), func.max(columns.at))
        .where(columns.at >= since, scope.subjects(columns.subject))
        .group_by(columns.repository, columns.name)
        .order_by(func.count().desc(), columns.repository, columns.name)
        .limit(limit)
    )
    with store.database.read() as connection:
        return [
            {"repository": repository, "check": name, "times": times, "last": iso(last)}
            for repository, name, times, last in connection.execute(query)
        ]


def flaky_section(store: Store) -> Section:
    rows = flaky_checks(store, store.clock() - DAYS_SHOWN * 86400, SHOWN)
    title = f"Flaky checks, in the last {DAYS_SHOWN} days"
    return Section("flaky_checks", title, ("repository", "check", "times", "last"), rows)
