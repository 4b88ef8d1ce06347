"""Polling, catching up after downtime, and since when a repository is on."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import bot.rollout.watched  # noqa: F401 (its table)
from bot.features import Feature
from pipeline import rollout

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    if github := service.github:
        from bot.rollout import missed, switching
        from bot.rollout.polling import Poller

        service.chores.append(partial(missed.announce_start, service.clock()))
        service.listeners.append(partial(switching.listen, service))
        service.performers.add(rollout.Watch, partial(switching.watch, service, github))
        service.performers.add(rollout.FetchMissed, partial(missed.fetch, service, github))
        service.performers.add(rollout.Poll, Poller(service, github).poll)


FEATURE = Feature(
    processes={rollout.STREAM: rollout.RolloutProcess()}, install=_install, narrate=rollout.narrate
)
