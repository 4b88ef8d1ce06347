"""Holding back writes that are in no hurry."""

from bot.runtime.performing import Postponed
from bot.runtime.service import Service
from kernel.turn import Message
from pipeline.pace import WantsToWrite, WritesDeferred, pace_stream
from pipeline.places import Repo


async def keep_pace(service: Service, repo: Repo, writes: int) -> None:
    """Raises `Postponed` unless a sweep may make so many writes now."""
    wish = Message(pace_stream(repo.installation), WantsToWrite(writes))
    [outcome] = await service.submit([wish], "a sweep")
    for fact in outcome.facts:
        if isinstance(fact, WritesDeferred):
            raise Postponed(fact.times[0])
