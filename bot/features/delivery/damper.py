"""Slows the observations of a pull request that is woken again and again for nothing.

Wake-ups that arrive together cause one observation, but a steady stream of them would cause one
after another. Each is a dozen requests, which is far more work than the webhooks themselves.
"""

import asyncio
from collections.abc import Callable
from typing import NamedTuple

from cachetools import LRUCache

from kernel.records import Time
from pipeline.delivery.freshness import fingerprint
from pipeline.delivery.observation import PullObservation
from pipeline.places import Item

_REPEATS, _SECONDS_APART, _SECONDS_TO_WAIT = 6, 4, 2
_PULLS_REMEMBERED = 512


class _Series(NamedTuple):
    """Observations that came close together, and all showed the same."""

    fingerprint: str
    length: int
    last_at: Time


class Damper:
    def __init__(self, clock: Callable[[], Time]) -> None:
        self._clock = clock
        self._series: LRUCache[Item, _Series] = LRUCache(_PULLS_REMEMBERED)

    async def wait(self, item: Item) -> None:
        if (series := self._current(item)) and series.length >= _REPEATS:
            await asyncio.sleep(_SECONDS_TO_WAIT)

    def note(self, item: Item, observation: PullObservation) -> None:
        series, seen = self._current(item), fingerprint(observation)
        earlier = series.length if series and series.fingerprint == seen else 0
        self._series[item] = _Series(seen, earlier + 1, self._clock())

    def _current(self, item: Item) -> _Series | None:
        series = self._series.get(item)
        return series if series and abs(self._clock() - series.last_at) < _SECONDS_APART else None
