"""Builds the service: the store, the loops around it, and what the features add."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from typing import TYPE_CHECKING

from bot.admin.expiry import expire_for_ever
from bot.admin.logs import log_facts
from bot.app.features import FEATURES
from bot.app.routes import routers
from bot.app.store import open_store
from bot.app.wiring import wire
from bot.context.context import Context
from bot.context.feature import BackgroundTask, Feature
from bot.context.secrets import KnownSecrets
from bot.runtime.counters import count_facts
from bot.runtime.dispatcher import Dispatcher, EffectQueue, OutboxQueue
from bot.runtime.effects import EffectHandlers
from bot.runtime.inbox import Inbox
from bot.runtime.machine import Machine, machine_at
from bot.runtime.named_commits import NamedCommits
from bot.runtime.pulse import Pulse
from bot.runtime.scheduler import Scheduler
from bot.settings.operator import OperatorSettings
from bot.settings.rules import RulesFile
from bot.store.envelopes import Outcome
from bot.store.store import Store
from bot.workspace.mirror import Mirrors
from bot.workspace.worktrees import Worktrees
from kernel.budgets import Limits
from kernel.records import Time

if TYPE_CHECKING:
    from bot.github.client import GitHub


class Service:
    """One process of autoloop. It does nothing until `run` is entered.

    With `only_agents` it is a worker: it runs agents, and leaves all else to an `autoloop up`.
    `queue` makes the source of its effects, in place of the one that suits the database.
    """

    def __init__(
        self,
        operator: OperatorSettings,
        clock: Callable[[], Time] = time.time,
        machine: Machine | None = None,
        only_agents: bool = False,
        *,
        features: Sequence[Feature] = FEATURES,
        queue: Callable[[Store], EffectQueue] | None = None,
    ) -> None:
        self.only_agents = only_agents
        self.context = context = _build_context(operator, clock, machine, features)
        self.wiring = wire(context, features)
        self.handlers = EffectHandlers(context.store, context.inbox, context.scrub)
        for kind, handler in self.wiring.handlers.items():
            self.handlers.add(kind, handler)
        self._queue = queue(context.store) if queue else _usual_queue(context, only_agents)
        self.dispatcher = Dispatcher(context.store, self.handlers, self._queue)
        self.scheduler = Scheduler(
            context.store, context.inbox, self.limits, self.dispatcher.pulse.wake
        )
        self.routers = routers(context)
        self.home_tasks: list[BackgroundTask] = [expire_for_ever]
        """These background tasks look after the home, so a worker runs them too."""
        self.named_commits = NamedCommits(context.store)
        context.inbox.on_commit += [self._wake, self.named_commits.note, count_facts, log_facts]

    @asynccontextmanager
    async def run(self, background_tasks: bool = True) -> AsyncIterator[None]:
        """Decide inputs and do effects for as long as the `async with` block lasts."""
        context = self.context
        async with AsyncExitStack() as stack:
            stack.callback(context.store.database.close)
            if context.github:
                await stack.enter_async_context(context.github.connected())
            await stack.enter_async_context(self._queue.connected(self.dispatcher.pulse.wake))
            group = await stack.enter_async_context(asyncio.TaskGroup())
            loops = [context.inbox.run(), self.dispatcher.run()]
            tasks = list(self.home_tasks)
            if not self.only_agents:
                loops += [self.scheduler.run(), self.named_commits.load()]
                tasks += self.wiring.background_tasks
            if background_tasks:
                loops += [task(context) for task in tasks]
            for loop in loops:
                stack.callback(group.create_task(loop).cancel)
            yield

    def limits(self) -> Limits:
        """Return the budgets and slots that the scheduler must keep to, by the rules in force."""
        rules = self.context.rules.current()
        slots = {name: agent.max_active for name, agent in rules.agents.items() if agent.max_active}
        # A `login` serves one turn at a time. Runs that waited for it would hold slots meanwhile.
        slots |= {name: 1 for name, agent in rules.agents.items() if agent.login}
        pins = {name: agent.worker for name, agent in rules.agents.items() if agent.worker}
        machines = self._queue.machines
        return Limits(
            **dict(rules.budgets),
            max_active=slots,
            pins=pins,
            machines=machines,
            set_in="rules.json",
        )

    def pulses(self) -> dict[str, Pulse]:
        """Return the loops that must keep running, each keyed by a description of its job."""
        return {"does effects": self.dispatcher.pulse, "starts runs": self.scheduler.pulse}

    def _wake(self, outcomes: Sequence[Outcome]) -> None:
        if any(outcome.wakes for outcome in outcomes):
            self.dispatcher.pulse.wake()
        if any(outcome.facts for outcome in outcomes):
            self.scheduler.pulse.wake()


def _build_context(
    operator: OperatorSettings,
    clock: Callable[[], Time],
    machine: Machine | None,
    features: Sequence[Feature],
) -> Context:
    machine = machine or machine_at(operator.home)
    rules = RulesFile(operator)
    known_secrets = KnownSecrets(operator, rules)
    store = open_store(operator, clock, features)
    mirrors = Mirrors(operator.home)
    return Context(
        operator=operator,
        clock=clock,
        machine=machine,
        rules=rules,
        store=store,
        inbox=Inbox(store),
        mirrors=mirrors,
        worktrees=Worktrees(mirrors),
        github=_github_client(operator, known_secrets, clock),
        known_secrets=known_secrets,
    )


def _github_client(
    operator: OperatorSettings, known_secrets: KnownSecrets, clock: Callable[[], Time]
) -> GitHub | None:
    if operator.app_id is None:
        return None
    from bot.github.client import GitHub  # githubkit takes a while to import.

    return GitHub(operator, known_secrets.scrub, clock)


def _usual_queue(context: Context, only_agents: bool) -> EffectQueue:
    if not context.store.database.shared:
        return OutboxQueue(context.store)
    from bot.runtime.postgres.queue import JobQueue  # This needs the extra `postgres`.

    gone_after = context.operator.gone_after
    return JobQueue(context.store, context.inbox, context.machine, gone_after, only_agents)
