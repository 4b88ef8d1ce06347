"""The running whole: the store, the loop around it, and what the features have plugged in."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Coroutine, Iterable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING, Any

from bot.agents.credentials import agent_secrets
from bot.features import features
from bot.runtime.admitter import Admitter
from bot.runtime.drain import Drain, Outbox, Supply
from bot.runtime.inbox import Inbox
from bot.runtime.machine import Machine, machine_at
from bot.runtime.performing import Performers, ScrubbingShelf
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.settings.rules import Rules, RulesFile
from bot.store.envelopes import Envelope, Outcome
from bot.store.opening import open_store
from bot.workspace.mirror import Mirrors
from bot.workspace.worktrees import Worktrees
from kernel.budgets import Limits
from kernel.records import Record, Time
from kernel.text import Shelf
from kernel.turn import Message

if TYPE_CHECKING:
    from fastapi import APIRouter

    from bot.agents.errands import Errand
    from bot.github.client import GitHub
    from bot.github.hooks import Listener
    from pipeline.places import Item

Chore = Callable[["Service"], Coroutine[Any, Any, None]]


class Service:
    def __init__(
        self,
        operator: OperatorSettings,
        clock: Callable[[], Time] = time.time,
        machine: Machine | None = None,
        only_agents: bool = False,
    ) -> None:
        """With `only_agents` it is a worker, which leaves all else to an `up`."""
        self.operator, self.clock, self.only_agents = operator, clock, only_agents
        self.machine = machine or machine_at(operator.home)
        self.rules = RulesFile(operator)
        self.store = open_store(operator, clock)
        self.inbox = Inbox(self.store)
        self.performers = Performers(self.store, self.inbox, self.scrub)
        self._supply = self._choose_supply()
        self.drain = Drain(self.store, self.performers, self._supply)
        self.admitter = Admitter(self.store, self.inbox, self.limits, self.drain.pulse.wake)
        self.inbox.on_commit.append(self._wake)
        self.mirrors = Mirrors(operator.home)
        self.worktrees = Worktrees(self.mirrors)
        self.github = self._connect_github()
        self._scrubbing: tuple[Rules, Scrubber] | None = None

        self.errands: dict[type[Record], Errand[Any]] = {}
        """How a run is set up, by the type of its job's brief."""
        self.listeners: list[Listener] = []
        """Each turns a webhook into inputs."""
        self.attendants: list[Callable[[Item], str | None]] = []
        """Each names its stream that has work under way at an issue or pull request. They block."""
        self.routers: list[APIRouter] = []
        self.chores: list[Chore] = []
        """Each runs for as long as the service does. One that raises ends the service."""
        self.housework: list[Chore] = []
        """Chores that look after the home, which a worker has too."""
        for feature in features():
            if feature.install:
                feature.install(self)

    @asynccontextmanager
    async def running(self, chores: bool = True) -> AsyncIterator[None]:
        """Inputs are decided and effects done while the block runs."""
        async with AsyncExitStack() as stack:
            stack.callback(self.store.database.close)
            if self.github:
                await stack.enter_async_context(self.github.connected())
            await stack.enter_async_context(self._supply.connected(self.drain.pulse.wake))
            group = await stack.enter_async_context(asyncio.TaskGroup())
            loops = [self.inbox.run(), self.drain.run()]
            loops += [] if self.only_agents else [self.admitter.run()]
            own = self.housework + ([] if self.only_agents else self.chores)
            for loop in loops + [chore(self) for chore in own if chores]:
                stack.callback(group.create_task(loop).cancel)
            yield

    async def submit(
        self, messages: Iterable[Message], origin: str, shelf: Shelf | None = None
    ) -> list[Outcome]:
        """Returns once they are all on disk. Raises `Unavailable` if none is."""
        texts = shelf.bodies if shelf else {}
        envelopes = [Envelope(m.stream, m.input, origin, m.key, texts, m.hops) for m in messages]
        return await self.inbox.submit(*envelopes) if envelopes else []

    def shelf(self) -> Shelf:
        return ScrubbingShelf(self.scrub)

    def scrub(self, text: str) -> str:
        return self.scrubber().scrub(text)

    def scrubber(self) -> Scrubber:
        rules = self.rules.current()
        if self._scrubbing is None or self._scrubbing[0] is not rules:
            self._scrubbing = rules, Scrubber(self.secrets())
        return self._scrubbing[1]

    def secrets(self) -> frozenset[str]:
        """Every secret in the operator's variables and in the rules in force."""
        rules = self.rules.current()
        agents = (agent_secrets(agent, self.operator) for agent in rules.agents.values())
        return self.operator.secrets().union(rules.secrets(), *agents)

    def limits(self) -> Limits:
        rules = self.rules.current()
        slots = {name: agent.max_active for name, agent in rules.agents.items() if agent.max_active}
        pins = {name: agent.worker for name, agent in rules.agents.items() if agent.worker}
        machines = self._supply.machines
        return Limits(**dict(rules.budgets), max_active=slots, pins=pins, machines=machines)

    def _choose_supply(self) -> Supply:
        if not self.store.database.shared:
            return Outbox(self.store)
        from bot.engine.supply import JobSupply

        gone_after = self.operator.gone_after
        return JobSupply(self.store, self.inbox, self.machine, gone_after, self.only_agents)

    def _wake(self, outcomes: Sequence[Outcome]) -> None:
        if any(outcome.wakes for outcome in outcomes):
            self.drain.pulse.wake()
        if any(outcome.facts for outcome in outcomes):
            self.admitter.pulse.wake()

    def _connect_github(self) -> GitHub | None:
        if self.operator.app_id is None:
            return None
        from bot.github.client import GitHub

        return GitHub(self.operator, self.scrub, self.clock)
