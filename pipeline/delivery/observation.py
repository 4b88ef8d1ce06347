"""An observation: what was read about one pull request. It holds no verdict.

Every `PullObservation` has the pull request, the settings and the events. What else was read
depends on where the pull request stands, and is in its `phase`. `observer` does the reading.
"""

from dataclasses import field

from kernel.records import Input, Record, Time
from kernel.text import Text
from pipeline.delivery.auto.evidence import Evidence
from pipeline.delivery.check_observation import Check as Check
from pipeline.delivery.check_observation import WorkflowRun as WorkflowRun
from pipeline.delivery.conversations import Conversation
from pipeline.delivery.depends_on import Dependency
from pipeline.delivery.deploy_observation import AfterMerge as AfterMerge
from pipeline.delivery.deploy_observation import Deploy as Deploy
from pipeline.delivery.deploy_observation import VersionObservation as VersionObservation
from pipeline.delivery.facts import Push, Request, Reviewed, StopNoted
from pipeline.places import Item
from pipeline.repair_rounds import Rounds
from pipeline.settings import BadSettings, DeliverSettings, MergeMethod, ReviewSettings, Settings


class PullEvent(Record):
    """An entry in a pull request's events. Later ones have higher ids."""

    id: int
    kind: str
    by: str
    at: Time


class Pull(Record):
    head: str
    base: str
    opened_at: Time
    open: bool = True
    labelled: bool = False
    draft: bool = False
    fork: bool = False
    mergeable: bool | None = True
    """None while GitHub is still computing it."""
    behind: bool = False
    """It must be brought up to date before it may be merged."""
    held_by_rules: bool = False
    merge_sha: str | None = None
    merged_by: str | None = None
    title: Text | None = None
    in_stack: bool = False
    """It is a member of one of GitHub's own stacks."""
    author: str = ""
    branch: str = ""


class BasePull(Record):
    """Another pull request, whose branch is this one's base."""

    number: int
    base: str
    closed_at: Time | None = None
    merged: bool = False


class StackView(Record):
    """How a pull request stands to the one that it is stacked on, or was until that merged."""

    below: BasePull
    patch: str | None
    """The id of what a merge into the present base would change. None if it has conflicts."""
    has_merge_below: bool = False
    """Whether the head contains the commit as which the one below was merged."""
    patch_before_repair: str | None = None
    """Like `patch`, for the head that was last asked for. Read only after a repair."""

    def applies(self, patch: str | None) -> bool:
        return self.patch is not None and self.patch == patch


class Required(Record):
    """A required check, and the app that must report it if the rule names one."""

    name: str
    app: int | None = None


class Protection(Record):
    """The rules of the base branch, from its branch protection and its rulesets together."""

    checks: tuple[Required, ...] = ()
    strict: bool = False
    approvals: int = 0
    queue: bool = False
    methods: tuple[MergeMethod, ...] = ("squash", "merge", "rebase")
    signatures: bool = False
    conversations: bool = False
    """Every conversation must be resolved."""
    queue_method: MergeMethod = "merge"


class Reviewer(Record):
    """The agent that reviews, and the id of the diff that it is to review."""

    agent: str
    problem: str | None = None
    """Why this repository can't use that agent."""
    diff: str = ""
    earlier: Reviewed | None = None
    """A review of the same diff, from a delivery or from `/autoloop review`."""
    settings: ReviewSettings = ReviewSettings()


class Freeze(Record):
    """A freeze that is in force. It has no end if the windows leave no gap."""

    reason: str | None = None
    until: Time | None = None
    ends: str | None = None
    """`until` for people to read, in the freeze's own time zone."""


class BeforeMerge(Record):
    """What the steps up to the merge are judged by."""

    base_sha: str
    checks: tuple[Check, ...] = ()
    """The checks on the head, except the delivery's own check."""
    workflows: tuple[WorkflowRun, ...] = ()
    protection: Protection = Protection()
    opinions: dict[str, str] = field(default_factory=dict)
    """Each person's latest review that was more than a comment: APPROVED, CHANGES_REQUESTED, …"""
    reviewer: Reviewer | None = None
    stacked: bool = False
    pushes: tuple[Push, ...] = ()
    """The latest pushes to the head branch, newest first. Empty if they were not read."""
    updates: tuple[str, ...] = ()
    """Commits that autoloop pushed, each of which merges something into the head before it."""
    pause: str | None = None
    """The sentence that describes the operator's pause, if one covers the repository."""
    unresolved: tuple[Conversation, ...] = ()
    """The open conversations. They are read only where they can hold the merge."""
    base_pull: BasePull | None = None
    """It is not read if the base is a lasting branch: the default one, or a protected one."""
    skip_marker: str | None = None
    """A marker such as `[skip ci]`, if a deploy is awaited and autoloop can't set the message."""
    on_default_branch: bool = True
    targets: tuple[str, ...] | None = None
    """The names of the targets whose `paths` the pull request touches. None stands for all."""
    failing_on_base: tuple[str, ...] = ()
    """The head's failed checks that fail on the base too. Read only for a rerun or a repair."""
    rounds: Rounds = Rounds()
    """The pull request's count of repairs. Read only if repairs are on."""
    pause_ends: str | None = None
    """When the operator's pause ends by itself, for people to read."""
    freeze: Freeze | None = None
    red_on_base: tuple[Check, ...] = ()
    """The checks that fail on the base branch. Read only for `hold_on_red`."""
    is_inverse: bool = False
    """Whether merging it undoes exactly what `Request.reverts` names. Read only for such a one."""
    revert_doubt: str | None = None
    """What git or the deploys now say against an automatic revert, to follow "because"."""
    dependencies: tuple[Dependency, ...] = ()
    stack: StackView | None = None


class Labelled(Input, tag="delivery.labelled"):
    """A label was added. Only this signed webhook names the head that was labelled."""

    item: Item
    label: str
    by: str
    head: str
    base: str
    at: Time


class Unread(Record):
    """No step can be judged, so nothing more was read.

    The pull request has no delivery yet or was closed without a merge, or the repository is off.
    """


class OpenPhase(Record):
    """The pull request is open, so the steps up to the merge can be judged."""

    settings: DeliverSettings
    before: BeforeMerge


class MergedPhase(Record):
    """The pull request is merged, so the steps after the merge can be judged."""

    settings: DeliverSettings
    after: AfterMerge


class NewlyMergedPhase(MergedPhase):
    """Shadow mode's first observation of a merge, which it also judges in hindsight."""

    before: BeforeMerge


Phase = Unread | BadSettings | OpenPhase | MergedPhase


def label_of(settings: Settings | BadSettings) -> str:
    """Return the label that starts a delivery."""
    return settings.label if isinstance(settings, BadSettings) else settings.deliver.label


def priority_label_of(settings: Settings | BadSettings) -> str | None:
    """Return the label that makes a delivery urgent, if there is one."""
    return None if isinstance(settings, BadSettings) else settings.deliver.priority_label


class PullObservation(Input, tag="delivery.observation"):
    item: Item
    at: Time
    """When the reading began."""
    request: Request | None
    """The request that was in force when the reading began."""
    settings: Settings | BadSettings
    pull: Pull
    me: str
    """The App's login."""
    events: tuple[PullEvent, ...] = ()
    """Oldest first. Events about labels other than the delivery label are left out."""
    used_event: int = 0
    """No label event up to this id starts a delivery any more."""
    early_label: PullEvent | None = None
    """A label that would start a delivery, had the repository been on when it was added."""
    writers: tuple[str, ...] = ()
    """Those of the people named in this observation who have write access now."""
    heard: Labelled | None = None
    """The label webhook that caused this observation, if one did."""
    stop: StopNoted | None = None
    """A stop comment that the delivery may not have received."""
    priority: PullEvent | None = field(default=None, kw_only=True)
    """The event that added the priority label, if the pull request carries that label."""
    phase: Phase = field(default=Unread(), kw_only=True)
    evidence: Evidence | None = field(default=None, kw_only=True)
    """What the rules of `deliver.auto` are judged by, if one of them may hold."""
    passed_over: str | None = field(default=None, kw_only=True)
    """The reason that was last recorded for why no rule delivers it."""
    has_webhooks: bool = field(default=False, kw_only=True)
    """Whether the service gets webhooks. If it only polls, no check's end wakes a delivery."""

    @property
    def label(self) -> str:
        return label_of(self.settings)

    def latest(self, *kinds: str) -> PullEvent | None:
        """Return the latest event of one of these kinds."""
        return next((each for each in reversed(self.events) if each.kind in kinds), None)

    def time_of(self, *kinds: str) -> Time:
        """Return the time of the latest event of one of these kinds, or 0 if there is none."""
        return event.at if (event := self.latest(*kinds)) else 0
