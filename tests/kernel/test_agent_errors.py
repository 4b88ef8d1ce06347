"""A vendor's limit pauses the agent once, and a temporary error keeps the session."""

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


def test_a_limit_whose_time_has_passed_still_pauses(world):
    world.start()
    world.end(limit(NOON - 5))
    world.offer()

    assert world.run.hold.until > NOON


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
