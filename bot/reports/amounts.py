"""Writes durations, money and shares for people to read."""


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{round(seconds / size)} {unit}"
    return f"{round(seconds)} s"


def dollars(amount: float | None) -> str:
    return "unknown" if amount is None else f"${amount:,.2f}".removesuffix(".00")


def percent(share: float) -> str:
    return f"{share * 100:.1f}".removesuffix(".0") + "%"
