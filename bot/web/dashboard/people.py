"""Keeps up with what the people who signed in with GitHub may see and do."""

import asyncio
import logging

from cachetools import TTLCache

from bot.context.context import Context
from bot.errors import Failure
from bot.github.errors import Refused, Uninstalled
from bot.github.reader import Cache
from bot.github.repo_settings import settings_of
from bot.github.sign_in import Person, read_person
from bot.runtime.effects import Postponed
from bot.store import github_sessions
from bot.store.access import Access, Scope
from bot.web.bodies import Rejected
from pipeline.settings import BadSettings, Settings

SECONDS_TRUSTED = 120
"""GitHub is asked again after this long, so access that was taken away ends within that time."""
_SECONDS_AFTER_FAILURE = 15
"""An open page reloads every three seconds, and GitHub may ban an App that ignores a rate limit."""
_MOST_SESSIONS = 10_000

log = logging.getLogger(__name__)


class GitHubSilent(Rejected):
    def __init__(self) -> None:
        super().__init__(503, "GitHub can't be asked what you have access to. Try again shortly.")


def access_of(person: Person) -> Access:
    return Access(read=Scope(repos=frozenset(person.readable)), write=Scope(repos=person.writable))


class People:
    def __init__(self, context: Context) -> None:
        self._context, self._responses = context, Cache()
        self._lookups: TTLCache[str, asyncio.Task[Person | None]] = TTLCache(
            _MOST_SESSIONS, SECONDS_TRUSTED, context.clock
        )
        self._failed: TTLCache[str, bool] = TTLCache(
            _MOST_SESSIONS, _SECONDS_AFTER_FAILURE, context.clock
        )

    async def find(self, cookie: str) -> Person | None:
        """Return who has this cookie, or None if their session is over.

        If GitHub doesn't answer, the request is refused. An old answer is never used in its place.
        """
        token = await asyncio.to_thread(github_sessions.find_token, self._context.store, cookie)
        if token is None:
            return None
        session = github_sessions.digest_of(cookie)
        if session in self._failed:
            raise GitHubSilent
        if (lookup := self._lookups.get(session)) is None:
            lookup = self._lookups[session] = asyncio.create_task(self._look_up(cookie, token))
        try:
            return await asyncio.shield(lookup)  # Other requests may be waiting for it too.
        except (Failure, Postponed) as error:
            log.warning("A visitor's access could not be read. %s", error)
            self._lookups.pop(session, None)
            self._failed[session] = True
            raise GitHubSilent from None

    async def _look_up(self, cookie: str, token: str) -> Person | None:
        context = self._context
        try:
            return await read_person(context.operator, context.clock, self._responses, token)
        except Refused as refusal:
            if refusal.status != 401:
                raise
        await asyncio.to_thread(github_sessions.end, context.store, cookie)
        return None


async def vet(context: Context, person: Person, repo_id: int) -> Settings | BadSettings:
    """Make the checks that a comment's command gets, and return the repository's settings.

    GitHub is asked afresh, so nobody acts on access that they have just lost.
    """
    assert context.github
    try:
        repo = await context.github.find_repo(person.readable[repo_id])
        api = context.github.repo(repo)
        if repo.id != repo_id or not await api.can_write(person.login):
            raise Rejected(403, "That needs write access to the repository.")
        return await settings_of(api)
    except Uninstalled as error:
        raise Rejected(403, str(error)) from None
    except (Failure, Postponed) as error:
        log.warning("The access of %s could not be read. %s", person.login, error)
        raise GitHubSilent from None
