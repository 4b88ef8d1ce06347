"""Takes this machine's share of the effects from the job queues."""

import asyncio
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import replace

from procrastinate.jobs import Job

from bot.runtime.inbox import Inbox
from bot.runtime.machine import Machine
from bot.runtime.postgres.connection import JobConnection
from bot.runtime.postgres.membership import Membership
from bot.runtime.pulse import TICK, Pulse
from bot.store import jobs
from bot.store.database import Unavailable
from bot.store.envelopes import Claim
from bot.store.store import Store


class JobQueue:
    """The `EffectQueue` for PostgreSQL."""

    def __init__(
        self, store: Store, inbox: Inbox, machine: Machine, gone_after: float, only_agents: bool
    ) -> None:
        self._store, self._inbox, self._machine = store, inbox, machine
        self._only_agents = only_agents
        self._connection = JobConnection(store.database)
        self._membership = Membership(self._connection, store.database, machine, gone_after)
        self._wake: Callable[[], None] = lambda: None

    @property
    def machines(self) -> tuple[str, ...]:
        return tuple(machine.name for machine in self._membership.present if machine.slots)

    @asynccontextmanager
    async def connected(self, wake: Callable[[], None]) -> AsyncIterator[None]:
        self._wake = wake
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(self._connection.opened())
            await self._membership.join()
            stack.push_async_callback(self._release_jobs)
            group = await stack.enter_async_context(asyncio.TaskGroup())
            for step in (self._membership.beat, self._listen):
                stack.callback(group.create_task(Pulse().run(step)).cancel)
            yield

    async def take(self, running: Collection[Claim], room: int) -> list[Claim]:
        with self._connection.outages():
            held = {claim.job for claim in running}
            if held - await self._delete_jobs_but(held):
                # This machine was taken for gone and has lost jobs. Their effects are still being
                # interrupted here, so it must not start them again yet.
                room = 0
            if await asyncio.to_thread(self._any_without_a_job):
                await self._inbox.write(self._enqueue)
                self._wake()
            runs = sum(jobs.is_run(claim) and not claim.machine_is_gone for claim in running)
            fetched = await self._fetch(room, runs)
        if not fetched:
            return []
        abandoned = {job.id for job in fetched if job.queue in self._membership.abandoned}
        claims = await asyncio.to_thread(self._claims, fetched)
        lost = [replace(claim, machine_is_gone=True) for claim in claims if claim.job in abandoned]
        ours = (None, self._machine.name)
        taken = [
            claim for claim in claims if claim.job not in abandoned and claim.effect.machine in ours
        ]
        if len(taken) < len(fetched):
            self._wake()
        return taken + lost

    async def _fetch(self, room: int, runs: int) -> list[Job]:
        fetched: list[Job] = []
        while len(fetched) < room:
            queues = self._queues(agents=runs < self._machine.slots) + self._membership.abandoned
            if (
                job := await self._connection.manager.fetch_job(queues, self._membership.worker)
            ) is None:
                break
            fetched.append(job)
            runs += job.queue.startswith(jobs.queue_name(agents=True))
        return fetched

    def _queues(self, agents: bool) -> list[str]:
        name = self._machine.name
        queues = [jobs.queue_name(False, name)]
        queues += [] if self._only_agents else [jobs.queue_name(False)]
        return queues + ([jobs.queue_name(True), jobs.queue_name(True, name)] if agents else [])

    async def _delete_jobs_but(self, held: Collection[int | None]) -> set[int | None]:
        """Delete this machine's jobs that are not in `held`, and return those that remain.

        Asking the queue also finds a job that was fetched, but whose reply was lost.
        """
        doing = await self._connection.manager.list_jobs_async(
            status="doing", worker_id=self._membership.worker
        )
        ids = {job.id for job in doing}
        for id in ids.difference(held):
            await self._connection.delete_job(id)
        return ids.intersection(held)

    async def _release_jobs(self) -> None:
        """Give up all jobs.

        The machine stays registered for a while, so that nobody is asked about a mere restart.
        """
        with suppress(Unavailable), self._connection.outages():
            await self._delete_jobs_but(())

    async def _listen(self) -> float:
        async def woken(**_: object) -> None:
            self._wake()

        queues = self._queues(agents=self._machine.slots > 0)
        with suppress(Unavailable), self._connection.outages():  # The other loops report an outage.
            await self._connection.manager.listen_for_jobs(on_notification=woken, queues=queues)
        return TICK

    def _any_without_a_job(self) -> bool:
        with self._store.database.read() as connection:
            return jobs.any_without_a_job(connection, self._store.clock())

    def _enqueue(self) -> None:
        with self._store.database.write() as connection:
            jobs.enqueue(connection, self._store.clock())

    def _claims(self, fetched: list[Job]) -> list[Claim]:
        with self._store.database.read() as connection:
            return jobs.carried_by(connection, fetched)
