"""Offers queued runs to the kernel, which decides whether each may start.

The kernel sees one stream at a time, but slots and budgets count the runs of all streams. So this
module counts those runs, and sends the counts to a run's stream in an `Offer`. The kernel then
starts the run, holds it, or leaves it in the queue. `skipped` lists runs that must not be offered.
"""

from collections.abc import Collection, Iterator
from typing import Any, cast

from sqlalchemy import ColumnElement, Connection, Row, bindparam, exists, func, select
from sqlalchemy.exc import DBAPIError

from bot.store.codec import decode
from bot.store.envelopes import Envelope
from bot.store.indexes import ATTEMPTS, RUNS
from bot.store.tables import FACTS
from bot.store.transaction import Transaction
from kernel import operator
from kernel.budgets import DAY, HOUR, LIFTED_BY_AN_OFFER, Day, Limits, Offer, Usage, has_slot
from kernel.records import Time
from kernel.state import Job

BATCH = 50
"""The most offers in one transaction, so that webhooks never wait long behind them."""

_RUN = select(*RUNS.c["number", "stream", "job", "lane", "priority", "first_fact"]).where(
    RUNS.c.number.not_in(bindparam("skipped"))
)
_RELEASED = (
    _RUN.where(RUNS.c.state == "held", RUNS.c.due <= bindparam("now")).order_by(RUNS.c.due).limit(1)
)
_FIRST_IN_NEXT_LANE = (
    _RUN.where(RUNS.c.state == "queued", RUNS.c.lane > bindparam("after"))
    .order_by(RUNS.c.lane, RUNS.c.priority, RUNS.c.number)
    .limit(1)
)
_ACTIVE = select(RUNS.c.agent, RUNS.c.group).where(RUNS.c.state == "active")
_CAUSE = select(FACTS.c.input).where(FACTS.c.seq == bindparam("seq"))
_BY_A_RULE = exists().where(RUNS.c.number == ATTEMPTS.c.run, RUNS.c.rule.is_not(None))
_TOTALS = select(func.count(), func.coalesce(func.sum(ATTEMPTS.c.usd), 0.0)).where(
    ATTEMPTS.c.at >= bindparam("since")
)


class Undecided(Exception):
    """The kernel raised an error while it decided whether the queued run `run` may start.

    The transaction can't be used any further.
    """

    def __init__(self, run: int) -> None:
        self.run = run


def next_run(
    connection: Connection, limits: Limits, now: Time, skipped: Collection[int] = ()
) -> Row[*tuple[Any, ...]] | None:
    """Return a run whose hold is over, or else the first queued run that has a free slot."""
    if row := connection.execute(_RELEASED, {"now": now, "skipped": list(skipped)}).first():
        return row
    firsts = _first_of_each_lane(connection, skipped)
    for row in sorted(firsts, key=lambda row: (row.priority, row.number)):
        job = decode(row.job)
        if has_slot(job, limits, Usage(*_active(connection, job))):
            return row
    return None


def offer_queued(transaction: Transaction, limits: Limits, skipped: Collection[int]) -> bool:
    """Offer one batch of the runs that could start. Return True if there may be more."""
    for _ in range(BATCH):
        row = next_run(transaction.connection, limits, transaction.now, skipped)
        if row is None or not _offer(transaction, row, limits):
            return False
    return True


def offer_held(
    transaction: Transaction, limits: Limits, skipped: Collection[int], after: int
) -> int | None:
    """Offer one batch of the runs that a budget, a pause or a missing machine holds.

    The batch starts after the run numbered `after`. Return the `after` for the next batch, or None
    if this was the last.
    """
    held = _RUN.where(RUNS.c.state == "held", RUNS.c.held.in_(LIFTED_BY_AN_OFFER))
    page = held.where(RUNS.c.number > after).order_by(RUNS.c.number).limit(BATCH)
    rows = transaction.connection.execute(page, {"skipped": list(skipped)}).all()
    for row in rows:
        _offer(transaction, row, limits)
    return rows[-1].number if len(rows) == BATCH else None


def pauses_in(transaction: Transaction) -> dict[str, operator.Paused]:
    return cast(operator.Pauses, transaction.state(operator.STREAM).own).by_scope


def _offer(transaction: Transaction, row: Row[*tuple[Any, ...]], limits: Limits) -> bool:
    """Offer one run, and return whether the kernel recorded anything about it."""
    usage = _usage(transaction.connection, decode(row.job), transaction.now)
    offer = Offer(row.number, limits, usage, pauses_in(transaction))
    cause = transaction.connection.scalar(_CAUSE, {"seq": row.first_fact})
    try:
        outcome = transaction.apply(Envelope(row.stream, offer, "the queue of runs", cause=cause))
    except DBAPIError:
        raise
    except Exception as error:
        raise Undecided(row.number) from error
    transaction.flush()
    return bool(outcome.facts)


def _first_of_each_lane(
    connection: Connection, skipped: Collection[int]
) -> Iterator[Row[*tuple[Any, ...]]]:
    """Yield each lane's first queued run. This costs one look-up a lane, however long the queue."""
    parameters = {"skipped": list(skipped), "after": ""}
    while row := connection.execute(_FIRST_IN_NEXT_LANE, parameters).first():
        yield row
        parameters["after"] = row.lane


def _active(connection: Connection, job: Job) -> tuple[int, int]:
    """Count the active runs of the job's agent, and those of the job's group."""
    runs = connection.execute(_ACTIVE).all()
    of_agent = sum(run.agent == job.agent for run in runs)
    of_group = sum(run.group is not None and run.group == job.group for run in runs)
    return of_agent, of_group


def _usage(connection: Connection, job: Job, now: Time) -> Usage:
    def today(*only: ColumnElement[bool]) -> Day:
        return Day(*connection.execute(_TOTALS.where(*only), {"since": now // DAY * DAY}).one())

    def last_hour(
        column: ColumnElement[Any], who: str | None, *only: ColumnElement[bool]
    ) -> tuple[Time, ...]:
        if not who:
            return ()
        starts = select(ATTEMPTS.c.at).where(ATTEMPTS.c.at > now - HOUR, ~ATTEMPTS.c.sweep)
        return tuple(connection.scalars(starts.where(column == who, *only).order_by(ATTEMPTS.c.at)))

    counted = () if job.rule else (~_BY_A_RULE,)
    return Usage(
        *_active(connection, job),
        everyone=today(),
        strangers=today(ATTEMPTS.c.stranger.is_not(None)) if job.stranger else Day(),
        repo_starts=last_hour(ATTEMPTS.c.repo, job.repo, *counted),
        author_starts=last_hour(ATTEMPTS.c.stranger, job.stranger),
        rule_runs=0 if job.rule else today(_BY_A_RULE).runs,
    )
