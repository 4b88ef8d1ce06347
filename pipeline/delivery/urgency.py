"""Whether a delivery is urgent. `line` says what an urgent delivery passes.

The command `/autoloop deliver urgent` makes an urgent request. The priority label makes no request,
but any delivery is urgent for as long as its pull request carries that label from a writer.
"""

from kernel.turn import Turn
from pipeline.delivery.facts import Prioritised, PriorityDropped
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.progress import record
from pipeline.delivery.state import Deliveries, Delivery


def follow_priority_label(
    turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation, label: str | None
) -> Delivery:
    """Record that a writer's priority label has come or gone, and return the delivery."""
    event = observation.priority
    if label and event and event.by in observation.writers and event.by != observation.me:
        if delivery.prioritised is None:
            return record(turn, delivery, Prioritised(delivery.number, by=event.by, label=label))
    elif delivery.prioritised:
        return record(turn, delivery, PriorityDropped(delivery.number))
    return delivery
