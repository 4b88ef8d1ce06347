"""The facts that a mission records. The results of its steps are facts too, and are in `steps`."""

from kernel.records import Fact, Input, Record
from kernel.text import Words
from pipeline.mission.state import GuardRefusal, Held, Phase, WorkRequest
from pipeline.places import Item
from pipeline.repairs import RepairOutcome, StartRepair
from pipeline.settings import FixSettings


class MissionStarted(Fact, tag="mission.started"):
    number: int
    topic: Record
    request: WorkRequest


class WorkRequested(Fact, tag="mission.requested"):
    """A maintainer asked for one more round."""

    request: WorkRequest


class RequestIgnored(Fact, tag="mission.request_ignored"):
    item: Item
    by: str
    reason: str


class MissionRetried(Fact, tag="mission.retried"):
    by: str
    settings: FixSettings


class ModeSwitched(Fact, tag="mission.mode_switched"):
    topic: Record
    unattended: bool
    by: str


class MissionStopped(Fact, tag="mission.stopped"):
    reason: str


class UndoAsked(Fact, tag="mission.undo_asked"):
    checkpoint: int
    by: str


class Entered(Fact, tag="mission.entered"):
    """The mission entered a phase. `in_step` says that a step was ordered with it."""

    phase: Phase
    reason: Words = ""
    in_step: bool = False


class RoundBegun(Fact, tag="mission.round_begun"):
    round: int


class RoundCut(Fact, tag="mission.round_cut"):
    """Unattended work ends here, and is reported as it stands."""

    reason: str


class GuardReported(Input, Fact, tag="mission.guard_reported"):
    """What the guard held back or refused in one turn of the author.

    It counts even if the receipt of that turn is rejected.
    """

    run: int
    held: tuple[Held, ...]
    refusals: tuple[GuardRefusal, ...]
    granted: tuple[int, ...]
    """The numbers of the cards whose approvals the agent was given for that turn."""


class MayPublish(Record, tag="mission.may_publish"):
    """The purpose of the card that asks whether to publish. A yes covers only this commit."""

    sha: str


class Linked(Fact, tag="mission.linked"):
    """Links an issue and its pull request. It is recorded at both, so `why` finds either."""

    pull: Item
    other: str


class RepairBegun(Fact, tag="mission.repair_begun"):
    request: StartRepair
    alone: bool
    """The mission was begun for this repair, and ends with it."""


class RepairCutShort(Fact, tag="mission.repair_cut_short"):
    """The repair is no longer wanted. It is closed once no push is under way."""

    outcome: RepairOutcome
    reason: str


class RepairClosed(Fact, tag="mission.repair_closed"):
    outcome: RepairOutcome
    reason: Words


class RepliesOrdered(Fact, tag="mission.replies_ordered"):
    """Each review comment that awaited a reply is being given one."""
