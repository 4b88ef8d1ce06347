"""The model-labelled pull requests on which `autoloop try --review` scores a reviewer."""

import tomllib
from collections.abc import Mapping
from dataclasses import dataclass
from importlib.resources import files
from typing import Any

_ZONES = 300
_RATES = "shop/rates.py"


@dataclass(frozen=True, kw_only=True)
class Sample:
    title: str
    body: str
    before: Mapping[str, str]
    """Every file of the base, by its path."""
    after: Mapping[str, str]
    fault: str | None
    """What is wrong with it, or None if it is clean. The reviewer is never told."""
    places: tuple[tuple[str, int], ...]
    """The paths and lines where a finding about the fault belongs."""


def load_samples() -> list[Sample]:
    source = files("bot.admin.trial").joinpath("samples.toml").read_text(encoding="utf-8")
    written = tomllib.loads(source)
    project = written["files"]
    return [
        *(_sample(pull, project, _edited(project, pull["edits"])) for pull in written["pulls"]),
        _long_rename(project, is_faulty=False),
        _long_rename(project, is_faulty=True),
    ]


def _edited(project: Mapping[str, str], edits: list[dict[str, str]]) -> dict[str, str]:
    after = dict(project)
    for edit in edits:
        text = after.get(edit["path"], "")
        if "old" in edit:
            head, tail = text.split(edit["old"])
        else:
            head, tail = text, ""
        after[edit["path"]] = head + edit["new"] + tail
    return after


def _sample(pull: Mapping[str, Any], before: Mapping[str, str], after: Mapping[str, str]) -> Sample:
    return Sample(
        title=pull["title"],
        body=pull["body"],
        before=before,
        after=after,
        fault=pull.get("fault"),
        places=tuple(
            (path, after[path].count("\n", 0, after[path].index(text)) + 1)
            for path, text in pull.get("places", ())
        ),
    )


def _long_rename(project: Mapping[str, str], is_faulty: bool) -> Sample:
    """Rename an argument of many functions. The diff is too long to be read in one call."""
    before, after = _rates("w"), _rates("kilograms")
    pull: dict[str, Any] = {
        "title": "Name the unit of a parcel's weight",
        "body": "Renames `w` to `kilograms`. The arguments are positional, and no rate changes.",
    }
    if is_faulty:
        start, _, end = after.rpartition(" + ")
        after = f"{start} - {end}"
        pull |= {"fault": "A sign is flipped at the end of a long diff"}
        pull |= {"places": [(_RATES, " - ")]}
    return _sample(pull, {**project, _RATES: before}, {**project, _RATES: after})


def _rates(weight: str) -> str:
    return "\n\n".join(
        f"def rate_for_zone_{zone}({weight}, /):\n"
        f"    return {400 + zone * 37 % 500} + {20 + zone * 13 % 70} * {weight}\n"
        for zone in range(1, _ZONES + 1)
    )
