"""The figures of a report for each day or week of its period, for charts."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import ceil

from sqlalchemy import func, select

from bot.features.delivery.projection import DELIVERIES
from bot.reports.figures import Selection
from bot.reports.tally import Durations
from bot.store.access import Scope
from bot.store.indexes import ATTEMPTS
from bot.store.store import Store
from kernel.budgets import DAY
from kernel.records import Time

MOST_BARS = 100


@dataclass(frozen=True)
class Series:
    """Each figure is keyed by one of `days`, and covers the days up to the next."""

    days: range
    """Days since the epoch, in UTC. Its step is one day, or whole weeks for a long period."""
    delivered: Counter[int] = field(default_factory=Counter)
    failed: Counter[int] = field(default_factory=Counter)
    lead_times: dict[int, Durations] = field(default_factory=lambda: defaultdict(Durations))
    runs: Counter[int] = field(default_factory=Counter)
    usd: dict[int, float] = field(default_factory=lambda: defaultdict(float))

    def day_of(self, at: Time) -> int:
        return self.days[
            min((int(at // DAY) - self.days.start) // self.days.step, len(self.days) - 1)
        ]


def series_of(store: Store, selection: Selection, scope: Scope) -> Series:
    """Add up what happened in `scope`. Costs count only where the selection's access may write."""
    series = Series(_days(selection))
    ended, attempts = DELIVERIES.c.ended_at, ATTEMPTS.c
    finished = select(ended, DELIVERIES.c.status, ended - DELIVERIES.c.requested_at).where(
        ended.between(selection.since, selection.until), scope.subjects(DELIVERIES.c.subject)
    )
    started = attempts.at.between(selection.since, selection.until), scope.runs(attempts.run)
    runs = select(func.min(attempts.at)).where(*started).group_by(attempts.run)
    costs = select(attempts.at, attempts.usd).where(
        *started, attempts.usd.is_not(None), selection.access.write.runs(attempts.run)
    )
    with store.database.read() as connection:
        for at, status, seconds in connection.execute(finished.execution_options(yield_per=1000)):
            if status == "delivered":
                series.delivered[series.day_of(at)] += 1
                series.lead_times[series.day_of(at)].add(seconds)
            elif status == "failed":
                series.failed[series.day_of(at)] += 1
        series.runs.update(map(series.day_of, connection.scalars(runs)))
        for at, usd in connection.execute(costs.execution_options(yield_per=1000)):
            series.usd[series.day_of(at)] += usd
    return series


def _days(selection: Selection) -> range:
    first = int(selection.since // DAY)
    count = max(ceil(selection.until / DAY) - first, 1)
    return range(first, first + count, 1 if count <= MOST_BARS else 7 * ceil(count / 7 / MOST_BARS))
