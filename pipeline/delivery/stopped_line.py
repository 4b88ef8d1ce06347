"""A delivery that fails after its merge stops the line, and a person is asked what to do.

Deliveries that were under way together and fail on one target for one cause are a wave. They have
one question, and its answer holds for all of them. With `on_failure: revert`, a failed soak is
reverted with no question where `revert_policy` allows that.
"""

from collections.abc import Sequence
from dataclasses import replace

from kernel import cards
from kernel.records import Record
from kernel.state import Answer, Card, Question
from kernel.turn import Turn
from pipeline.delivery.effects import FailedSoak, OpenRevert, SetLabels
from pipeline.delivery.facts import Ended, LineReleased, Retried, RevertDropped
from pipeline.delivery.line import stopped_lines
from pipeline.delivery.progress import observe_again, record, record_steps
from pipeline.delivery.revert_policy import KEEP_WAITING, recommend, why_ask
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Failed, Steps
from pipeline.settings import DeliverSettings

OPTIONS = ("Keep waiting", "Open a pull request that reverts it", "Release the line")


class LineStopped(Record, tag="delivery.line_stopped"):
    """Marks a card as the question about the failure of this delivery's wave."""

    number: int


def fail(
    turn: Turn[Deliveries], delivery: Delivery, steps: Steps, deploy: str | None = None
) -> None:
    """End the delivery as failed, which stops the line, and ask what to do."""
    delivery, reason = record_steps(turn, delivery, steps), steps.current[1].reason
    ended = Ended(
        number=delivery.number, status="failed", reason=reason, at=turn.now, deploy=deploy
    )
    ask(turn, _end(turn, delivery, ended), reason)


def fail_wave(
    turn: Turn[Deliveries], deliveries: Sequence[Delivery], target: str, settings: DeliverSettings
) -> None:
    """Fail deliveries whose recorded steps have failed on this target, and ask once for each wave.

    `deliveries` are in the order of merging. The question is asked on the last of a wave.
    """
    failed = []
    for delivery in reversed(deliveries):
        failure = delivery.targets[target].failure
        if failure is None or delivery.is_in_wrong_base:
            fail(turn, delivery, delivery.steps)
            continue
        ended = Ended(
            number=delivery.number,
            status="failed",
            reason=delivery.reason,
            at=turn.now,
            deploy=failure.deploy,
            cause=failure.cause,
            target=target,
        )
        failed.append(_end(turn, delivery, replace(ended, wave=_wave_for(turn, delivery, ended))))
    # Once people have had a say in a failure, they decide about the next one too.
    may_revert = settings.on_failure == "revert" and not any(each.failure for each in deliveries)
    for delivery in (each for each in failed if each.wave == each.number):
        if may_revert and delivery.failure and delivery.failure.cause == "soak":
            _revert_or_ask(turn, delivery, target, settings)
        else:
            ask(turn, delivery, delivery.reason)


def _revert_or_ask(
    turn: Turn[Deliveries], delivery: Delivery, target: str, settings: DeliverSettings
) -> None:
    if cause := why_ask(turn.own, wave_of(turn.own, delivery), target, turn.now):
        ask_instead(turn, delivery, cause)
        return
    soak = delivery.targets[target].soak
    assert soak
    failed_soak = FailedSoak(
        target=turn.own.targets[target].settings, commit=soak.commit, at=turn.now, settings=settings
    )
    _open_revert(turn, delivery, by="autoloop", card=0, soak=failed_soak)


def _open_revert(
    turn: Turn[Deliveries], delivery: Delivery, by: str, card: int, soak: FailedSoak | None = None
) -> None:
    """Order one pull request that reverts the delivery's whole wave."""
    newest, *earlier = sorted(wave_of(turn.own, delivery), key=_merge_order, reverse=True)
    assert newest.merged
    effect = OpenRevert(
        item=newest.item,
        merged=newest.merged,
        by=by,
        card=card,
        earlier=tuple(member.merged for member in earlier if member.merged),
        soak=soak,
    )
    turn.order(effect)


def _merge_order(delivery: Delivery) -> tuple[float, int]:
    return delivery.merged.at if delivery.merged else 0, delivery.number


def ask_instead(turn: Turn[Deliveries], delivery: Delivery, cause: str) -> None:
    """Ask about a failed soak although the repository wants automatic reverts, and say why."""
    ask(turn, delivery, f"{delivery.reason}\n\nIt was not reverted by itself, because {cause}.")


def wave_of(everyone: Deliveries, delivery: Delivery) -> list[Delivery]:
    """Return the deliveries that share this one's failure, itself included."""
    return _members(everyone, delivery.wave) if delivery.failure else []


def _members(everyone: Deliveries, wave: int) -> list[Delivery]:
    return [each for each in everyone.by_number.values() if each.failure and each.wave == wave]


def _wave_for(turn: Turn[Deliveries], delivery: Delivery, ended: Ended) -> int | None:
    """Return the wave that a failing delivery joins: one whose question is still to be answered."""
    assert delivery.merged
    for other in turn.own.by_number.values():
        failure = other.ended
        if failure is None or (failure.target, failure.cause) != (ended.target, ended.cause):
            continue
        is_unanswered = failure.at == turn.now or question_about(turn, other) is not None
        was_under_way = delivery.merged.at <= failure.at and other.revert != delivery.number
        if other.failure and is_unanswered and was_under_way:
            return other.wave
    return None


def _end(turn: Turn[Deliveries], delivery: Delivery, ended: Ended) -> Delivery:
    turn.order(SetLabels(delivery.item, remove=delivery.request.label))
    observe_again(turn, delivery)
    return record(turn, delivery, ended)


def stop_by_hand(turn: Turn[Deliveries], delivery: Delivery, by: str) -> None:
    failed = Failed(f"{by} stopped it after the merge.")
    fail(turn, delivery, delivery.steps.with_verdict(delivery.steps.current[0], failed))


def ask(turn: Turn[Deliveries], delivery: Delivery, reason: str, may_revert: bool = True) -> None:
    """Open the wave's question. `may_revert` is False after a revert has come to nothing."""
    if question_about(turn, delivery) is None:
        delivery = next(
            (each for each in wave_of(turn.own, delivery) if each.number == each.wave), delivery
        )
        title = f"{delivery.item.title} is merged, but not delivered. What now?"
        parts = (reason, _describe_wave(turn.own, delivery), _describe_stop(delivery))
        question = Question(
            title=title,
            text="\n\n".join(filter(None, parts)),
            options=OPTIONS,
            recommend=recommend(delivery) if may_revert else KEEP_WAITING,
            approval=True,
        )
        cards.open_card(turn, delivery.item, question, purpose=LineStopped(delivery.wave))


def _describe_wave(everyone: Deliveries, delivery: Delivery) -> str:
    target = delivery.failure.target if delivery.failure else None
    others = [
        f"#{other.number}"
        for other in (everyone.following(target) if target else ())
        if other.number != delivery.number and (other.wave == delivery.wave or not other.ended)
    ]
    if not others:
        return ""
    return (
        f"It was on its way together with {', '.join(others)}. "
        "The answer holds for all that fail in the same way."
    )


def _describe_stop(delivery: Delivery) -> str:
    if not (lines := stopped_lines(delivery)):
        return "No other pull request is held. This closes by itself when a later commit goes live."
    return (
        f"The line is stopped: nothing else merges into {lines}. "
        "It is released by itself when a later commit goes live."
    )


def question_about(turn: Turn[Deliveries], delivery: Delivery) -> Card | None:
    purpose = LineStopped(delivery.wave)
    return next((card for card in turn.desk.cards.values() if card.purpose == purpose), None)


def drop_question(turn: Turn[Deliveries], delivery: Delivery, reason: str) -> None:
    """Close the delivery's question, unless another of its wave still needs the answer."""
    others = [each for each in wave_of(turn.own, delivery) if each.number != delivery.number]
    card = question_about(turn, delivery)
    if card and not any(other.ended and not other.revert for other in others):
        cards.resolve(turn, card.number, reason)


def take_wave_answer(turn: Turn[Deliveries], wave: int, answer: Answer) -> None:
    for number in [member.number for member in _members(turn.own, wave)]:
        # The answer for one member may have settled another already.
        delivery = turn.own.by_number[number]
        if delivery.failure and delivery.ended:
            take_answer(turn, delivery, answer)


def take_answer(turn: Turn[Deliveries], delivery: Delivery, answer: Answer) -> None:
    assert delivery.merged
    if answer.choice == 0:
        keep_waiting(turn, delivery, answer.by)
    elif answer.choice != 1:
        release(turn, delivery, f"{answer.by} released the line.")
    elif not delivery.revert:
        _open_revert(turn, delivery, answer.by, answer.card or 0)


def keep_waiting(turn: Turn[Deliveries], delivery: Delivery, by: str) -> None:
    """Resume a failed delivery's wave with fresh time-outs. The line stays stopped meanwhile."""
    for member in wave_of(turn.own, delivery):
        if member.ended and not member.revert:
            drop_question(turn, member, f"{by} chose to keep waiting.")
            observe_again(turn, record(turn, member, Retried(member.number, by, turn.now)))


def drop_revert(turn: Turn[Deliveries], delivery: Delivery, reason: str) -> None:
    """Have the wave stop waiting for its revert, and ask again what to do."""
    for member in wave_of(turn.own, delivery):
        if member.revert == delivery.revert:
            record(turn, member, RevertDropped(member.number, reason))
    ask(turn, turn.own.by_number[delivery.number], reason, may_revert=False)


def outlive(turn: Turn[Deliveries], delivery: Delivery, reason: str) -> None:
    """Release the line because a later commit is running.

    The delivery ends as failed, even if a person had chosen to keep waiting.
    """
    if delivery.failure and not delivery.ended:
        failure, failed = delivery.failure, Failed(delivery.failure.reason)
        delivery = record_steps(
            turn, delivery, delivery.steps.with_verdict(delivery.steps.current[0], failed)
        )
        delivery = record(turn, delivery, replace(failure, at=turn.now))
    release(turn, delivery, reason)


def release(turn: Turn[Deliveries], delivery: Delivery, reason: str) -> None:
    """Release the line. If this delivery is a revert, release it for the reverted one too."""
    drop_question(turn, delivery, reason)
    record(turn, delivery, LineReleased(delivery.number, reason))
    for reverted in turn.own.by_number.values():
        if reverted.revert == delivery.number and reverted.failure:
            release(turn, reverted, reason)
