"""The sections of `autoloop status` on pauses, open cards, runs and spending."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import func, select

from bot.features.runs.views import card_view, run_view
from bot.store import queries
from bot.store.access import EVERYTHING, Scope
from bot.store.indexes import ATTEMPTS, RUNS, StoredRun
from bot.store.reporting import SHOWN, Section
from bot.store.store import Store
from bot.timestamps import iso
from kernel.budgets import DAY
from kernel.records import Time

TOTALS = (
    func.count(ATTEMPTS.c.run.distinct()).label("runs"),
    func.sum(ATTEMPTS.c.usd).label("usd"),
    func.count(ATTEMPTS.c.run.distinct()).filter(ATTEMPTS.c.usd.is_(None)).label("unpriced_runs"),
)
"""What a group of attempts adds up to."""


def kernel_sections(store: Store) -> Iterator[Section]:
    yield Section("pauses", "Paused", ("scope", "by", "reason", "until"), pauses(store))
    cards = [card_view(store, stored) for stored in queries.open_cards(store, SHOWN)]
    yield Section("cards", "Waiting for a person", ("id", "kind", "subject", "title"), cards)
    columns = ("id", "subject", "task", "agent", "state", "held", "until")
    yield Section("runs", "Runs", columns, [run_view(store, row) for row in unfinished_runs(store)])
    totals = ("agent", "repository", "runs", "usd", "cost_unknown")
    yield Section("spending", "Spent today (UTC)", totals, spending(store))


def spending(
    store: Store, since: Time | None = None, scope: Scope = EVERYTHING, until: Time | None = None
) -> list[dict[str, Any]]:
    """Total the spending by agent and repository, since midnight (UTC) by default.

    A run counts once, however many attempts it took. One with an attempt that reported no cost is
    counted under `cost_unknown`, and never as zero.
    """
    since = store.clock() // DAY * DAY if since is None else since
    by = ATTEMPTS.c.agent, ATTEMPTS.c.repo
    totals = select(*by, *TOTALS)
    totals = totals.where(ATTEMPTS.c.at >= since, scope.runs(ATTEMPTS.c.run))
    totals = totals if until is None else totals.where(ATTEMPTS.c.at <= until)
    with store.database.read() as connection:
        rows = connection.execute(totals.group_by(*by).order_by(*by)).all()
    return [
        {
            "agent": agent,
            "repository": repo,
            "runs": runs,
            "usd": None if usd is None else round(usd, 4),
            "cost_unknown": unpriced,
        }
        for agent, repo, runs, usd, unpriced in rows
    ]


def pauses(store: Store) -> list[dict[str, object]]:
    return [
        {
            "scope": pause.scope,
            "by": pause.by,
            "reason": store.text(pause.reason) if pause.reason else None,
            "until": iso(pause.until),
        }
        for pause in store.pauses().values()
        if pause.until is None or pause.until > store.clock()
    ]


def unfinished_runs(store: Store, scope: Scope = EVERYTHING) -> list[StoredRun]:
    found: list[StoredRun] = []
    for state in ("active", "held", "queued"):
        only = RUNS.c.state == state, scope.subjects(RUNS.c.subject)
        found += queries.latest_runs(store, SHOWN - len(found), *only)
    return found
