"""Budgets, slots and pauses: all that keeps a queued run from starting."""

import pytest

from kernel.budgets import HOUR, Day, Limits, Usage
from kernel.operator import STREAM, Pause, Resume
from kernel.outcomes import RunError
from tests.kernel.world import NOON

MIDNIGHT = NOON + 12 * HOUR
STRANGER, SWEEP = {"stranger": "eve"}, {"sweep": True, "repo": "acme/shop"}
RULE = {"rule": "poll"}


def starts(count):
    return tuple(NOON - 600 + second for second in range(count))


@pytest.mark.parametrize(
    ("job", "last_within", "first_over", "setting", "until"),
    [
        ({}, Usage(everyone=Day(499)), Usage(everyone=Day(500)), "runsPerDay", MIDNIGHT),
        ({}, Usage(everyone=Day(1, 49.9)), Usage(everyone=Day(1, 50)), "usdPerDay", MIDNIGHT),
        (
            {},
            Usage(everyone=Day(999), rule_runs=500),
            Usage(everyone=Day(1000), rule_runs=500),
            "runsPerDay",
            MIDNIGHT,
        ),
        (RULE, Usage(everyone=Day(499)), Usage(everyone=Day(500)), "runsPerDay", MIDNIGHT),
        (RULE, Usage(everyone=Day(1, 39)), Usage(everyone=Day(1, 40)), "rules' part", MIDNIGHT),
        (STRANGER, Usage(strangers=Day(249)), Usage(strangers=Day(250)), "half", MIDNIGHT),
        (STRANGER, Usage(strangers=Day(1, 24)), Usage(strangers=Day(1, 25)), "half", MIDNIGHT),
        (SWEEP, Usage(everyone=Day(399)), Usage(everyone=Day(400)), "sweep", MIDNIGHT),
        (SWEEP, Usage(repo_starts=starts(60)), Usage(everyone=Day(1, 40)), "sweep", MIDNIGHT),
        (
            STRANGER,
            Usage(author_starts=starts(4)),
            Usage(author_starts=starts(5)),
            "runsPerAuthorPerHour",
            NOON - 600 + HOUR,
        ),
        (
            {"repo": "acme/shop"},
            Usage(repo_starts=starts(59)),
            Usage(repo_starts=starts(61)),
            "runsPerRepoPerHour",
            NOON - 599 + HOUR,
        ),
    ],
)
def test_each_default_budget_holds_at_its_limit(
    world, job, last_within, first_over, setting, until
):
    world.queue(**job)

    world.offer(usage=first_over)
    assert (setting in world.run.hold.reason, world.run.hold.until) == (True, until)

    world.offer(usage=last_within)
    assert world.run.active


def test_a_person_is_told_of_a_budget_once(world):
    for run, thread in enumerate("tuv", 1):
        world.queue(thread)
        world.offer(run, Limits(runs_per_day=0))

    assert world.titles(STREAM) == ["`budgets.runsPerDay` (0) is used up"]


def test_a_strangers_hold_ends_when_a_maintainer_asks_for_the_work(world):
    world.queue(**STRANGER)
    world.offer(usage=Usage(author_starts=starts(5)))

    world.queue()

    assert world.run.hold is None


@pytest.mark.parametrize("full", [Usage(agent_active=3), Usage(group_active=2)])
def test_a_run_waits_for_a_slot_of_its_agent_and_its_group(world, full):
    limits = Limits(max_active={"helper": 3})
    world.queue(group="night", group_limit=2)

    assert world.offer(limits=limits, usage=full) == []

    world.offer(limits=limits, usage=Usage(agent_active=2, group_active=1))
    assert world.run.active


@pytest.mark.parametrize(
    "scope", ["everything", "owner acme", "repository acme/shop", "agent helper", "rule nightly"]
)
def test_a_pause_holds_what_is_in_its_scope_until_it_is_resumed(world, scope):
    world.send(Pause(scope, "ada"), STREAM)
    world.send(Pause("repository acme/blog", "ada"), STREAM)
    world.start(repo="Acme/Shop", rule="nightly")
    assert world.run.hold.reason.endswith("is paused by ada.")

    world.send(Resume(scope, "ada"), STREAM)
    world.offer()
    assert world.run.active


def test_a_pause_can_end_by_itself(world):
    world.send(Pause("everything", "ada", until=NOON + 60), STREAM)
    world.start()
    assert world.run.hold.until == NOON + 60

    world.wait(60)
    world.offer()
    assert world.run.active


@pytest.mark.parametrize("kind", ["credentials", "setup"])
def test_an_unusable_agent_is_paused_at_once_and_no_failure_is_counted(world, kind):
    world.start()
    world.end(RunError(kind, "The key has expired."))
    world.offer()
    assert (world.run.hold.kind, world.thread.failures) == ("pause", 0)
    assert world.titles(STREAM) == ["The agent helper can't run, and is paused"]

    world.answer(1, 0, stream=STREAM)
    world.offer()
    assert world.run.active
