"""Reads from a vendor's error text when a usage limit ends."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_SECONDS = {"d": 86400, "h": 3600, "m": 60, "s": 1}
_TIMESTAMP = re.compile(r"limit reached\|(\d{10})\b")
_UTC_DATE = re.compile(r"regain access on (\d{4}-\d\d-\d\d) at (\d\d:\d\d) UTC")
_AMOUNT = re.compile(r"(\d{1,4}(?:\.\d+)?) ?((?:day|hour|minute|second)s?|[dhms](?![a-z])),? ?")
_DURATION = re.compile(rf"(?:[Tt]ry again|[Rr]esets) in (?:{_AMOUNT.pattern})+")
_CLOCK = re.compile(
    r"(?:resets?|try again)(?: at| on)? "
    rf"(?:(?P<weekday>{'|'.join(_WEEKDAYS)})[a-z]*,? )?"
    rf"(?:(?P<month>{'|'.join(_MONTHS)})[a-z]* (?P<day>\d\d?)[a-z]*,? (?:(?P<year>\d{{4}}),? )?)?"
    r"(?:at )?(?P<hour>\d\d?)(?::(?P<minute>\d\d))? ?(?P<half>[ap])m"
    r"(?: \((?P<zone>[\w/+-]+)\))?",
    re.IGNORECASE,
)
_JUST_PASSED = timedelta(minutes=10)
"""The programs round the time, so one that has just passed means today and not tomorrow."""


def reset_time(text: str, now: float) -> float | None:
    """Return the time that the text gives for the limit's end, or None if it gives no valid one."""
    try:
        if found := _TIMESTAMP.search(text):
            return float(found[1])
        if found := _UTC_DATE.search(text):
            return datetime.fromisoformat(f"{found[1]}T{found[2]}Z").timestamp()
        if found := _DURATION.search(text):
            amounts = _AMOUNT.findall(found[0])
            return now + sum(float(count) * _SECONDS[unit[0]] for count, unit in amounts)
        if found := _CLOCK.search(text):
            return _next_occurrence(found, now).timestamp()
    except (ValueError, OSError, ZoneInfoNotFoundError):
        return None
    return None


def _next_occurrence(found: re.Match[str], now: float) -> datetime:
    """Complete a time such as `3pm` or `Sep 20, 12pm`. Without a zone, it is local time."""
    zone = ZoneInfo(found["zone"]) if found["zone"] else None
    earliest = datetime.fromtimestamp(now, zone) - _JUST_PASSED
    hour = int(found["hour"]) % 12 + (12 if found["half"].lower() == "p" else 0)
    moment = earliest.replace(hour=hour, minute=int(found["minute"] or 0), second=0, microsecond=0)
    if found["month"]:
        month = _MONTHS.index(found["month"].lower()) + 1
        is_next_year = earliest.month - month > 6
        year = int(found["year"] or earliest.year + is_next_year)
        return moment.replace(year=year, month=month, day=int(found["day"]))
    if found["weekday"]:
        moment += timedelta(days=_WEEKDAYS.index(found["weekday"].lower()) - moment.weekday())
    if moment < earliest:
        moment += timedelta(days=7 if found["weekday"] else 1)
    return moment
