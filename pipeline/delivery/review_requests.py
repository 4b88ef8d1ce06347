"""`/autoloop review`: a review that is asked for without a delivery.

It has no state but its thread, which has the name that a delivery would give to the review of the
same diff. So a delivery that starts meanwhile takes the thread over, and one that starts later
finds the verdict in the pull request's history.
"""

from kernel import threads
from kernel.facts import RunFinished
from kernel.records import Effect, Input
from kernel.retries import EffectFailed
from kernel.turn import Turn
from pipeline.commands import ReviewCommand
from pipeline.comments.records import Comment, accept, decline
from pipeline.delivery.facts import ReviewedOnRequest, ReviewKept
from pipeline.delivery.observation import Reviewer
from pipeline.delivery.progress import observe_again, record
from pipeline.delivery.review import (
    ReviewBrief,
    plan_review,
    publish,
    review_of,
    review_threads,
    stop_other_reviews,
)
from pipeline.delivery.state import Deliveries
from pipeline.delivery.verdicts import code
from pipeline.places import Item


class FindReviewer(Effect, tag="delivery.find_reviewer"):
    """Read the pull request's diff, and who reviews it. The result is `ReviewerFound`."""

    comment: Comment
    under_way: tuple[str, ...] = ()
    """The threads that were reviewing the pull request when this was ordered."""

    @property
    def key(self) -> str:
        return f"find-reviewer/{self.comment.key}"

    @property
    def lane(self) -> str:
        return f"pull/{self.comment.item.number}"


class ReviewerFound(Input, tag="delivery.reviewer_found"):
    comment: Comment
    reviewer: Reviewer | None = None
    head: str = ""
    base_sha: str = ""
    problem: str | None = None
    """Why nothing can be reviewed here, whoever the reviewer is."""
    under_way: tuple[str, ...] = ()
    """Copied from the effect."""


def request_review(turn: Turn[Deliveries], comment: Comment) -> None:
    turn.order(FindReviewer(comment, tuple(review_threads(turn, comment.item))))


def take_result(turn: Turn[Deliveries], input: Input) -> bool:
    """If the input ends a `FindReviewer`, start the review or reply why not, and return True."""
    match input:
        case ReviewerFound(comment=comment) if set(input.under_way) - set(turn.desk.threads):
            # A review has ended meanwhile, and the lookup may have missed its verdict.
            request_review(turn, comment)
            return True
        case ReviewerFound(comment=comment):
            refusal = input.problem or _start(turn, input)
        case EffectFailed(effect=FindReviewer(comment=comment)):
            refusal = (
                f"autoloop can't read this pull request: {code(input.error, 400)}. "
                "Write `/autoloop review` to try again."
            )
        case _:
            return False
    if refusal:
        decline(turn, comment, refusal)
    else:
        accept(turn, comment, ReviewCommand())
    return True


def _start(turn: Turn[Deliveries], found: ReviewerFound) -> str | None:
    item, reviewer = found.comment.item, found.reviewer
    if reviewer is None:
        return (
            "No agent reviews in this repository. A maintainer can name one under "
            "`deliver.review` in `.github/autoloop.yml`."
        )
    if reviewer.problem:
        return reviewer.problem
    delivery = turn.own.by_number.get(item.number)
    earlier = reviewer.earlier
    if delivery and delivery.reviewed and delivery.reviewed.diff == reviewer.diff:
        earlier = delivery.reviewed  # The verdict may have come since the history was read.
    if earlier:
        verdict = "blocked" if earlier.review.blocks else "passed"
        return (
            f"{code(earlier.agent)} has already {verdict} these changes (R{earlier.run}), and the "
            "same changes are never reviewed twice. Push a change to get a new review."
        )
    asked, job = plan_review("review", item, reviewer, found.head, found.base_sha, turn.now)
    stop_other_reviews(turn, item, asked.thread)
    if asked.thread in turn.desk.threads:
        threads.retry(turn, asked.thread, found.comment.by)
    else:
        threads.queue(turn, asked.thread, item, job)
    return None


def take_requested_review(turn: Turn[Deliveries], run: RunFinished) -> None:
    """Record and post the review of a run that no delivery is waiting for."""
    brief = run.job.brief
    if not isinstance(brief, ReviewBrief) or turn.desk.questions(run.thread):
        return
    item = brief.item
    delivery = turn.own.by_number.get(item.number)
    if delivery and delivery.review_asked and delivery.review_asked.thread == run.thread:
        return
    if reviewed := review_of(run, brief.asked(run.thread, turn.now), turn.now):
        turn.record(item, ReviewedOnRequest(reviewed))
        publish(turn, item, reviewed, brief.base_sha, run.thread)
        if delivery and not (delivery.merged or delivery.review_asked):
            # An observation that is under way may have missed the verdict, and would ask anew.
            observe_again(turn, record(turn, delivery, ReviewKept(item.number, reviewed)))


def stop_reviews(turn: Turn[Deliveries], item: Item, by: str) -> bool:
    """Stop the pull request's review, and return whether it had one."""
    names = review_threads(turn, item)
    for name in names:
        threads.stop(turn, name, f"{by} stopped it.")
    return bool(names)


def retry_reviews(turn: Turn[Deliveries], item: Item, by: str) -> bool:
    """Try the pull request's failed review again now, and return whether it had one."""
    return any(threads.retry(turn, name, by) for name in review_threads(turn, item))
