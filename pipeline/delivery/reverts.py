"""Following the pull request that reverts a failed wave, and delivering it if it is automatic."""

from kernel import cards
from kernel.state import Notice
from kernel.turn import Turn
from pipeline.delivery import commands, stopped_line
from pipeline.delivery.effects import RevertDeclined, RevertReady, advance_key
from pipeline.delivery.facts import RevertOpened
from pipeline.delivery.progress import observe_again, record
from pipeline.delivery.revert_policy import reverted_by
from pipeline.delivery.state import Deliveries, Delivery


def take_ready(turn: Turn[Deliveries], delivery: Delivery, ready: RevertReady) -> None:
    """Let the wave wait for its revert. Ask for its delivery, unless a person has stepped in."""
    revert = ready.revert
    is_left_alone = delivery.ended and not stopped_line.question_about(turn, delivery)
    if ready.request and delivery.revert:
        return  # The effect was done twice.
    request = ready.request if is_left_alone and revert.number not in turn.own.by_number else None
    for member in stopped_line.wave_of(turn.own, delivery):
        record(turn, member, RevertOpened(member.number, revert, automatic=request is not None))
    if request:
        commands.request(turn, revert, request)
        title = f"{delivery.item.title} failed, and is being reverted"
        text = (
            f"{delivery.reason}\n\n#{revert.number} reverts it, and merges by itself once its "
            "checks have passed. To prevent that, write `/autoloop stop` there."
        )
        cards.open_card(turn, delivery.item, Notice(title, text, fyi=True, alarm=True))


def take_declined(turn: Turn[Deliveries], delivery: Delivery, declined: RevertDeclined) -> None:
    if delivery.failure and delivery.ended:
        stopped_line.ask_instead(turn, delivery, declined.cause)


def follow_automatic_reverts(turn: Turn[Deliveries], earlier: Deliveries) -> None:
    """Keep each automatic revert and the wave that it reverts in step with each other."""
    for old in earlier.by_number.values():
        revert = turn.own.by_number.get(old.number)
        if not old.request.reverts or revert is None or revert.merged:
            continue
        wave = reverted_by(turn.own, revert)
        if revert.status == "withdrawn" and wave:
            reason = f"Its revert #{revert.number} was withdrawn. {revert.reason}"
            stopped_line.drop_revert(turn, wave[0], reason)
        elif len(wave) < len(reverted_by(earlier, old)):
            turn.cancel(advance_key(revert.item))
            observe_again(turn, revert)
        elif revert.status == "blocked" and old.status != "blocked":
            # Its requester and its author are autoloop, so no mention reaches anybody.
            title = f"The revert {revert.item.title} is blocked"
            notice = Notice(title, revert.reason, fyi=True, alarm=True)
            cards.open_card(turn, revert.item, notice)
