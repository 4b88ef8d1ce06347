"""What shadow mode found, as plain data."""

from collections.abc import Iterator

from sqlalchemy import func, select

from bot.features.delivery.projection import DELIVERIES
from bot.features.delivery.views import delivery_view
from bot.features.shadow.projection import SHADOWS, count_outcomes, latest_shadows, outcome_of
from bot.store.reporting import SHOWN, Section
from bot.store.store import Store
from pipeline.shadow.records import Shadow

OUTCOMES = ("differed", "would hold", "would merge", "agreed")


def shadow_view(shadow: Shadow) -> dict[str, object]:
    view = delivery_view(shadow.delivery)
    told = ("In shadow mode.", str(view["headline"]), *shadow.differences, shadow.auto.sentence)
    return view | {
        "headline": " ".join(filter(None, told)),
        "rule": shadow.auto.rule,
        "requester": None,
        "stops_line": False,
        "shadow": True,
        "outcome": outcome_of(shadow),
        "differences": list(shadow.differences),
    }


def standing(store: Store, subject: str) -> dict[str, object]:
    """Return the subject's state in shadow mode, unless it has had a real delivery since."""
    delivered = select(DELIVERIES.c.seq).where(DELIVERIES.c.subject == subject).scalar_subquery()
    later = SHADOWS.c.seq > func.coalesce(delivered, 0)
    found = latest_shadows(store, 1, SHADOWS.c.subject == subject, later)
    return shadow_view(found[0]) if found else {}


def report(store: Store, place: str | None, limit: int) -> tuple[dict[str, int], list[Shadow]]:
    """Count the pull requests by outcome, and return the latest `limit` of each outcome.

    `place` is OWNER or OWNER/REPO, or None for all repositories.
    """
    name, only = SHADOWS.c.repository, []
    if place and "/" in place:
        only.append(name == place.lower())
    elif place:
        only.append(name.startswith(f"{place.lower()}/", autoescape=True))
    counts = count_outcomes(store, *only)
    shadows = []
    for outcome in OUTCOMES:
        shadows += latest_shadows(store, limit, SHADOWS.c.outcome == outcome, *only)
    return {outcome: counts.get(outcome, 0) for outcome in OUTCOMES}, shadows


def overview(store: Store) -> Iterator[Section]:
    rows = [
        shadow_view(shadow) for shadow in latest_shadows(store, SHOWN, SHADOWS.c.open.is_(True))
    ]
    yield Section("shadow", "In shadow mode", ("subject", "outcome", "step", "reason"), rows)
