"""The inputs that wake a delivery, the effects that it orders, and their results."""

from typing import Literal

from kernel.records import Effect, Input, Record, Time
from pipeline.delivery.facts import DependenciesRemoved, Merged, Proof, Push, Request, Reviewed
from pipeline.delivery.observation import Labelled
from pipeline.delivery.state import Delivery
from pipeline.places import Item
from pipeline.settings import DeliverSettings, MergeMethod, TargetSettings

CHECK_NAME = "autoloop/deliver"
DELIVERED_LABEL = "delivered"
FRESH_FOR = 10
"""Seconds for which an observation may justify a merge. The pinned head covers only the commit."""


class Woken(Input, tag="delivery.woken"):
    """Something may have changed about this pull request, or about any if there is no number."""

    number: int | None = None
    reviewed: bool = False
    """Whether a review or a resolved conversation is the cause. Either may meet GitHub's rules."""


class Noticed(Input, tag="delivery.noticed"):
    """This pull request may carry the label, although no webhook said so."""

    item: Item


class Pushed(Input, tag="delivery.pushed"):
    number: int
    push: Push


class DescriptionEdited(Input, tag="delivery.description_edited"):
    """Only this webhook says who took a `Depends-On` line out."""

    item: Item
    removal: DependenciesRemoved


class CommitChecked(Input, tag="delivery.commit_checked"):
    sha: str
    finished: bool
    passed: str | None = None
    """The name of the one check that has passed, if that is all the news."""


class DeployChanged(Input, tag="delivery.deploy_changed"):
    ended: bool = True
    """False if the news can't mean that another commit now runs, as when a run has only begun."""


class BranchChanged(Input, tag="delivery.branch_moved"):
    branch: str


class GroupHeard(Input, tag="delivery.group_heard"):
    """GitHub's merge queue has begun to test the pull request as the commit `sha`."""

    number: int
    sha: str


class OnPull(Effect):
    """An effect on one pull request.

    A pull request's effects run one at a time, so that no observation overlaps a merge.
    """

    item: Item

    @property
    def lane(self) -> str:
        return f"pull/{self.item.number}"


class Observe(OnPull, tag="delivery.look"):
    """Read the pull request afresh. The result is a `PullObservation`."""

    attempts = 6

    heard: Labelled | None = None
    noticed_at: Time | None = None
    """When polling saw the label. Polling reports it only for a short time."""

    @property
    def label_heard_at(self) -> Time | None:
        return self.heard.at if self.heard else self.noticed_at

    @property
    def key(self) -> str:
        """Return one key for each pull request, so that waiting observations merge into one.

        An observation that carries a label's webhook has its own key, so that no other replaces it.
        """
        return f"look/{self.item.number}" + (f"/{self.heard.label}" if self.heard else "")


class Advance(OnPull, tag="delivery.advance"):
    """Merge, enqueue or update, in one attempt. The next observation shows what came of it."""

    attempts = 1
    queues = False

    action: Literal["merge", "enqueue", "update"]
    head: str
    seen_at: Time
    method: MergeMethod
    delivery: Delivery
    label: str | None = None
    """The label that the pull request had when it was judged, and must still have."""
    in_stack: bool = False
    approval_doubt: str | None = None
    """What to say unless GitHub's rules are met. Set if it relies on an app's approval."""
    fingerprint: str | None = None
    """The observation's fingerprint, or None if it may not be renewed. See `freshness`."""

    @property
    def deadline(self) -> Time:
        return self.seen_at + FRESH_FOR

    @property
    def key(self) -> str:
        return advance_key(self.item)


def advance_key(item: Item) -> str:
    return f"advance/{item.number}"


class Advanced(Input, tag="delivery.advanced"):
    """The result of `Advance`. `MergeAttemptEnded` explains the fields."""

    number: int
    refusal: str | None = None
    counted: bool = True
    final: bool = False
    passing: bool = False


class Dequeue(OnPull, tag="delivery.dequeue"):
    """Take the pull request out of the merge queue.

    A failing attempt is given up within seconds, so that the alarm comes before the queue merges.
    """

    attempts = 4

    @property
    def key(self) -> str:
        return f"dequeue/{self.item.number}"


class DequeueAgain(Dequeue, tag="delivery.dequeue_again"):
    """Go on trying to dequeue after the alarm, for as long as any other effect is tried."""

    attempts = Effect.attempts


class WarnStillQueued(Effect, tag="delivery.warn_still_queued"):
    item: Item
    text: str

    @property
    def key(self) -> str:
        return f"still-queued/{self.item.number}"


CheckState = Literal["in_progress", "success", "failure", "cancelled", "neutral"]


class ShowCheck(OnPull, tag="delivery.show_check"):
    sha: str
    state: CheckState
    delivery: Delivery

    @property
    def key(self) -> str:
        return check_key(self.item, self.sha)


def check_key(item: Item, sha: str) -> str:
    return f"check/{item.number}/{sha}"


class ShowStatus(Effect, tag="delivery.show_status"):
    delivery: Delivery

    @property
    def key(self) -> str:
        return f"status/{self.delivery.number}"


class SetLabels(Effect, tag="delivery.set_labels"):
    item: Item
    add: str | None = None
    remove: str | None = None

    @property
    def key(self) -> str:
        return f"labels/{self.item.number}"


class PostReview(Effect, tag="delivery.post_review"):
    item: Item
    reviewed: Reviewed
    base_sha: str

    @property
    def key(self) -> str:
        return f"review/{self.reviewed.run}"


class FailedSoak(Record, tag="delivery.failed_soak"):
    """The ground for an automatic revert."""

    target: TargetSettings
    commit: str
    """The latest commit with the change that the target has shown."""
    at: Time
    settings: DeliverSettings


class OpenRevert(Effect, tag="delivery.open_revert"):
    attempts = 5

    item: Item
    merged: Merged
    by: str
    card: int
    earlier: tuple[Merged, ...] = ()
    """The rest of its wave, newest first. One pull request reverts them all."""
    soak: FailedSoak | None = None
    """Set if nobody was asked, so that `by` and `card` mean nothing."""

    @property
    def key(self) -> str:
        return f"revert/{self.item.number}"


class RevertReady(Input, tag="delivery.revert_ready"):
    number: int
    revert: Item
    request: Request | None = None
    """The request with which an automatic revert is to be delivered."""


class RevertDeclined(Input, tag="delivery.revert_declined"):
    """Git or the deploys speak against an automatic revert, so none was opened."""

    number: int
    cause: str
    """The words that follow "because"."""


class OnClosedIssues(Effect):
    """An effect on the issues that this pull request's merge closed."""

    item: Item

    @property
    def lane(self) -> str:
        return f"issues/{self.item.number}"


class AnnounceFix(OnClosedIssues, tag="delivery.announce_fix"):
    proof: Proof

    @property
    def key(self) -> str:
        return f"announce/{self.item.number}"


class ReopenIssues(OnClosedIssues, tag="delivery.reopen_issues"):
    reason: str

    @property
    def key(self) -> str:
        return f"reopen/{self.item.number}"


class WakeAll(Effect, tag="delivery.wake_all"):
    """Wakes the deliveries of every repository that wait for a pause to end."""

    @property
    def key(self) -> str:
        return "wake-deliveries"
