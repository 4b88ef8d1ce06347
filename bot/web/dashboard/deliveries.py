"""The values of the Deliveries page: the lines, what is live, repairs and flaky checks."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from sqlalchemy import ColumnElement

from bot.context.context import Context
from bot.features.delivery import flaky, views
from bot.features.delivery.projection import DELIVERIES
from bot.features.delivery.running import running_in
from bot.reports.line import positions_in
from bot.store.access import OWNER, Access, Scope
from bot.store.reporting import SHOWN
from bot.store.store import Store
from bot.timestamps import iso
from kernel.budgets import DAY
from pipeline.delivery.positions import Position
from pipeline.delivery.repair_state import Repair
from pipeline.delivery.state import Delivery
from pipeline.settings import DEFAULT_TARGET

View = dict[str, Any]
_SHOWN_BESIDE = 5


def deliveries(context: Context, query: Mapping[str, str], access: Access = OWNER) -> View:
    store = context.store
    positions = positions_in(store, access.read.repos)
    over = views.latest_deliveries(store, SHOWN, DELIVERIES.c.open.is_(False), readable(access))
    listed = [*(position.delivery for position in positions), *over]
    repairs = [repair for delivery in listed for repair in repairs_of(store, delivery, access)]
    since = store.clock() - flaky.DAYS_SHOWN * DAY
    return {
        "lines": list(_lines(store, positions))[:SHOWN],
        "targets": _running(store, access.read),
        "repairs": sorted(repairs, key=lambda repair: repair["at"], reverse=True)[:_SHOWN_BESIDE],
        "flaky": flaky.flaky_checks(store, since, _SHOWN_BESIDE, access.read),
        "days": flaky.DAYS_SHOWN,
        "over": rows(store, over),
    }


def readable(access: Access) -> ColumnElement[bool]:
    return access.read.subjects(DELIVERIES.c.subject)


def rows(store: Store, found: Sequence[Delivery]) -> list[View]:
    return [
        view
        | {
            "title": store.text(delivery.title or ""),
            "flaky": sorted({check.name for check in delivery.reruns.flaky}),
            "revert": delivery.revert and f"{delivery.item.repo.name}#{delivery.revert}",
            # The steps say all that there is to say about a lone target with no name.
            "shows_targets": bool(delivery.targets.keys() - {DEFAULT_TARGET}),
        }
        for delivery, view in zip(found, views.delivery_views(store, list(found)), strict=True)
    ]


def repairs_of(store: Store, delivery: Delivery, access: Access) -> Iterator[View]:
    """Yield the delivery's repairs. The agent's words and their cost need write access."""
    for repair in delivery.repairs.all:
        started, finished = repair.started, repair.finished
        view: View = {
            "subject": delivery.item.title,
            "title": store.text(delivery.title or ""),
            "cause": started.cause,
            "round": started.round,
            "rounds": started.rounds,
            "at": iso(started.at),
            "state": _state(repair, delivery),
            "commit": finished and finished.sha,
            "question": repair.question,
        }
        if access.write.has(delivery.item.subject):
            words = (finished.reason or finished.conclusion) if finished else ""
            view |= {"usd": repair.usd, "words": repair.called_off or store.text(words)}
        yield view


def _state(repair: Repair, delivery: Delivery) -> str:
    if repair.finished and repair.finished.sha:
        return "pushed"
    if repair.called_off or (delivery.ended and not repair.finished):
        return "called off"
    if repair.finished:
        return "pushed nothing"
    return "asking" if repair.question else "under way"


def _lines(store: Store, positions: Sequence[Position]) -> Iterator[View]:
    lines: dict[tuple[str, str | None], list[Position]] = {}
    bases: dict[str, str | None] = {}
    # A new request has no base until its pull request is read. It stands last in a line meanwhile.
    for position in sorted(positions, key=lambda position: position.delivery.base is None):
        repository, base = position.delivery.item.repo.name, position.delivery.base
        first_base = bases.setdefault(repository, base)
        lines.setdefault((repository, base or first_base), []).append(position)
    for (repository, base), members in lines.items():
        shown = members[:SHOWN]
        listed = rows(store, [position.delivery for position in shown])
        yield {
            "repository": repository,
            "base": base,
            "deliveries": [
                view | {"stage": position.stage, "place": position.place}
                for position, view in zip(shown, listed, strict=True)
            ],
            "more": len(members) - len(shown),
        }


def _running(store: Store, scope: Scope) -> list[View]:
    """Return what was last seen on each target, or else a repository's last proven delivery.

    The released version kept no history of targets, so an upgraded store begins with none.
    """
    seen = running_in(store, place=None, at=None, scope=scope)
    for view in seen:
        view["target"] = "" if view["target"] == DEFAULT_TARGET else view["target"]
    recorded = Scope(repos=frozenset(view["repository_id"] for view in seen))
    only = scope.subjects(DELIVERIES.c.subject), ~recorded.subjects(DELIVERIES.c.subject)
    proven = [_as_target(store, delivery) for delivery in views.last_proven(store, *only)]
    return sorted([*seen, *proven], key=lambda view: (view["repository"].lower(), view["target"]))


def _as_target(store: Store, delivery: Delivery) -> View:
    assert delivery.merged
    assert delivery.ended
    title = store.text(delivery.title or "")
    return {
        "repository": delivery.item.repo.name,
        "target": "",
        "base": delivery.base,
        "commit": delivery.merged.sha,
        "proof": delivery.ended.proof,
        "since": iso(delivery.ended.at),
        "trouble": None,
        "pull_requests": [
            {"subject": delivery.item.title, "number": delivery.number, "title": title}
        ],
        "taken_back": [],
    }
