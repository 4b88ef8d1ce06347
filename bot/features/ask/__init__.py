"""Has an agent answer a writer's question on an issue or a pull request."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from bot.context.feature import Feature, Wiring, handle, prepare
from pipeline import ask

if TYPE_CHECKING:
    from bot.context.context import Context


def wire(context: Context) -> Wiring:
    if (github := context.github) is None:
        return Wiring()
    from bot.features.ask import handlers, runs

    return Wiring(
        handlers=handle(ask.VetAgent, partial(handlers.vet_agent, context))
        | handle(ask.PostAnswer, partial(handlers.post_answer, context, github)),
        run_preparers=prepare(ask.AskBrief, partial(runs.prepare, context, github)),
        stream_lookups=[partial(handlers.stream_at, context.store)],
    )


FEATURE = Feature(processes={"ask": ask.AskProcess()}, wire=wire, narrate=ask.narrate)
