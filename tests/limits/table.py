"""The table in docs/limits.md."""

import re
from pathlib import Path

UNITS = {"KiB": 2**10, "MiB": 2**20, "kB": 10**3, "MB": 10**6, "minutes": 60, "days": 86400}


def documented():
    """Each limit by its words, in bytes, seconds, characters or things."""
    manual = (Path(__file__).parents[2] / "docs/limits.md").read_text()
    rows = [line.split("|")[2:4] for line in manual.splitlines() if line.startswith("| ")][1:]
    limits = {what.strip(): _number(limit.strip()) for what, limit in rows}
    assert len(limits) == len(rows)
    return limits


def _number(text):
    digits, unit = re.fullmatch(r"([\d,.]+) ?(.*)", text).groups()
    number = float(digits) if "." in digits else int(digits.replace(",", ""))
    return number / 100 if unit == "%" else number * UNITS.get(unit, 1)
