"""Polling finds what no webhook reported, either at intervals or after downtime.

`handlers` runs a round over all repositories. In each, `scanner` lists the issues and pull requests
that changed, `activity` rebuilds the webhooks that those changes would have sent, and
`delivery_poller` reads the checks that deliveries wait for. `missed_webhooks` fetches the webhooks
that GitHub failed to deliver.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

from bot.context.feature import Feature, Wiring, handle
from pipeline import polling

if TYPE_CHECKING:
    from bot.context.context import Context
    from bot.github.client import GitHub
    from bot.github.webhooks import Listener


def wire(context: Context) -> Wiring:
    if context.github is None:
        return Wiring()
    from bot.features.polling.missed_webhooks import announce_interruptions, announce_start
    from bot.features.repo_setup import activation

    return Wiring(
        handlers=handle(polling.Watch, partial(activation.watch, context, context.github)),
        listeners=[partial(activation.listen, context)],
        background_tasks=[partial(announce_start, context.clock()), announce_interruptions],
    )


def wire_handlers(context: Context, github: GitHub, listeners: Sequence[Listener]) -> Wiring:
    """Wire the handlers, which pass what they find to the other features as if it were webhooks."""
    from bot.features.polling.handlers import Poller
    from bot.features.polling.missed_webhooks import fetch

    return Wiring(
        handlers=handle(polling.FetchMissed, partial(fetch, context, github, listeners))
        | handle(polling.Poll, Poller(context, github, listeners).poll)
    )


FEATURE = Feature(
    processes={polling.STREAM: polling.PollingProcess()}, wire=wire, narrate=polling.narrate
)
