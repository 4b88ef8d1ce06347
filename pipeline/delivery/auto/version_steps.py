"""Reads the version steps of a dependency update from what Dependabot or Renovate wrote.

A description quotes release notes, which the dependency's authors wrote. So the result is the set
of all steps that are named, each of which a rule must allow: quoted text can add a step, and never
hide one. Both bots put their summary above the first `<details>`, and the quotes below it.
"""

import re
from collections.abc import Iterator
from itertools import takewhile
from typing import Literal

VersionStep = Literal["patch", "minor", "major", "unreadable"]

_BY_SIZE: tuple[VersionStep, ...] = ("patch", "minor", "major", "unreadable")
_LONGEST_LINE = 1000
_VERSION = re.compile(
    r"(?P<operator>\^|~[=>]?|==?|>=)? ?v?(?P<numbers>\d{1,18}(?:\.\d{1,18}){0,3})"
    r"(?P<variant>[-.][a-z][a-z0-9.-]*)?",
    re.ASCII | re.IGNORECASE,
)
_PRERELEASE = re.compile(r"alpha|beta|rc|dev|pre|next|canary|snapshot|\.x", re.IGNORECASE)

_TITLE = re.compile(r" from (?P<old>.+?) to (?P<new>.+?)(?: in .*| \(.*| \[.*)?$")
_TITLE_VERB = re.compile(r"\b(?:bump|update|upgrade) ", re.IGNORECASE)
_BUMPS = re.compile(r" from (?P<old>\S+) to (?P<new>\S+?)\.?(?: |$)")
_UPDATES = re.compile(
    r"Updates `(?P<name>[^`]+)` from (?P<old>\S+) to (?P<new>\S+?)\.?(?: \*\*.*)?"
)
_ROW = re.compile(r"\| (?P<name>[^|]+) \| `(?P<old>[^`]*)` \| `(?P<new>[^`]*)` \|")
_GROUP_SIZE = re.compile(r" with (\d{1,6}) updates?\b")
_DEPENDABOT_CUT = "_Description has been truncated_"
_TRAILER = "\nupdated-dependencies:\n"

_RENOVATE_TABLE = "This PR contains the following updates:"
_ARROW = re.compile(r" (?:->|→|-&gt;) ")
_CHANGE = re.compile(rf"\[?`(?P<old>[^`]+)`{_ARROW.pattern}`(?P<new>[^`]+)`(?:\]\(\S*\))?")
_RENOVATE_TYPES: dict[str, VersionStep] = {"patch": "patch", "minor": "minor", "major": "major"}


def step_between(old: str, new: str) -> VersionStep:
    """Name the step. A range with two ends, a prerelease, a digest or a downgrade is unreadable."""
    first, second = _VERSION.fullmatch(old), _VERSION.fullmatch(new)
    if not (first and second) or first["operator"] != second["operator"]:
        return "unreadable"
    if first["variant"] != second["variant"] or _PRERELEASE.search(second["variant"] or ""):
        return "unreadable"
    before, after = _numbers(first["numbers"]), _numbers(second["numbers"])
    if after <= before:
        return "unreadable"
    if after[0] != before[0]:
        return "major"
    if after[1] != before[1]:
        return "minor" if before[0] else "major"
    return "patch"


def steps_in_description(title: str, body: str) -> frozenset[VersionStep]:
    """Return the steps that a title and a description name. It is empty if they name none."""
    found = _TITLE_VERB.search(title) and _TITLE.search(title[:_LONGEST_LINE])
    in_title = [step_between(found["old"], found["new"])] if found else []
    in_body = (
        _renovate_steps(body)
        if _RENOVATE_TABLE in _summary(body)
        else _dependabot_steps(title, body)
    )
    return frozenset((*in_title, *in_body))


def steps_in_commit(message: str) -> frozenset[VersionStep]:
    """Return the steps that a commit of Dependabot's names. It is empty for any other commit."""
    text, marker, trailer = message.partition(_TRAILER)
    if not marker:
        return frozenset()
    title, _, body = text.partition("\n")
    steps = steps_in_description(title, body)
    return steps | {"major"} if "version-update:semver-major" in trailer else steps


def _numbers(version: str) -> list[int]:
    return [*map(int, version.split(".")), 0, 0, 0][:4]


def _summary(body: str) -> list[str]:
    return _lines(body.partition("<details>")[0])


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.split("\n")]


def _dependabot_steps(title: str, body: str) -> Iterator[VersionStep]:
    summary = _summary(body)
    intros = [line[:_LONGEST_LINE] for line in summary if line.startswith("Bumps ")]
    rows = [row for line in summary if (row := _ROW.fullmatch(line))]
    entries = [
        _UPDATES.fullmatch(line)
        for line in _lines(body)
        if line.startswith(("Updates `", "Removes `"))
    ]
    bumps = [found for line in intros if (found := _BUMPS.search(line))]
    if body.rstrip().endswith(_DEPENDABOT_CUT):
        # Of several updates, only a group's tables show that none was cut off.
        announced = sum(int(size) for line in intros for size in _GROUP_SIZE.findall(line))
        if not (0 < announced <= len(rows) or (bumps and not entries)):
            yield "unreadable"
    listed = max(len({found["name"] for found in each if found}) for each in (rows, entries))
    if any(int(size) > listed for line in (title, *intros) for size in _GROUP_SIZE.findall(line)):
        yield "unreadable"
    for found in (*bumps, *rows, *entries):
        yield step_between(found["old"], found["new"]) if found else "unreadable"


def _renovate_steps(body: str) -> Iterator[VersionStep]:
    summary = _summary(body)
    below = "\n".join(summary[summary.index(_RENOVATE_TABLE) + 1 :]).lstrip().split("\n")
    table = [_cells(line) for line in takewhile(lambda line: line.startswith("|"), below)]
    # A table that was cut at GitHub's limit has no rule below it.
    is_cut = "was truncated" in body and "---" not in below
    if len(table) < 3 or is_cut:
        yield "unreadable"
    for row in table[2:]:
        is_whole = len(row) == len(table[0])
        yield _renovate_step(dict(zip(table[0], row, strict=True))) if is_whole else "unreadable"


def _cells(line: str) -> list[str]:
    return [cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]]


def _renovate_step(row: dict[str, str]) -> VersionStep:
    change = _CHANGE.fullmatch(row.get("Change", ""))
    is_replacement = _ARROW.search(row.get("Package", ""))
    if not change or is_replacement:
        return "unreadable"
    # Renovate knows the installed version behind a range, and so may see a larger step.
    named = _RENOVATE_TYPES.get(row.get("Update", "patch"), "unreadable")
    return max(step_between(change["old"], change["new"]), named, key=_BY_SIZE.index)
