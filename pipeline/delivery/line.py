"""The line: whose turn it is to merge into a base branch.

A delivery takes up room in the line from its merge until it is delivered, and `deliver.in_flight`
says how many may do so at once. A delivery that fails after its merge stops the line for all others
except its revert and urgent deliveries. Those go first, but wait for room like any other.
"""

from pipeline.delivery.observation import Protection
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Ahead, Blocked, Verdict, Waiting, code


def others_in_line(everyone: Deliveries, delivery: Delivery) -> list[Delivery]:
    others = (other for other in everyone.by_number.values() if other.number != delivery.number)
    return [other for other in others if other.base == delivery.base]


def judge_line(
    everyone: Deliveries, delivery: Delivery, protection: Protection, in_flight: int
) -> Verdict | None:
    """Return the verdict that keeps the delivery waiting in line, or None if it may merge."""
    others = others_in_line(everyone, delivery)
    if failed := [other for other in others if other.failure]:
        if any(other.revert == delivery.number for other in failed):
            return None
        if not delivery.urgent:
            return Blocked(
                f"The line for {code(delivery.base or '')} is stopped, "
                f"since #{failed[0].number} failed "
                "after its merge. Answer the question there; delivery goes on by itself.",
                on="line",
            )
    if protection.queue:
        return None
    unproven = [other for other in others if other.merged and not other.failure]
    merging = [other for other in others if other.has_turn]
    older = [other for other in others if waits_in_line(other) and _place(other) < _place(delivery)]
    ahead = [other for other in merging if _turn_comes_first(other, delivery)]
    if not delivery.has_turn:
        ahead += older
    # If branches must be up to date, only one delivery goes at a time: each merge would force the
    # others to update and run CI again.
    if len(unproven + ahead) >= in_flight or (protection.strict and ahead):
        first = (unproven + ahead)[0].number
        return Waiting(f"In line behind #{first} (`deliver.in_flight`).", on="line")
    return None


def first_in_line(everyone: Deliveries, base: str | None) -> Delivery | None:
    on_base = (other for other in everyone.by_number.values() if other.base == base)
    return min(filter(waits_in_line, on_base), key=_place, default=None)


def waits_in_line(delivery: Delivery) -> bool:
    """Say whether the delivery is ready, and held by nothing but the line."""
    return delivery.steps.merge.on == "line" and not delivery.has_turn and not delivery.merged


def _turn_comes_first(other: Delivery, delivery: Delivery) -> bool:
    """Say whether `delivery` has to wait for `other`, which has a turn.

    An urgent delivery overtakes one that is only being updated, but never a merge under way.
    """
    if not delivery.has_turn:
        return other.urgent or not (delivery.urgent and _is_only_updating(other))
    if _is_only_updating(delivery) != _is_only_updating(other):
        return _is_only_updating(delivery)
    return _place(other) < _place(delivery)


def _is_only_updating(delivery: Delivery) -> bool:
    """Say whether the delivery has used its turn to update its branch, and not yet to merge."""
    if delivery.attempt:
        return delivery.attempt.action == "update"
    merge = delivery.steps.merge
    has_not_begun = isinstance(merge, Ahead) or merge.on in ("line", "pause")
    return delivery.bound is not None and delivery.bound.update and has_not_begun


def _place(delivery: Delivery) -> tuple[bool, float, int]:
    return not delivery.urgent, delivery.requested_at, delivery.number
