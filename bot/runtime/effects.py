"""Does one effect by calling its handler, and submits the result or the failure as an input."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from bot.errors import Failure
from bot.runtime import counters
from bot.runtime.inbox import Inbox
from bot.store import outbox
from bot.store.database import Unavailable
from bot.store.envelopes import Claim, Envelope
from bot.store.store import Store
from kernel.budgets import paused
from kernel.outcomes import RunEnded, RunError
from kernel.records import Effect, Input, Time
from kernel.retries import EffectFailed
from kernel.state import Notice
from kernel.text import Text, TextBuffer
from kernel.threads import RunAgent, TidyThread
from kernel.timers import Later

AnEffect = TypeVar("AnEffect", bound=Effect)
EffectHandler = Callable[[AnEffect, TextBuffer], Awaitable[Input | None]]
Scrub = Callable[[str], str]
_KNOWN = Failure | OSError

log = logging.getLogger(__name__)


class Postponed(Exception):
    """A handler raises this to be called again at `until`, as at a rate limit. It is no failure.

    The operator is told `notice`, at most once a day for its key.
    """

    def __init__(self, until: Time, notice: Notice | None = None) -> None:
        self.until, self.notice = until, notice


class PermanentError(Failure):
    """The effect has failed, and trying again can't help."""


class Cancelled(PermanentError):
    """The effect can't be done because of what a person chose to do, so nobody is alarmed."""


class ScrubbingTextBuffer(TextBuffer):
    """A text buffer that removes secrets from each text that is put into it."""

    def __init__(self, scrub: Scrub) -> None:
        super().__init__()
        self._scrub = scrub

    def put(self, body: str) -> Text:
        return super().put(self._scrub(body))


def cause_of(error: Exception, scrub: Scrub) -> str:
    """Describe an error for a person.

    The text is scrubbed before it is cut, since half a secret would not be recognised.
    """
    kind = type(error).__name__
    return scrub((str(error) or kind) if isinstance(error, _KNOWN) else f"{kind}: {error}")[:1000]


class EffectHandlers:
    """The handler for each kind of effect."""

    def __init__(self, store: Store, inbox: Inbox, scrub: Scrub) -> None:
        self._store, self._inbox, self._scrub = store, inbox, scrub
        self._by_kind: dict[type[Effect], EffectHandler[Any]] = {Later: _return_input}
        self._running: set[asyncio.Future[None]] = set()
        self._stopping = False

    def add(self, kind: type[AnEffect], handler: EffectHandler[AnEffect]) -> None:
        self._by_kind[kind] = handler

    async def wind_down(self, seconds: float) -> None:
        """Start no more effects, and wait up to `seconds` for the running ones.

        Agents' runs are not waited for, because they would take too long.
        """
        self._stopping = True
        if self._running:
            await asyncio.wait(self._running, timeout=seconds)

    async def perform(self, claim: Claim) -> None:
        ended: asyncio.Future[None] = asyncio.Future()
        if self._stopping:
            # The service is stopping, so wait here until this task is cancelled. The effect stays
            # in the outbox for the next start.
            await ended
        if not isinstance(claim.effect, RunAgent):
            self._running.add(ended)
        try:
            with counters.EFFECT_SECONDS.labels(claim.effect.tag).time():
                result = await self._attempt(claim)
            counters.EFFECTS.labels(claim.effect.tag, result).inc()
        finally:
            self._running.discard(ended)
            ended.set_result(None)

    async def _attempt(self, claim: Claim) -> str:
        """Try the effect once, and return a word for the outcome, which the metrics count."""
        texts = ScrubbingTextBuffer(self._scrub)
        if claim.machine_is_gone:
            await self._settle_failure(claim, _without_its_machine(claim), texts)
            return "failed"
        try:
            handler = self._by_kind.get(type(claim.effect))
            if handler is None:
                raise PermanentError("Nothing here can do that. Is the GitHub App set up?")
            result = await self._end_if_paused(claim) or await handler(claim.effect, texts)
            await self._settle(claim, result, texts)
        except Postponed as postponed:
            if postponed.notice:
                await self._inbox.tell_once_a_day(postponed.notice)
            await self._postpone(claim, postponed.until)
            return "postponed"
        except Unavailable:
            raise  # An outage is not the effect's failure, and uses up none of its attempts.
        except Exception as error:
            await self._settle_failure(claim, self._failed(claim, error), texts)
            return "failed"
        return "done"

    async def _end_if_paused(self, claim: Claim) -> RunEnded | None:
        """Return the result that ends a run unstarted, if a pause covers the run.

        The pause may have begun while the run waited for a machine, a rate limit or a restart.
        """
        if not isinstance(claim.effect, RunAgent):
            return None
        run, pauses = claim.effect.run, await asyncio.to_thread(self._store.pauses)
        # The clock of the machine that admitted the run may be ahead of this one's.
        now = max(self._store.clock(), claim.due)
        hold = paused(run.job, pauses, now)
        return RunEnded(run.number, run.attempt, RunError("paused", hold.reason)) if hold else None

    def _failed(self, claim: Claim, error: Exception) -> EffectFailed:
        while isinstance(error, ExceptionGroup):
            error = error.exceptions[0]
        cause = cause_of(error, self._scrub)
        tag, stream = claim.effect.tag, claim.stream
        fields = {"effect": tag, "stream": stream, "attempt": claim.attempt}
        log.warning(
            "%s in %s failed: %s",
            tag,
            stream,
            cause,
            exc_info=None if isinstance(error, _KNOWN) else error,
            extra=fields,
        )
        return EffectFailed(
            claim.effect,
            claim.attempt,
            cause,
            final=isinstance(error, PermanentError),
            expected=isinstance(error, Cancelled),
        )

    async def _settle_failure(self, claim: Claim, failed: Input, texts: TextBuffer) -> None:
        try:
            await self._settle(claim, failed, texts)
        except Exception:
            if not isinstance(claim.effect, RunAgent):
                title = f"The outcome of {claim.effect.tag} in {claim.stream} can't be stored"
                await self._inbox.tell_of_bug(title, "It is tried again and again.")
                raise
            title = f"The end of R{claim.effect.run.number} can't be stored"
            log.exception("%s", title)
            await self._inbox.tell_of_bug(title, "Stop the run, or it is done again at a restart.")
            # Wait for ever: the row is still due, and no budget would count the repeated runs.
            await asyncio.Future()

    async def _settle(self, claim: Claim, result: Input | None, texts: TextBuffer) -> None:
        origin = f"the result of {claim.effect.tag}"
        envelope = Envelope(
            stream=claim.stream,
            input=result,
            origin=origin,
            texts=texts.bodies,
            hops=claim.hops,
            cause=claim.cause,
            settles=claim,
        )
        await self._inbox.submit_patiently(envelope)

    async def _postpone(self, claim: Claim, until: Time) -> None:
        def write() -> None:
            with self._store.database.write() as connection:
                outbox.postpone(connection, claim, until)

        await self._inbox.write(write)


def _without_its_machine(claim: Claim) -> Input:
    """Return the failure of an effect that can only be done by a machine that is gone."""
    effect, cause = claim.effect, f"The machine {claim.effect.machine} is gone."
    if isinstance(effect, RunAgent):
        return RunEnded(effect.run.number, effect.run.attempt, RunError("machine_gone", cause))
    return EffectFailed(effect, claim.attempt, cause, expected=isinstance(effect, TidyThread))


async def _return_input(later: Later, texts: TextBuffer) -> Input:
    return later.input
