"""Delivery takes a labelled pull request through review, checks, merge and deploy until it is live.

The decisions are made in `pipeline.delivery`. This package reads GitHub for them (`observer` and
the modules that it calls) and carries them out (`handlers` lists the effect handlers).
"""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bot.context.feature import Feature, Wiring, handle, join
from bot.features.delivery import place, views
from bot.features.delivery.flaky import FLAKY_PROJECTION
from bot.features.delivery.projection import DELIVERIES_PROJECTION
from bot.features.delivery.target_history import TARGET_HISTORY_PROJECTION
from pipeline.delivery import story
from pipeline.delivery.effects import WakeAll
from pipeline.delivery.process import DeliveryProcess, wake_after_a_pause
from pipeline.delivery.targets.alerts import spread_alerts
from pipeline.delivery.targets.effects import SpreadAlert

if TYPE_CHECKING:
    from bot.context.context import Context


def wire(context: Context) -> Wiring:
    from bot.features.delivery.alerts import spread_alert
    from bot.features.delivery.wake_ups import wake_paused

    wiring = Wiring(
        handlers=handle(WakeAll, partial(wake_paused, context))
        | handle(SpreadAlert, partial(spread_alert, context))
    )
    if context.github is None:
        return wiring
    from bot.features.delivery.handlers import wire_github

    return join([wiring, wire_github(context, context.github)])


FEATURE = Feature(
    processes={"deliveries": DeliveryProcess()},
    followers=(wake_after_a_pause, spread_alerts),
    projections=(
        DELIVERIES_PROJECTION,
        FLAKY_PROJECTION,
        TARGET_HISTORY_PROJECTION,
    ),
    wire=wire,
    narrate=story.narrate,
    related=story.related,
    standing=place.standing,
    overview=views.overview,
)
