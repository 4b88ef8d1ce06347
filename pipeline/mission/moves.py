"""What a mission does next, once no step is under way and no agent is at work.

The move depends only on the state. Four stages are asked in order, and the first that has a move
wins: what people have asked for, the work that is left, the judgement of that work, and the handing
over. So after a restart, a retry or an answer, the mission goes on from wherever it stands.
"""

from kernel.records import Record
from kernel.text import Words
from pipeline.mission import steps
from pipeline.mission.state import Folder, Mission, Phase
from pipeline.push_approval import Push, PushTarget, why_approval_is_needed

ROUNDS_WITHOUT_PROGRESS = 2
_MARKERS_LEFT = "The conflicts with the base branch are not all resolved, so nothing is pushed."


class Talk(Record):
    """The agent that writes the change runs next, to analyse the task or continue its round."""


class BeginRound(Record):
    """A new round of work begins."""


class CrossCheck(Record):
    """These agents review the head commit."""

    agents: tuple[str, ...]


class AskToPublish(Record):
    """A person is asked whether the head commit may be published."""

    because: str


class Rest(Record):
    """Nothing happens until a person acts."""

    phase: Phase
    reason: Words = ""


Move = steps.AnyStep | Talk | BeginRound | CrossCheck | AskToPublish | Rest


def next_move(mission: Mission) -> Move:
    """Return the one thing that the mission does next."""
    return (
        _follow_people(mission)
        or _work(mission)
        or _judge(mission)
        or _hand_over(mission, _doubt(mission))
    )


def _follow_people(mission: Mission) -> Move | None:
    """Return the move that people's decisions call for: undo, halt, or wait for an approval."""
    if mission.undo is not None:
        return steps.Undo(mission, mission.undo)
    if mission.halt:
        return Rest("halted", mission.halt)
    agent_waits = mission.actions_that_are("pending", "command", "tool") and (
        mission.dirty or mission.round_open
    )
    if not mission.unattended and (agent_waits or mission.actions_that_are("pending", "check")):
        return Rest("asking")
    return None


def _work(mission: Mission) -> Move | None:
    """Return the next move towards a verified head commit, or None if there is one."""
    if mission.dirty and not mission.round_open:
        return steps.Verify(mission)
    if not mission.prepared:
        return steps.Prepare(mission)
    if mission.wish and mission.unguarded:
        return Rest("halted", f"Unattended work is refused. {mission.unguarded}")
    # In normal mode an approval reopens the round, and the agent runs the command itself.
    approved = mission.actions_that_are("allowed", "command")
    if approved and (mission.unattended or not mission.round_open):
        return steps.RunApproved(mission, min(approved))
    if mission.criteria is None or mission.round_open:
        return Talk()
    if mission.round_owed:
        return BeginRound()
    if mission.verification is None or mission.verification.sha != mission.head:
        return steps.Verify(mission)
    if tuple(each.command for each in mission.command_results) != mission.settings.verify:
        return steps.Verify(mission)
    return Rest("halted", mission.verification.leak) if mission.verification.leak else None


def _judge(mission: Mission) -> Move | None:
    """Return the move that unmet criteria or the cross-check call for, or None if there is none."""
    if mission.verification and mission.verification.marked:
        limit = _round_limit(mission)
        return Rest("halted", f"{_MARKERS_LEFT} {limit}") if limit else BeginRound()
    if mission.head != mission.base and mission.commands_that_are("unmet"):
        return _another_round(mission, "One of the repository's own checks fails.")
    if mission.unattended and mission.unmet:
        return _another_round(mission, "Not every criterion is met.")
    if mission.head == mission.base:
        return None
    if mission.repair and mission.unmet:
        return _another_round(mission, "Not every criterion is met.")
    verdicts = mission.current_verdicts
    if missing := tuple(agent for agent in mission.settings.cross_check if agent not in verdicts):
        return None if mission.no_more_rounds else CrossCheck(missing)
    if any(verdict.review.blocks for verdict in verdicts.values()):
        return _another_round(mission, "The cross-check blocks it.")
    return None


def _doubt(mission: Mission) -> str | None:
    """Return what no further round would settle, so that a person has to judge it."""
    if mission.head == mission.base:
        return None
    if mission.verification and mission.verification.unsettled:
        return "A conflict in a binary, deleted or moved file was left as git left it."
    if mission.commands_that_are("unverified"):
        return "One of the repository's own checks could not be run."
    return None


def _another_round(mission: Mission, fault: str) -> Move:
    """Begin a round to mend the fault, or hand the change over as it is if no round is left."""
    limit = _round_limit(mission)
    return _hand_over(mission, f"{fault} {limit}") if limit else BeginRound()


def _round_limit(mission: Mission) -> str | None:
    """Return why no further round may begin, or None if one may."""
    if mission.no_more_rounds:
        return mission.no_more_rounds
    rounds = mission.round - mission.asked_in_round
    if rounds >= mission.settings.max_rounds and mission.repair:
        return f"The agent has had {rounds} {'try' if rounds == 1 else 'tries'}."
    if rounds >= (limit := mission.settings.max_rounds):
        return f"The limit of rounds, `issues.fix.max_rounds` ({limit}), is reached."
    if mission.round - mission.progress_in_round >= ROUNDS_WITHOUT_PROGRESS:
        return f"The last {ROUNDS_WITHOUT_PROGRESS} rounds made no progress."
    return None


def _hand_over(mission: Mission, shortfall: str | None) -> Move:
    """Publish the change, ask whether to, or rest if there is nothing new to publish."""
    push = _push_of(mission, shortfall)
    nothing_new = mission.head == mission.base
    if mission.head == mission.start or (nothing_new and push.target == "new pull request"):
        return Rest("halted", f"No file was changed. {shortfall or ''}".strip())
    if nothing_new:
        return Rest("applied" if push.target == "working copy" else "review", shortfall or "")
    consent = mission.consents.get(mission.head)
    if consent is False:
        return Rest("halted", "The change is kept, and was not handed over.")
    if consent is None and (because := why_approval_is_needed(push)):
        return AskToPublish(because)
    return steps.Publish(mission)


def _push_of(mission: Mission, shortfall: str | None) -> Push:
    target: PushTarget
    if isinstance(mission.topic, Folder):
        target = "working copy"
    else:
        target = "open pull request" if mission.pull else "new pull request"
    return Push(
        target=target,
        unattended=mission.wish,
        made_unattended=mission.worked_alone,
        from_stranger=not (mission.ground and mission.ground.author_writes),
        steers=bool(mission.verification and mission.verification.steers),
        cautious=mission.settings.autonomy == "cautious",
        unmet_criteria=mission.unmet > 0,
        unproven_criteria=mission.unproven > 0,
        shortfall=shortfall,
        cut_short=mission.no_more_rounds,
        repair=mission.repair.request.approve if mission.repair else None,
        changes_tests=bool(mission.verification and mission.verification.weakens_checks),
        reviewed=mission.repair is None or mission.repair.request.reviewed,
        on_pull_request=mission.is_guest,
        has_request=mission.repair is not None and mission.repair.has_request,
    )
