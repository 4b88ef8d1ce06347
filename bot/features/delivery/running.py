"""Says what runs on each target, or ran at some moment, and which pull requests came with it."""

from typing import Any, cast

from sqlalchemy import ColumnElement, select

from bot.features.delivery.target_history import TARGET_HISTORY
from bot.features.delivery.views import find_delivery
from bot.store import names
from bot.store.access import EVERYTHING, Scope
from bot.store.codec import decode
from bot.store.store import Store
from bot.timestamps import iso
from kernel.records import Time
from pipeline.delivery.state import Deliveries
from pipeline.delivery.targets.facts import Proven, RunningChanged, TakenBack
from pipeline.places import Item, deliveries_stream

RECENT_SECONDS = 24 * 3600
MOST_RECENT = 50

_HISTORY = TARGET_HISTORY.c


def running_in(
    store: Store, place: str | None, at: Time | None, scope: Scope = EVERYTHING
) -> list[dict[str, Any]]:
    """Return a view of each target's last seen commit, now or at the time `at`.

    `place` is `OWNER` or `OWNER/REPO`, or None for the whole scope.
    """
    targets = select(_HISTORY.stream, _HISTORY.target).distinct()
    with store.database.read() as connection:
        if (repos := names.scope_of(connection, place, scope).repos) is not None:
            targets = targets.where(_HISTORY.stream.in_(map(deliveries_stream, repos)))
        found = connection.execute(targets).all()
    views = (_view(store, stream, target, at) for stream, target in found)
    return sorted(filter(None, views), key=lambda view: (view["repository"], view["target"]))


def recently_live(store: Store, repo: int, now: Time) -> list[dict[str, object]]:
    """Return the pull requests that were proven on a target in the last day, latest first."""
    recent = (
        _HISTORY.stream == deliveries_stream(repo),
        _HISTORY.kind == "proven",
        _HISTORY.at >= now - RECENT_SECONDS,
    )
    proofs: list[Proven] = _facts(store, *recent, limit=MOST_RECENT)
    return [
        _pull_request(store, proof.shipped.item)
        | {"target": proof.target, "commit": proof.shipped.commit, "at": iso(proof.shipped.at)}
        for proof in proofs
    ]


def _view(store: Store, stream: str, target: str, at: Time | None) -> dict[str, Any] | None:
    here = _HISTORY.stream == stream, _HISTORY.target == target
    until = () if at is None else (_HISTORY.at <= at,)
    latest = _facts(store, *here, *until, _HISTORY.kind.in_(("running", "removed")), limit=1)
    if not (latest and isinstance(running := latest[0], RunningChanged)):
        return None
    proofs: list[Proven] = _facts(
        store, *here, _HISTORY.kind == "proven", _HISTORY.commit == running.commit
    )
    # A rollback is confirmed some probes after it began, so its end is the next commit's start.
    following = select(_HISTORY.at).where(*here, _HISTORY.kind == "running")
    following = following.where(_HISTORY.at > running.since).order_by(_HISTORY.at).limit(1)
    with store.database.read() as connection:
        ended_at = connection.scalar(following)
    during = [_HISTORY.at >= running.since, *([_HISTORY.at < ended_at] if ended_at else [])]
    gone: list[TakenBack] = _facts(store, *here, *during, _HISTORY.kind == "taken_back")
    state = cast(Deliveries, store.state(stream).own).targets.get(target)
    trouble = state.trouble if state and at is None else None
    return {
        "repository": (state or running).repo.name,
        "repository_id": running.repo.id,
        "target": target,
        "commit": running.commit,
        "proof": running.evidence,
        "since": iso(running.since),
        "until": iso(ended_at),
        "trouble": trouble and ("bad" if trouble.bad else "rolled_back"),
        "pull_requests": [_pull_request(store, proof.shipped.item) for proof in reversed(proofs)],
        "taken_back": [_pull_request(store, fact.item) | {"how": fact.how} for fact in gone],
    }


def _facts(store: Store, *only: ColumnElement[bool], limit: int | None = None) -> list[Any]:
    """Return the facts of the matching rows, latest first."""
    found = select(_HISTORY.fact).where(*only).order_by(_HISTORY.at.desc(), _HISTORY.seq.desc())
    with store.database.read() as connection:
        return [decode(data) for data in connection.scalars(found.limit(limit))]


def _pull_request(store: Store, item: Item) -> dict[str, object]:
    delivery = find_delivery(store, item.subject)
    title = store.text(delivery.title) if delivery and delivery.title else ""
    return {"subject": item.title, "number": item.number, "title": title}
