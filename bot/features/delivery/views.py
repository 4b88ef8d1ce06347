"""Shows deliveries as plain data, for the command line, the API and the dashboard."""

from collections.abc import Collection, Iterator

from sqlalchemy import ColumnElement, func, select

from bot.features.delivery.flaky import flaky_section
from bot.features.delivery.projection import DELIVERIES
from bot.store.codec import decode
from bot.store.reporting import SHOWN, Section
from bot.store.store import Store
from bot.timestamps import iso
from kernel.records import Time
from pipeline.delivery.judge import proof_of
from pipeline.delivery.line import stopped_lines
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.facts import TakenBack
from pipeline.delivery.targets.progress import Progress
from pipeline.delivery.targets.summary import reason_on
from pipeline.delivery.verdicts import Done, Skipped, Step, Steps, Verdict

_PROOFS_COMPARED = 10


def latest_deliveries(store: Store, limit: int, *only: ColumnElement[bool]) -> list[Delivery]:
    """Return deliveries, most recently changed first. `only` are conditions on `DELIVERIES`."""
    found = select(DELIVERIES.c.delivery).where(*only).order_by(DELIVERIES.c.seq.desc())
    with store.database.read() as connection:
        return [decode(data) for data in connection.scalars(found.limit(limit))]


def find_delivery(store: Store, subject: str) -> Delivery | None:
    return next(iter(latest_deliveries(store, 1, DELIVERIES.c.subject == subject)), None)


def find_taken_back(store: Store, subjects: Collection[str]) -> dict[str, TakenBack]:
    """Return why each of these changes was taken back, for those that were."""
    found = select(DELIVERIES.c.subject, DELIVERIES.c.taken_back).where(
        DELIVERIES.c.subject.in_(subjects), DELIVERIES.c.taken_back.is_not(None)
    )
    with store.database.read() as connection:
        return {subject: decode(data) for subject, data in connection.execute(found)}


def delivery_views(store: Store, deliveries: list[Delivery]) -> list[dict[str, object]]:
    """Return the deliveries' views, each with what has become of its change since."""
    taken_back = find_taken_back(store, [delivery.item.subject for delivery in deliveries])
    return [delivery_view(each, taken_back.get(each.item.subject)) for each in deliveries]


def delivery_view(delivery: Delivery, taken_back: TakenBack | None = None) -> dict[str, object]:
    headline = f"{delivery.heading}. {delivery.reason}".strip()
    return {
        "subject": delivery.item.title,
        "repository": delivery.item.repo.name,
        "number": delivery.number,
        "status": delivery.status,
        "step": delivery.steps.current[0],
        "reason": delivery.reason,
        "headline": f"Delivered, but taken back. {taken_back.reason}" if taken_back else headline,
        "proof": delivery.ended.proof if delivery.ended else None,
        "head_sha": delivery.head,
        "merge_sha": delivery.merged.sha if delivery.merged else None,
        "base": delivery.base,
        "requester": delivery.request.by,
        "rule": delivery.request.rule,
        "requested_at": iso(delivery.requested_at),
        "ended_at": iso(delivery.ended.at if delivery.ended else None),
        "urgent": delivery.urgent,
        "stops_line": delivery.failure is not None and bool(stopped_lines(delivery)),
        "taken_back": taken_back.how if taken_back else None,
        "targets": {name: _target_view(name, each) for name, each in delivery.targets.items()},
        "steps": [
            {"step": step, "state": verdict.state, "reason": verdict.reason, "link": verdict.link}
            for step, verdict in delivery.steps
        ],
    }


def _target_view(name: str, progress: Progress) -> dict[str, object]:
    steps = {"deploy": progress.deploy, "live": progress.live}
    step, verdict = _current_step(progress)
    proof = proof_of(Steps(deploy=progress.deploy, live=progress.live)) if progress.done else None
    return {
        "state": "passed" if proof in ("deployed", "live") else verdict.state,
        "step": step,
        "reason": reason_on(name, verdict),
        "proof": proof,
        "commit": progress.proven,
        "holds_line": progress.holds_line,
        "steps": [
            {"step": step, "state": each.state, "reason": reason_on(name, each), "link": each.link}
            for step, each in steps.items()
        ],
    }


def _current_step(progress: Progress) -> tuple[Step, Verdict]:
    """Return the step that is not done, or else the one that gave the proof."""
    if isinstance(progress.deploy, Done) and not isinstance(progress.live, Skipped):
        return "live", progress.live
    return "deploy", progress.deploy


def standing(store: Store, subject: str) -> dict[str, object]:
    delivery = find_delivery(store, subject)
    return delivery_views(store, [delivery])[0] if delivery else {}


def overview(store: Store) -> Iterator[Section]:
    rows = [
        delivery_view(delivery)
        for delivery in latest_deliveries(store, SHOWN, DELIVERIES.c.open.is_(True))
    ]
    yield Section("deliveries", "Deliveries", ("subject", "status", "step", "reason"), rows)
    yield flaky_section(store)


_BLOCKED = DELIVERIES.c.open.is_(True), DELIVERIES.c.status == "blocked"


def blocked(store: Store, limit: int, *only: ColumnElement[bool]) -> list[Delivery]:
    return latest_deliveries(store, limit, *_BLOCKED, *only)


def count_blocked(store: Store, *only: ColumnElement[bool]) -> int:
    with store.database.read() as connection:
        return connection.scalar(select(func.count()).where(*_BLOCKED, *only)) or 0


def last_shipped(
    store: Store, since: Time, limit: int, *only: ColumnElement[bool]
) -> list[Delivery]:
    """Return the latest merge that was proven deployed or live, for each repository and base."""
    proven = DELIVERIES.c.ended_at >= since, DELIVERIES.c.proof.in_(("deployed", "live"))
    running = latest_deliveries(store, limit, *proven, DELIVERIES.c.taken_back.is_(None), *only)
    latest: dict[tuple[int, str | None], Delivery] = {}
    for delivery in sorted(running, key=_merged_at, reverse=True):
        latest.setdefault((delivery.item.repo.id, delivery.base), delivery)
    return list(latest.values())


def last_proven(store: Store, *only: ColumnElement[bool]) -> list[Delivery]:
    """Like `last_shipped`, however long ago. It looks at each repository's latest few proofs."""
    rank = func.row_number().over(
        partition_by=DELIVERIES.c.stream, order_by=DELIVERIES.c.ended_at.desc()
    )
    proven = DELIVERIES.c.proof.in_(("deployed", "live")), DELIVERIES.c.taken_back.is_(None)
    ranked = select(DELIVERIES.c.subject, rank.label("rank")).where(*proven, *only).subquery()
    latest = select(ranked.c.subject).where(ranked.c.rank <= _PROOFS_COMPARED)
    return last_shipped(store, 0, 10 * SHOWN * _PROOFS_COMPARED, DELIVERIES.c.subject.in_(latest))


def times_to_live(
    store: Store, since: Time, *only: ColumnElement[bool]
) -> list[tuple[Time, float]]:
    """Return when each delivery was proven live, and how many seconds after its request."""
    ended = DELIVERIES.c.ended_at
    times = select(ended, ended - DELIVERIES.c.requested_at).where(*only)
    with store.database.read() as connection:
        rows = connection.execute(times.where(ended >= since, DELIVERIES.c.proof == "live"))
        return [(at, seconds) for at, seconds in rows]


def _merged_at(delivery: Delivery) -> Time:
    return delivery.merged.at if delivery.merged else 0
