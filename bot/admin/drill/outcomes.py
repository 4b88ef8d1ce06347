"""The ways in which a trial ends other than well, and the checks that raise them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from bot.github.errors import Refused

T = TypeVar("T")

SECONDS_TO_SETTLE = 60
SECONDS_BETWEEN_READS = 2


class Differed(Exception):
    """GitHub did not behave as autoloop expects. The message says what it did."""


class NotTried(Exception):
    """The trial can't be made here. The message says why."""


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Differed(otherwise)


def lacks_permission(refusal: Refused) -> bool:
    return "not accessible by integration" in refusal.message


async def expect_refusal(request: Awaitable[object], status: int, otherwise: str) -> None:
    try:
        await request
    except Refused as refusal:
        if refusal.status == status and not lacks_permission(refusal):
            return
        raise
    raise Differed(otherwise)


async def eventually(
    read: Callable[[], Awaitable[T | None]], otherwise: Exception, seconds: float | None = None
) -> T:
    """Return the first true value that `read` gives, as GitHub shows some changes only later."""
    deadline = time.monotonic() + (SECONDS_TO_SETTLE if seconds is None else seconds)
    while not (value := await read()):
        if time.monotonic() >= deadline:
            raise otherwise
        await asyncio.sleep(SECONDS_BETWEEN_READS)
    return value
