"""Reads a past moment as people write it."""

from contextlib import suppress
from datetime import UTC, datetime

from bot.settings.values import seconds
from kernel.records import Time


def past_moment(text: str, now: Time) -> Time:
    """Parse a date, a time or a duration ago. A time with no zone is in UTC."""
    with suppress(ValueError):
        return now - seconds(text.strip().removesuffix(" ago"))
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        raise ValueError(
            "must be a time such as 2030-01-31T09:00Z, a date, or a duration ago such as 2h."
        ) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
