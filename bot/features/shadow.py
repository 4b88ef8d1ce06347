"""Shadow mode: what autoloop would have done."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bot.features import Feature
from bot.shadow import views
from bot.shadow.index import SHADOWS_PROJECTION
from pipeline.shadow import story
from pipeline.shadow.process import ShadowProcess
from pipeline.shadow.records import Glance, Survey

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    if github := service.github:
        from bot.shadow.listening import listen
        from bot.shadow.observing import Onlooker

        onlooker = Onlooker(service, github)
        service.listeners.append(partial(listen, service.store, github))
        service.performers.add(Survey, onlooker.survey)
        service.performers.add(Glance, onlooker.glance)


FEATURE = Feature(
    processes={"shadow": ShadowProcess()},
    projections=(SHADOWS_PROJECTION,),
    install=_install,
    narrate=story.narrate,
    standing=views.standing,
    overview=views.overview,
)
