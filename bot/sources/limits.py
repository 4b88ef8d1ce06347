"""Cuts another service's event to our limits, since we can't ask for a shorter one."""

import re
from collections.abc import Callable, Mapping
from hashlib import sha256
from urllib.parse import quote


def fit(event: Mapping[str, object], scrub: Callable[[str], str]) -> dict[str, object]:
    """Return the event's fields within their limits, with secrets scrubbed from the texts."""

    def text(key: str) -> str:
        value = event.get(key)
        return "" if value is None else str(value)

    def cut(key: str, limit: int) -> str:
        whole = scrub(text(key))  # Once cut, half a secret would not be recognised.
        return whole if len(whole) <= limit else f"{whole[: limit - 1]}…"

    id = text("id")
    link = quote(text("link"), safe=":/?#[]@!$&()*+,;=%", errors="replace")
    return {
        **event,
        "id": id if len(id) <= 200 else sha256(id.encode(errors="replace")).hexdigest(),
        "type": re.sub(r"[^a-z0-9_.-]", "_", text("type").lower())[:64],
        "subject": _subject(text("subject")),
        "summary": cut("summary", 200),
        "detail": cut("detail", 4000),
        "link": link if re.fullmatch(r"https?://.{1,492}", link) and scrub(link) == link else None,
    }


def _subject(name: str) -> str:
    """Return a name as a subject. If that loses letters, a hash keeps it apart from other names."""
    plain = re.sub(r"[^A-Za-z0-9#._:/@-]", "-", name)
    if name.isascii() and len(name) <= 100:
        return plain
    return f"{plain[-91:]}-{sha256(name.encode(errors='replace')).hexdigest()[:8]}"
