"""A repair: a round of a mission that answers what blocks its pull request.

A pull request with no mission gets one that lasts as long as the repair. A mission that rests takes
the repair as its next round. The repair goes through the usual moves, and is over when it has an
outcome or the mission comes to rest. Whatever it has not pushed by then is dropped, so that its
work can never be pushed under other rules. `pipeline.repairs` has the messages that it exchanges.
"""

from dataclasses import replace

from kernel.state import KernelState, Question
from kernel.text import Words
from kernel.turn import Turn
from pipeline import repairs
from pipeline.mission import facts, steps
from pipeline.mission.advance import give_up_worktree, interrupt
from pipeline.mission.state import Mission, Missions, Repair, WorkRequest
from pipeline.places import deliveries_stream, mission_stream
from pipeline.repairs import CancelRepair, RepairOutcome, StartRepair

MOST_TRIES = 3
"""How many rounds of work one repair may take to pass its checks, before anything is pushed."""

_BUSY = "An agent has other work on this branch, which is not pushed yet."
_OVERTAKEN = "Somebody has pushed to the branch meanwhile."


def start(turn: Turn[Missions], request: StartRepair) -> None:
    """Begin a repair, or answer that the mission is busy."""
    if _pass_on(turn, request):
        return
    mission = turn.own.current
    if mission and mission.repair and not mission.repair.outcome:
        if mission.repair.request.head == request.head:
            return  # Its reports name this head, so they answer this request too.
        _cut_short(turn, mission, "overtaken", _OVERTAKEN)
    settle(turn)
    mission = turn.own.current
    if mission and not is_idle(mission, turn.desk):
        busy = repairs.RepairEnded(request.pull.number, request.head, "busy", reason=_BUSY)
        turn.send(deliveries_stream(request.pull.repo.id), busy)
        return
    settings = replace(
        request.settings,
        max_rounds=min(request.settings.max_rounds, MOST_TRIES),
        # The delivery's review judges the repair of a person's pull request.
        cross_check=request.settings.cross_check if mission and not mission.is_guest else (),
    )
    if mission is None:
        first = WorkRequest(
            by=request.by, place=request.pull, at=turn.now, settings=settings, on_pull_request=True
        )
        turn.record(request.pull, facts.MissionStarted(turn.event, request.pull, first))
    begun = facts.RepairBegun(replace(request, settings=settings), alone=mission is None)
    turn.record(request.pull, begun)


def cancel(turn: Turn[Missions], request: CancelRepair) -> None:
    if _pass_on(turn, request):
        return
    mission = turn.own.current
    if mission and mission.repair and mission.repair.request.head == request.head:
        _cut_short(turn, mission, "cancelled", request.reason)


def is_idle(mission: Mission, kernel_state: KernelState) -> bool:
    """Return whether the mission rests, and has no work that a repair would take along."""
    has_work = mission.round_open or mission.round_owed or mission.dirty or mission.repair
    return (
        mission.phase in ("review", "halted")
        and mission.head == mission.base
        and not (has_work or mission.in_step or mission.actions_that_are("pending"))
        and not any(thread.runs for thread in kernel_state.threads.values())
    )


def announce_push(turn: Turn[Missions], mission: Mission) -> None:
    """Tell the deliveries which commit a repair is about to push, before GitHub can show it."""
    if mission.repair:
        stream = deliveries_stream(mission.repair.request.pull.repo.id)
        turn.send(stream, announcement(mission, mission.head))


def announcement(mission: Mission, sha: str) -> repairs.RepairPushing:
    """Return the message that `sha`, the mission's head or its signed copy, is being pushed."""
    assert mission.repair
    return repairs.RepairPushing(
        number=mission.repair.request.pull.number,
        head=mission.repair.request.head,
        sha=sha,
        approved_by=mission.repair.approved_by if mission.consents.get(mission.head) else None,
        unasked=mission.repair.request if mission.repair.request.by_mission else None,
    )


def describe_holds(kernel_state: KernelState) -> tuple[str, ...]:
    """Return a sentence for each run that is held, which says why."""
    runs = (run for thread in kernel_state.threads.values() for run in thread.runs[:1])
    return tuple(f"R{run.number} waits. {run.hold.reason}" for run in runs if run.hold)


def report_progress(turn: Turn[Missions], mission: Mission, repair: Repair) -> None:
    cards = turn.desk.cards
    asked = (number for number, card in cards.items() if isinstance(card.content, Question))
    progress = repairs.RepairProgressed(
        number=repair.request.pull.number,
        head=repair.request.head,
        usd=mission.cost.usd_since(repair.cost_before),
        question=min(asked, default=None),
        hold=next(iter(describe_holds(turn.desk)), None),
    )
    turn.send(deliveries_stream(repair.request.pull.repo.id), progress)


def settle(turn: Turn[Missions]) -> None:
    """Close the repair if it is over. A mission that was begun for it alone ends with it."""
    mission = turn.own.current
    if mission is None or mission.repair is None or mission.in_step:
        return
    repair = mission.repair
    if (ending := _ending(mission, repair)) is None:
        return
    outcome, reason = ending
    close(turn, mission, outcome, reason)
    if repair.alone:
        turn.record(mission.topic, steps.MissionEnded("Its repair is over."))


def close(turn: Turn[Missions], mission: Mission, outcome: RepairOutcome, reason: Words) -> None:
    """Report the repair's end, and drop what it has not pushed."""
    repair = mission.repair
    assert repair
    if repair.alone or outcome != "pushed":
        interrupt(turn, mission, "The repair is over.")
        give_up_worktree(turn, mission, "The repair is over.")
    report = repairs.RepairEnded(
        number=repair.request.pull.number,
        head=repair.request.head,
        outcome=outcome,
        sha=mission.head if outcome == "pushed" else None,
        reason=reason,
        usd=mission.cost.usd_since(repair.cost_before),
        conclusion=mission.conclusion,
    )
    turn.record(repair.request.pull, facts.RepairClosed(outcome, reason))
    turn.send(deliveries_stream(repair.request.pull.repo.id), report)


def _ending(mission: Mission, repair: Repair) -> tuple[RepairOutcome, Words] | None:
    """Return how the repair has ended and why, or None if it goes on."""
    if repair.outcome == "pushed":
        return "pushed", ""
    if repair.outcome == "overtaken":
        return "overtaken", _OVERTAKEN
    if repair.outcome:
        return repair.outcome, mission.halt or ""
    if mission.consents.get(mission.head) is False:
        return "declined", "The repair was not approved, so it was dropped."
    if mission.phase == "halted":
        return "failed", mission.reason
    if mission.phase == "review":
        return "failed", "No file was changed."
    return None


def _cut_short(turn: Turn[Missions], mission: Mission, outcome: RepairOutcome, reason: str) -> None:
    interrupt(turn, mission, reason)
    turn.record(mission.topic, facts.RepairCutShort(outcome, reason))


def _pass_on(turn: Turn[Missions], request: StartRepair | CancelRepair) -> bool:
    """Send a request to its pull request's own stream, unless this stream's mission opened it."""
    mission, stream = turn.own.current, mission_stream(request.pull)
    is_ours = mission and mission.pull and mission.pull.number == request.pull.number
    if is_ours or turn.stream == stream:
        return False
    turn.send(stream, request)
    return True
