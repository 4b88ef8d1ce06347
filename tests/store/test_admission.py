"""Starting queued runs, as a service does it."""

import asyncio

import pytest

from bot.runtime.admitter import Admitter
from bot.runtime.inbox import Inbox
from bot.store.envelopes import Envelope
from bot.store.indexes import RUNS
from kernel import operator
from kernel.budgets import Limits
from kernel.state import Job
from tests.store.tally import Shop, rows, wish

pytestmark = pytest.mark.databases
JOB = Job("coder", "work", Shop())


def states(store):
    return [row.state for row in rows(store, RUNS)]


def steer(store, kind):
    store.commit([Envelope(operator.STREAM, kind(operator.EVERYTHING, "ada"), "a test")])


async def test_a_pause_that_comes_and_goes_between_two_looks_holds_nothing_for_ever(store):
    class Interrupted(Inbox):
        brief_pause = True

        async def write(self, work):
            if not (self.brief_pause and states(store)):
                return await super().write(work)
            steer(store, operator.Pause)
            result = await super().write(work)
            steer(store, operator.Resume)
            self.brief_pause = False
            return result

    inbox = Interrupted(store)
    admitter = Admitter(store, inbox, Limits, lambda: None)
    running = asyncio.create_task(admitter.run())
    while not admitter.caught_up():
        await asyncio.sleep(0.01)
    store.commit([wish(run=JOB)])
    while inbox.brief_pause or not admitter.caught_up():
        await asyncio.sleep(0.01)
    running.cancel()

    assert states(store) == ["active"]
