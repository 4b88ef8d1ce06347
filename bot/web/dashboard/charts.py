"""Lays out bar charts with one bar for each day or week, in sizes relative to the SVG."""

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
"""The values at which an axis may end. Each is a round number, and so is its half."""


@dataclass(frozen=True)
class Bar:
    day: str
    reading: str
    share: float
    """The bar's height as a share of the axis, from 0 to 1."""
    failed_share: float = 0
    """The part of that height which stands for failures."""


@dataclass(frozen=True)
class Chart:
    bars: list[Bar]
    axis: tuple[str, str]
    """The labels at the top of the axis and half way up."""


def chart(
    days: range,
    values: Mapping[int, float],
    tops: Sequence[float],
    spell: Callable[[float], str],
    failed: Mapping[int, float] | None = None,
) -> Chart | None:
    """Return a chart of `values` by day, or None if there are none.

    `days` count from the epoch. The axis ends at the first of `tops` that is high enough, and
    `spell` formats a value. `failed` are parts of the values, which get a colour of their own.
    """
    if not values:
        return None
    highest = max(values.values())
    top = next((top for top in tops if top >= highest), highest)
    parts, has_years = failed or {}, len(days) * days.step > 366

    def reading(day: int) -> str:
        note = f", {spell(parts[day])} failed" if day in parts else ""
        return spell(values[day]) + note if day in values else ""

    bars = [
        Bar(
            day=_name(day, has_years),
            reading=reading(day),
            share=values.get(day, 0) / top,
            failed_share=parts.get(day, 0) / top,
        )
        for day in days
    ]
    return Chart(bars, (spell(top), spell(top / 2)))


def _name(day: int, with_year: bool) -> str:
    date = datetime.fromtimestamp(day * DAY, UTC)
    return f"{date.day} {date:%b %Y}" if with_year else f"{date.day} {date:%b}"
