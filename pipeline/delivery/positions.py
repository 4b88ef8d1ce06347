"""Where each delivery stands in its line, for people to read. `line` decides who may go."""

from typing import Literal

from kernel.records import Record
from pipeline.delivery.line import waits_in_line
from pipeline.delivery.state import Deliveries, Delivery

Stage = Literal["merged", "ready", "preparing"]


class Position(Record):
    delivery: Delivery
    stage: Stage
    """`ready` if it has its turn, or waits for nothing but the line and what holds that."""
    ahead: tuple[int, ...] = ()
    """The ready pull requests that go before this ready one, the next to merge first."""

    @property
    def place(self) -> int | None:
        return len(self.ahead) + 1 if self.stage == "ready" else None


def positions(everyone: Deliveries) -> list[Position]:
    """Return a position for each delivery, by base: the merged, the ready in order, the rest."""
    found: list[Position] = []
    ready: list[Delivery] = []
    for delivery in sorted(everyone.by_number.values(), key=_order):
        if _stage(delivery) == "ready":
            ahead = tuple(other.number for other in ready if _share_a_line(other, delivery))
            found.append(Position(delivery, "ready", ahead))
            ready.append(delivery)
        else:
            found.append(Position(delivery, _stage(delivery)))
    return found


def _stage(delivery: Delivery) -> Stage:
    if delivery.merged:
        return "merged"
    is_ready = waits_in_line(delivery) or delivery.steps.merge.on in ("merge", "pause")
    return "ready" if is_ready or delivery.has_turn else "preparing"


def _order(delivery: Delivery) -> tuple[str, int, float, int]:
    base, number = delivery.base or "", delivery.number
    if delivery.merged:
        return base, 0, delivery.merged.at, number
    if _stage(delivery) == "preparing":
        rank = 5
    elif delivery.steps.merge.on == "merge":
        rank = 1
    elif delivery.urgent:
        rank = 2
    else:
        rank = 3 if delivery.has_turn else 4
    return base, rank, delivery.requested_at, number


def _share_a_line(one: Delivery, other: Delivery) -> bool:
    if one.base != other.base:
        return False
    return one.lines is None or other.lines is None or not set(one.lines).isdisjoint(other.lines)
