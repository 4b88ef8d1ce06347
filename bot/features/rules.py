"""The operator's rules: sources of events, schedules, and the threads that they start."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from bot.features import Feature
from bot.hub import story
from kernel import schedules
from kernel.sources import SourceProcess
from pipeline.drafts import DraftingProcess

if TYPE_CHECKING:
    from bot.runtime.service import Service

import_module("pipeline.sightings")  # so that its records can be read back


def _install(service: Service) -> None:
    from bot.hub.performers import install

    install(service)


FEATURE = Feature(
    processes={
        "source": SourceProcess(),
        "rule": DraftingProcess(),
        schedules.STREAM: schedules.ClockProcess(),
    },
    install=_install,
    narrate=story.narrate,
    overview=story.sections,
)
