"""Paces the writes to GitHub, which allows an installation 80 a minute and 500 an hour.

All writes fill one bucket, and leave it after a minute or an hour. A write is sent only while the
bucket is below the level of its rank, so the last of the allowance is always there for merges.

A sweep has thousands of writes, so it plans them ahead. Its effect sends `WantsToWrite` to the
installation's stream, and is either allowed to write now or told when to ask again.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

from kernel.records import Fact, Input, Record, Time
from kernel.turn import Turn

PER_MINUTE, PER_HOUR = 60, 300
_LATENESS = 5
"""Seconds added to a planned time, since an earlier write that starts late must not displace it."""

Rank = Literal["merge", "ordinary", "progress"]
"""`merge` is what a merge needs, and `progress` only shows that something is under way."""


class WriteLimit(NamedTuple):
    per_minute: int
    per_hour: int


_OF_A_SWEEP = WriteLimit(PER_MINUTE, PER_HOUR)
WRITE_LIMITS: dict[Rank, WriteLimit] = {
    "progress": WriteLimit(64, 350),
    "ordinary": WriteLimit(68, 430),
    # GitHub counts a write when it arrives, which is a moment later, so a few are left unused.
    "merge": WriteLimit(76, 490),
}


class WantsToWrite(Input, tag="pace.wanted"):
    writes: int


class WritesAllowed(Fact, tag="pace.allowed"):
    times: tuple[Time, ...]


class WritesDeferred(Fact, tag="pace.deferred"):
    """The writer should ask again at these times.

    They reserve nothing: the plan only keeps thousands of writers from asking at the same moment.
    """

    times: tuple[Time, ...]


class Pace(Record, tag="pace"):
    allowed: tuple[Time, ...] = ()
    planned: tuple[Time, ...] = ()


def pace_stream(installation: int) -> str:
    return f"pace/{installation}"


class PaceProcess:
    initial = Pace()

    def evolve(self, state: Pace, fact: Fact) -> Pace:
        match fact:
            case WritesAllowed(times=times):
                return replace(state, allowed=(*state.allowed, *times)[-PER_HOUR:])
            case WritesDeferred(times=times):
                return replace(state, planned=(*state.planned, *times)[-PER_HOUR:])
            case _:
                return state

    def decide(self, turn: Turn[Pace], input: Input) -> None:
        if not isinstance(input, WantsToWrite):
            return
        pace, writes = turn.own, input.writes
        if first_room(pace.allowed, writes) <= turn.now:
            turn.record(None, WritesAllowed((turn.now,) * writes))
        else:
            ahead = sorted((*pace.allowed, *(at for at in pace.planned if at > turn.now)))
            turn.record(None, WritesDeferred((first_room(ahead, writes) + _LATENESS,) * writes))

    def react(self, turn: Turn[Pace], fact: Fact) -> None:
        pass


def first_room(times: Sequence[Time], writes: int, limits: WriteLimit = _OF_A_SWEEP) -> Time:
    """Return the earliest time at which `writes` more fit the limits per minute and per hour."""
    earliest: Time = 0
    for seconds, limit in ((60, limits.per_minute), (3600, limits.per_hour)):
        room_for_others = limit - writes
        if len(times) > room_for_others:
            earliest = max(earliest, times[-room_for_others - 1] + seconds)
    return earliest
