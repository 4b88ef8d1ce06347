"""The steps that the host does for a mission, one at a time, and the result of each."""

from dataclasses import field
from typing import ClassVar

from kernel.records import Effect, Fact, Input
from kernel.text import Text, Words
from pipeline.mission.state import BaseMerge, Checkpoint, Ground, Held, Mission, Phase, Verification
from pipeline.places import Item

STEP = "step"


class Step(Effect):
    """An effect on the mission's worktree or branch.

    It carries the state that it was ordered in.
    """

    attempts = 6
    phase: ClassVar[Phase]

    mission: Mission

    @property
    def key(self) -> str:
        return STEP

    @property
    def lane(self) -> str:
        # A step shares the lane of the author's runs, since both use the same worktree.
        return f"thread/{self.mission.stream}"

    @property
    def machine(self) -> str | None:
        return self.mission.machine


class Result(Input, Fact):
    """The outcome of a step. It arrives as an input, and is recorded unchanged as a fact."""


class Prepare(Step, tag="mission.prepare"):
    """Check the agents' settings, take in people's commits on the branch, and run `setup`."""

    phase = "preparing"


class Prepared(Result, tag="mission.prepared"):
    ground: Ground | None
    """It is set only by the mission's first preparation."""
    base: str
    head: str
    subscription: bool = False
    unguarded: str | None = None
    checkpoints: tuple[Checkpoint, ...] = ()
    """All checkpoints, if the unpublished ones were replayed on people's commits."""
    merge: BaseMerge | None = None


class Verify(Step, tag="mission.verify"):
    """Make a checkpoint, and run the criteria's checks on it."""

    phase = "verifying"


class Verified(Result, tag="mission.verified"):
    verification: Verification
    left_out: tuple[Text, ...] = ()
    held: tuple[Held, ...] = ()
    made_unattended: bool = False
    """The commit holds unpublished work that was made in unattended mode."""
    approval_recorded: bool = False
    """False if the fact was stored before `made_unattended` existed."""


class RunApproved(Step, tag="mission.run_approved"):
    """Run the command that a person allowed on this card, once."""

    phase = "running"

    card: int


class Ran(Result, tag="mission.ran"):
    card: int
    output: Words


class Publish(Step, tag="mission.publish"):
    """Push `head` and make sure that it has a draft pull request, or apply it to the checkout."""

    phase = "publishing"


class Published(Result, tag="mission.published"):
    sha: str
    pull: Item | None = None
    signed: dict[str, str] = field(default_factory=dict)
    """Where GitHub had to sign the commits: the id of each one's signed copy, by its own id."""


class Overtaken(Result, tag="mission.overtaken"):
    """The branch, or the default branch's workflows, changed before the push."""

    checkpoints: tuple[Checkpoint, ...] = ()
    """The new checkpoints, if the work was replayed on the default branch's new head."""
    same_change: bool = False
    """Whether the replayed work has the same diff, so that a yes to it still holds."""


class Undo(Step, tag="mission.take_back"):
    """Take back the work after a checkpoint."""

    phase = "undoing"

    checkpoint: int


class Undone(Result, tag="mission.undone"):
    checkpoint: int
    base: str
    head: str
    checkpoints: tuple[Checkpoint, ...]
    """The checkpoints after the undo. Pushed ones stay, followed by a new one that reverts them."""


class StepFailed(Result, tag="mission.step_failed"):
    error: str


class MissionEnded(Result, tag="mission.ended"):
    reason: str


AnyStep = Prepare | Verify | RunApproved | Publish | Undo
AnyResult = Prepared | Verified | Ran | Published | Overtaken | Undone | StepFailed | MissionEnded
"""Add a new step or result to its union. The type check then names each place that must know it."""


class ShowMission(Effect, tag="mission.show"):
    """Update the mission's comment on its issue. This is no step, so it can run beside one."""

    mission: Mission
    waits: tuple[str, ...] = ()
    """One sentence for each run that is held, which says why."""
    questions: tuple[int, ...] = ()

    @property
    def key(self) -> str:
        return f"show/{self.mission.number}"
