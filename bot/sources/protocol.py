"""What a source's adapter has to provide."""

import hmac
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from importlib.metadata import entry_points
from typing import Any, Protocol


@dataclass(frozen=True)
class Webhook:
    headers: Mapping[str, str]
    """By their names in lower case."""
    body: bytes


class Adapter(Protocol):
    """Reads one service's webhooks. Plug-ins add theirs to the entry points `autoloop.sources`."""

    def is_genuine(self, webhook: Webhook, secret: str) -> bool:
        """`secret` is never empty."""

    def events(self, webhook: Webhook) -> Iterable[Mapping[str, object]]:
        """With the fields of `POST /v1/events`. They are cut to their limits afterwards."""


def find_adapter(name: str | None) -> Adapter | None:
    points = entry_points(group="autoloop.sources", name=name or "")
    return next((point.load()() for point in points), None)


def same(given: str, right: str) -> bool:
    """In constant time."""
    return hmac.compare_digest(given.encode(errors="replace"), right.encode(errors="replace"))


def dig(value: Any, *keys: str) -> Any:
    """What lies under these keys of a JSON value, or None."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value
