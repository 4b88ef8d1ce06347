"""Delivery: from a label to proof that the commit is live."""

from __future__ import annotations

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from bot.delivery import views
from bot.delivery.index import DELIVERIES, DELIVERIES_PROJECTION
from bot.features import Feature
from kernel.text import Shelf
from kernel.turn import Message
from pipeline.delivery import story
from pipeline.delivery.effects import WakeAll, Woken
from pipeline.delivery.process import DeliveryProcess, wake_after_a_pause
from pipeline.places import deliveries_stream

if TYPE_CHECKING:
    from bot.runtime.service import Service

_MOST_WOKEN = 10_000


async def _wake_paused(service: Service, effect: WakeAll, shelf: Shelf) -> None:
    under_way = DELIVERIES.c.open.is_(True)
    found = await asyncio.to_thread(views.latest_deliveries, service.store, _MOST_WOKEN, under_way)
    paused = (it.item for it in found if it.steps.merge.on == "pause")
    wakes = (Message(deliveries_stream(item.repo.id), Woken(item.number)) for item in paused)
    await service.submit(wakes, "the end of a pause")


def _install(service: Service) -> None:
    service.performers.add(WakeAll, partial(_wake_paused, service))
    if service.github:
        from bot.delivery.wiring import install

        install(service, service.github)


FEATURE = Feature(
    processes={"deliveries": DeliveryProcess()},
    followers=(wake_after_a_pause,),
    projections=(DELIVERIES_PROJECTION,),
    install=_install,
    narrate=story.narrate,
    related=story.related,
    standing=views.standing,
    overview=views.overview,
)
