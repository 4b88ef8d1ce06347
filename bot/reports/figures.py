"""The figures of `autoloop report`, for each repository and in total, over a period.

They are read from the log as it streams by, so they cover deliveries from before any upgrade.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from heapq import nsmallest
from itertools import groupby
from string import digits
from typing import Any

from sqlalchemy import Connection, Row, func, select

from bot.features.delivery.flaky import FLAKY_CHECKS
from bot.features.delivery.projection import DELIVERIES
from bot.features.runs.overview import TOTALS
from bot.reports.tally import Tally
from bot.store.access import OWNER, Access, Scope
from bot.store.codec import decode
from bot.store.indexes import ATTEMPTS, RUNS
from bot.store.names import NAMES, scope_of
from bot.store.store import Store
from bot.store.tables import FACTS
from bot.timestamps import iso
from kernel.records import Time
from pipeline.delivery.outcome import TELLING_FACTS, Outcome, outcome_of
from pipeline.places import deliveries_stream, repo_id_of

MOST_FLAKY_CHECKS = 20
AnyRow = Row[*tuple[Any, ...]]


@dataclass(frozen=True, kw_only=True)
class Selection:
    since: Time
    until: Time
    place: str | None = None
    """`OWNER` or `OWNER/REPO`. None stands for every repository."""
    access: Access = OWNER
    """Only what may be read is counted, and a cost is shown only where one may write."""


def report(store: Store, selection: Selection) -> dict[str, Any]:
    total = Tally()
    tallies: dict[int, Tally] = defaultdict(Tally)
    shows_cost = selection.access.write.has_repo
    with store.database.read() as connection:
        scope = scope_of(connection, selection.place, selection.access.read)
        for delivery, outcome in _finished(connection, selection, scope):
            for tally in (total, tallies[repo_id_of(delivery.subject)]):
                tally.add(
                    status=delivery.status,
                    live=delivery.proof == "live",
                    taken_back=delivery.taken_back,
                    seconds=delivery.seconds,
                    outcome=outcome,
                )
        flaky = _flaky(connection, selection, scope)
        for (repo, _), times in flaky.items():
            for tally in (total, tallies[repo]):
                tally.flaky_checks += times
        for repo, spent in _spending(connection, selection, scope):
            for tally in (total, tallies[repo]):
                tally.runs += spent.runs
                tally.unpriced_runs += spent.unpriced_runs
                if spent.usd is not None:
                    tally.usd = (tally.usd or 0) + spent.usd
        names = {repo: _name(connection, repo) for repo in tallies}
    total_has_cost = not selection.access.write.is_empty and all(map(shows_cost, tallies))
    most_flaky = nsmallest(MOST_FLAKY_CHECKS, flaky, key=lambda check: (-flaky[check], check))
    return {
        "since": iso(selection.since),
        "until": iso(selection.until),
        "total": total.view(with_cost=total_has_cost),
        "repositories": [
            {"repository": names[repo], **tallies[repo].view(with_cost=shows_cost(repo))}
            for repo in sorted(tallies, key=names.__getitem__)
        ],
        "flaky_checks": [
            {"repository": names[repo], "check": check, "times": flaky[repo, check]}
            for repo, check in most_flaky
        ],
    }


def _finished(
    connection: Connection, selection: Selection, scope: Scope
) -> Iterator[tuple[AnyRow, Outcome]]:
    """Yield each delivery that ended in the period, with what its facts say."""
    deliveries = DELIVERIES.c
    found = (
        select(
            deliveries.subject,
            deliveries.status,
            deliveries.proof,
            deliveries.taken_back.is_not(None).label("taken_back"),
            (deliveries.ended_at - deliveries.requested_at).label("seconds"),
            FACTS.c.at,
            FACTS.c.data,
        )
        .join(FACTS, FACTS.c.subject == deliveries.subject)
        .where(
            deliveries.ended_at >= selection.since,
            deliveries.ended_at <= selection.until,
            scope.subjects(deliveries.subject),
            FACTS.c.tag.in_([kind.tag for kind in TELLING_FACTS]),
        )
        .order_by(deliveries.subject, FACTS.c.seq)
    )
    rows = connection.execute(found.execution_options(yield_per=1000))
    for _, group in groupby(rows, key=lambda row: row.subject):
        history = list(group)
        yield history[0], outcome_of((row.at, decode(row.data)) for row in history)


def _flaky(
    connection: Connection, selection: Selection, scope: Scope
) -> dict[tuple[int, str], int]:
    """Return on how many commits each check was flaky, by repository and name."""
    found = select(FLAKY_CHECKS.c.subject, FLAKY_CHECKS.c.name).where(
        FLAKY_CHECKS.c.at >= selection.since, FLAKY_CHECKS.c.at <= selection.until
    )
    times: dict[tuple[int, str], int] = defaultdict(int)
    for subject, check in connection.execute(found.execution_options(yield_per=1000)):
        if scope.has_repo(repo := repo_id_of(subject)):
            times[repo, check] += 1
    return times


def _spending(
    connection: Connection, selection: Selection, scope: Scope
) -> Iterator[tuple[int, AnyRow]]:
    """Yield what runs cost, with the id of their repository. An id can come more than once."""
    attempts = select(*TOTALS).join_from(ATTEMPTS, RUNS, ATTEMPTS.c.run == RUNS.c.number)
    attempts = attempts.where(ATTEMPTS.c.at.between(selection.since, selection.until))
    on_an_item = Scope(repos=None).subjects(RUNS.c.subject)
    by_id = attempts.add_columns(func.rtrim(RUNS.c.subject, digits).label("prefix"))
    by_id = by_id.where(on_an_item).group_by("prefix")
    found = [(repo_id_of(row.prefix), row) for row in connection.execute(by_id)]
    if selection.access.is_owner:
        # A rule's run records only a name. One that was used twice counts for its latest bearer.
        bearers = select(NAMES.c.name, func.max(NAMES.c.repo).label("repo")).group_by(NAMES.c.name)
        bearer = bearers.subquery()
        by_name = attempts.join(bearer, func.lower(ATTEMPTS.c.repo) == bearer.c.name)
        by_name = by_name.add_columns(bearer.c.repo).where(~on_an_item).group_by(bearer.c.repo)
        found += [(row.repo, row) for row in connection.execute(by_name)]
    for repo, row in found:
        if scope.has_repo(repo) and selection.access.write.has_repo(repo):
            yield repo, row


def _name(connection: Connection, repo: int) -> str:
    """Return the name that the repository had at its latest delivery, or else any of its names."""
    names = select(NAMES.c.name).where(NAMES.c.repo == repo)
    latest = (
        select(DELIVERIES.c.repository)
        .where(DELIVERIES.c.repository.in_(names), DELIVERIES.c.stream == deliveries_stream(repo))
        .order_by(DELIVERIES.c.seq.desc())
    )
    return str(connection.scalar(latest.limit(1)) or connection.scalar(names.limit(1)))
