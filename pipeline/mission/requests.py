"""What people can ask of a mission. Each `why_no_…` function says why a request is refused."""

from dataclasses import replace
from hashlib import sha256

from kernel import threads
from kernel.records import Effect, Input, Time
from kernel.state import KernelState
from kernel.turn import Turn
from pipeline.comments.records import IssueText
from pipeline.mission import facts, repairing, steps
from pipeline.mission.advance import give_up_worktree, interrupt
from pipeline.mission.state import Folder, Mission, Missions, WorkRequest
from pipeline.places import Item
from pipeline.settings import BadSettings, FixSettings, Settings


class Begin(Input, tag="mission.begin"):
    """A request for work by someone who may make it: by label, review or the command line."""

    request: WorkRequest
    unattended: bool = False


class SwitchMode(Input, tag="mission.switch_mode"):
    unattended: bool
    by: str


class GoOn(Input, tag="mission.go_on"):
    """A retry from the command line or the dashboard, with the settings as they are now."""

    by: str
    settings: FixSettings


class TakeBack(Input, tag="mission.ask_undo"):
    """A request to undo the work after a checkpoint."""

    by: str
    checkpoint: int = 0
    """The checkpoint to go back to. 0 takes back the whole task."""


class FixLabelled(Input, tag="mission.labelled"):
    """Somebody added a label to an issue. `VetRequest` finds out whether it starts a mission."""

    item: Item
    label: str
    """The `label_key` of the label's name."""
    by: str
    issue: IssueText


class ReviewSubmitted(Input, tag="mission.review_submitted"):
    pull: Item
    review: int


class ItemClosed(Input, tag="mission.closed"):
    item: Item
    reason: str


class VetRequest(Effect, tag="mission.vet"):
    """Ask GitHub whether a label or a review is a request for work, by someone who may make it."""

    heard: FixLabelled | ReviewSubmitted

    @property
    def key(self) -> str:
        request = self.heard
        return f"vet/{request.label if isinstance(request, FixLabelled) else request.review}"


class RequestVetted(Input, tag="mission.vetted"):
    """The result of `VetRequest`. Its outcome goes to the stream once for each `key`."""

    key: str
    """GitHub's id of the label's event or the review, the same for a webhook and for polling."""
    outcome: "Begin | Ignore"


class Ignore(Input, tag="mission.ignore"):
    """A request that starts nothing. If `aloud` is set, a comment gives the reason."""

    item: Item
    by: str
    reason: str
    at: Time
    aloud: bool


def label_key(name: str) -> str:
    """Return a digest of a label's name, by which labels are compared and the name isn't stored."""
    return sha256(name.casefold().encode(errors="replace")).hexdigest()[:16]


def fix_settings(
    settings: Settings | BadSettings, on_pull_request: bool = False
) -> FixSettings | str:
    """Return the settings for missions, or a message that says why there are none."""
    if isinstance(settings, BadSettings):
        return settings.problem
    return settings.fix or (
        "Fixing is off here. A maintainer can switch it on by naming an agent under "
        "`issues.fix` in `.github/autoloop.yml`."
    )


def begin(turn: Turn[Missions], request: WorkRequest, unattended: bool) -> None:
    """Start a mission, or ask the current one for another round.

    A local task always starts anew.
    """
    if isinstance(request.place, Folder):
        end(turn, "A new task took its place.")
    mission = turn.own.current
    if unattended and not (mission or turn.own).wish:
        turn.record(request.place, facts.ModeSwitched(request.place, True, request.by))
    if mission is None:
        turn.record(request.place, facts.MissionStarted(turn.event, request.place, request))
    else:
        turn.record(request.place, facts.WorkRequested(replace(request, issue=None)))


def switch_mode(turn: Turn[Missions], topic: Item | Folder, unattended: bool, by: str) -> None:
    turn.record(topic, facts.ModeSwitched(topic, unattended, by))


def why_no_stop(mission: Mission) -> str | None:
    rests = mission.phase in ("halted", "review", "applied")
    if rests and not mission.actions_that_are("pending"):
        return "Nothing is under way here."
    return None


def stop(turn: Turn[Missions], mission: Mission, by: str) -> None:
    interrupt(turn, mission, f"{by} stopped it.")
    turn.record(mission.topic, facts.MissionStopped(f"{by} stopped it."))


def why_no_retry(mission: Mission, kernel_state: KernelState) -> str | None:
    failed = any(thread.runs and thread.last_error for thread in kernel_state.threads.values())
    return None if failed or mission.phase == "halted" else "Nothing has failed here."


def retry(turn: Turn[Missions], mission: Mission, by: str, settings: FixSettings) -> None:
    turn.record(mission.topic, facts.MissionRetried(by, settings))
    for name in turn.desk.threads:
        threads.retry(turn, name, by)


def why_no_undo(mission: Mission, checkpoint: int) -> str | None:
    if not 0 <= checkpoint <= len(mission.checkpoints):
        known = (
            f"The latest is {len(mission.checkpoints)}."
            if mission.checkpoints
            else "There is none yet."
        )
        return f"There is no checkpoint {checkpoint}. {known}"
    if mission.repair:
        return "A repair is under way. Wait for it, or end it with `/autoloop stop`."
    merges = [each for each in mission.checkpoints[checkpoint:] if each.published and each.merged]
    if merges:
        return (
            f"Checkpoint {merges[-1].number} merged the base branch, and an undo would revert the "
            "base's changes too. Say what to take back with `/autoloop fix`."
        )
    return None if mission.undo is None else "An undo is under way."


def take_back(turn: Turn[Missions], mission: Mission, checkpoint: int, by: str) -> None:
    turn.record(mission.topic, facts.UndoAsked(checkpoint, by))
    interrupt(turn, mission, f"{by} asked for an undo.")


def end(turn: Turn[Missions], reason: str) -> None:
    """End the current mission, if there is one: stop its work, and remove its worktree."""
    if mission := turn.own.current:
        interrupt(turn, mission, reason)
        turn.cancel(steps.STEP)
        if mission.repair:
            repairing.close(turn, mission, "cancelled", reason)
        else:
            give_up_worktree(turn, mission, reason)
        if mission.has_comment:
            turn.order(
                steps.ShowMission(replace(mission, phase="ended", reason=reason, actions={}))
            )
        turn.record(mission.topic, steps.MissionEnded(reason))
