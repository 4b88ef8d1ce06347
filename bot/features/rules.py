"""The operator's rules: sources of events, schedules, and the threads that they start."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.features import Feature
from bot.hub import story
from kernel import schedules
from kernel.sources import SourceProcess
from pipeline.drafts import DraftingProcess
from pipeline.sightings import report_deliveries

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    from bot.hub.performers import install

    install(service)


FEATURE = Feature(
    processes={
        "source": SourceProcess(),
        "rule": DraftingProcess(),
        schedules.STREAM: schedules.ClockProcess(),
    },
    followers=(report_deliveries,),
    install=_install,
    narrate=story.narrate,
    overview=story.sections,
)
