"""Records what a run has spent while it is still under way.

A run's result says what it cost, but a run that is stopped, or whose machine dies, has no result.
And runs that work side by side must see each other's spending to keep the day's budget.
"""

from typing import Any, TypeVar

from kernel.facts import Spent
from kernel.records import Fact, Input
from kernel.turn import Turn

Amount = TypeVar("Amount", int, float)


class CountSpending(Input, tag="run.count_spending"):
    run: int
    attempt: int
    spent: Spent


class SpendingCounted(Fact, tag="run.spending_counted"):
    """What an attempt has spent so far. The run may have been cancelled, and its thread closed."""

    run: int
    attempt: int
    spent: Spent


def count(turn: Turn[Any], report: CountSpending) -> None:
    found = turn.desk.find_run(report.run)
    fact = SpendingCounted(run=report.run, attempt=report.attempt, spent=report.spent)
    turn.record(found[0].topic if found else None, fact)


def total(first: Spent, second: Spent) -> Spent:
    """Add two costs. An amount stays unknown only if both are unknown."""
    return Spent(
        tokens_in=_sum(first.tokens_in, second.tokens_in),
        tokens_out=_sum(first.tokens_out, second.tokens_out),
        usd=_sum(first.usd, second.usd),
    )


def _sum(first: Amount | None, second: Amount | None) -> Amount | None:
    if first is None or second is None:
        return second if first is None else first
    return first + second
