"""The values that fill each page's template, cut down to what the visitor may see."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from statistics import median
from typing import Any

from sqlalchemy import ColumnElement

from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery import views
from bot.features.delivery.projection import DELIVERIES
from bot.features.delivery.views import delivery_view, find_delivery, latest_deliveries
from bot.features.notifications.views import failing_channels
from bot.features.runs import overview
from bot.reports import activity, visible
from bot.reports.amounts import dollars, duration
from bot.reports.numbers import number_of
from bot.reports.output import run_details
from bot.reports.why import explain, find_item
from bot.store import queries
from bot.store.access import OWNER, Access
from bot.store.indexes import RUNS
from bot.store.reporting import SHOWN
from bot.store.store import Store
from bot.web.dashboard import charts
from kernel.budgets import DAY
from pipeline.delivery.state import Delivery

Query = Mapping[str, str]
DAYS = 30
LONGEST_OUTPUT = 100_000


def frame(context: Context, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    return {
        "waiting": activity.count_open_cards(store, access)
        + views.count_blocked(store, _readable(access)),
        "pauses": visible.pauses(store, access),
        "failing": failing_channels(store) if access.is_owner else [],
    }


def inbox(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store, readable = context.store, _readable(access)
    moving = DELIVERIES.c.open.is_(True), DELIVERIES.c.status == "waiting", readable
    cards = activity.pressing_cards(store, SHOWN, access)
    unfinished = overview.unfinished_runs(store, access.read)
    return {
        "cards": [visible.card(store, access, card) for card in cards],
        "blocked": _views(store, views.blocked(store, SHOWN, readable)),
        "halted": [
            mission for mission in visible.missions(store, access) if mission["phase"] == "halted"
        ],
        "deliveries": _views(store, latest_deliveries(store, SHOWN, *moving)),
        "runs": [visible.run(store, access, row) for row in unfinished],
        "lately": activity.lately(store, 8, access),
        "today": overview.spending(store, scope=access.write),
        "runs_today": sum(activity.by_day(store, store.clock() // DAY * DAY, access)[0].values()),
        "live_today": len(views.times_to_live(store, store.clock() // DAY * DAY, readable)),
        "budget": context.rules.current().budgets.usd_per_day if access.is_owner else None,
    }


def deliveries(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store, readable = context.store, _readable(access)
    under_way = latest_deliveries(store, SHOWN, DELIVERIES.c.open.is_(True), readable)
    since = store.clock() - DAYS * DAY
    return {
        "days": DAYS,
        "under_way": _views(store, sorted(under_way, key=lambda delivery: delivery.requested_at)),
        "shipped": _views(store, views.last_shipped(store, since, 10 * SHOWN, readable)),
        "over": _views(
            store, latest_deliveries(store, SHOWN, DELIVERIES.c.open.is_(False), readable)
        ),
    }


def missions(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    return {"missions": visible.missions(context.store, access)}


def runs(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    before = number_of("R", query["before"]) if "before" in query else queries.LARGEST_NUMBER
    rows = queries.latest_runs(
        store, SHOWN, RUNS.c.number < before, access.read.subjects(RUNS.c.subject)
    )
    return {"runs": [visible.run(store, access, row) for row in reversed(rows)]}


def run(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    number = number_of("R", query.get("id", ""))
    row = queries.find_run(context.store, number)
    if row is None or not access.read.has(row.subject):
        raise Failure(f"There is no run R{number}.")
    if not access.write.has(row.subject):
        return {"run": visible.run(context.store, access, row)}
    details = run_details(context.store, context.operator.home, number)
    assert details is not None
    output = details["output"] or ""
    return {"run": details, "output": output[-LONGEST_OUTPUT:], "cut": len(output) > LONGEST_OUTPUT}


def why(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    subject = query.get("subject", "")
    explanation = explain(store, subject, access)
    shown: dict[str, Any] = {
        "explanation": explanation.view(),
        "standing": explanation.standing,
        "cards": [],
        "delivery": None,
    }
    if "/" in subject:
        item = find_item(store, subject, access)
        asked = queries.questions_about(store, item)
        shown["cards"] = [visible.card(store, access, card) for card in asked if card.open]
        if delivery := find_delivery(store, item):
            [view] = _views(store, [delivery])
            shown["delivery"] = view | {"read_only": not access.write.has(item)}
    return shown


def trends(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    today = int(store.clock() // DAY)
    days = range(today - DAYS + 1, today + 1)
    since = days[0] * DAY
    times, by_day = views.times_to_live(store, since, _readable(access)), defaultdict(list)
    for at, seconds in times:
        by_day[int(at // DAY)].append(seconds)
    runs, usd = activity.by_day(store, since, access)
    counts = {day: len(durations) for day, durations in by_day.items()}
    medians = {day: median(durations) for day, durations in by_day.items()}
    return {
        "days": DAYS,
        "spent": overview.spending(store, since, access.write),
        "run_count": sum(runs.values()),
        "spending": charts.chart(days, usd, charts.DOLLARS, dollars),
        "runs": charts.chart(days, runs, charts.COUNTS, "{:,.0f}".format),
        "output": charts.chart(days, counts, charts.COUNTS, "{:,.0f}".format),
        "proven_live": len(times),
        "median": duration(median(seconds for _, seconds in times)) if times else "–",
        "speed": charts.chart(days, medians, charts.SECONDS, duration),
    }


def _readable(access: Access) -> ColumnElement[bool]:
    return access.read.subjects(DELIVERIES.c.subject)


def _views(store: Store, found: Iterable[Delivery]) -> list[dict[str, object]]:
    return [
        delivery_view(delivery) | {"title": store.text(delivery.title or "")} for delivery in found
    ]
