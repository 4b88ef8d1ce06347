"""The line: whose turn it is to merge into a base branch. Only merge to live holds it."""

from pipeline.delivery.observation import Protection
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Blocked, Verdict, Waiting, code


def others_in_line(everyone: Deliveries, it: Delivery) -> list[Delivery]:
    others = (each for each in everyone.by_number.values() if each.number != it.number)
    return [each for each in others if each.base == it.base]


def judge_line(
    everyone: Deliveries, it: Delivery, protection: Protection, in_flight: int
) -> Verdict | None:
    """None when it may go."""
    others = others_in_line(everyone, it)
    if failed := [each for each in others if each.failure]:
        if any(each.revert == it.number for each in failed):
            return None
        return Blocked(
            f"The line for {code(it.base or '')} is stopped, since #{failed[0].number} failed "
            "after its merge. Answer the question there; delivery goes on by itself.",
            on="line",
        )
    if protection.queue:
        return None
    flying = [each for each in others if each.merged]
    going = [each for each in others if each.has_turn]
    older = [each for each in others if waits_in_line(each) and _place(each) < _place(it)]
    ahead = [each for each in going if _place(each) < _place(it)] if it.has_turn else going + older
    # Where a branch must be up to date, each merge would undo the CI run of the one before it.
    if len(flying + ahead) >= in_flight or (protection.strict and ahead):
        first = (flying + ahead)[0].number
        return Waiting(f"In line behind #{first} (`deliver.in_flight`).", on="line")
    return None


def first_in_line(everyone: Deliveries, base: str | None) -> Delivery | None:
    there = (each for each in everyone.by_number.values() if each.base == base)
    return min(filter(waits_in_line, there), key=_place, default=None)


def waits_in_line(it: Delivery) -> bool:
    """Ready, and held by nothing but the line."""
    return it.steps.merge.on == "line" and not it.has_turn and not it.merged


def _place(it: Delivery) -> tuple[float, int]:
    return it.requested_at, it.number
