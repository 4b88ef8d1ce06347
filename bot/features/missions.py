"""Missions: from an issue, or a local task, to a verified change."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bot.features import Feature
from bot.missions import view
from pipeline.mission import steps, story
from pipeline.mission.briefs import CrossCheckBrief, MissionBrief
from pipeline.mission.process import MissionProcess
from pipeline.mission.wishes import VetRequest

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    from bot.missions import comment, errands, hearing
    from bot.missions.stepping import take_step

    for step in steps.Step.__subclasses__():
        service.performers.add(step, partial(take_step, service))
    service.errands[MissionBrief] = partial(errands.prepare_author, service)
    service.errands[CrossCheckBrief] = partial(errands.prepare_cross_check, service)
    if github := service.github:
        service.listeners.append(hearing.listen)
        service.attendants.append(lambda item: view.stream_at(service.store, item.subject))
        service.performers.add(VetRequest, partial(hearing.vet, service, github))
        service.performers.add(steps.ShowMission, partial(comment.show, service.store, github))


FEATURE = Feature(
    processes={"mission": MissionProcess()},
    install=_install,
    narrate=story.narrate,
    related=story.related,
    standing=view.standing,
    overview=view.overview,
)
