"""What each page shows. None of it costs more because history is long."""

from collections.abc import Mapping
from typing import Any

from bot.cli.numbers import number_of
from bot.errors import Failure
from bot.features.channels import failing_channels
from bot.reports import activity, overview
from bot.reports.output import run_details
from bot.reports.sections import SHOWN
from bot.reports.views import card_view, run_view
from bot.reports.why import explain
from bot.runtime.service import Service
from bot.store import queries
from bot.store.indexes import RUNS
from bot.web.dashboard import charts
from bot.web.pages import dollars
from kernel.budgets import DAY

Query = Mapping[str, str]
DAYS = 30
LONGEST_OUTPUT = 100_000


def frame(service: Service) -> dict[str, Any]:
    store = service.store
    return {
        "waiting": activity.count_open_cards(store),
        "pauses": overview.pauses(store),
        "failing": failing_channels(store),
    }


def inbox(service: Service, query: Query) -> dict[str, Any]:
    store = service.store
    return {
        "cards": [card_view(store, each) for each in activity.pressing_cards(store, SHOWN)],
        "runs": [run_view(store, row) for row in overview.unfinished_runs(store)],
        "lately": activity.lately(store, 10),
        "today": overview.spending(store),
        "budget": service.rules.current().budgets.usd_per_day,
    }


def runs(service: Service, query: Query) -> dict[str, Any]:
    store = service.store
    before = number_of("R", query["before"]) if "before" in query else queries.LARGEST_NUMBER
    rows = queries.latest_runs(store, SHOWN, RUNS.c.number < before)
    return {"runs": [run_view(store, row) for row in reversed(rows)]}


def run(service: Service, query: Query) -> dict[str, Any]:
    number = number_of("R", query.get("id", ""))
    if (details := run_details(service.store, service.operator.home, number)) is None:
        raise Failure(f"There is no run R{number}.")
    output = details["output"] or ""
    return {"run": details, "output": output[-LONGEST_OUTPUT:], "cut": len(output) > LONGEST_OUTPUT}


def why(service: Service, query: Query) -> dict[str, Any]:
    told = explain(service.store, query.get("subject", ""))
    return {"told": told.view(), "standing": told.standing}


def trends(service: Service, query: Query) -> dict[str, Any]:
    store = service.store
    today = int(store.clock() // DAY)
    days = range(today - DAYS + 1, today + 1)
    since = days[0] * DAY
    return {
        "days": DAYS,
        "spending": charts.chart(days, activity.usd_by_day(store, since), charts.DOLLARS, dollars),
        "spent": overview.spending(store, since),
    }
