"""Keeps a `login` file usable while turns renew it. A refresh token works only once."""

import asyncio
import fcntl
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from pathlib import Path

from bot.settings.rules_schema import AgentSettings


@asynccontextmanager
async def sole_use_of_login(agent: AgentSettings) -> AsyncIterator[None]:
    """Wait until no other turn, in any process, has the agent's `login`, and hold it."""
    with ExitStack() as stack:
        with suppress(OSError):  # `logged_in` reports a file that can't be read.
            if agent.login:
                file = stack.enter_context(Path(agent.login).expanduser().open("rb"))
                while not _try_lock(file.fileno()):
                    await asyncio.sleep(0.1)
        yield


def _try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def renewed(lent: object, returned: object) -> object | None:
    """Return the login with the renewal that a turn made, or None if it replaced no token.

    Both are parsed JSON. The agent may have written anything, and the operator's own programs read
    the result. So a renewal can change and add plain values, but can neither remove one nor add an
    object, which might describe another account or server.
    """
    merged = _merged(lent, returned)
    return merged if _has_new_text(lent, merged) else None


def _merged(lent: object, returned: object) -> object:
    if not isinstance(lent, dict):
        return returned if _is_plain(returned) and returned not in (None, "") else lent
    if not isinstance(returned, dict):
        return lent
    added = {key: value for key, value in returned.items() if _is_plain(value)}
    return added | {key: _merged(value, returned.get(key)) for key, value in lent.items()}


def _is_plain(value: object) -> bool:
    return all(map(_is_plain, value)) if isinstance(value, list) else not isinstance(value, dict)


def _has_new_text(lent: object, merged: object) -> bool:
    if isinstance(lent, dict) and isinstance(merged, dict):
        return any(_has_new_text(value, merged[key]) for key, value in lent.items())
    return isinstance(lent, str) and isinstance(merged, str) and merged != lent
