"""The keys of a freeze in `autoloop.yml`, and the times at which it begins and ends."""

import re
from datetime import date, datetime, time, timedelta
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from bot.settings.document import Name, WrongKey
from bot.settings.repository_keys import Keys, with_every_field
from bot.settings.values import time_zone
from pipeline.settings import FreezeSettings

MOST_WINDOWS = 50

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_EDGE = re.compile(
    r"(?:(?P<date>[0-9]{4}-[0-9]{2}-[0-9]{2})[ t]|(?P<weekday>[a-z]{3,9}) )?"
    r"(?P<hour>[0-9]{1,2}):(?P<minute>[0-9]{2})(?::00)?"
)
_YEARS = range(1971, 3000)
_ADVICE = 'must be a time such as "Fri 16:00", "2027-12-23 00:00" or "18:00".'

Repeat = Literal["never", "weekly", "daily"]


class Edge:
    """A time on the clock: on one date, on a day of each week, or on every day."""

    def __init__(self, text: str) -> None:
        if not (found := _EDGE.fullmatch(" ".join(text.lower().split()))):
            raise ValueError(_ADVICE)
        try:
            self._time = time(int(found["hour"]), int(found["minute"]))
            self._date = date.fromisoformat(found["date"]) if found["date"] else None
        except ValueError as error:
            raise ValueError(f"is no time that exists: {error}.") from None
        if self._date and self._date.year not in _YEARS:
            raise ValueError(f"must be in a year from {_YEARS[0]} to {_YEARS[-1]}.")
        self._weekday = _weekday(found["weekday"]) if found["weekday"] else None

    @property
    def repeat(self) -> Repeat:
        if self._date:
            return "never"
        return "daily" if self._weekday is None else "weekly"

    def near(self, day: date) -> list[datetime]:
        """Return each time that it comes in the two weeks either side of `day`, or its one time."""
        if self._date:
            return [datetime.combine(self._date, self._time)]
        days = (day + timedelta(days=offset) for offset in range(-14, 15))
        fitting = (each for each in days if self._weekday in (None, each.weekday()))
        return [datetime.combine(each, self._time) for each in fitting]


def edge_text(text: str) -> str:
    Edge(text)
    return text


def find_mistake(start: Edge, end: Edge) -> str | None:
    """Return why a freeze's `to` doesn't fit its `from`, or None if it does."""
    if start.repeat != end.repeat:
        return "must have the same form as `from`: both with a weekday, a date, or neither."
    starts, ends = start.near(date(2000, 1, 1)), end.near(date(2000, 1, 1))
    if starts == ends or (start.repeat == "never" and ends < starts):
        return "must be later than `from`."
    return None


def _weekday(word: str) -> int:
    for number, name in enumerate(_WEEKDAYS):
        if name.startswith(word):
            return number
    raise ValueError(_ADVICE)


class Freeze(Keys):
    start: Annotated[Name, AfterValidator(edge_text)] = Field(alias="from")
    """When it begins: "Fri 16:00" each week, "18:00" each day, or "2027-12-23 00:00" once."""
    to: Annotated[Name, AfterValidator(edge_text)]
    """When it ends, in the same form."""
    timezone: Annotated[Name, AfterValidator(time_zone)] = FreezeSettings.timezone
    """The zone of both times, such as Europe/Berlin."""
    reason: Name | None = None
    """Shown on each pull request that waits."""

    @model_validator(mode="after")
    def _ends_after_its_start(self) -> Self:
        if mistake := find_mistake(Edge(self.start), Edge(self.to)):
            raise WrongKey(("to",), mistake)
        return self

    def to_record(self) -> FreezeSettings:
        return with_every_field(FreezeSettings)(self.start, self.to, self.timezone, self.reason)
