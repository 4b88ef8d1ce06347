"""Runs that wait for a machine."""

from kernel.budgets import Limits
from tests.kernel.world import ask, message


def test_an_agents_own_question_never_hides_that_its_machine_is_gone(world):
    world.start()
    world.end(message(ask=[ask("Which machine?", key="machine"), ask()]), machine="laptop")
    world.answer(2)

    world.offer(limits=Limits(machines=("server",)))

    assert world.titles() == ["Which machine?", "chore: the machine laptop is gone"]


def test_a_run_that_goes_to_another_agent_no_longer_waits_for_the_first_ones_machine(world):
    world.queue()
    world.offer(limits=Limits(pins={"helper": "laptop"}, machines=("server",)))
    assert world.run.hold.kind == "machine"

    world.queue(agent="other")

    assert world.run.hold is None
