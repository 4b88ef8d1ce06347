"""What follows from any change to the deliveries: showing it, moving the line, and tidying up."""

from kernel import threads
from kernel.turn import Turn
from pipeline.delivery import stopped_line
from pipeline.delivery.auto.process import note_failure
from pipeline.delivery.display import show_check, show_status
from pipeline.delivery.effects import Observe, advance_key
from pipeline.delivery.facts import Closed
from pipeline.delivery.line import first_in_line, others_in_line, waits_in_line
from pipeline.delivery.notify import notify
from pipeline.delivery.progress import observe_again
from pipeline.delivery.repair_messages import call_off
from pipeline.delivery.reverts import follow_automatic_reverts
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.process import raise_alarms
from pipeline.delivery.verdicts import Failed

_SECONDS_TO_REMOVE_THE_LABEL = 10


def follow_up(turn: Turn[Deliveries], earlier: Deliveries) -> None:
    """Act on each difference between the `earlier` state and the present one."""
    if earlier is turn.own:
        return
    _release_after_revert(turn)
    follow_automatic_reverts(turn, earlier)
    for number in sorted(earlier.by_number.keys() | turn.own.by_number.keys()):
        old, new = earlier.by_number.get(number), turn.own.by_number.get(number)
        if old is new:
            continue
        if new:
            show_status(turn, old, new)
            show_check(turn, old, new)
            notify(turn, old, new)
            note_failure(turn, old, new)
            if new.ended and not new.failure:
                turn.record(new.item, Closed(number))
                new = None
        if old:
            _tidy(turn, old, new)
            _move_line(turn, old, new)
        if _progress_for_a_stack(old) != _progress_for_a_stack(new):
            _wake_above(turn, number)
    _follow_trouble(turn, earlier)
    raise_alarms(turn, earlier)


def _release_after_revert(turn: Turn[Deliveries]) -> None:
    """Release the line of a merge into the wrong branch once its revert is delivered.

    That branch may have no later deploy that could release it.
    """
    everyone = turn.own.by_number
    for delivery in everyone.values():
        revert = everyone.get(delivery.revert or 0)
        misplaced = delivery.failure and isinstance(delivery.steps.merge, Failed)
        if misplaced and revert and revert.status == "delivered":
            stopped_line.release(turn, delivery, f"Its revert #{revert.number} is delivered.")


def _tidy(turn: Turn[Deliveries], old: Delivery, new: Delivery | None) -> None:
    if old.review_asked and (new is None or new.merged):
        threads.stop(turn, old.review_asked.thread, "The review is no longer needed.")
    if new is None or (new.merged and not old.merged):
        call_off(turn, new or old, "The delivery has ended.")
    if new is None:
        turn.cancel(advance_key(old.item))
        turn.cancel(Observe(old.item).key)
        if turn.own.auto.known and not old.merged:
            # The observation that was just cancelled may have been for a new approval or push.
            turn.order(Observe(old.item, noticed_at=turn.now), _SECONDS_TO_REMOVE_THE_LABEL)


def _move_line(turn: Turn[Deliveries], old: Delivery, new: Delivery | None) -> None:
    """Wake the other deliveries whose place in the line this change affects."""
    delivery = new if new and new.base else old
    if _stoppage(old) != _stoppage(new):
        for other in others_in_line(turn.own, delivery):
            if other.steps.merge.on in ("line", "merge") or other.has_turn:
                turn.cancel(advance_key(other.item))
                observe_again(turn, other)
    elif _footprint(old) != _footprint(new) or (new and new.urgent != old.urgent):
        for line in (None, *turn.own.targets):
            first = first_in_line(turn.own, delivery.base, line)
            if first and first.number != delivery.number:
                observe_again(turn, first)
        for other in others_in_line(turn.own, delivery):
            if other.has_turn and other.steps.merge.on == "line":
                observe_again(turn, other)


def _progress_for_a_stack(delivery: Delivery | None) -> tuple[bool, bool]:
    return delivery is not None, delivery is not None and delivery.merged is not None


def _wake_above(turn: Turn[Deliveries], number: int) -> None:
    for delivery in turn.own.by_number.values():
        if delivery.stack and delivery.stack.below == number:
            observe_again(turn, delivery)


def _follow_trouble(turn: Turn[Deliveries], earlier: Deliveries) -> None:
    """Wake the deliveries that are ready to merge when a target goes bad or recovers."""
    if _troubled(earlier) != _troubled(turn.own):
        for delivery in turn.own.by_number.values():
            if delivery.lines and delivery.steps.merge.on in ("line", "merge"):
                if not _troubled(turn.own).isdisjoint(delivery.lines):
                    turn.cancel(advance_key(delivery.item))
                observe_again(turn, delivery)


def _troubled(state: Deliveries) -> set[str]:
    return {name for name, target in state.targets.items() if target.trouble}


def _stoppage(delivery: Delivery | None) -> tuple[object, ...]:
    """Return where the delivery stops the line, and the revert that may still merge."""
    if delivery is None or delivery.failure is None:
        return ()
    return [name for name, each in delivery.targets.items() if each.failure], delivery.revert


def _footprint(delivery: Delivery | None) -> tuple[object, ...]:
    """Return whether and where the delivery takes up room in the line, or waits for room."""
    takes_room = delivery is not None and (delivery.has_turn or delivery.merged is not None)
    if delivery is None or not (takes_room or waits_in_line(delivery)):
        return ()
    done = [name for name, progress in delivery.targets.items() if progress.done]
    return takes_room, delivery.has_turn, delivery.lines, done
