"""Works out from the calendar whether a freeze is in force, and when it ends."""

from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from bot.settings.freeze_values import Edge
from kernel.records import Time
from pipeline.delivery.effects import FRESH_FOR
from pipeline.delivery.observation import Freeze
from pipeline.settings import FreezeSettings

_MOST_JOINED = 100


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
    for window in windows:
        zone = ZoneInfo(window.timezone)
        today = datetime.fromtimestamp(at, zone).date()
        ends = Edge(window.end).near(today)
        for start in Edge(window.start).near(today):
            end = next((each for each in ends if each > start), start)
            # In the hour that a change of clocks repeats, the freeze takes the longer reading.
            closes = end.replace(tzinfo=zone).timestamp()
            closes = max(closes, end.replace(tzinfo=zone, fold=1).timestamp())
            if start.replace(tzinfo=zone).timestamp() <= at < closes:
                return window, closes
    return None
