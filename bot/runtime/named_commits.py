"""The commits that any stream knows of, so that a check on another can be dropped unparsed.

Most of a busy repository's webhooks are about checks, and few of those concern autoloop. A process
can only care about a commit that one of its facts has named. So this set is filled from the stored
states once, and from each new fact after that. It errs towards knowing a commit.
"""

import asyncio
import re
from collections.abc import Sequence

from cachetools import LRUCache
from sqlalchemy import select

from bot.store.database import Unavailable
from bot.store.envelopes import Outcome
from bot.store.store import Store
from bot.store.tables import STREAMS

_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")
_REMEMBERED = 20_000


class NamedCommits:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._named: LRUCache[str, bool] = LRUCache(_REMEMBERED)
        self._is_complete = False

    def __contains__(self, sha: object) -> bool:
        return not self._is_complete or self._named.get(str(sha), False)

    def note(self, outcomes: Sequence[Outcome]) -> None:
        for outcome in outcomes:
            for fact in outcome.facts:
                self._named.update(dict.fromkeys(_COMMIT.findall(repr(fact)), True))

    async def load(self) -> None:
        """Read the stored states. Where other processes write too, the set is never complete."""
        if self._store.database.shared:
            return
        try:
            stored = await asyncio.to_thread(self._read)
        except Unavailable:
            return  # Then every check is parsed, which is only slower.
        self._named.update(dict.fromkeys(stored, True))
        self._is_complete = len(stored) < _REMEMBERED // 2

    def _read(self) -> set[str]:
        with self._store.database.read() as connection:
            states = connection.scalars(select(STREAMS.c.state).execution_options(yield_per=100))
            return {sha for state in states for sha in _COMMIT.findall(state)}
