"""Makes a mission's next move. It reads only the state, so it may be called at any time."""

from dataclasses import replace
from typing import assert_never

from kernel import cards, threads
from kernel import facts as kernel
from kernel.outcomes import decide_alone
from kernel.state import Card, Question, Thread
from kernel.text import Words
from kernel.turn import Turn
from pipeline.mission import facts, moves, steps
from pipeline.mission.briefs import author_job, cross_check_job
from pipeline.mission.evolve import UNINTERRUPTED
from pipeline.mission.facts import MayPublish
from pipeline.mission.replies import post_replies
from pipeline.mission.state import Folder, Held, Mission, Missions, Phase

MOST_TURNS_IN_A_ROUND = 10
MOST_PENDING = 10
"""How many held actions may wait for a yes. Each is a comment that a person has to read."""


def advance(turn: Turn[Missions]) -> None:
    """Close outdated questions, then make the next move unless a step or an agent is at work."""
    if turn.own.current:
        _follow_mode(turn, turn.own.current)
    if (mission := turn.own.current) is None:
        return
    for card in turn.desk.cards.values():
        if isinstance(card.purpose, MayPublish) and not _is_on_offer(mission, card.purpose.sha):
            cards.resolve(turn, card.number, "The mission has moved on.")
    if mission.in_step:
        return
    if phase := _agents_phase(turn, mission):
        _enter(turn, mission, phase)
    else:
        _make_move(turn, mission, moves.next_move(mission))


def interrupt(turn: Turn[Missions], mission: Mission, reason: str) -> None:
    """End every run and question, and the step if that is safe.

    The author's thread stays, and with it the worktree.
    """
    if mission.in_step and mission.phase not in UNINTERRUPTED:
        turn.cancel(steps.STEP)
    for thread in turn.desk.threads.values():
        threads.cancel_runs(turn, thread.name, reason)
    for card in turn.desk.cards.values():
        if isinstance(card.content, Question):
            cards.resolve(turn, card.number, reason)


def give_up_worktree(turn: Turn[Missions], mission: Mission, reason: str) -> None:
    """Close the author's thread, and have its worktree removed.

    A step makes the worktree before any agent has run, so there may be no thread to close.
    """
    if not threads.stop(turn, mission.stream, reason):
        unopened = Thread(
            name=mission.stream,
            topic=mission.topic,
            job=author_job(mission),
            hops=turn.hops,
            machine=mission.machine,
        )
        turn.order(threads.TidyThread(unopened))


def ask_about(turn: Turn[Missions], held: Held) -> None:
    """Ask a person whether a held action may run, unless it is pending, allowed or declined."""
    mission = turn.own.current
    if mission is None or len(mission.actions_that_are("pending")) >= MOST_PENDING:
        return
    known = (action.held for action in mission.actions.values() if action.status != "done")
    if any(other.kind == held.kind and other.request == held.request for other in known):
        return
    match held.kind:
        case "command":
            title, yes = "May this command run?", "Yes, exactly this, once"
        case "tool":
            title, yes = "May the agent do this?", "Yes, exactly this, once"
        case "check":
            title = "May these checks run?" if held.other_checks else "May this check run?"
            yes = "Yes, each time that this mission is verified"
        case _:
            assert_never(held.kind)
    question = Question(title, held.explanation, (yes, "No"), recommend=1, approval=True)
    cards.open_card(turn, mission.place, question, purpose=held)


def _follow_mode(turn: Turn[Missions], mission: Mission) -> None:
    """Apply the current mode to open questions and runs, since it can be switched at any time."""
    for name in turn.desk.threads:
        for card in turn.desk.questions(name):
            if mission.unattended and mission.round and _may_be_decided(card):
                assert isinstance(card.content, Question)
                cards.resolve(turn, card.number, "Decided without asking (unattended mode).")
                decide_alone(turn, turn.desk.threads[name], card.content)
    for thread in turn.desk.threads.values():
        for run in thread.runs:
            job = (
                author_job(mission)
                if thread.name == mission.stream
                else cross_check_job(mission, run.job.agent)
            )
            if run.active:
                job = replace(run.job, unattended=job.unattended)
            if job != run.job:
                turn.record(thread.topic, kernel.RunJoined(thread.name, run.number, job, run.hops))
    author = turn.desk.threads.get(mission.stream)
    if author and (reason := _reason_to_cut(mission, author)):
        threads.cancel_runs(turn, author.name, reason)
        turn.record(mission.topic, facts.RoundCut(reason))


def _may_be_decided(card: Card) -> bool:
    """Return whether the card is an agent's plain question, which unattended mode may decide."""
    return card.purpose is None and isinstance(card.content, Question) and not card.content.approval


def _reason_to_cut(mission: Mission, author: Thread) -> str | None:
    """Return why unattended work must end now: a budget is spent, or the agent only asks."""
    if not (mission.unattended and mission.round and author.runs) or author.runs[0].active:
        return None
    if (hold := author.runs[0].hold) and hold.kind == "budget":
        return hold.reason
    if mission.turns_in_round >= MOST_TURNS_IN_A_ROUND and not mission.round_open:
        return f"The agent was still asking questions after {mission.turns_in_round} turns."
    return None


def _is_on_offer(mission: Mission, sha: str) -> bool:
    """Return whether this commit is still the finished, unpublished head of the work."""
    unpublished = sha == mission.head and sha != mission.base
    return unpublished and not mission.round_open and not mission.round_owed


def _agents_phase(turn: Turn[Missions], mission: Mission) -> Phase | None:
    """Return the phase that the agents are in, or None if no run or question holds the mission."""
    for thread in turn.desk.threads.values():
        if thread.runs and thread.name != mission.stream:
            return "cross_checking"
        if thread.runs:
            return "working" if mission.round else "analysing"
    for name in turn.desk.threads:
        # Unattended, the author's request for an approval stays pending while the work goes on.
        goes_on = mission.unattended and mission.round and name == mission.stream
        if turn.desk.questions(name) and not goes_on:
            return "asking"
    return None


def _make_move(turn: Turn[Missions], mission: Mission, move: moves.Move) -> None:
    match move:
        case (
            steps.Prepare() | steps.Verify() | steps.RunApproved() | steps.Publish() | steps.Undo()
        ):
            turn.record(mission.topic, facts.Entered(move.phase, in_step=True))
            turn.order(move)
        case moves.BeginRound():
            turn.record(mission.topic, facts.RoundBegun(mission.round + 1))
        case moves.Talk():
            threads.queue(turn, mission.stream, mission.place, author_job(mission))
        case moves.CrossCheck(agents=agents):
            for agent in agents:
                name = f"{mission.stream}/cross-check/{agent}"
                threads.queue(turn, name, mission.place, cross_check_job(mission, agent))
        case moves.AskToPublish(because=because):
            _enter(turn, mission, "approval", because)
            _ask_to_publish(turn, mission, because)
        case moves.Rest(phase=phase, reason=reason):
            _enter(turn, mission, phase, reason)
            unfinished = mission.halt or mission.round_open or mission.round_owed
            if phase != "asking" and mission.head == mission.base and not unfinished:
                post_replies(turn, mission)
            just_applied = phase == "applied" and mission.phase != "applied"
            if just_applied and not mission.actions_that_are("pending"):
                give_up_worktree(turn, mission, "The change was applied.")
        case _:
            assert_never(move)


def _enter(turn: Turn[Missions], mission: Mission, phase: Phase, reason: Words = "") -> None:
    if (mission.phase, mission.reason) != (phase, reason):
        turn.record(mission.topic, facts.Entered(phase, reason))


def _ask_to_publish(turn: Turn[Missions], mission: Mission, because: str) -> None:
    assert mission.verification
    if isinstance(mission.topic, Folder):
        action = "Apply this to the working copy"
    else:
        action = "Push this to the pull request" if mission.pull else "Open a draft pull request"
    no = "Not now"
    if mission.repair:
        action, no = "Push this repair to the pull request", "No, drop it"
    options = (action, no, "Work on it for another round (a remark says what to do)")
    blocked = any(verdict.review.blocks for verdict in mission.verdicts.values())
    question = Question(
        f"{action}? {because}",
        mission.verification.preview,
        options,
        recommend=1 if mission.unmet or mission.unproven or blocked else 0,
        approval=True,
        key=f"publish/{mission.head}",
    )
    cards.open_card(turn, mission.place, question, purpose=MayPublish(mission.head))
