"""Bounds the memory that the service needs to parse JSON from a sandbox."""

MOST_VALUES = 2_000_000
"""Parsed, `[],` takes twenty times its bytes, so a limit on bytes alone is not enough."""


def refuse_too_many_values(data: bytes) -> None:
    """Raise `ValueError` if the JSON may hold more than `MOST_VALUES` values.

    Signs inside strings count too. No model's context has room for that many.
    """
    if sum(map(data.count, (b",", b"[", b"{"))) > MOST_VALUES:
        raise ValueError(f"it has more than {MOST_VALUES:,} commas and opening brackets")
