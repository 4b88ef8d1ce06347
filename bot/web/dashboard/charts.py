"""A bar for each day, measured for an SVG whose width and height are 100%."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from kernel.budgets import DAY

COUNTS = [step * 10**power for power in range(7) for step in (2, 4, 6, 10)]
DOLLARS = [cents / 100 for cents in COUNTS]
SECONDS = [
    10,
    30,
    60,
    *(60 * minutes for minutes in (4, 10, 20, 30, 60, 100, 240, 480, 1440, 5760)),
]
"""Tops of an axis that are round, and round when halved."""


@dataclass(frozen=True)
class Bar:
    day: str
    reading: str
    share: float
    """Of the axis, from 0 to 1."""


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    axis: tuple[str, str]
    """At the top and half way."""


def chart(
    days: range, values: Mapping[int, float], tops: Sequence[float], spell: Callable[[float], str]
) -> Chart | None:
    """`days` count from the epoch. None if no day has a value."""
    if not values:
        return None
    highest = max(values.values())
    top = next((top for top in tops if top >= highest), highest)
    bars = [
        Bar(_name(day), spell(values[day]) if day in values else "", values.get(day, 0) / top)
        for day in days
    ]
    return Chart(bars, (spell(top), spell(top / 2)))


def _name(day: int) -> str:
    date = datetime.fromtimestamp(day * DAY, UTC)
    return f"{date.day} {date:%b}"
