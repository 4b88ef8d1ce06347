"""A vendor's limit pauses the agent once, and a temporary error keeps the session."""

import pytest

from kernel.operator import STREAM, Pause
from kernel.outcomes import RunError
from tests.kernel.world import NOON, SESSION


def limit(until):
    return RunError("credentials", "The limit is reached.", until=until)


def test_a_limit_pauses_the_agent_until_its_time_and_then_its_card_closes(world):
    world.start()
    world.end(limit(NOON + 7200))
    world.offer()
    assert (world.run.hold.until, world.thread.failures) == (NOON + 7200, 0)
    assert len(world.titles(STREAM)) == 1

    world.wait(7200)
    world.offer()
    assert (world.run.active, world.titles(STREAM)) == (True, [])


@pytest.mark.parametrize(("given", "paused"), [(-5, 900), (1, 900), (120, 120), (1e9, 32 * 86400)])
def test_a_pause_is_neither_a_moment_nor_for_ever(world, given, paused):
    world.start()
    world.end(limit(NOON + given))
    world.offer()

    assert world.run.hold.until == NOON + paused


def test_an_agent_that_a_person_left_paused_stays_so_after_the_limit(world):
    world.start()
    world.end(limit(NOON + 7200))
    world.answer(1, 1, stream=STREAM)
    world.wait(7200)
    world.offer()

    assert (world.run.active, world.run.hold.until) == (False, None)


def test_the_end_of_a_limit_leaves_a_persons_pause_alone(world):
    world.start()
    world.end(limit(NOON + 7200))
    world.send(Pause("agent helper", "ada"), STREAM)
    world.wait(7200)
    world.offer()

    assert world.run.hold.kind == "pause"


def test_a_pause_that_has_run_out_does_not_prevent_the_next(world):
    world.send(Pause("agent helper", "ada", until=NOON - 1), STREAM)
    world.start()
    world.end(RunError("credentials", "The key has expired."))
    world.offer()

    assert not world.run.active


def test_a_first_turn_keeps_its_session_only_through_temporary_errors(world):
    world.start()
    world.end(RunError("failed", "Overloaded.", temporary=True))
    assert (world.thread.session, world.run.interrupted) == (SESSION, True)

    world.fail()
    assert not world.run.interrupted


def test_another_job_does_not_continue_the_interrupted_session(world):
    world.start()
    world.end(RunError("failed", "Overloaded.", temporary=True))
    world.queue(needs_report=True)

    assert not world.run.interrupted
