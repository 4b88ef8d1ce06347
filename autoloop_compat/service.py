"""Released names that built or extended the service, as thin wrappers around today's.

In those releases a feature added itself to the service's lists through `install(service)`.
"""

from collections import UserList
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Any, Self

from fastapi import Request, Response
from starlette.types import ASGIApp

from bot.app.features import FEATURES
from bot.app.service import Service
from bot.context import feature
from bot.context.feature import Wiring
from bot.features import delivery, rules
from bot.features.comments.handlers import CommentHandlers
from bot.features.polling import handlers as polling
from bot.features.polling import missed_webhooks, scanner
from bot.features.runs.handlers import Runner as TodaysRunner
from bot.github.client import GitHub
from bot.reports.why import story_of
from bot.store import reporting
from bot.store.projection import Projection
from bot.web.health import health_endpoint
from bot.web.webhooks import with_webhook_route
from kernel.loop import Follower
from kernel.text import TextBuffer
from kernel.turn import Process
from pipeline.polling import FetchMissed, MissedFetched


@dataclass(frozen=True)
class Feature:
    processes: Mapping[str, Process[Any]] = field(default_factory=dict)
    followers: Sequence[Follower] = ()
    projections: Sequence[Projection] = ()
    install: Callable[[Service], None] | None = None
    narrate: reporting.Narrate | None = None
    related: reporting.FindRelated | None = None
    standing: reporting.Standing | None = None
    overview: reporting.Overview | None = None


EMPTY_FEATURE = feature.Feature()
"""The routes, the metrics and expiry were features once. Now the service always has them."""


def features() -> tuple[feature.Feature, ...]:
    return FEATURES


def installer(of: feature.Feature) -> Callable[[Service], None] | None:
    wire = of.wire
    return (lambda service: _add(service, wire(service.context))) if wire else None


def install_delivery(service: Service, github: GitHub) -> None:
    _add(service, delivery.wire(service.context))


def install_rules(service: Service) -> None:
    _add(service, rules.wire(service.context))


def _add(service: Service, wiring: Wiring) -> None:
    """A service is built with every feature, so installing one again only renews its handlers."""
    for kind, handler in wiring.handlers.items():
        service.handlers.add(kind, handler)


class _Chores(UserList[Any]):
    """One of the service's lists of background tasks. What is added to it is given the service."""

    def __init__(self, service: Service, tasks: Any) -> None:
        self._service, self.data = service, tasks

    def append(self, chore: Any) -> None:
        self.data.append(lambda context: chore(self._service))

    def extend(self, chores: Iterable[Any]) -> None:
        for chore in chores:
            self.append(chore)

    def __iadd__(self, chores: Iterable[Any]) -> Self:
        self.extend(chores)
        return self


def chores(service: Service) -> _Chores:
    return _Chores(service, service.wiring.background_tasks)


def housework(service: Service) -> _Chores:
    return _Chores(service, service.home_tasks)


def running(service: Service) -> Callable[..., AbstractAsyncContextManager[None]]:
    return lambda chores=True: service.run(background_tasks=chores)


def webhooks_before(rest: ASGIApp, service: Service) -> ASGIApp:
    return with_webhook_route(rest, service.context, service.wiring.listeners)


def health_route(service: Service) -> Callable[[Request], Awaitable[Response]]:
    return health_endpoint(service.context, service.pulses())


async def fetch_missed(
    service: Service, github: GitHub, effect: FetchMissed, shelf: TextBuffer
) -> MissedFetched | None:
    listeners = service.wiring.listeners
    fetched = await missed_webhooks.fetch(service.context, github, listeners, effect, shelf)
    return fetched if isinstance(fetched, MissedFetched) else None


class Runner(TodaysRunner):
    def __init__(self, service: Service) -> None:
        super().__init__(service.context, service.wiring.run_preparers)


class Poller(polling.Poller):
    def __init__(self, service: Service, github: GitHub) -> None:
        super().__init__(service.context, github, service.wiring.listeners)


class Scanner(scanner.Scanner):
    def __init__(self, service: Service) -> None:
        super().__init__(service.context, service.wiring.listeners)


class Conversation(CommentHandlers):
    def __init__(self, service: Service, github: GitHub) -> None:
        super().__init__(service.context, github, service.wiring.stream_lookups, story_of)
        self._service = service

    def install(self) -> None:
        _add(self._service, self.wiring())
