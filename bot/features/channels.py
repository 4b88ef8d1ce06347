"""Cards in chat, and answering them by link or by button."""

from __future__ import annotations

from collections.abc import Iterator
from importlib import import_module
from typing import TYPE_CHECKING

from sqlalchemy import func, select

from bot.features import Feature
from bot.reports.sections import Section
from bot.store.store import Store
from bot.store.tables import EFFECTS
from pipeline import channels

if TYPE_CHECKING:
    from bot.runtime.service import Service

import_module("bot.store.signing")  # so that migrations and backups know its table


def _install(service: Service) -> None:
    from bot.channels.posting import Poster
    from bot.web.buttons import button_routes
    from bot.web.links import link_routes

    poster = Poster(service)
    service.performers.add(channels.ChooseChannels, poster.choose)
    service.performers.add(channels.PostCard, poster.send)
    service.routers += [link_routes(service), button_routes(service)]


def failing_channels(store: Store) -> list[dict[str, object]]:
    prefix = f"{channels.STREAM}/"
    waiting = select(EFFECTS.c.stream, func.count(), func.max(EFFECTS.c.attempt))
    retried = waiting.where(EFFECTS.c.stream.startswith(prefix), EFFECTS.c.attempt > 1)
    with store.database.read() as connection:
        rows = connection.execute(retried.group_by(EFFECTS.c.stream)).all()
    return [
        {"channel": stream.removeprefix(prefix), "cards": cards, "failures": attempt - 1}
        for stream, cards, attempt in rows
    ]


def _overview(store: Store) -> Iterator[Section]:
    title = "Channels that fail (the log says why)"
    yield Section("channels", title, ("channel", "cards", "failures"), failing_channels(store))


FEATURE = Feature(
    processes={channels.STREAM: channels.ChannelsProcess()},
    followers=(channels.announce_cards,),
    install=_install,
    narrate=channels.narrate,
    overview=_overview,
)
