"""Polling for what deliveries wait for, and no list of issues shows: checks, deploys, the queue."""

import asyncio
from collections.abc import AsyncIterator

from bot.delivery.checks import read_checks
from bot.delivery.index import DELIVERIES
from bot.delivery.views import latest_deliveries
from bot.github import shapes
from bot.github.repo_api import RepoApi, segment
from bot.rollout.scanning import ORIGIN
from bot.runtime.service import Service
from bot.shadow.index import SHADOWS, latest_shadows
from bot.store.store import Store
from kernel.records import Input
from kernel.turn import Message
from pipeline.delivery.effects import DeployChanged, GroupHeard, Woken
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Done, Waiting
from pipeline.places import deliveries_stream
from pipeline.shadow.records import shadow_stream

_MOST = 25
"""Of those that changed last. Each costs three requests a round; the rest have their timers."""
_SECONDS_A_SHADOW_IS_WATCHED = 3600


class _Target(shapes.Shape):
    sha: shapes.Sha


class _Ref(shapes.Shape):
    object: _Target


class Waker:
    def __init__(self, service: Service) -> None:
        self._service = service
        self._waiting: list[tuple[str, Delivery]] = []
        self._checks: dict[str, object] = {}

    async def begin_round(self) -> None:
        self._waiting = await asyncio.to_thread(_under_way, self._service.store)
        subjects = {it.item.subject for _, it in self._waiting}
        self._checks = {key: seen for key, seen in self._checks.items() if key in subjects}

    async def wake(self, api: RepoApi) -> None:
        for stream, it in self._waiting:
            if it.item.repo.id == api.repo.id:
                messages = [Message(stream, input) async for input in self._news(api, it)]
                await self._service.submit(messages, ORIGIN)

    async def _news(self, api: RepoApi, it: Delivery) -> AsyncIterator[Input]:
        if it.merged:
            if isinstance(it.steps.deploy, Waiting) and it.steps.deploy.on != "approval":
                yield DeployChanged()
        elif it.attempt and it.attempt.action == "enqueue" and it.steps.merge.on == "merge":
            if (group := await _group(api, it)) and group != it.group:
                yield GroupHeard(it.number, group)
        elif it.head and not isinstance(it.steps.checks, Done):
            checks = await read_checks(api, it.head)
            if checks != self._checks.get(it.item.subject):
                self._checks[it.item.subject] = checks
                yield Woken(it.number)


def _under_way(store: Store) -> list[tuple[str, Delivery]]:
    """Each with its stream."""
    real = latest_deliveries(store, _MOST, DELIVERIES.c.open.is_(True))
    lately = SHADOWS.c.at > store.clock() - _SECONDS_A_SHADOW_IS_WATCHED
    shadows = latest_shadows(store, _MOST, SHADOWS.c.open.is_(True), lately)
    found = [(deliveries_stream(it.item.repo.id), it) for it in real]
    found += ((shadow_stream(it.delivery.item.repo.id), it.delivery) for it in shadows)
    return found[:_MOST]


async def _group(api: RepoApi, it: Delivery) -> str | None:
    """The commit that the merge queue is trying. There are two while it is being made anew."""
    base = "/".join(map(segment, (it.base or "").split("/")))
    path = f"/git/matching-refs/heads/gh-readonly-queue/{base}/pr-{it.number}-"
    found = await api.get(path, list[_Ref])
    return found[0].object.sha if len(found) == 1 else None
