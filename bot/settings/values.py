"""Parses single values as people write them: durations, switches, choices and addresses.

The text of a `ValueError` from here completes a sentence that starts with the key's name.
"""

import re
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from typing import TypeVar
from unicodedata import normalize
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

YES = ("true", "yes", "on")
NO = ("false", "no", "off")
MAX_SECONDS = 365 * 86400

_Choice = TypeVar("_Choice", bound=str)
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_NUMBER = r"[0-9]{1,12}(?:\.[0-9]{1,9})?"
_UNIT = r"s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?"
_SPAN = rf"({_NUMBER}) ?({_UNIT}) ?"
_SECRET_NAME = re.compile(
    r"(^|_)(API_?KEY|KEY|TOKEN|SECRET|PASSWORD|PASSWD|PAT|CREDENTIALS?)$|AUTOLOOP_SECRET_"
    r"|(^|_)(SECRET|PASSWORD|API_KEY|TOKEN)_(?!.*(PATH|FILE|DIR|URL|NAME|ID)$)",
    re.IGNORECASE,
)


def seconds(value: object) -> float:
    """Parse a duration, such as `90`, `20m` or `1h 30m`, into seconds."""
    text = " ".join(str(value).lower().split())
    if re.fullmatch(_NUMBER, text):
        total = float(text)
    elif re.fullmatch(f"(?:{_SPAN}){{1,4}}", text):
        total = sum(float(number) * _UNITS[unit[0]] for number, unit in re.findall(_SPAN, text))
    else:
        raise ValueError("must be a duration such as 90s, 20m, 2h or 3d, or a number of seconds.")
    if total > MAX_SECONDS:
        raise ValueError("must be at most 365d.")
    return total


def time_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        hint = did_you_mean(name, available_timezones())
        raise ValueError(f"must be an IANA time zone, such as Europe/Berlin.{hint}") from None
    return name


def switch(value: object) -> bool:
    text = str(value).strip().lower()
    if text not in (*YES, *NO, "1", "0"):
        raise ValueError("must be true or false.")
    return text in (*YES, "1")


def one_of(*choices: _Choice) -> Callable[[object], _Choice]:
    """Return a parser that accepts one of the choices, in any letter case or character width."""

    def parse(value: object) -> _Choice:
        text = normalize("NFKC", value).strip().lower() if isinstance(value, str) else ""
        for choice in choices:
            if choice == text:
                return choice
        listed = f"{', '.join(choices[:-1])} or {choices[-1]}"
        raise ValueError(f"must be {listed}.{did_you_mean(text, choices)}")

    return parse


def http_url(text: str) -> str:
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not text.isprintable() or re.search(r"[ \\]", text):
        raise ValueError("must be an address that starts with https:// or http://, with no spaces.")
    if "@" in urlsplit(text).netloc:
        raise ValueError("must not hold a user name or a password.")
    return text


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that suggests the nearest choice, or no text if none is near."""
    spellings = {choice.lower(): choice for choice in choices}
    nearest = get_close_matches(word[:100].lower(), spellings, n=1)
    return f" Did you mean `{spellings[nearest[0]]}`?" if nearest else ""


def looks_secret(name: str, value: str) -> bool:
    """Return whether a variable seems to hold a secret.

    A short value never counts, because it would be found and redacted in ordinary text.
    """
    return len(value) >= 8 and bool(_SECRET_NAME.search(name))
