"""Triage of new issues, and of the backlog."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bot.features import Feature
from pipeline.pace import PaceProcess
from pipeline.triage import story
from pipeline.triage.process import TriageProcess
from pipeline.triage.records import Apply, Brief, Look

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    if service.github:
        from bot.triage.acting import Triaging
        from bot.triage.errand import prepare
        from bot.triage.hearing import listen

        triaging = Triaging(service, service.github)
        service.listeners.append(listen)
        service.attendants.append(triaging.attendant)
        service.performers.add(Look, triaging.look)
        service.performers.add(Apply, triaging.apply)
        service.errands[Brief] = partial(prepare, service, service.github)


FEATURE = Feature(
    processes={"triage": TriageProcess(), "pace": PaceProcess()},
    install=_install,
    narrate=story.narrate,
)
