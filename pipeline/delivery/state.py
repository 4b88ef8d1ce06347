"""The state of a repository's deliveries. `evolve` builds it from the facts."""

from dataclasses import field
from typing import Literal

from kernel.records import Record, Time
from kernel.text import Text
from pipeline.delivery.auto.records import AutoState
from pipeline.delivery.facts import (
    Attempted,
    Bound,
    Ended,
    MergeAttemptEnded,
    Merged,
    Overridden,
    PeopleNotified,
    Prioritised,
    Probed,
    Push,
    Request,
    ReviewAsked,
    Reviewed,
)
from pipeline.delivery.repair_state import Repairs
from pipeline.delivery.rerun_state import Reruns
from pipeline.delivery.stack_state import Stack
from pipeline.delivery.targets.progress import Progress
from pipeline.delivery.targets.state import Target
from pipeline.delivery.verdicts import Blocked, Failed, Steps, Waiting, place_of
from pipeline.places import Item

Status = Literal["waiting", "blocked", "withdrawn", "delivered", "failed"]

CHECKING_TARGETS = Waiting("Checking that what is deployed is in order.", on="line")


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
    """The head and the base that the request covers, once they are known."""
    pushes: tuple[Push, ...] = ()
    """The pushes that webhooks have reported since it was bound, newest first."""
    review_asked: ReviewAsked | None = None
    reviewed: Reviewed | None = None
    overridden: Overridden | None = None
    has_turn: bool = False
    """Whether it holds a place in the line, having asked GitHub to merge, enqueue or update."""
    attempt: Attempted | None = None
    attempt_ended: MergeAttemptEnded | None = None
    tries: int = 0
    group: str | None = None
    """The temporary commit on which GitHub's merge queue is testing the pull request."""
    merged: Merged | None = None
    probed: Probed | None = None
    approval_since: Time | None = None
    """When its deploy began to await an approval."""
    stopped_by: str | None = None
    blocked_since: Time | None = None
    long_block_told: bool = False
    ended: Ended | None = None
    failure: Ended | None = None
    """Set for as long as it stops the line, even after a person has chosen to keep waiting."""
    revert: int | None = None
    """The number of the pull request that was opened to revert it."""
    release: str | None = None
    """Why the line was released after its failure."""
    prioritised: Prioritised | None = None
    """Set while its pull request carries the priority label from a writer."""
    notified: tuple[PeopleNotified, ...] = ()
    """The latest times that people were mentioned, oldest first."""
    lines: tuple[str, ...] | None = None
    """The targets that it touches and that hold the line. None stands for the whole base branch."""
    checking_since: Time | None = None
    """When nothing was left to hold the merge but a last look at its targets."""
    targets: dict[str, Progress] = field(default_factory=dict)
    """How far it has come on each target that it follows, from the merge on."""
    reruns: Reruns = Reruns()
    repairs: Repairs = Repairs()
    is_revert_automatic: bool = False
    depends_on: tuple[str, ...] = ()
    """What its description has named since the request, unless a writer has removed that."""
    stack: Stack | None = None
    """Set from when it is seen stacked on an open pull request, until it has left that stack."""

    @property
    def urgent(self) -> bool:
        return self.request.urgent or self.prioritised is not None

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
    def is_in_wrong_base(self) -> bool:
        return isinstance(self.steps.merge, Failed)

    @property
    def wave(self) -> int:
        """The pull request on which the question about its failure is asked."""
        return self.failure.wave if self.failure and self.failure.wave else self.number

    @property
    def status(self) -> Status:
        if self.ended:
            return self.ended.status
        return "blocked" if isinstance(self.steps.current[1], Blocked) else "waiting"

    @property
    def heading(self) -> str:
        if self.status in ("delivered", "withdrawn"):
            return self.status.capitalize()
        return f"{self.status.capitalize()} {place_of(*self.steps.current)}"

    @property
    def reason(self) -> str:
        return self.ended.reason if self.ended else self.steps.current[1].reason

    def soon(self, now: Time) -> Time:
        """Return when to observe again something that GitHub settles quickly and doesn't announce.

        The waits grow as 1, 2, 4, … seconds from the last change of verdict, up to a minute.
        """
        return now + min(max(now - self.judged_at, 1), 60)


class Deliveries(Record, tag="deliveries"):
    by_number: dict[int, Delivery] = field(default_factory=dict)
    targets: dict[str, Target] = field(default_factory=dict)
    """Each target that a delivery has followed, for as long as the settings have it."""
    auto: AutoState = field(default_factory=AutoState)

    def following(self, name: str) -> list[Delivery]:
        """Return the deliveries that await something on the target, in the order of merging."""
        found = (
            delivery
            for delivery in self.by_number.values()
            if name in delivery.targets and delivery.targets[name].needs_observing
        )
        return sorted(found, key=lambda delivery: delivery.merged.at if delivery.merged else 0)
