"""What people ask of a delivery: deliver, review, override, stop and retry.

A function that carries out a command returns None, or the reason why it can't be done.
"""

from typing import assert_never

from kernel import threads
from kernel.text import Text
from kernel.turn import Turn
from pipeline import commands
from pipeline.comments.records import Commanded, Comment
from pipeline.delivery import stopped_line
from pipeline.delivery.before_merge import withdraw
from pipeline.delivery.effects import Observe, SetLabels, advance_key
from pipeline.delivery.facts import (
    Overridden,
    Request,
    Requested,
    Retried,
    Reviewed,
    StopAsked,
    StopNoted,
)
from pipeline.delivery.findings import may_override
from pipeline.delivery.observation import label_of
from pipeline.delivery.progress import observe_again, record
from pipeline.delivery.rerun import request_rerun
from pipeline.delivery.review_requests import request_review, retry_reviews, stop_reviews
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Blocked
from pipeline.places import Item
from pipeline.repair_rounds import reset_rounds
from pipeline.settings import ReviewSettings, Settings

_CLOCKS_MAY_DIFFER = 5
_NO_DELIVERY = "No delivery is under way here. `/autoloop deliver` starts one."


def request(turn: Turn[Deliveries], item: Item, asked: Request) -> None:
    """Start a delivery, or replace the request of the one that is under way."""
    old = turn.own.by_number.get(item.number)
    is_repeat = old is not None and asked.event is not None and asked.event == old.request.event
    turn.record(
        item,
        Requested(number=item.number, item=item, request=asked, at=turn.now, is_repeat=is_repeat),
    )
    turn.cancel(advance_key(item))
    turn.cancel(SetLabels(item).key)  # An earlier withdrawal's removal would end this request too.
    turn.order(Observe(item))


def obey(turn: Turn[Deliveries], commanded: Commanded) -> str | None:
    comment, command = commanded.comment, commanded.command
    if not isinstance(command, commands.DeliveryCommand):
        return "That is not a command for a delivery."
    delivery = turn.own.by_number.get(comment.item.number)
    match command:
        case commands.DeliverCommand(sha=sha, urgent=urgent):
            # The request covers what its author had seen: the head may move during a review.
            asked = Request(
                by=comment.by,
                at=comment.drafted_at or comment.at,
                label=label_of(commanded.settings),
                sha=sha or comment.commit,
                comment=comment.id,
                urgent=urgent,
            )
            return _deliver(turn, delivery, comment, asked)
        case commands.ReviewCommand():
            request_review(turn, comment)
            return None
        case commands.StopCommand():
            turn.record(comment.item, StopNoted(by=comment.by, at=comment.at, comment=comment.id))
            if delivery:
                return stop(turn, delivery, comment.by)
            was_reviewing = stop_reviews(turn, comment.item, comment.by)
            keeps_rules_away = bool(turn.own.auto.known)
            return None if was_reviewing or keeps_rules_away else "Nothing is under way here."
        case commands.OverrideCommand(reason=reason):
            return _override(turn, delivery, commanded, reason) if delivery else _NO_DELIVERY
        case commands.RetryCommand():
            if delivery:
                return retry(turn, delivery, comment.by, comment)
            return None if retry_reviews(turn, comment.item, comment.by) else _NO_DELIVERY
        case _:
            assert_never(command)


def _deliver(
    turn: Turn[Deliveries], delivery: Delivery | None, comment: Comment, asked: Request
) -> str | None:
    if delivery and delivery.merged:
        return "It is merged already."
    if delivery and delivery.steps.merge.on == "merge":
        return "It is being merged already."
    request(turn, comment.item, asked)
    return None


def _override(
    turn: Turn[Deliveries], delivery: Delivery, commanded: Commanded, reason: Text
) -> str | None:
    comment, reviewed = commanded.comment, delivery.reviewed
    if not (reviewed and reviewed.review.blocks and _is_held_by_review(delivery)):
        return "No review blocks this commit."
    # A broken settings file may be one that says `override: others`.
    settings = (
        commanded.settings.deliver.review if isinstance(commanded.settings, Settings) else None
    )
    if not may_override(
        comment.by, comment.reporter, settings or ReviewSettings(override="others")
    ):
        return (
            "In this repository, the author of a pull request can't overrule its review. "
            "Push a fix, or ask another maintainer to write `/autoloop override REASON`."
        )
    if predates_review(comment, reviewed, delivery.head):
        return (
            "That was written before the review that blocks it now. "
            "Read that review, and write it again if it still holds."
        )
    observe_again(
        turn,
        record(
            turn,
            delivery,
            Overridden(number=delivery.number, diff=reviewed.diff, by=comment.by, reason=reason),
        ),
    )
    return None


def _is_held_by_review(delivery: Delivery) -> bool:
    """Say whether the review blocks. It shows as a wait while its findings are to be repaired."""
    verdict = delivery.steps.review
    is_repair_asking = verdict.on == "answer" and delivery.repairs.current is not None
    return isinstance(verdict, Blocked) or verdict.on == "repair" or is_repair_asking


def predates_review(comment: Comment, reviewed: Reviewed, head: str | None) -> bool:
    """Say whether an override was written before the review, or is about another commit.

    An override must not overrule what its author had not seen. A comment can reach autoloop late,
    and a comment in a review can be written long before the review is submitted.
    """
    written_at = comment.drafted_at or comment.at
    is_about_other_commit = comment.commit not in (None, reviewed.head, head)
    return is_about_other_commit or written_at < reviewed.at - _CLOCKS_MAY_DIFFER


def stop(turn: Turn[Deliveries], delivery: Delivery, by: str) -> str | None:
    if delivery.ended and stopped_line.question_about(turn, delivery):
        return "It has failed already. Answer its question."
    if delivery.ended:
        stopped_line.drop_revert(turn, delivery, f"{by} stopped waiting for its revert.")
        return None
    delivery = record(turn, delivery, StopAsked(delivery.number, by))
    turn.cancel(advance_key(delivery.item))
    if delivery.merged:
        stopped_line.stop_by_hand(turn, delivery, by)
    elif delivery.has_turn or delivery.steps.merge.on == "merge":
        # The merge may have happened, or the pull request may be in the merge queue.
        observe_again(turn, delivery)
    else:
        withdraw(turn, delivery, f"{by} stopped it.", None)
    return None


def retry(
    turn: Turn[Deliveries], delivery: Delivery, by: str, comment: Comment | None = None
) -> str | None:
    if delivery.revert:
        return f"Its revert #{delivery.revert} is awaited. `/autoloop stop` asks anew what to do."
    if delivery.ended:
        stopped_line.keep_waiting(turn, delivery, by)
        return None
    if delivery.stopped_by:
        return f"{delivery.stopped_by} has stopped it."
    reset_rounds(turn, delivery.item, by)
    request_rerun(turn, delivery, by, comment)
    asked = delivery.review_asked
    anew = asked is not None and asked.thread not in turn.desk.threads
    if asked:
        threads.retry(turn, asked.thread, by)
    observe_again(
        turn,
        record(
            turn, delivery, Retried(number=delivery.number, by=by, at=turn.now, review_anew=anew)
        ),
    )
    return None
