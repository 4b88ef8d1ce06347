"""Runs that wait for a machine."""

from kernel.budgets import Limits
from tests.kernel.world import ask, message


def test_an_agents_own_question_never_hides_that_its_machine_is_gone(world):
    world.start()
    world.end(message(ask=[ask("Which machine?", key="machine"), ask()]), machine="laptop")
    world.answer(2)

    world.offer(limits=Limits(machines=("server",)))

    assert world.titles() == ["Which machine?", "chore: the machine laptop is gone"]
