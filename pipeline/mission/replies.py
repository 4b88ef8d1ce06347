"""The replies to a review's comments, which are posted once the work on them is on the branch."""

from kernel.records import Effect
from kernel.text import Words
from kernel.turn import Turn
from pipeline.mission import facts
from pipeline.mission.reports import ReviewReply
from pipeline.mission.state import Mission, Missions, Remark
from pipeline.places import Item


class PostReviewReply(Effect, tag="mission.review_reply"):
    pull: Item
    remark: Remark
    reply: ReviewReply | None
    """None if the agent said nothing of this comment. Its `conclusion` then stands in."""
    conclusion: Words
    sha: str | None
    """The pushed commit, or None if the work changed nothing."""

    @property
    def key(self) -> str:
        return f"review-reply/{self.remark.id}"

    @property
    def lane(self) -> str:
        return "review-replies"


def post_replies(turn: Turn[Missions], mission: Mission) -> None:
    """Reply to each comment that awaits it. Call this only when all work is pushed."""
    if not (mission.pull and mission.unanswered):
        return
    replies = {reply.id: reply for reply in mission.replies}
    changed = any(
        checkpoint.round > mission.answered_in_round for checkpoint in mission.checkpoints
    )
    for remark in mission.unanswered:
        assert remark.id
        effect = PostReviewReply(
            pull=mission.pull,
            remark=remark,
            reply=replies.get(remark.id),
            conclusion=mission.conclusion,
            sha=mission.head if changed else None,
        )
        turn.order(effect)
    turn.record(mission.topic, facts.RepliesOrdered())
