"""What is remembered of a repository's deliveries, and the facts that it is made of."""

from dataclasses import field
from typing import Literal

from kernel.records import Fact, Record, Time
from kernel.text import Text, Words
from pipeline.delivery.verdicts import Blocked, Steps
from pipeline.places import Item

Status = Literal["waiting", "blocked", "withdrawn", "delivered", "failed"]
Proof = Literal["merged", "deployed", "live"]


class Request(Record, tag="delivery.request"):
    by: str
    at: Time
    label: str
    event: int | None = None
    """The label event that made it. None for a comment."""
    sha: str | None = None
    """The commit that the signed webhook named, or the comment, which may have shortened it."""
    base: str | None = None
    """From the signed webhook."""
    comment: int | None = None


class Push(Record, tag="delivery.push"):
    before: str
    after: str
    by: str
    at: Time


class Finding(Record, tag="review.finding"):
    text: Text
    blocking: bool
    path: Text | None = None
    line: int | None = None


class Review(Record, tag="review.report"):
    blocks: bool
    findings: tuple[Finding, ...] = ()


class StopNoted(Fact, tag="delivery.stop_noted"):
    """A stop that found nothing to stop. It may have overtaken the request that it is about."""

    by: str
    at: Time
    comment: int

    def follows(self, request: Request) -> bool:
        return self.comment > request.comment if request.comment else self.at > request.at


class DeliveryFact(Fact):
    number: int


class Requested(DeliveryFact, tag="delivery.requested"):
    item: Item
    request: Request
    at: Time


class Bound(DeliveryFact, tag="delivery.bound"):
    """The request covers this commit, for this base, and no other."""

    head: str
    base: str
    at: Time
    pushed_at: Time
    pushed_by: str | None = None
    """Set when a push has moved the request on from an earlier commit."""
    update: bool = False
    label_event: int = 0
    """The latest event about the label. Any later one may replace or end the request."""
    labelled: bool = True


class PushHeard(DeliveryFact, tag="delivery.push_heard"):
    push: Push


class Moved(DeliveryFact, tag="delivery.moved"):
    item: Item


class Titled(DeliveryFact, tag="delivery.titled"):
    title: Text


class Judged(DeliveryFact, tag="delivery.judged"):
    steps: Steps
    before: Steps
    at: Time


class ReviewAsked(DeliveryFact, tag="delivery.review_asked"):
    thread: str
    diff: str
    head: str
    base_sha: str
    at: Time


class Reviewed(DeliveryFact, tag="delivery.reviewed"):
    diff: str
    head: str
    agent: str
    run: int
    conclusion: Words
    review: Review
    at: Time


class ReviewKept(DeliveryFact, tag="delivery.review_kept"):
    reviewed: Reviewed


class Overridden(DeliveryFact, tag="delivery.overridden"):
    diff: str
    by: str
    reason: Text


class Attempted(DeliveryFact, tag="delivery.attempted"):
    """It has the turn in its line, and asks GitHub to move it on."""

    action: Literal["merge", "enqueue", "update"]
    head: str
    at: Time
    queue_event: int = 0
    """The latest event about the merge queue."""
    held_by_rules: bool = False


class AttemptEnded(DeliveryFact, tag="delivery.attempt_ended"):
    at: Time
    refusal: str | None = None
    counted: bool = True
    final: bool = False
    passing: bool = False
    """GitHub was slow or out of order, which may pass by itself."""


class TurnEnded(DeliveryFact, tag="delivery.turn_ended"):
    pass


class GroupFormed(DeliveryFact, tag="delivery.group_formed"):
    """GitHub's merge queue is trying it as this commit."""

    sha: str


class Merged(DeliveryFact, tag="delivery.merged"):
    sha: str
    head: str
    base: str
    by: str
    at: Time


class Probed(DeliveryFact, tag="delivery.probed"):
    commit: str | None
    times: int
    """In a row."""
    has_merge: bool
    at: Time


class StopAsked(DeliveryFact, tag="delivery.stop_asked"):
    by: str


class Retried(DeliveryFact, tag="delivery.retried"):
    """Time-outs and counts start again."""

    by: str
    at: Time
    review_anew: bool = False


class RefusalsCleared(DeliveryFact, tag="delivery.refusals_cleared"):
    pass


class LongBlockTold(DeliveryFact, tag="delivery.long_block_told"):
    pass


class Ended(DeliveryFact, tag="delivery.ended"):
    status: Literal["withdrawn", "delivered", "failed"]
    reason: str
    at: Time
    proof: Proof | None = None
    deploy: str | None = None
    """The deploy that failed."""


class RevertOpened(DeliveryFact, tag="delivery.revert_opened"):
    revert: Item


class RevertDropped(DeliveryFact, tag="delivery.revert_dropped"):
    reason: str


class LineReleased(DeliveryFact, tag="delivery.line_released"):
    reason: str


class LabelIgnored(Fact, tag="delivery.label_ignored"):
    """It was added before the repository was switched on."""

    item: Item
    event: int
    by: str


class Closed(DeliveryFact, tag="delivery.closed"):
    """Nothing is left to do, so it leaves the state."""


class Delivery(Record, tag="delivery"):
    item: Item
    request: Request
    requested_at: Time
    since: Time
    """When the time-out of the current step began."""
    judged_at: Time
    title: Text | None = None
    steps: Steps = Steps()
    bound: Bound | None = None
    pushes: tuple[Push, ...] = ()
    """Heard of since it was bound, newest first."""
    review_asked: ReviewAsked | None = None
    reviewed: Reviewed | None = None
    overridden: Overridden | None = None
    has_turn: bool = False
    attempt: Attempted | None = None
    attempt_ended: AttemptEnded | None = None
    tries: int = 0
    group: str | None = None
    merged: Merged | None = None
    probed: Probed | None = None
    approval_since: Time | None = None
    stopped_by: str | None = None
    blocked_since: Time | None = None
    long_block_told: bool = False
    ended: Ended | None = None
    failure: Ended | None = None
    """Set for as long as it stops the line, also while a person has it keep waiting."""
    revert: int | None = None
    release: str | None = None

    @property
    def number(self) -> int:
        return self.item.number

    @property
    def base(self) -> str | None:
        return place.base if (place := self.merged or self.bound) else None

    @property
    def head(self) -> str | None:
        return place.head if (place := self.merged or self.bound) else None

    @property
    def status(self) -> Status:
        if self.ended:
            return self.ended.status
        return "blocked" if isinstance(self.steps.current[1], Blocked) else "waiting"

    @property
    def heading(self) -> str:
        at = "" if self.status in ("delivered", "withdrawn") else f" at {self.steps.current[0]}"
        return f"{self.status.capitalize()}{at}"

    @property
    def reason(self) -> str:
        return self.ended.reason if self.ended else self.steps.current[1].reason

    def soon(self, now: Time) -> Time:
        """For what GitHub settles in a moment and doesn't announce: after 1, 2, 4, … 60 s."""
        return now + min(max(now - self.judged_at, 1), 60)


class Deliveries(Record, tag="deliveries"):
    by_number: dict[int, Delivery] = field(default_factory=dict)
