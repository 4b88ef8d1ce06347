"""Hands an alert to each repository that has a merged delivery under way."""

import asyncio
import re
from contextlib import suppress
from datetime import datetime

from bot.context.context import Context
from bot.features.delivery import views
from bot.features.delivery.projection import DELIVERIES
from kernel.records import Time
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.delivery.targets.effects import Alerted, SpreadAlert
from pipeline.delivery.targets.state import Alert
from pipeline.places import deliveries_stream

_MOST_DELIVERIES = 10_000
_SINCE = re.compile(r"since: (\S+)")


async def spread_alert(context: Context, effect: SpreadAlert, texts: TextBuffer) -> None:
    store, event = context.store, effect.event
    under_way = DELIVERIES.c.open.is_(True)
    found = await asyncio.to_thread(views.latest_deliveries, store, _MOST_DELIVERIES, under_way)
    repositories = sorted({delivery.item.repo.id for delivery in found if delivery.targets})
    if not repositories:
        return
    detail = await asyncio.to_thread(store.text, event.detail or "")
    alert = Alert(effect.source, event.subject or "", began_at(detail, effect.at))
    messages = (Message(deliveries_stream(repo), Alerted(alert)) for repo in repositories)
    await context.submit(messages, f"an alert from {effect.source}")


def began_at(detail: str, arrived_at: Time) -> Time:
    """Return when an alert began: at the `since:` that opens its detail, or else when it arrived.

    Alertmanager sends an alert late if it was grouped, silenced or inhibited.
    """
    if since := _SINCE.match(detail):
        with suppress(ValueError):
            at = datetime.fromisoformat(since[1])
            if at.tzinfo:
                return min(at.timestamp(), arrived_at)
    return arrived_at
