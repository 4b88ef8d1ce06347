"""What one check found."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Literal

from bot.errors import Failure
from bot.reports.views import iso
from bot.runtime.performing import Postponed


@dataclass(frozen=True)
class Finding:
    check: str
    state: Literal["ok", "warning", "failed"]
    text: str
    """Unless it is `ok`, the cause and then the fix."""


async def examine(check: str, looks: AsyncIterator[Finding]) -> list[Finding]:
    """A check that breaks off is a finding too, and the others go on."""
    found: list[Finding] = []
    try:
        async for finding in looks:
            found.append(finding)
    except Postponed as limit:
        text = f"GitHub's rate limit is used up. Try again after {iso(limit.until)}."
        found.append(Finding(check, "failed", text))
    except (Failure, OSError) as error:
        found.append(Finding(check, "failed", str(error)))
    return found
