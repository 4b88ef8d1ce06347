"""What is plugged into the loop. Each module here defines one `FEATURE`.

Every command that opens the store imports them all, which also makes their records known to it.
So a module imports only pure code and tables at its top, and the rest inside `install`.
"""

from __future__ import annotations

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from bot.store.projection import Projection
from kernel.loop import Follower
from kernel.records import Fact
from kernel.text import Read
from kernel.turn import Process

if TYPE_CHECKING:
    from bot.reports.sections import Section
    from bot.runtime.service import Service
    from bot.store.store import Store


@dataclass(frozen=True)
class Feature:
    processes: Mapping[str, Process[Any]] = field(default_factory=dict)
    """By the first part of their streams' names."""
    followers: Sequence[Follower] = ()
    projections: Sequence[Projection] = ()
    install: Callable[[Service], None] | None = None
    """Adds its performers, errands, listeners, routes and chores to a service that is starting."""
    narrate: Callable[[Fact, Read], str | None] | None = None
    """For `why`: one of its own facts as a sentence. An empty one leaves the fact out."""
    related: Callable[[Fact], Iterable[str]] | None = None
    """For `why`: other subjects that a fact makes part of the same story."""
    standing: Callable[[Store, str], Mapping[str, object]] | None = None
    """For `why`: how a subject stands now, if it is one of this feature's."""
    overview: Callable[[Store], Iterable[Section]] | None = None
    """For `status`."""


@cache
def features() -> tuple[Feature, ...]:
    names = (module.name for module in pkgutil.iter_modules(__path__))
    return tuple(import_module(f"{__name__}.{name}").FEATURE for name in names)
