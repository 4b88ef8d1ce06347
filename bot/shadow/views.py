"""What shadow mode found, as plain data."""

from collections.abc import Iterator

from sqlalchemy import func, select

from bot.delivery.index import DELIVERIES
from bot.delivery.views import delivery_view
from bot.reports.sections import SHOWN, Section
from bot.shadow.index import SHADOWS, count_outcomes, latest_shadows, outcome_of
from bot.store.store import Store
from pipeline.shadow.records import Shadow

OUTCOMES = ("differed", "would hold", "would merge", "agreed")


def shadow_view(shadow: Shadow) -> dict[str, object]:
    view = delivery_view(shadow.delivery)
    return view | {
        "headline": " ".join(("In shadow mode.", str(view["headline"]), *shadow.differences)),
        "requester": None,
        "stops_line": False,
        "shadow": True,
        "outcome": outcome_of(shadow),
        "differences": list(shadow.differences),
    }


def standing(store: Store, subject: str) -> dict[str, object]:
    """Unless there has been a real delivery since."""
    delivered = select(DELIVERIES.c.seq).where(DELIVERIES.c.subject == subject).scalar_subquery()
    later = SHADOWS.c.seq > func.coalesce(delivered, 0)
    found = latest_shadows(store, 1, SHADOWS.c.subject == subject, later)
    return shadow_view(found[0]) if found else {}


def report(store: Store, place: str | None, limit: int) -> tuple[dict[str, int], list[Shadow]]:
    """How many came to each outcome, and the latest of each. `place` is OWNER or OWNER/REPO."""
    name, only = SHADOWS.c.repository, []
    if place:
        whole = "/" in place
        only = [
            name == place.lower()
            if whole
            else name.startswith(f"{place.lower()}/", autoescape=True)
        ]
    counts = count_outcomes(store, *only)
    each = (latest_shadows(store, limit, SHADOWS.c.outcome == it, *only) for it in OUTCOMES)
    return {it: counts.get(it, 0) for it in OUTCOMES}, [it for some in each for it in some]


def overview(store: Store) -> Iterator[Section]:
    rows = [shadow_view(it) for it in latest_shadows(store, SHOWN, SHADOWS.c.open.is_(True))]
    yield Section("shadow", "In shadow mode", ("subject", "outcome", "step", "reason"), rows)
