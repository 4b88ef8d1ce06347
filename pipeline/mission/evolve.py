"""How each fact changes a mission."""

from collections.abc import Container
from dataclasses import replace
from typing import assert_never

from kernel import facts as kernel
from kernel.records import Fact
from kernel.state import Answer, Card
from pipeline.delivery.facts import Review
from pipeline.mission import facts, repair_state, steps
from pipeline.mission.briefs import CrossCheckBrief
from pipeline.mission.facts import MayPublish
from pipeline.mission.reports import ChangeReport, Plan
from pipeline.mission.state import (
    Action,
    Checkpoint,
    Cost,
    CrossCheckVerdict,
    Held,
    Mission,
    Missions,
    Remark,
    WorkRequest,
)
from pipeline.places import Item

REMEMBERED = 50
"""How many decisions, refusals, settled actions and left-out paths the state keeps."""
YES = 0
"""The index of the option that approves, in each question that a mission asks."""
UNINTERRUPTED = ("publishing", "undoing")
"""The phases whose step is never cancelled, since that could leave an unrecorded push behind."""


def evolve(state: Missions, fact: Fact) -> Missions:
    """Return the state after a fact, whether it is the mission's own or the kernel's."""
    if isinstance(fact, facts.MissionStarted):
        started = Mission(
            number=fact.number,
            first=fact.request,
            latest=fact.request,
            instructions=fact.request.instructions,
            wish=state.wish,
            unanswered=_to_answer(fact.request),
        )
        if fact.request.on_pull_request and isinstance(fact.request.place, Item):
            # The request says what to do there, so no analysis comes first.
            started = replace(started, pull=fact.request.place, criteria=(), asked_once=True)
        return Missions(started)
    if isinstance(fact, steps.MissionEnded):
        return Missions()
    if (mission := state.current) is None:
        return Missions(wish=fact.unattended) if isinstance(fact, facts.ModeSwitched) else state
    mission = repair_state.after_fact(mission, fact)
    if isinstance(fact, steps.AnyResult):
        return Missions(_after_step(replace(mission, in_step=False), fact))
    if isinstance(fact, kernel.ThreadFact):
        return Missions(_after_run(mission, fact))
    return Missions(_after_card(_after_mission_fact(mission, fact), fact))


def _after_mission_fact(mission: Mission, fact: Fact) -> Mission:
    match fact:
        case facts.WorkRequested(request=request):
            return _resumed(_with_request(mission, request))
        case facts.RepairBegun():
            return _resumed(mission)
        case facts.RepairCutShort():
            return _interrupted(mission)
        case facts.RepliesOrdered():
            return replace(mission, unanswered=(), replies=())
        case facts.MissionRetried(settings=settings):
            return _resumed(replace(mission, latest=replace(mission.latest, settings=settings)))
        case facts.ModeSwitched(unattended=unattended):
            # Preparing again finds out whether the agents may work unattended.
            return replace(mission, wish=unattended, prepared=mission.prepared and not unattended)
        case facts.MissionStopped(reason=reason):
            return replace(_interrupted(mission), halt=reason)
        case facts.UndoAsked(checkpoint=checkpoint):
            return replace(_interrupted(mission), undo=checkpoint)
        case facts.Entered(phase=phase, reason=reason, in_step=in_step):
            return replace(mission, phase=phase, reason=reason, in_step=in_step)
        case facts.RoundBegun(round=round):
            return replace(
                mission, round=round, round_owed=False, round_open=True, turns_in_round=0
            )
        case facts.RoundCut(reason=reason):
            return replace(mission, no_more_rounds=reason, round_open=False, round_owed=False)
        case facts.GuardReported(refusals=refusals, granted=granted):
            for card in mission.actions.keys() & granted:
                mission = _with_action(mission, card, replace(mission.actions[card], status="done"))
            known = dict.fromkeys((*mission.refusals, *refusals))
            return replace(mission, refusals=tuple(known)[-REMEMBERED:])
        case _:
            return mission  # The other facts are about cards, or change nothing.


def _with_request(mission: Mission, request: WorkRequest) -> Mission:
    instructions = (*mission.instructions, *request.instructions)[-4 * REMEMBERED :]
    # An interrupted round continues, and counts as the newly requested round.
    owed = not (mission.round_open and mission.halt)
    if _to_answer(request) and not mission.unanswered:
        mission = replace(mission, answered_in_round=mission.round if owed else mission.round - 1)
    mission = replace(mission, unanswered=(*mission.unanswered, *_to_answer(request)))
    return replace(mission, latest=request, instructions=instructions, round_owed=owed)


def _to_answer(request: WorkRequest) -> tuple[Remark, ...]:
    return tuple(remark for remark in request.instructions if remark.id)


def _resumed(mission: Mission) -> Mission:
    """Lift every halt and start a new allowance of rounds, because a person asked to go on."""
    mission = replace(
        mission, asked_in_round=mission.round, progress_in_round=mission.round, no_more_rounds=None
    )
    if mission.verification and mission.verification.missing:
        # A missing program may have been installed by now.
        mission = replace(mission, verification=None)
    # The halt is what keeps the waiting push of a repair from starting, once that is called off.
    halt = mission.halt if mission.repair and mission.repair.outcome else None
    return replace(mission, halt=halt, prepared=False, consents={})


def _interrupted(mission: Mission) -> Mission:
    """Forget the cancelled step, and each unused approval of a command or a tool."""
    lapsed = mission.actions_that_are("allowed", "command", "tool")
    in_step = mission.in_step and mission.phase in UNINTERRUPTED
    return replace(_without_actions(mission, lapsed), in_step=in_step)


def _after_card(mission: Mission, fact: Fact) -> Mission:
    match fact:
        case kernel.CardOpened(card=Card(purpose=Held() as held, number=card)):
            return _with_action(mission, card, Action(held))
        case kernel.CardResolved(card=Card(purpose=Held(), number=card)):
            return _without_actions(mission, {card})
        case kernel.CardAnswered(card=Card(purpose=Held() as held, number=card), answer=answer):
            allowed = answer.choice == YES
            action = Action(
                held, status="allowed" if allowed else "declined", output=answer.text or ""
            )
            mission = _with_action(mission, card, action)
            if held.kind == "check":
                return replace(mission, dirty=mission.dirty or allowed)
            resumes = not mission.unattended or (allowed and held.kind == "tool")
            return replace(mission, round_open=mission.round_open or resumes)
        case kernel.CardAnswered(card=Card(purpose=MayPublish(sha=sha)), answer=answer):
            return replace(mission, consents={sha: answer.choice == YES})
        case kernel.CardAnswered(card=Card(purpose=None), answer=answer):
            return _decided(mission, answer)
        case _:
            return mission  # The other facts are not about the mission's cards.


def _with_action(mission: Mission, card: int, action: Action) -> Mission:
    actions = {**mission.actions, card: action}
    settled = [number for number, known in actions.items() if known.status in ("done", "declined")]
    return _without_actions(replace(mission, actions=actions), settled[:-REMEMBERED])


def _without_actions(mission: Mission, cards: Container[int]) -> Mission:
    kept = {card: action for card, action in mission.actions.items() if card not in cards}
    return replace(mission, actions=kept)


def _decided(mission: Mission, answer: Answer) -> Mission:
    return replace(mission, decisions=(*mission.decisions, answer)[-REMEMBERED:])


def _after_run(mission: Mission, fact: Fact) -> Mission:
    if isinstance(fact, kernel.AttemptEnded):
        cost, usd = mission.cost, fact.spent.usd
        total = Cost(
            turns=cost.turns + 1,
            usd=cost.usd + (usd or 0),
            unpriced=cost.unpriced + (1 if usd is None else 0),
        )
        mission = replace(mission, cost=total)
    match fact:
        case kernel.DecidedAlone(answer=answer):
            return _decided(mission, answer)
        case kernel.RunStarted(job=job) if job.task == "work":
            return replace(
                mission, round_open=True, worked_alone=mission.worked_alone or mission.wish
            )
        case kernel.RunFinished():
            return _after_receipt(mission, fact)
        case kernel.ThreadMoved(thread=mission.stream):
            mission = replace(
                mission, machine=None, head=mission.base, round_open=mission.round > 0, dirty=False
            )
            return replace(
                mission,
                checkpoints=tuple(
                    checkpoint for checkpoint in mission.checkpoints if checkpoint.published
                ),
            )
        case _:
            return mission  # The thread's other facts concern only the kernel.


def _after_receipt(mission: Mission, run: kernel.RunFinished) -> Mission:
    """Take the verdict, the criteria or the change's description from a finished run."""
    brief, report = run.job.brief, run.receipt.report
    if isinstance(brief, CrossCheckBrief):
        if not isinstance(report, Review) or run.receipt.asks:  # A question means no verdict yet.
            return mission
        verdict = CrossCheckVerdict(sha=brief.sha, conclusion=run.receipt.conclusion, review=report)
        return replace(mission, verdicts={**mission.verdicts, run.job.agent: verdict})
    mission = replace(mission, machine=run.machine, asked_once=True)
    if run.job.task == "work":
        change = report if isinstance(report, ChangeReport) else mission.change
        turns = mission.turns_in_round + 1
        if mission.is_guest or mission.repair or mission.unanswered:
            mission = _with_replies(replace(mission, conclusion=run.receipt.conclusion), report)
        return replace(mission, change=change, dirty=True, round_open=False, turns_in_round=turns)
    if run.receipt.outcome == "nothing" and not run.receipt.asks:
        return replace(mission, criteria=None, halt=run.receipt.conclusion)
    return replace(mission, criteria=report.criteria) if isinstance(report, Plan) else mission


def _with_replies(mission: Mission, report: object) -> Mission:
    """Keep the author's latest reply to each comment that awaits one."""
    given = report.replies if isinstance(report, ChangeReport) else ()
    awaited = {remark.id for remark in mission.unanswered}
    latest = {reply.id: reply for reply in (*mission.replies, *given) if reply.id in awaited}
    return replace(mission, replies=tuple(latest.values()))


def _after_step(mission: Mission, fact: steps.AnyResult) -> Mission:
    match fact:
        case steps.Prepared(base=base, head=head):
            mission = replace(mission, subscription=fact.subscription, unguarded=fact.unguarded)
            mission = replace(mission, checkpoints=fact.checkpoints or mission.checkpoints)
            mission = replace(mission, merge=fact.merge)
            return replace(
                mission, prepared=True, ground=mission.ground or fact.ground, base=base, head=head
            )
        case steps.Verified(verification=verification):
            if verification.sha != mission.head:
                mission = _with_checkpoint(mission, fact)
            left_out = tuple(dict.fromkeys((*mission.left_out, *fact.left_out)))[-REMEMBERED:]
            mission = replace(mission, halt=mission.halt or verification.missing)
            return replace(mission, dirty=False, verification=verification, left_out=left_out)
        case steps.Ran(card=card, output=output):
            if action := mission.actions.get(card):
                mission = _with_action(mission, card, Action(action.held, "done", output))
            return replace(mission, dirty=True, progress_in_round=mission.round)
        case steps.Published(sha=sha, pull=pull, signed=signed):
            mission = replace(_all_published(mission), base=sha, pull=pull, worked_alone=False)
            mission = replace(mission, merge=None)
            return _with_signed_commits(_with_latest_marked(mission, unapproved=False), signed)
        case steps.Overtaken(checkpoints=replayed, same_change=same_change) if replayed:
            head = replayed[-1].sha
            consents = {head: True} if same_change and mission.consents.get(mission.head) else {}
            mission = replace(mission, base=replayed[0].parent, head=head, checkpoints=replayed)
            return replace(mission, consents=consents, prepared=False)
        case steps.Overtaken():
            return replace(mission, prepared=False)
        case steps.Undone(checkpoint=number, base=base, head=head):
            checkpoints = fact.checkpoints
            mission = replace(mission, undo=None, base=base, head=head, checkpoints=checkpoints)
            if head != base and any(kept.unapproved for kept in checkpoints[:number][-1:]):
                # The undo brings back files that no question has shown.
                mission = replace(_with_latest_marked(mission, unapproved=True), worked_alone=True)
            mission = replace(mission, halt=None, round_open=False, round_owed=False, dirty=False)
            merging = any(kept.merged and not kept.published for kept in checkpoints)
            mission = replace(mission, merge=mission.merge if merging else None, unanswered=())
            return replace(mission, no_more_rounds=f"It was taken back to checkpoint {number}.")
        case steps.StepFailed(error=error):
            return replace(
                mission, halt=error, undo=None if mission.phase == "undoing" else mission.undo
            )
        case steps.MissionEnded():
            return mission  # `evolve` drops the whole mission.
        case _:
            assert_never(fact)


def _with_checkpoint(mission: Mission, verified: steps.Verified) -> Mission:
    sha, merge = verified.verification.sha, mission.merge
    earlier = tuple(each for each in mission.checkpoints if each.published or not merge)
    made = Checkpoint(
        number=len(earlier) + 1,
        round=mission.round,
        parent=mission.base if merge else mission.head,
        sha=sha,
        unapproved=verified.made_unattended,
        approval_recorded=verified.approval_recorded,
        merged=merge.sha if merge else None,
    )
    return replace(mission, head=sha, checkpoints=(*earlier, made), progress_in_round=mission.round)


def _with_latest_marked(mission: Mission, unapproved: bool) -> Mission:
    if not mission.checkpoints:
        return mission
    *earlier, latest = mission.checkpoints
    return replace(mission, checkpoints=(*earlier, replace(latest, unapproved=unapproved)))


def _with_signed_commits(mission: Mission, signed: dict[str, str]) -> Mission:
    """Replace each commit by its signed copy.

    A copy holds the same files, so the original's verification and verdicts hold for it.
    """

    def copy_of(sha: str) -> str:
        return signed.get(sha, sha)

    verification, verdicts = mission.verification, mission.verdicts.items()
    return replace(
        mission,
        base=copy_of(mission.base),
        head=copy_of(mission.head),
        checkpoints=tuple(
            replace(checkpoint, parent=copy_of(checkpoint.parent), sha=copy_of(checkpoint.sha))
            for checkpoint in mission.checkpoints
        ),
        verification=replace(verification, sha=copy_of(verification.sha)) if verification else None,
        verdicts={agent: replace(verdict, sha=copy_of(verdict.sha)) for agent, verdict in verdicts},
    )


def _all_published(mission: Mission) -> Mission:
    return replace(
        mission,
        checkpoints=tuple(
            replace(checkpoint, published=True) for checkpoint in mission.checkpoints
        ),
    )
