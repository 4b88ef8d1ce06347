"""The values that go into the store, and the answers that come out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bot.store.projection import Projection
from bot.store.reporting import Reporting
from kernel.loop import Follower
from kernel.records import Effect, Fact, Input, Time
from kernel.turn import Process


@dataclass(frozen=True)
class Claim:
    """An effect's row in the outbox, as it was when the dispatcher took the effect."""

    id: int
    revision: int
    stream: str
    effect: Effect
    attempt: int
    hops: int
    cause: int | None
    due: Time
    job: int | None = None
    machine_is_gone: bool = False
    """Whether the only machine that could do the effect is gone, so that it can only fail."""


@dataclass(frozen=True)
class Envelope:
    """An input, with the stream that it is for and where it came from."""

    stream: str
    input: Input | None
    """This is None when the envelope only settles an effect that has no result."""
    origin: str
    key: str | None = None
    """A second input with the same key in the same stream is a duplicate, and is ignored."""
    texts: Mapping[str, str] = field(default_factory=dict)
    """The bodies of the texts that the input refers to, by their digests."""
    hops: int = 0
    cause: int | None = None
    settles: Claim | None = None
    """The effect whose result this input is."""


@dataclass(frozen=True)
class Outcome:
    """The result of committing one input: its number in the log, and the facts that it caused."""

    event: int | None = None
    """The number of the stored input. It is None if nothing came of the input."""
    duplicate: bool = False
    facts: tuple[Fact, ...] = ()
    """The recorded facts, including those of other streams that the input sent messages to."""
    ordered: bool = False
    """Whether an effect was ordered or cancelled."""
    wakes: bool = False
    """Whether the dispatcher must be woken: an effect is new, due sooner, or cancelled."""


@dataclass(frozen=True)
class Logic:
    """The pure code that the store runs."""

    processes: Mapping[str, Process[Any]]
    """The processes, by the first part of their streams' names."""
    followers: Sequence[Follower] = ()
    projections: Sequence[Projection] = ()
    reporting: Reporting = field(default_factory=Reporting)

    def process_of(self, stream: str) -> Process[Any]:
        return self.processes[stream.partition("/")[0]]
