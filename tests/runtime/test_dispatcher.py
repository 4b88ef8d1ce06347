"""Effects as a service does them. On PostgreSQL there are two services."""

import asyncio
from collections import Counter

import pytest

from bot.context.feature import Wiring
from bot.runtime.effects import Postponed
from bot.store import queries
from bot.store.database import Unavailable
from tests.store.tally import Command, Tally, Task, command_for, total

pytestmark = pytest.mark.databases


class TaskHandler:
    """Begins each task, and ends it once `held` no longer has its name."""

    def __init__(self):
        self.begun, self.interrupted, self.held = [], [], set()
        self.at_once, self._busy = Counter(), Counter()
        self.raises = []

    def wire(self, context):
        return Wiring(handlers={Task: self._do})

    async def _do(self, task, texts):
        self.begun.append(task)
        if self.raises:
            raise self.raises.pop()
        self._busy[task.lane] += 1
        self.at_once[task.lane] = max(self.at_once[task.lane], self._busy[task.lane])
        try:
            await asyncio.sleep(0.02)
            while task.name in self.held:
                await asyncio.sleep(0.01)
        except asyncio.CancelledError:
            await asyncio.sleep(0.1)
            self.interrupted.append(task)
            raise
        finally:
            self._busy[task.lane] -= 1
        return Command(add=1)


@pytest.fixture
def handler():
    return TaskHandler()


@pytest.fixture
def one(start, handler, database):
    if database == "postgresql":
        start("two", handler.wire)
    return start("one", handler.wire)


def submit(machine, *envelopes):
    machine.call(machine.context.inbox.submit(*envelopes))


def test_a_lane_is_done_one_at_a_time_in_order(one, handler):
    submit(one, *(command_for(order=Task(str(n), shared_lane="till")) for n in range(8)))
    one.settle()

    assert [task.name for task in handler.begun] == list("01234567")
    assert handler.at_once["till"] == 1


def test_a_long_lane_that_is_stuck_holds_up_no_other(one, handler):
    handler.held.add("0")
    submit(one, *(command_for(order=Task(str(n), shared_lane="till")) for n in range(300)))
    submit(one, command_for("tally/b", order=Task("beside")))

    one.until(lambda: total(one.context.store, "tally/b"))
    assert sorted(task.name for task in handler.begun) == ["0", "beside"]


def test_a_stream_whose_effects_all_hang_holds_up_no_other(one, handler):
    handler.held.update(map(str, range(300)))
    submit(one, *(command_for(order=Task(str(n))) for n in range(300)))
    submit(one, command_for("tally/b", order=Task("beside")))

    one.until(lambda: total(one.context.store, "tally/b"))
    handler.held.clear()
    one.until(lambda: total(one.context.store) == 300)


def test_an_effect_ordered_again_while_under_way_is_done_once_more(one, handler):
    handler.held.add("poll")
    submit(one, command_for(order=Task("poll", 1)))
    one.until(lambda: handler.begun)
    submit(one, command_for(order=Task("poll", 2)))
    submit(one, command_for(order=Task("poll", 3)))
    handler.held.clear()
    one.settle()

    assert [task.version for task in handler.begun] == [1, 3]
    assert (handler.at_once["poll"], total(one.context.store)) == (1, 2)


def test_a_cancelled_effect_is_interrupted_and_its_lane_waits_until_it_has_ended(one, handler):
    handler.held.add("long")
    submit(one, command_for(order=Task("long", shared_lane="till")))
    one.until(lambda: handler.begun)
    submit(one, command_for(cancel="long"), command_for(order=Task("next", shared_lane="till")))
    one.settle()

    assert [task.name for task in handler.interrupted] == ["long"]
    assert (handler.at_once["till"], total(one.context.store)) == (1, 1)


def test_an_effect_that_is_not_due_holds_up_nothing_and_is_done_in_its_time(one, handler):
    submit(one, command_for(order=Task("later", shared_lane="till"), after=3600))
    submit(one, command_for(order=Task("now", shared_lane="till")))
    one.settle()
    assert [task.name for task in handler.begun] == ["now"]

    one.jump(3600)
    assert [task.name for task in handler.begun] == ["now", "later"]


def test_a_postponed_effect_is_done_in_its_time(one, handler):
    handler.raises.append(Postponed(one.now() + 600))
    submit(one, command_for(order=Task("limited")))
    one.settle()
    assert total(one.context.store) == 0

    one.jump(600)
    assert total(one.context.store) == 1


def test_an_outage_in_the_middle_of_an_effect_uses_up_no_attempt(one, handler, monkeypatch):
    monkeypatch.setattr(Task, "attempts", 1)
    handler.raises.append(Unavailable("The database is down."))
    submit(one, command_for(order=Task("once")))
    one.settle()

    assert total(one.context.store) == 1


def test_what_a_stop_interrupts_is_done_after_the_next_start(start, handler):
    only = start("only", handler.wire)
    handler.held.add("long")
    submit(only, command_for(order=Task("long")))
    only.until(lambda: handler.begun)
    only.stop()
    handler.held.clear()
    only.start().settle()

    assert (len(handler.begun), total(only.context.store)) == (2, 1)


def test_a_failure_with_no_words_is_named_by_its_kind(one, handler, monkeypatch):
    monkeypatch.setattr(Task, "attempts", 1)
    handler.raises.append(TimeoutError())
    submit(one, command_for(order=Task("once")))
    one.settle()

    [told] = queries.open_cards(one.context.store, 10)
    assert told.card.content.text == "TimeoutError"


def test_an_outcome_that_cannot_be_stored_is_told_once_and_tried_until_it_can(
    one, handler, monkeypatch
):
    monkeypatch.setattr("bot.runtime.dispatcher.AFTER_A_CRASH", 0)
    monkeypatch.setattr(Task, "attempts", 1)
    handler.held.add("poll")
    submit(one, command_for(order=Task("poll")))
    with monkeypatch.context() as bug:
        bug.setattr(Tally, "decide", None)
        handler.held.clear()
        one.until(lambda: len(handler.begun) > 2)
    one.settle()

    [told] = queries.open_cards(one.context.store, 10)
    assert told.card.content.title == "The outcome of tally.task in tally/a can't be stored"
    assert total(one.context.store) == 1


def test_a_lane_keeps_its_order_across_a_stop(start, handler):
    machine = start("one", handler.wire)
    handler.held.add("tidy")
    tasks = (Task(name, shared_lane="till") for name in ("tidy", "run"))
    submit(machine, *(command_for(order=task) for task in tasks))
    machine.until(lambda: handler.begun)
    machine.stop()
    handler.held.clear()
    machine.start().settle()

    assert [task.name for task in handler.begun] == ["tidy", "tidy", "run"]
