"""Reads the token counts out of a model's answer while it passes, streamed or not."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from bot.agents.model_proxy.screening import Json
from bot.agents.model_proxy.vendors import Api

BYTES_PER_TOKEN = 4
"""The rule of thumb for an answer that ends before the vendor has reported its counts."""
_LAST_EVENTS = ("message_delta", "response.completed", "response.incomplete", "response.failed")
_COUNT_NAMES: dict[Api, tuple[str, str]] = {
    "messages": ("input_tokens", "output_tokens"),
    "responses": ("input_tokens", "output_tokens"),
    "chat": ("prompt_tokens", "completion_tokens"),
}


@dataclass
class UsageReader:
    """Collects what one successful answer says about its cost."""

    api: Api
    streamed: bool
    request_bytes: int
    model: str | None = None
    """The model that answered, which a gateway may have chosen."""
    tier: dict[str, str] = field(default_factory=dict)
    """What the answer says about its speed and tier, which change the price."""
    complete: bool = False
    """Whether the vendor's final counts have arrived."""
    _reported: Json = field(default_factory=dict)
    _pending: bytearray = field(default_factory=bytearray)
    _written: int = 0
    _failed: bool = False

    @property
    def pending_bytes(self) -> int:
        return len(self._pending)

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if self.streamed and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                self._read(line)

    def finish(self) -> None:
        """Read what is left at the answer's end. If it is not streamed, that is all of it."""
        rest, self._pending = self._pending, bytearray()
        self._read(rest)
        if not self.streamed:
            self._written = len(rest)

    def usage(self) -> Json:
        """Return the vendor's `usage` object, with an estimate for each count that never came."""
        input_name, output_name = _COUNT_NAMES[self.api]
        usage = dict(self._reported)
        # Vendors don't bill a call that fails before it has written anything.
        estimate = 0 if self._failed and not self._written else self.request_bytes
        if not _is_count(usage.get(input_name)):
            usage[input_name] = estimate // BYTES_PER_TOKEN
        reported = usage[output_name] if _is_count(usage.get(output_name)) else None
        if reported is None or not self.complete:
            usage[output_name] = max(reported or 0, self._written // BYTES_PER_TOKEN)
        return usage

    def _read(self, text: bytearray) -> None:
        if self.streamed and not text.startswith(b"data:"):
            return
        with suppress(ValueError, RecursionError):  # The last line of a chat is `data: [DONE]`.
            event = json.loads(text.removeprefix(b"data:"))
            if isinstance(event, dict):
                self._take(event)

    def _take(self, event: Json) -> None:
        self._written += _text_length(event.get("delta")) + _text_length(event.get("choices"))
        self._failed |= event.get("type") in ("error", "response.failed") or "error" in event
        answer = event.get("message") or event.get("response")
        answer = answer if isinstance(answer, dict) else event
        if isinstance(model := answer.get("model"), str):
            self.model = model
        if isinstance(usage := answer.get("usage"), dict):
            # The counts are running totals, and a later event may leave out what has not changed.
            self._reported |= {name: count for name, count in usage.items() if count is not None}
            self.complete = not self.streamed or _is_last(event)
        for name in ("service_tier", "speed"):
            if isinstance(value := answer.get(name) or self._reported.get(name), str):
                self.tier[name] = value


def _is_last(event: Json) -> bool:
    if isinstance(choices := event.get("choices"), list):
        return all(isinstance(choice, dict) and choice.get("finish_reason") for choice in choices)
    return event.get("type") in _LAST_EVENTS


def _is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def _text_length(value: Any) -> int:
    """Return the length of the text that the model wrote in a part of an event."""
    if isinstance(value, dict):
        labels = ("type", "role", "id", "signature", "finish_reason", "stop_reason")
        return sum(_text_length(inner) for key, inner in value.items() if key not in labels)
    if isinstance(value, list):
        return sum(map(_text_length, value))
    return len(value) if isinstance(value, str) else 0
