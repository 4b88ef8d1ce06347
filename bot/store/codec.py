"""Records as JSON. A record is an object whose `$` is its tag; a dict is a list of pairs."""

import json
from typing import Any

from bot.errors import Failure
from kernel.records import RECORDS, Record


def encode(record: Record) -> str:
    return _ENCODER.encode(_plain(record))


def decode(data: str) -> Any:
    return _DECODER.decode(data)


def _plain(value: Any) -> Any:
    if isinstance(value, Record):
        return {"$": value.tag} | {name: _plain(item) for name, item in vars(value).items()}
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {"pairs": [[key, _plain(item)] for key, item in value.items()]}
    return value


def _rich(plain: dict[str, Any]) -> Any:
    tag = plain.pop("$", None)
    if tag is None:
        return {key: _frozen(item) for key, item in plain["pairs"]}
    if tag not in RECORDS:
        raise Failure(f"The database holds a `{tag}`, which this version doesn't know. Upgrade.")
    for name, item in plain.items():
        if type(item) is list:
            plain[name] = _frozen(item)
    return RECORDS[tag](**plain)


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if type(value) is list else value


_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
_DECODER = json.JSONDecoder(object_hook=_rich)
