"""The facts that a delivery's state is made of, and the records that they contain."""

from typing import Literal

from kernel.records import Fact, Record, Time
from kernel.text import Text, Words
from pipeline.delivery.verdicts import Steps, code
from pipeline.places import Item

Proof = Literal["merged", "deployed", "live"]
Cause = Literal["deploy", "live", "soak", "rolled_back", "stopped", "reverted"]
"""Why a delivery failed on a target. `soak` is a bad measurement, and never a missing one."""


class Request(Record, tag="delivery.request"):
    """A request to deliver a pull request, by a label, a comment or a rule."""

    by: str
    at: Time
    label: str
    event: int | None = None
    """The id of the label event that made the request. None if a comment made it."""
    sha: str | None = None
    """The commit that the label's webhook or the comment named. A comment may abbreviate it."""
    base: str | None = None
    """The base that the label's webhook named."""
    comment: int | None = None
    urgent: bool = False
    """Whether the comment asked for an urgent delivery."""
    rule: str | None = None
    """The rule of `deliver.auto` that asked. `by` is then autoloop itself."""
    reverts: tuple[int, ...] = ()
    """Set if autoloop itself asks, for the revert of these pull requests. Newest merge first."""

    @property
    def asker(self) -> str:
        """Who asked, for the middle of a sentence."""
        return f"the rule {code(self.rule)}" if self.rule else self.by

    def precedes(self, comment: int, at: Time) -> bool:
        """Say whether the request came before this comment.

        Comments are ordered by time, then by id. A label and a comment of the same second have no
        order. A rule overrules nobody, so its request comes before every comment.
        """
        if self.rule:
            return True
        return (self.at, self.comment) < (at, comment) if self.comment else self.at < at

    def follows(self, comment: int, at: Time) -> bool:
        """Say whether the request came after this comment. See `precedes` for the order."""
        if self.rule:
            return False
        return (self.at, self.comment) > (at, comment) if self.comment else self.at > at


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


FindingState = Literal["fixed", "settled", "open"]


class EarlierFinding(Record, tag="review.earlier_finding"):
    """A finding of an earlier review of the pull request, and what a later review said of it."""

    id: str
    finding: Finding
    state: FindingState | None = None
    """None if the latest review said nothing of earlier findings."""

    @property
    def blocks(self) -> bool:
        """Whether it blocks unless the next review finds it fixed or settled."""
        return self.finding.blocking and self.state not in ("fixed", "settled")


class Review(Record, tag="review.report"):
    blocks: bool
    findings: tuple[Finding, ...] = ()
    not_shown: tuple[Text, ...] = ()
    """The changed files whose content the reviewer was not shown. autoloop fills it in."""
    summary: Text | None = None
    earlier: tuple[EarlierFinding, ...] = ()

    @property
    def blocking_findings(self) -> tuple[Finding, ...]:
        """The findings for which it blocks: the earlier ones that are still open, and its own."""
        still_open = [each.finding for each in self.earlier if each.state == "open"]
        return tuple(finding for finding in (*still_open, *self.findings) if finding.blocking)


class StopNoted(Fact, tag="delivery.stop_noted"):
    """Somebody asked to stop. That also ends an earlier request that has yet to be seen."""

    by: str
    at: Time
    comment: int
    """The id of the `/autoloop stop` comment, or 0 for a stop from the command line or the web."""


class DependenciesRemoved(Fact, tag="delivery.dependencies_removed"):
    """An edit took these out of a description. There may be no delivery yet."""

    names: tuple[str, ...]
    by: str
    at: Time


class DeliveryFact(Fact):
    number: int


class Requested(DeliveryFact, tag="delivery.requested"):
    item: Item
    request: Request
    at: Time
    is_repeat: bool = False
    """The label was recorded already. Its webhook came later, and adds the head and the base."""


class Bound(DeliveryFact, tag="delivery.bound"):
    """The request covers this commit, for this base, and no other."""

    head: str
    base: str
    at: Time
    pushed_at: Time
    pushed_by: str | None = None
    """Set when a push has moved the request on from an earlier commit."""
    update: bool = False
    """Whether that push was autoloop's, to bring the branch up to date with its base."""
    label_event: int = 0
    """The latest event about the label. Any later one may replace or end the request."""
    labelled: bool = True
    repaired: bool = False
    """Whether the push that moved the request on was a repair's."""
    rule: str | None = None
    """The rule that holds for this head too, if that is why the request has moved."""


class PushHeard(DeliveryFact, tag="delivery.push_heard"):
    """A webhook reported a push to the pull request's branch."""

    push: Push


class Moved(DeliveryFact, tag="delivery.moved"):
    """The repository was renamed or transferred."""

    item: Item


class Titled(DeliveryFact, tag="delivery.titled"):
    title: Text


class Prioritised(DeliveryFact, tag="delivery.prioritised"):
    """A writer added the priority label, which makes the delivery urgent."""

    by: str
    label: str


class PriorityDropped(DeliveryFact, tag="delivery.priority_dropped"):
    """The priority label is gone, or no longer counts."""


class DependenciesBound(DeliveryFact, tag="delivery.dependencies_bound"):
    """The changes that hold the merge until they are live. See `depends_on`."""

    names: tuple[str, ...]


class Judged(DeliveryFact, tag="delivery.judged"):
    """The verdict of at least one step has changed."""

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
    """An earlier review of the same diff is used in place of a new one."""

    reviewed: Reviewed


class ReviewedOnRequest(Fact, tag="delivery.reviewed_on_request"):
    """A review that `/autoloop review` asked for has its verdict, and no delivery awaited it."""

    reviewed: Reviewed


class Overridden(DeliveryFact, tag="delivery.overridden"):
    """A writer overruled the review that blocks this diff."""

    diff: str
    by: str
    reason: Text


class Attempted(DeliveryFact, tag="delivery.attempted"):
    """The delivery has taken its turn in the line, and asks GitHub to merge, enqueue or update."""

    action: Literal["merge", "enqueue", "update"]
    head: str
    at: Time
    queue_event: int = 0
    """The id of the latest event about the merge queue, at the time of the attempt."""
    held_by_rules: bool = False
    in_background: bool = False
    """GitHub answers at once, and does the work later."""


class MergeAttemptEnded(DeliveryFact, tag="delivery.attempt_ended"):
    at: Time
    refusal: str | None = None
    counted: bool = True
    """Whether it counts toward the limit of tries. It does not if GitHub was never asked."""
    final: bool = False
    """Whether another try would be refused too."""
    passing: bool = False
    """GitHub was slow or out of order, which may pass by itself."""


class TurnEnded(DeliveryFact, tag="delivery.turn_ended"):
    """The delivery is blocked, so it gives up its turn in the line."""


class GroupFormed(DeliveryFact, tag="delivery.group_formed"):
    """GitHub's merge queue is testing the pull request on the temporary commit `sha`."""

    sha: str


class Merged(DeliveryFact, tag="delivery.merged"):
    sha: str
    head: str
    base: str
    by: str
    at: Time
    rule: str | None = None
    """The rule that had asked for it."""


class Probed(DeliveryFact, tag="delivery.probed"):
    """A probe of the version endpoint started, extended or broke a series of good answers."""

    commit: str | None
    times: int
    """How many probes in a row have shown it."""
    has_merge: bool
    at: Time


class StopAsked(DeliveryFact, tag="delivery.stop_asked"):
    by: str


class Retried(DeliveryFact, tag="delivery.retried"):
    """A person asked to try again, so the time-outs and the count of tries start again."""

    by: str
    at: Time
    review_anew: bool = False


class RefusalsCleared(DeliveryFact, tag="delivery.refusals_cleared"):
    """The cause of GitHub's refusals may be gone, so the merge is tried afresh."""


class LongBlockTold(DeliveryFact, tag="delivery.long_block_told"):
    """People were notified that the delivery has been blocked for an hour."""


class PeopleNotified(DeliveryFact, tag="delivery.people_notified"):
    """A comment mentions these people, since the delivery needs one of them for new causes."""

    causes: tuple[str, ...]
    people: tuple[str, ...]


class Ended(DeliveryFact, tag="delivery.ended"):
    status: Literal["withdrawn", "delivered", "failed"]
    reason: str
    at: Time
    proof: Proof | None = None
    deploy: str | None = None
    """The id of the deploy that failed."""
    cause: Cause | None = None
    """None if no target caused the failure, as with a stop."""
    target: str | None = None
    wave: int | None = None
    """The pull request that has the one question for all that failed together, if not this one."""


class RevertOpened(DeliveryFact, tag="delivery.revert_opened"):
    revert: Item
    automatic: bool = False
    """Whether the revert is delivered with no label."""


class RevertDropped(DeliveryFact, tag="delivery.revert_dropped"):
    reason: str


class LineReleased(DeliveryFact, tag="delivery.line_released"):
    reason: str


class LabelIgnored(Fact, tag="delivery.label_ignored"):
    """A label starts no delivery, since it was added before the repository was switched on."""

    item: Item
    event: int
    by: str


class Closed(DeliveryFact, tag="delivery.closed"):
    """Nothing is left to do, so the delivery is removed from the state."""


# `evolve` and `story` match on these unions exhaustively, and `progress.record` takes nothing else.
ReviewFact = ReviewAsked | Reviewed | ReviewKept | Overridden
BeforeMergeFact = (
    Bound
    | PushHeard
    | Moved
    | Titled
    | Prioritised
    | PriorityDropped
    | DependenciesBound
    | Judged
    | ReviewFact
    | StopAsked
    | LongBlockTold
    | PeopleNotified
)
MergeFact = Attempted | MergeAttemptEnded | RefusalsCleared | TurnEnded | GroupFormed | Merged
AfterMergeFact = Probed | Ended | Retried | RevertOpened | RevertDropped | LineReleased
Change = BeforeMergeFact | MergeFact | AfterMergeFact
"""A fact that changes a delivery, as opposed to one that starts or removes it."""
