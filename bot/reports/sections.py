"""A part of `status`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

SHOWN = 50
"""A section has at most this many rows, so that `status` costs the same however much is queued."""


@dataclass(frozen=True)
class Section:
    key: str
    """Its name in `--json`."""
    title: str
    columns: Sequence[str]
    """The keys of a row that the table shows."""
    rows: Sequence[Mapping[str, object]]
