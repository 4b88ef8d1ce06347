"""The outbox: the effects that were ordered and are not done yet.

An effect has one row, which is found by its stream and key. Ordering the effect again replaces the
row's data and raises its revision. When a result arrives, the row is deleted, unless its revision
has risen since the effect was claimed. Then the row stays, and the effect is done once more.
"""

from collections.abc import Collection
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, func, select, tuple_

from bot.store.codec import decode, encode
from bot.store.envelopes import Claim
from bot.store.tables import EFFECTS
from kernel.records import Time
from kernel.turn import Order

_KEYED = (EFFECTS.c.stream == bindparam("in_stream"), EFFECTS.c.key == bindparam("with_key"))
_FIND = select(EFFECTS.c.id, EFFECTS.c.due, EFFECTS.c.revision).where(*_KEYED)
_DROP = EFFECTS.delete().where(*_KEYED)
_CHANGE = EFFECTS.update().where(EFFECTS.c.id == bindparam("with_id"))
_DUE = (
    select(EFFECTS)
    .where(
        EFFECTS.c.due <= bindparam("now"),
        EFFECTS.c.id.not_in(bindparam("ids")),
        tuple_(EFFECTS.c.stream, EFFECTS.c.lane).not_in(bindparam("lanes")),
    )
    .order_by(EFFECTS.c.due, EFFECTS.c.id)
    .limit(bindparam("limit"))
)
_NEXT_DUE = select(func.min(EFFECTS.c.due)).where(EFFECTS.c.due > bindparam("after"))
_JOBS = select(EFFECTS.c.id, EFFECTS.c.job).where(EFFECTS.c.id.in_(bindparam("ids")))


def place(connection: Connection, id: int, stream: str, order: Order, cause: int | None) -> bool:
    """Add the effect under `id`, or replace the one with the same key.

    Return True if the effect is new, or is now due sooner.
    """
    effect = order.effect
    found = connection.execute(_FIND, {"in_stream": stream, "with_key": effect.key}).first()
    row: dict[str, Any] = {"data": encode(effect), "lane": effect.lane}
    row |= {"attempt": order.attempt, "hops": order.hops, "cause": cause}
    if found is None:
        names = {"id": id, "stream": stream, "key": effect.key}
        new = {"due": order.due, "revision": 1, "settled": 0}
        connection.execute(EFFECTS.insert(), row | names | new)
    elif order.attempt == 1:  # A retry never replaces a newer order of the same effect.
        again = {"due": min(order.due, found.due), "revision": found.revision + 1}
        connection.execute(_CHANGE, row | again | {"with_id": found.id})
    return found is None or order.due < found.due


def cancel(connection: Connection, stream: str, key: str) -> None:
    connection.execute(_DROP, {"in_stream": stream, "with_key": key})


def settle(connection: Connection, claim: Claim) -> bool:
    """Mark a claimed effect as done, and return whether its result counts.

    A result doesn't count if the effect was cancelled, already has one, or went to another machine.
    """
    held = _still_held(claim)
    done = EFFECTS.delete().where(held, EFFECTS.c.revision == claim.revision)
    if connection.execute(done).rowcount:
        return True
    ordered_again = EFFECTS.update().where(held, EFFECTS.c.settled < claim.revision)
    return bool(connection.execute(ordered_again.values(settled=claim.revision)).rowcount)


def postpone(connection: Connection, claim: Claim, until: Time) -> None:
    """Put a claimed effect off, unless it was ordered again. The new order may be more urgent."""
    unchanged = _still_held(claim) & (EFFECTS.c.revision == claim.revision)
    connection.execute(EFFECTS.update().where(unchanged).values(due=until))


def due(connection: Connection, now: Time, besides: Collection[Claim], limit: int) -> list[Claim]:
    """Return the effects that are due, oldest first.

    The claims in `besides` are running, so they and all other effects in their lanes are left out.
    """
    lanes = [(claim.stream, claim.effect.lane) for claim in besides]
    parameters = {
        "now": now,
        "ids": [claim.id for claim in besides],
        "lanes": lanes,
        "limit": limit,
    }
    return [claim_of(row) for row in connection.execute(_DUE, parameters)]


def next_due(connection: Connection, after: Time) -> Time | None:
    found: Time | None = connection.scalar(_NEXT_DUE, {"after": after})
    return found


def still_ordered(connection: Connection, claims: Collection[Claim]) -> set[tuple[int, int | None]]:
    """Return the id and the current job of each claimed effect that is still in the outbox."""
    found = connection.execute(_JOBS, {"ids": [claim.id for claim in claims]})
    return {(id, job) for id, job in found}


def claim_of(row: Row[*tuple[Any, ...]]) -> Claim:
    return Claim(
        id=row.id,
        revision=row.revision,
        stream=row.stream,
        effect=decode(row.data),
        attempt=row.attempt,
        hops=row.hops,
        cause=row.cause,
        due=row.due,
        job=row.job,
    )


def _still_held(claim: Claim) -> ColumnElement[bool]:
    return (EFFECTS.c.id == claim.id) & (EFFECTS.c.job == claim.job)
