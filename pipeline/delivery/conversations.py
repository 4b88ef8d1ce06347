"""Unresolved conversations, on a branch whose rules want every one resolved before a merge.

Each blocking finding of autoloop's review starts a conversation, and GitHub keeps it open after
the fix is pushed. So once the review has passed or been overruled, autoloop resolves its own.
It leaves alone any that a person has made theirs, by joining it or by opening it again.
"""

from collections.abc import Sequence

from kernel.records import Effect, Record, Time
from kernel.turn import Turn
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Blocked, Passed, Verdict, Waiting, code, count, safe_link
from pipeline.places import Item

_SECONDS_TO_RESOLVE = 60


class Conversation(Record):
    id: str
    link: str
    ours: bool = False
    """A finding of autoloop's review started it."""
    joined_by: tuple[str, ...] = ()
    """Who has replied, apart from autoloop and the pull request's author."""
    reopened: bool = False
    """autoloop has resolved it before."""
    finding: str | None = None
    """The id of the finding that started it."""


class ResolveConversations(Effect, tag="delivery.resolve_conversations"):
    """Resolve conversations, in one attempt: the next observation shows which are still open."""

    attempts = 1

    item: Item
    ids: tuple[str, ...]
    reason: str

    @property
    def key(self) -> str:
        return f"conversations/{self.item.number}"

    @property
    def lane(self) -> str:
        """Use the lane of the pull request's observations, so that none overlaps this effect."""
        return f"pull/{self.item.number}"


def _is_moot(conversation: Conversation, delivery: Delivery, review: Verdict) -> bool:
    """Return whether autoloop may resolve this review conversation.

    It may if it began the conversation, the review step has passed, and nobody has reopened it or
    replied. A reply by the person who overrode the review does not count.
    """
    overruler = {delivery.overridden.by} if delivery.overridden else set()
    taken_up = conversation.reopened or bool(set(conversation.joined_by) - overruler)
    return conversation.ours and isinstance(review, Passed) and not taken_up


def resolve_moot_conversations(
    turn: Turn[Deliveries], delivery: Delivery, unresolved: Sequence[Conversation], review: Verdict
) -> None:
    if ids := tuple(each.id for each in unresolved if _is_moot(each, delivery, review)):
        turn.order(ResolveConversations(delivery.item, ids, review.reason))


def judge_conversations(
    unresolved: Sequence[Conversation], delivery: Delivery, review: Verdict, base: str, now: Time
) -> Verdict | None:
    """Say how the conversations hold the merge, if they do."""
    if not unresolved:
        return None
    rule = f"The rules of {code(base)} want every conversation resolved"
    if for_people := [each for each in unresolved if not _is_moot(each, delivery, review)]:
        return Blocked(
            f"{rule}, and it has {count(len(for_people), 'open conversation')}. "
            "Choose “Resolve conversation” on each once it is settled; delivery goes on by itself.",
            safe_link(for_people[0].link),
            on="conversations",
        )
    waiting = Waiting(
        "Resolving the conversations of autoloop's earlier review.", again_at=delivery.soon(now)
    )
    blocked = Blocked(
        f"{rule}, and GitHub hasn't let autoloop resolve those of its own earlier review. "
        "Choose “Resolve conversation” on each; delivery goes on by itself.",
        on="conversations",
    )
    too_long = delivery.steps.merge == waiting and now > delivery.judged_at + _SECONDS_TO_RESOLVE
    return blocked if too_long or delivery.steps.merge == blocked else waiting
