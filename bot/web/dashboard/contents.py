"""The values that fill each page's template, cut down to what the visitor may see."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, cast

from bot.agents.credentials import agent_secrets
from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery import views
from bot.features.delivery.projection import DELIVERIES
from bot.features.delivery.views import find_delivery, latest_deliveries
from bot.features.delivery.waiting_reverts import waiting_reverts
from bot.features.missions.work import HALTED, count_halted, work_view
from bot.features.notifications.views import failing_channels
from bot.features.runs import overview
from bot.reports import activity, visible
from bot.reports.conversation import entries_of
from bot.reports.numbers import number_of
from bot.reports.output import run_details
from bot.reports.why import explain, find_item
from bot.secrets import Scrubber
from bot.store import queries
from bot.store.access import OWNER, Access
from bot.store.indexes import RUNS
from bot.store.reporting import SHOWN
from bot.store.store import Store
from bot.timestamps import iso
from bot.web.dashboard.deliveries import deliveries, readable, repairs_of, rows
from bot.web.dashboard.trends import trends
from kernel.budgets import DAY

__all__ = ["deliveries", "frame", "inbox", "missions", "run", "runs", "trends", "why"]

Query = Mapping[str, str]
DAYS = 30
LONGEST_OUTPUT = 100_000


def frame(context: Context, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    counts = {
        "cards": activity.count_open_cards(store, access),
        "blocked": views.count_blocked(store, readable(access)),
        "halted": count_halted(store, access.read),
        "reverts": len(waiting_reverts(store, access.read)),
    }
    return {
        "waiting": sum(counts.values()),
        "counts": counts,
        "pauses": visible.pauses(store, access),
        "failing": failing_channels(store) if access.is_owner else [],
    }


def inbox(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store, shown = context.store, readable(access)
    moving = DELIVERIES.c.open.is_(True), DELIVERIES.c.status == "waiting", shown
    cards = activity.pressing_cards(store, SHOWN, access)
    unfinished = overview.unfinished_runs(store, access.read)
    return {
        "cards": _cards(store, query, access, cards),
        "reverts": waiting_reverts(store, access.read)[:SHOWN],
        "blocked": rows(store, views.blocked(store, SHOWN, shown)),
        "halted": [_with_work(store, each) for each in visible.missions(store, access, HALTED)],
        "deliveries": rows(store, latest_deliveries(store, SHOWN, *moving)),
        "runs": [visible.run(store, access, row) for row in unfinished],
        "lately": activity.lately(store, 8, access),
        "today": overview.spending(store, scope=access.write),
        "runs_today": sum(activity.by_day(store, store.clock() // DAY * DAY, access)[0].values()),
        "live_today": len(views.times_to_live(store, store.clock() // DAY * DAY, shown)),
        "budget": context.rules.current().budgets.usd_per_day if access.is_owner else None,
    }


def missions(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    return {"missions": [_with_work(store, each) for each in visible.missions(store, access)]}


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
    # A secret that was streamed in pieces is whole only now, so the words are scrubbed again.
    scrub, room, entries = _scrubber(context).scrub, LONGEST_OUTPUT, []
    for entry in reversed(entries_of(details["output"] or "")):
        text = scrub(entry.text)
        entries.append(replace(entry, text=text[-room:]))
        if (room := room - len(text)) <= 0:
            break
    return {"run": details, "output": entries[::-1], "cut": room <= 0}


def why(context: Context, query: Query, access: Access = OWNER) -> dict[str, Any]:
    store = context.store
    subject = query.get("subject", "")
    explanation = explain(store, subject, access)
    shown: dict[str, Any] = {
        "explanation": explanation.view(),
        "story": [vars(line) | {"at": iso(line.at)} for line in explanation.story],
        "standing": explanation.standing,
        "mission": None,
        "cards": [],
        "delivery": None,
    }
    if "options" in explanation.standing:
        is_held = str(explanation.standing["card"]) in query.get("held", "").split(",")
        shown["cards"] = [{**explanation.standing, "held": is_held}]
    if "/" in subject:
        item = find_item(store, subject, access)
        asked = queries.questions_about(store, item)
        shown["cards"] = _cards(store, query, access, [card for card in asked if card.open])
        if "stream" in (
            mission := cast(Mapping[str, Any], explanation.standing.get("mission", {}))
        ):
            shown["mission"] = _with_work(store, mission)
        if delivery := find_delivery(store, item):
            [view] = rows(store, [delivery])
            shown["delivery"] = view | {
                "read_only": not access.write.has(item),
                "repairs": list(repairs_of(store, delivery, access)),
            }
    return shown


def _cards(
    store: Store, query: Query, access: Access, open: list[queries.StoredCard]
) -> list[dict[str, Any]]:
    """Return the views of the open cards, and of the closed ones that the visitor holds on to.

    `held` lists the cards that have the visitor's words or focus. One that somebody else closes
    stays on the page, to say who did.
    """
    numbers = dict.fromkeys(re.findall("[0-9]{1,18}", query.get("held", ""))[:SHOWN])
    held = filter(None, (queries.find_card(store, int(number)) for number in numbers))
    closed = [card for card in held if not card.open and visible.sees_card(access, card)]
    return [
        visible.card(store, access, card) | {"held": not card.open}
        for card in sorted([*open, *closed], key=activity.urgency)
    ]


def _with_work(store: Store, mission: Mapping[str, Any]) -> Mapping[str, Any]:
    return (
        mission if mission.get("read_only") else {**mission, **work_view(store, mission["stream"])}
    )


def _scrubber(context: Context) -> Scrubber:
    rules, operator = context.rules.current(), context.operator
    of_agents = (agent_secrets(agent, operator) for agent in rules.agents.values())
    return Scrubber(operator.secrets().union(*of_agents))
