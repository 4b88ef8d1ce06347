"""What the day's budget leaves for a run that is under way."""

from types import SimpleNamespace

import pytest

from kernel.budgets import usd_left
from kernel.facts import Spent
from kernel.spending import total


@pytest.mark.parametrize(
    ("stranger", "sweep", "by_everyone", "by_strangers", "left"),
    [
        (None, False, 30, 20, 70),
        (None, True, 30, 20, 50),
        ("outsider", False, 30, 20, 30),
        ("outsider", False, 90, 20, 10),
        ("outsider", True, 75, 20, 5),
    ],
)
def test_strangers_and_sweeps_get_only_their_share(
    stranger, sweep, by_everyone, by_strangers, left
):
    job = SimpleNamespace(stranger=stranger, sweep=sweep)

    assert usd_left(job, 100, by_everyone, by_strangers) == left


def test_an_unknown_cost_never_becomes_zero():
    unpriced = Spent(tokens_in=100, tokens_out=10)

    assert total(unpriced, unpriced) == Spent(tokens_in=200, tokens_out=20)
    assert total(unpriced, Spent(usd=2)).usd == 2
