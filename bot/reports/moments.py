"""Reads a moment as people write it."""

from contextlib import suppress
from datetime import UTC, datetime

from bot.settings.values import MAX_SECONDS, seconds
from kernel.records import Time


def past_moment(text: str, now: Time) -> Time:
    """Parse a date, a time or a duration ago. A time with no zone is in UTC."""
    with suppress(ValueError):
        return now - seconds(text.strip().removesuffix(" ago"))
    return _written_moment(text, "a duration ago such as 2h")


def future_moment(text: str, now: Time) -> Time:
    """Parse a date, a time or a duration from now. A time with no zone is in UTC."""
    try:
        moment = now + seconds(text)
    except ValueError:
        moment = _written_moment(text, "a duration such as 2h")
    if not now < moment <= now + MAX_SECONDS:
        raise ValueError("must be in the future, by at most 365 days.")
    return moment


def _written_moment(text: str, other_form: str) -> Time:
    try:
        moment = datetime.fromisoformat(text.strip())
    except ValueError:
        advice = f"must be a time such as 2030-01-31T09:00Z, a date, or {other_form}."
        raise ValueError(advice) from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def period(since: str, until: str | None, now: Time) -> tuple[Time, Time]:
    """Parse the start and the end of a period. It ends now if `until` is None."""
    moments = {"until": now}
    for name, text in (("since", since), ("until", until)):
        try:
            if text is not None:
                moments[name] = past_moment(text, now)
        except ValueError as error:
            raise ValueError(f"`{name}` {error}") from None
    if moments["since"] > moments["until"]:
        raise ValueError("`since` must come before the end of the period.")
    return moments["since"], moments["until"]
