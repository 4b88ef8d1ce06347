"""The values of the Trends page: the figures of `autoloop report`, with charts over time."""

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import select

from bot.context.context import Context
from bot.errors import BadUsage
from bot.features.runs import overview
from bot.reports import figures
from bot.reports.amounts import dollars, duration
from bot.reports.moments import period
from bot.reports.series import Series, series_of
from bot.store import names
from bot.store.access import OWNER, Access, Scope
from bot.store.store import Store
from bot.web.dashboard import charts
from kernel.records import Time

USUAL_PERIOD = "30d"
_LAST_MOMENT = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


def trends(context: Context, query: Mapping[str, str], access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    selection = _selection(query, access, store.clock())
    with store.database.read() as connection:
        scope = names.scope_of(connection, selection.place, access.read)
    series = series_of(store, selection, scope)
    paid = scope if access.is_owner else _writable(scope, access)
    return {
        "report": figures.report(store, selection),
        "place": selection.place or "",
        "places": _places(store, access.read),
        "preset": None if query.get("until") else query.get("since") or USUAL_PERIOD,
        "is_open_ended": not query.get("until"),
        "days_in_a_bar": series.days.step,
        "run_count": series.runs.total(),
        "sees_costs": not paid.is_empty,
        "spent": overview.spending(store, selection.since, paid, selection.until),
        **_charts(series),
    }


def _selection(query: Mapping[str, str], access: Access, now: Time) -> figures.Selection:
    try:
        since, until = period(query.get("since") or USUAL_PERIOD, query.get("until") or None, now)
    except ValueError as error:
        raise BadUsage(str(error)) from None
    if since < 0 or until > _LAST_MOMENT:
        raise BadUsage("The period must lie between the years 1970 and 9998.")
    place = query.get("place", "").strip().lower() or None
    return figures.Selection(since=since, until=until, place=place, access=access)


def _writable(scope: Scope, access: Access) -> Scope:
    if scope.repos is None:
        return access.write
    return Scope(repos=frozenset(filter(access.write.has_repo, scope.repos)))


def _places(store: Store, scope: Scope) -> list[str]:
    """Return the repositories to choose from, and their owners if there are several."""
    with store.database.read() as connection:
        rows = connection.execute(select(names.NAMES))
        repositories = {row.name for row in rows if scope.has_repo(row.repo)}
    owners = {name.partition("/")[0] for name in repositories}
    return sorted(repositories | owners if len(owners) > 1 else repositories)


def _charts(series: Series) -> dict[str, charts.Chart | None]:
    days, whole = series.days, "{:,.0f}".format
    medians = {day: times.percentile(50) or 0 for day, times in series.lead_times.items()}
    merged = series.delivered + series.failed
    return {
        "output": charts.chart(days, merged, charts.COUNTS, whole, failed=series.failed),
        "speed": charts.chart(days, medians, charts.SECONDS, duration),
        "spending": charts.chart(days, series.usd, charts.DOLLARS, dollars),
        "runs": charts.chart(days, series.runs, charts.COUNTS, whole),
    }
