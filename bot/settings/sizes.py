"""Reads and writes amounts of memory or disk space, such as `4G`."""

import re
from typing import Annotated

from pydantic import BeforeValidator

_UNITS = {"": 1, "K": 1 << 10, "M": 1 << 20, "G": 1 << 30, "T": 1 << 40}
_SIZE = re.compile(r"([0-9]{1,16}(?:\.[0-9]{1,9})?) ?(?:([KMGT])(?:I?B)?|B?)")
_SMALLEST, _LARGEST = _UNITS["M"], 1024 * _UNITS["T"]


def parse_size(value: object) -> int:
    """Return the number of bytes. As in systemd and Docker, each unit is 1,024 times the last."""
    found = _SIZE.fullmatch(str(value).strip().upper())
    size = int(float(found[1]) * _UNITS[found[2] or ""]) if found else 0
    if not _SMALLEST <= size <= _LARGEST:
        raise ValueError('must be a size from "1M" to "1024T", such as "512M" or "4G".')
    return size


def spell_size(size: int) -> str:
    """Return the size as it would be written in the settings, to one decimal place."""
    unit = next((unit for unit in "TGM" if size >= _UNITS[unit]), "K")
    return f"{round(size / _UNITS[unit], 1):g}{unit}"


Size = Annotated[int, BeforeValidator(parse_size, json_schema_input_type=str | int)]
