"""Finds the version in what a site answered."""

import json
import re
from collections.abc import Iterable

import regex

LONGEST_VERSION = 200
PATTERN_SECONDS = 1.0


class Problem(Exception):
    """The site shows no version. The message continues "The endpoint" and quotes nothing."""


def from_field(body: str, field: str) -> str:
    """Return the text at `field` in a JSON body: `build.commit`, `apps[0].sha` or `apps.0.sha`."""
    value = _at(_parse(body), field)
    if not isinstance(value, str):
        raise Problem("has no text at `live.field`")
    return value


def unmet_requirement(body: str, require: Iterable[tuple[str, str]]) -> str | None:
    """Return the first path of `live.require` that lacks its value in a JSON body, if one does."""
    document = _parse(body)
    for path, wanted in require:
        try:
            value = _at(document, path)
        except Problem:
            return path
        if (value if isinstance(value, str) else json.dumps(value)) != wanted:
            return path
    return None


def _parse(body: str) -> object:
    try:
        # Numbers stay as written: `1234e56` is a commit, and `1.10` is not `1.1`.
        return json.loads(body, parse_int=str, parse_float=str)
    except (ValueError, RecursionError):
        raise Problem("is not JSON") from None


def _at(value: object, path: str) -> object:
    steps = re.findall(r"[^.\[\]]+", path.removeprefix("$."))
    while steps:
        value, steps = _descend(value, steps)
    return value


def _descend(value: object, steps: list[str]) -> tuple[object, list[str]]:
    """Go one level into a JSON value. Return what is there, and the rest of the path."""
    if isinstance(value, list) and re.fullmatch(r"[0-9]{1,9}", steps[0]):
        if int(steps[0]) < len(value):
            return value[int(steps[0])], steps[1:]
    elif isinstance(value, dict):
        # A key may hold dots itself, as `git.commit.id` does in Java's build properties.
        for taken in range(1, len(steps) + 1):
            if (key := ".".join(steps[:taken])) in value:
                return value[key], steps[taken:]
    raise Problem("has nothing at `live.field`")


def from_pattern(body: str, pattern: str) -> str:
    """Return the pattern's first group, or the whole match if it has no group.

    The search may take a second, so call this in a thread. The time-out does not cover compiling,
    so the settings refuse a pattern that is slow to compile.
    """
    try:
        found = regex.search(pattern, body, timeout=PATTERN_SECONDS, concurrent=True)
    except (TimeoutError, MemoryError):
        raise Problem("takes too long to search with `live.pattern`") from None
    except (regex.error, ValueError, RecursionError):
        raise Problem("can't be searched: `live.pattern` is not a regular expression") from None
    if found is None or (value := found[1 if found.re.groups else 0]) is None:
        raise Problem("has no match for `live.pattern`")
    return value


def as_version(value: str) -> str:
    value = value.strip().strip('"')
    if not value:
        raise Problem("shows an empty version")
    if len(value) > LONGEST_VERSION or not value.isprintable():
        raise Problem(f"shows no version: not one line of at most {LONGEST_VERSION} characters")
    return value
