"""How the features describe what they have stored, for `why`, `status` and the dashboard."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from kernel.records import Fact, Time
from kernel.text import Read

if TYPE_CHECKING:
    from bot.store.store import Store

SHOWN = 50
"""A section has at most this many rows, so that `status` costs the same however much is queued."""


@dataclass(frozen=True)
class Section:
    """One table of `status`."""

    key: str
    """The section's name in `--json`."""
    title: str
    columns: Sequence[str]
    """The keys of a row that the table shows."""
    rows: Sequence[Mapping[str, object]]


@dataclass(frozen=True)
class StoryLine:
    """One fact, as `why` tells it."""

    seq: int
    at: Time
    fact: str
    text: str
    event: int
    """The number of the input that led to the fact."""
    ids: tuple[str, ...] = ()
    """The runs and cards that it names. `Q3` in somebody's title is none of them."""


Narrate = Callable[[Fact, Read], str | None]
"""Words a fact as a sentence. It returns None for another feature's fact, and "" to hide one."""

FindRelated = Callable[[Fact], Iterable[str]]
"""Names other subjects whose facts belong to the same story as this fact."""

Standing = Callable[["Store", str], Mapping[str, object]]
"""Says how a subject stands now. It returns an empty mapping for another feature's subject."""

Overview = Callable[["Store"], Iterable[Section]]
"""Gives a feature's sections of `status`."""


@dataclass(frozen=True, kw_only=True)
class Reporting:
    narrators: Sequence[Narrate] = ()
    relations: Sequence[FindRelated] = ()
    standings: Sequence[Standing] = ()
    overviews: Sequence[Overview] = ()

    def sections(self, store: Store) -> list[Section]:
        return [section for overview in self.overviews for section in overview(store)]
