"""Comment commands, and questions shown as comments."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.features import Feature
from bot.store.names import NAMES_PROJECTION
from pipeline.comments import story
from pipeline.comments.process import CommentsProcess
from pipeline.comments.questions import show_questions

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    if service.github:
        from bot.github.conversation import Conversation

        Conversation(service, service.github).install()


FEATURE = Feature(
    processes={"comments": CommentsProcess()},
    followers=(show_questions,),
    projections=(NAMES_PROJECTION,),
    install=_install,
    narrate=story.narrate,
)
