"""A delivery that fails after its merge stops the line, and a person is asked what to do."""

from dataclasses import replace

from kernel import cards
from kernel.records import Record
from kernel.state import Answer, Card, Question
from kernel.turn import Turn
from pipeline.delivery.effects import OpenRevert, SetLabels
from pipeline.delivery.facts import Ended, LineReleased, Retried, RevertDropped
from pipeline.delivery.recording import look, record, record_steps
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Failed, Steps, code

OPTIONS = ("Keep waiting", "Open a pull request that reverts it", "Release the line")


class LineStopped(Record, tag="delivery.line_stopped"):
    """The purpose of the card that asks."""

    number: int


def fail(turn: Turn[Deliveries], it: Delivery, steps: Steps, deploy: str | None = None) -> None:
    it, reason = record_steps(turn, it, steps), steps.current[1].reason
    it = record(turn, it, Ended(it.number, "failed", reason, turn.now, deploy=deploy))
    turn.order(SetLabels(it.item, remove=it.request.label))
    ask(turn, it, reason)
    look(turn, it)


def stop_by_hand(turn: Turn[Deliveries], it: Delivery, by: str) -> None:
    failed = Failed(f"{by} stopped it after the merge.")
    fail(turn, it, replace(it.steps, **{it.steps.current[0]: failed}))


def ask(turn: Turn[Deliveries], it: Delivery, reason: str) -> None:
    if question_about(turn, it) is None:
        title = f"{it.item.title} is merged, but not delivered. What now?"
        text = (
            f"{reason}\n\nThe line is stopped: nothing else merges into {code(it.base or '')}. "
            "It is released by itself when a later commit goes live."
        )
        question = Question(title, text, OPTIONS, approval=True)
        cards.open_card(turn, it.item, question, purpose=LineStopped(it.number))


def question_about(turn: Turn[Deliveries], it: Delivery) -> Card | None:
    return next((c for c in turn.desk.cards.values() if c.purpose == LineStopped(it.number)), None)


def drop_question(turn: Turn[Deliveries], it: Delivery, reason: str) -> None:
    if card := question_about(turn, it):
        cards.resolve(turn, card.number, reason)


def take_answer(turn: Turn[Deliveries], it: Delivery, answer: Answer) -> None:
    assert it.merged
    if answer.choice == 0:
        keep_waiting(turn, it, answer.by)
    elif answer.choice == 1:
        turn.order(OpenRevert(it.item, it.merged, answer.by, answer.card or 0))
    else:
        release(turn, it, f"{answer.by} released the line.")


def keep_waiting(turn: Turn[Deliveries], it: Delivery, by: str) -> None:
    """With fresh time-outs. The line stays stopped meanwhile."""
    drop_question(turn, it, f"{by} chose to keep waiting.")
    look(turn, record(turn, it, Retried(it.number, by, turn.now)))


def drop_revert(turn: Turn[Deliveries], it: Delivery, reason: str) -> None:
    ask(turn, record(turn, it, RevertDropped(it.number, reason)), reason)


def outlive(turn: Turn[Deliveries], it: Delivery, reason: str) -> None:
    """A later commit is running. The delivery has failed, also if a person had it keep waiting."""
    if it.failure and not it.ended:
        failure, failed = it.failure, Failed(it.failure.reason)
        it = record_steps(turn, it, replace(it.steps, **{it.steps.current[0]: failed}))
        it = record(turn, it, replace(failure, at=turn.now))
    release(turn, it, reason)


def release(turn: Turn[Deliveries], it: Delivery, reason: str) -> None:
    drop_question(turn, it, reason)
    record(turn, it, LineReleased(it.number, reason))
    for reverted in turn.own.by_number.values():
        if reverted.revert == it.number and reverted.failure:
            release(turn, reverted, reason)
