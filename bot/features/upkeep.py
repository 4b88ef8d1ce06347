"""A repository's labels, and the check on changes to its settings."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bot.features import Feature
from pipeline.upkeep import CheckSettings, CreateLabels, UpkeepProcess

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    if service.github:
        from bot.setup import labels, settings_check

        service.listeners += [labels.listen, settings_check.listen]
        service.performers.add(CreateLabels, partial(labels.create, service.github))
        service.performers.add(CheckSettings, partial(settings_check.check, service.github))


FEATURE = Feature(processes={"upkeep": UpkeepProcess()}, install=_install)
