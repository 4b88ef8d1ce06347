"""Catches up by fetching the webhooks that GitHub failed to deliver."""

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlalchemy import select

from bot.context.context import Context
from bot.github import models
from bot.github.client import GitHub
from bot.github.webhooks import BadHook, Listener, messages_for, parse_hook
from bot.store.database import Unavailable
from bot.store.envelopes import Envelope
from bot.store.store import Store
from bot.store.tables import INPUTS
from kernel.records import Time
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline import polling

_MOST_LISTED = 10_000
_AT_A_TIME = 200
_SECONDS_OF_SLEEP = 10

log = logging.getLogger(__name__)


class _Attempt(models.Numbered):
    guid: str
    event: str
    status_code: int
    delivered_at: models.Moment


class _Request(models.ApiModel):
    payload: dict[str, Any] | None = None


class _Contents(models.ApiModel):
    request: _Request


async def announce_start(at: Time, context: Context) -> None:
    """Tell the polling process that the service has started, and when the last webhook came."""
    operator, heard_until = context.operator, 0.0
    if operator.webhook_secret and not operator.poll_seconds:
        heard_until = await asyncio.to_thread(_last_webhook, context.store, at)
    started = polling.ServiceStarted(operator.shadow, bool(operator.webhook_secret), heard_until)
    while True:
        try:
            await context.submit([Message(polling.STREAM, started)], "the service's start")
            return
        except Unavailable as error:  # A full disk must not end the service.
            log.error("Catching up waits. %s", error)
            await asyncio.sleep(2)


async def announce_interruptions(context: Context) -> None:
    """Tell the polling process whenever the database has refused input, or the machine slept."""
    inbox = context.inbox
    while True:
        slept = _seconds_asleep()
        with suppress(TimeoutError):
            await asyncio.wait_for(inbox.refused.wait(), _SECONDS_OF_SLEEP)
        if inbox.refused.is_set() or _seconds_asleep() > slept + _SECONDS_OF_SLEEP:
            inbox.refused.clear()
            await inbox.submit_patiently(
                Envelope(polling.STREAM, polling.Interrupted(), "an interruption")
            )


def _seconds_asleep() -> float:
    """Return a number that grows while the machine is suspended, when only one clock goes on."""
    return time.time() - time.monotonic()


def _last_webhook(store: Store, before: Time) -> Time:
    earlier_webhooks = INPUTS.c.origin.startswith("GitHub's webhook"), INPUTS.c.at < before
    latest = select(INPUTS.c.at).where(*earlier_webhooks).order_by(INPUTS.c.number.desc()).limit(1)
    with store.database.read() as connection:
        return connection.scalar(latest) or 0


async def fetch(
    context: Context,
    github: GitHub,
    listeners: Sequence[Listener],
    effect: polling.FetchMissed,
    texts: TextBuffer,
) -> polling.MissedFetched | polling.NoneMissed | None:
    """Read a batch of failed webhooks from GitHub's log, and pass them to the listeners.

    GitHub is not asked to send them again. Reading keeps their order, and works even when the
    public address does not.
    """
    if not context.operator.webhook_secret:
        return None
    path = "/app/hook/deliveries"
    listed = await github.app.pages(path, _Attempt, most=_MOST_LISTED, status="failure")
    failed = (attempt for attempt in listed if not 200 <= attempt.status_code < 300)
    missed = sorted(
        (attempt for attempt in failed if attempt.id > effect.after), key=lambda attempt: attempt.id
    )
    if not (missed := missed[:_AT_A_TIME]):
        return polling.NoneMissed()
    for attempt in missed:
        if found := await github.app.find(f"{path}/{attempt.id}", _Contents):
            await _submit_webhook(
                context, listeners, attempt, json.dumps(found.request.payload).encode()
            )
    return polling.MissedFetched(len(missed), missed[-1].id)


async def _submit_webhook(
    context: Context, listeners: Sequence[Listener], attempt: _Attempt, body: bytes
) -> None:
    try:
        hook = replace(parse_hook(attempt.event, attempt.guid, body), sent_at=attempt.delivered_at)
    except BadHook as error:
        log.warning("The missed webhook %s is left out. %s", attempt.guid, error)
        return
    texts = context.text_buffer()
    messages = await messages_for(hook, listeners, texts)
    await context.submit(messages, f"a missed webhook, {hook.type}", texts)
