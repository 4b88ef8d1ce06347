"""Works out from the calendar whether a freeze is in force, and when it ends."""

from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo

from bot.settings.freeze_values import Edge
from kernel.records import Time
from pipeline.delivery.effects import FRESH_FOR
from pipeline.delivery.observation import Freeze
from pipeline.settings import FreezeSettings

_MOST_JOINED = 100
_WEEK = 7 * 86400


def freeze_at(windows: Sequence[FreezeSettings], now: Time) -> Freeze | None:
    """Return the freeze that is in force, or that begins before a merge would have been sent.

    Windows that overlap or touch make one freeze, which has the reason of the first.
    """
    first = _covering(windows, now) or _covering(windows, now + FRESH_FOR)
    if first is None:
        return None
    window, until = first
    for _ in range(_MOST_JOINED):
        if not (following := _covering(windows, until)):
            end = datetime.fromtimestamp(until, ZoneInfo(window.timezone))
            ends = f"{end:%a %Y-%m-%d %H:%M} ({window.timezone})"
            return Freeze(reason=window.reason, until=until, ends=ends)
        until = following[1]
    return Freeze(reason=window.reason)


def _covering(windows: Sequence[FreezeSettings], at: Time) -> tuple[FreezeSettings, Time] | None:
    """Return the first window that is open at this moment, and when it closes."""
    week = int(at // _WEEK)
    for window in windows:
        for opens, closes in _spans(window, week):
            if opens <= at < closes:
                return window, closes
    return None


@lru_cache(maxsize=4096)
def _spans(window: FreezeSettings, week: int) -> tuple[tuple[Time, Time], ...]:
    """Return when the window opens and closes, around this week since 1970."""
    zone = ZoneInfo(window.timezone)
    middle = datetime.fromtimestamp((week + 0.5) * _WEEK, zone).date()
    ends, spans = Edge(window.end).near(middle), []
    for start in Edge(window.start).near(middle):
        end = next((each for each in ends if each > start), start)
        # In the hour that a change of clocks repeats, the freeze takes the longer reading.
        closes = max(end.replace(tzinfo=zone, fold=fold).timestamp() for fold in (0, 1))
        spans.append((start.replace(tzinfo=zone).timestamp(), closes))
    return tuple(spans)
