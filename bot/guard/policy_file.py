"""A policy as JSON, on its way from the service to the guard that runs beside an agent."""

import json
from dataclasses import asdict
from pathlib import Path

from bot.errors import BadUsage
from pipeline.guard.policy import Policy

POLICY_VARIABLE = "AUTOLOOP_GUARD"
"""Holds the path of the policy file."""

_MODES = ("unattended", "cautious", "balanced", "autonomous")


def policy_to_json(policy: Policy) -> str:
    return json.dumps(asdict(policy))


def policy_from_json(text: str | bytes) -> Policy:
    """Raises `ValueError` for anything but a whole, valid policy: a default could allow more."""
    given = json.loads(text)
    blank = asdict(Policy(root="/"))
    if not isinstance(given, dict) or given.keys() != blank.keys():
        raise ValueError(f"it must have exactly the keys {', '.join(blank)}")
    for key, value in given.items():
        if isinstance(value, list) and all(isinstance(item, str) for item in value):
            given[key] = tuple(value)
        if type(given[key]) is not type(blank[key]):
            raise ValueError(f"`{key}` has the wrong type")
    if given["mode"] not in _MODES:
        raise ValueError(f"`mode` must be one of {', '.join(_MODES)}")
    if not all(path.startswith("/") for path in (given["root"], *given["readable"])):
        raise ValueError("its paths must be absolute")
    return Policy(**given)


def read_policy(path: str) -> Policy:
    try:
        return policy_from_json(Path(path).read_bytes())
    except (OSError, ValueError) as error:
        raise BadUsage(
            f"Nothing may run: the guard can't use its policy {path}: {error}"
        ) from error
