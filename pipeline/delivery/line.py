"""The line: whose turn it is to merge into a base branch.

A delivery takes up room in the line from its merge until it is delivered, and `deliver.in_flight`
says how many may do so at once. A delivery that fails after its merge stops the line for all others
except its revert and urgent deliveries. Those go first, but wait for room like any other.

Where branches must be up to date, an update needs a turn but no room. So the next delivery runs its
CI while the last one deploys, and then waits for room with its turn in hand.

On the default branch each target has a line of its own, and a delivery stands in those of the
targets that it touches (`Delivery.lines`). In this module the line `None` is the whole branch's.
"""

from kernel.records import Time
from pipeline.delivery.observation import Protection
from pipeline.delivery.state import CHECKING_TARGETS, Deliveries, Delivery
from pipeline.delivery.verdicts import Ahead, Awaited, Blocked, Verdict, Waiting, code, names
from pipeline.settings import DEFAULT_TARGET

HOLDS_ALL: tuple[Awaited, ...] = ("freeze", "red_base")
"""What holds a whole line for a while. A delivery that waits for these keeps its place."""
_IN_LINE = Waiting("In line for its turn, until earlier changes are delivered.", on="line")
"""It names no place, since each merge would then change the verdict of all that wait."""
_AT_THE_FRONT = 3


def others_in_line(everyone: Deliveries, delivery: Delivery) -> list[Delivery]:
    others = (other for other in everyone.by_number.values() if other.number != delivery.number)
    return [other for other in others if other.base == delivery.base]


def judge_line(
    everyone: Deliveries,
    delivery: Delivery,
    protection: Protection,
    in_flight: int,
    needs_room: bool = True,
) -> Verdict | None:
    """Return the verdict that keeps the delivery waiting in line, or None if it may go on.

    It needs no room if its branch is only to be updated. An automatic revert waits for nobody.
    """
    if delivery.request.reverts:
        return None
    others = others_in_line(everyone, delivery)
    failed = [other for other in others if other.failure]
    if stopping := [other for other in failed if _stops(other, delivery)]:
        if any(other.revert == delivery.number for other in failed):
            return None
        if not delivery.urgent:
            return Blocked(
                f"The line for {stopped_lines(stopping[0])} is stopped, "
                f"since #{stopping[0].wave} failed "
                "after its merge. Answer the question there; delivery goes on by itself.",
                on="line",
            )
    if protection.queue:
        return None
    merging = [other for other in others if other.has_turn]
    ahead = [other for other in merging if _turn_comes_first(other, delivery)]
    if not delivery.has_turn:
        waiting = _waiting(everyone, delivery.base)
        if passes_a_stop(everyone, delivery):
            waiting = [other for other in waiting if other.steps.merge.on not in HOLDS_ALL]
        ahead += [other for other in waiting if _place(other) < _place(delivery)]
    for line in _lines_of(delivery) if needs_room else ():
        filling = [other for other in others if _is_unproven(other, line)]
        filling += [other for other in ahead if _stands_in(other, line)]
        if len(filling) >= in_flight:
            return _IN_LINE
    # If branches must be up to date, only one delivery goes at a time: each merge would force the
    # others to update and run CI again.
    return _IN_LINE if protection.strict and ahead else None


def last_merge_at(everyone: Deliveries, delivery: Delivery) -> Time:
    """Return when the latest of the deliveries under way was merged into this base, or 0."""
    merges = (other.merged for other in others_in_line(everyone, delivery))
    return max((merge.at for merge in merges if merge), default=0)


def passes_a_stop(everyone: Deliveries, delivery: Delivery) -> bool:
    """Say whether the delivery passes a stopped line, a bad target, a freeze and a red base."""
    failed = (other for other in everyone.by_number.values() if other.failure)
    return delivery.urgent or any(other.revert == delivery.number for other in failed)


def stopped_lines(delivery: Delivery) -> str:
    """Name the lines that a failed delivery stops, for a sentence. Return "" if it stops none."""
    stopped = _stopped_by(delivery)
    if stopped is None or stopped == [DEFAULT_TARGET]:
        return code(delivery.base or "")
    return names(stopped) if stopped else ""


def first_in_line(
    everyone: Deliveries, base: str | None, line: str | None = None
) -> Delivery | None:
    waiting = (other for other in _waiting(everyone, base) if _stands_in(other, line))
    return min(waiting, key=_place, default=None)


def waits_in_line(delivery: Delivery) -> bool:
    """Say whether the delivery is ready, and held by nothing but the line or what holds that."""
    is_ready = delivery.steps.merge.on in ("line", *HOLDS_ALL)
    return is_ready and not delivery.has_turn and not delivery.merged


def _waiting(everyone: Deliveries, base: str | None) -> list[Delivery]:
    """Return the deliveries that wait for room.

    One that a stop or a bad target holds is left out, or it would hold its other targets too.
    """
    on_base = [other for other in everyone.by_number.values() if other.base == base]
    failed = [other for other in on_base if other.failure]
    troubled = {name for name, target in everyone.targets.items() if target.trouble}

    def is_held(delivery: Delivery) -> bool:
        is_stopped = any(_stops(other, delivery) for other in failed)
        is_troubled = not troubled.isdisjoint(delivery.lines or ())
        return (is_stopped or is_troubled) and not passes_a_stop(everyone, delivery)

    return [other for other in on_base if waits_in_line(other) and not is_held(other)]


def is_far_back(everyone: Deliveries, delivery: Delivery) -> bool:
    """Say whether the delivery waits behind several others, and so is woken before its turn."""
    if not waits_in_line(delivery) or delivery.steps.merge == CHECKING_TARGETS:
        return False
    ahead = [
        other
        for other in others_in_line(everyone, delivery)
        if waits_in_line(other)
        and other.lines == delivery.lines
        and _place(other) < _place(delivery)
    ]
    return len(ahead) >= _AT_THE_FRONT


def _lines_of(delivery: Delivery) -> tuple[str | None, ...]:
    return (None,) if delivery.lines is None else delivery.lines


def _stands_in(delivery: Delivery, line: str | None) -> bool:
    return line is None or delivery.lines is None or line in delivery.lines


def _is_unproven(delivery: Delivery, line: str | None) -> bool:
    """Say whether the delivery is merged and takes up room in this line."""
    if not (delivery.merged and _stands_in(delivery, line)):
        return False
    if progress := delivery.targets.get(line or ""):
        return not (progress.done or progress.failure)
    return not delivery.failure


def _stopped_by(failed: Delivery) -> list[str] | None:
    """Return the targets whose lines a failed delivery stops, or None for the whole branch."""
    if failed.is_in_wrong_base or not failed.targets:
        return None
    return [name for name, each in failed.targets.items() if each.failure and each.holds_line]


def _stops(failed: Delivery, delivery: Delivery) -> bool:
    stopped = _stopped_by(failed)
    return stopped is None or any(_stands_in(delivery, line) for line in stopped)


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
    has_not_begun = isinstance(merge, Ahead) or merge.on in ("line", "pause", *HOLDS_ALL)
    return delivery.bound is not None and delivery.bound.update and has_not_begun


def _place(delivery: Delivery) -> tuple[bool, float, int]:
    return not delivery.urgent, delivery.requested_at, delivery.number
