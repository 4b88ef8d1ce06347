"""Recording a delivery's facts and verdicts, and scheduling its next observation."""

from kernel import cards
from kernel.state import Notice
from kernel.turn import Turn
from pipeline.delivery.effects import Observe
from pipeline.delivery.facts import Change, Judged, LongBlockTold, TurnEnded
from pipeline.delivery.line import is_far_back
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Steps, place_of

SECONDS_WHILE_WAITING = 60
SECONDS_WHILE_BLOCKED = 300
_SECONDS_WHILE_FAR_BACK = 24 * 3600
"""These are the longest times between two observations, in case a webhook was lost."""
LONG_BLOCK = 3600
_MANY = 10


def record(turn: Turn[Deliveries], delivery: Delivery, fact: Change) -> Delivery:
    """Record the fact, and return the delivery as it is afterwards."""
    turn.record(delivery.item, fact)
    return turn.own.by_number[delivery.number]


def observe_again(turn: Turn[Deliveries], delivery: Delivery, after: float = 0) -> None:
    """Order an observation of the delivery's pull request, `after` seconds from now."""
    turn.order(Observe(delivery.item), after)


def record_steps(turn: Turn[Deliveries], delivery: Delivery, steps: Steps) -> Delivery:
    """Record the verdicts if any has changed, and return the delivery as it is afterwards."""
    if steps == delivery.steps:
        return delivery
    return record(
        turn,
        delivery,
        Judged(number=delivery.number, steps=steps, before=delivery.steps, at=turn.now),
    )


def stand_at(
    turn: Turn[Deliveries],
    delivery: Delivery,
    steps: Steps,
    confirmed: bool = True,
    has_webhooks: bool = False,
) -> None:
    """Record verdicts at which the delivery has to wait, and schedule the next observation.

    A blocked delivery gives up its turn in the line, but only if `confirmed`: the pull request has
    just been read, so no merge of it can have gone unnoticed.
    """
    delivery = record_steps(turn, delivery, steps)
    # The pull request that it depends on may be behind it in the same line.
    yields = delivery.status == "blocked" or steps.merge.on == "dependency"
    if yields and delivery.has_turn and confirmed:
        delivery = record(turn, delivery, TurnEnded(delivery.number))
    tell_of_long_block(turn, delivery)
    slow = _seconds_between_polls(turn.own, delivery, has_webhooks)
    if confirmed and is_far_back(turn.own, delivery):
        slow = _SECONDS_WHILE_FAR_BACK
    due_in = (verdict.again_at - turn.now for _, verdict in steps if verdict.again_at is not None)
    observe_again(turn, delivery, min([slow, *due_in]))


def _seconds_between_polls(everyone: Deliveries, delivery: Delivery, has_webhooks: bool) -> int:
    """Where webhooks arrive, polling only makes up for a lost one, so it yields to its cost.

    While several checks run, nearly every poll would count against the rate limit. And a hundred
    deliveries that are polled each minute would send over a thousand requests.
    """
    steps = delivery.steps
    is_ready = delivery.has_turn or steps.merge.on in ("line", "merge")
    is_many = len(everyone.by_number) > _MANY and not is_ready
    is_slow = delivery.status == "blocked" or (has_webhooks and (steps.checks.watched or is_many))
    return SECONDS_WHILE_BLOCKED if is_slow else SECONDS_WHILE_WAITING


def tell_of_long_block(turn: Turn[Deliveries], delivery: Delivery) -> None:
    step, verdict = delivery.steps.current
    long = delivery.blocked_since is not None and turn.now >= delivery.blocked_since + LONG_BLOCK
    if long and not delivery.long_block_told and verdict.on not in ("line", "red_base"):
        record(turn, delivery, LongBlockTold(delivery.number))
        title = f"{delivery.item.title} has been blocked {place_of(step, verdict)} for an hour"
        cards.open_card(turn, delivery.item, Notice(title, verdict.reason, fyi=True))
