"""The process of a mission's stream: it turns commands, webhooks and results into facts.

Each issue, pull request or local checkout has one stream, with at most one mission at a time.
"""

from dataclasses import replace
from typing import assert_never

from kernel import facts as kernel
from kernel.records import Fact, Input
from kernel.retries import EffectFailed
from kernel.state import Card, Question
from kernel.text import Text
from kernel.turn import Turn
from pipeline import commands
from pipeline.commands import MissionCommand
from pipeline.comments.records import Commanded, Comment, PostReply, accept, decline
from pipeline.mission import facts, own_checks, repairing, requests, steps
from pipeline.mission.advance import advance, ask_about, interrupt
from pipeline.mission.evolve import evolve
from pipeline.mission.state import Folder, Mission, Missions, Remark, WorkRequest
from pipeline.places import Steer, mission_stream
from pipeline.repair_rounds import reset_rounds
from pipeline.repairs import CancelRepair, StartRepair
from pipeline.settings import FixSettings

ANOTHER_ROUND = 2
"""The index of the option that asks for more work, in the question whether to publish."""
_NO_MISSION = "No agent is working here. `/autoloop fix` and what to do starts one."
_SAY_WHAT = "Say what to change, as in `/autoloop fix Make the tests pass`."


class MissionProcess:
    initial = Missions()

    def evolve(self, state: Missions, fact: Fact) -> Missions:
        return evolve(state, fact)

    def decide(self, turn: Turn[Missions], input: Input) -> None:
        mission = turn.own.current
        match input:
            case Commanded(comment=comment, command=command):
                assert isinstance(command, MissionCommand), "The router sends a mission no other."
                if refusal := _refusal(turn, input, command):
                    decline(turn, comment, refusal)
                else:
                    accept(turn, comment, command)
                    _obey(turn, input, command)
                    _reset_rounds(turn, comment.by)
            case requests.FixLabelled():
                turn.order(requests.VetRequest(input))
            case requests.RequestVetted(key=key, outcome=outcome):
                turn.send(turn.stream, outcome, key)
            case requests.Ignore(item=item, by=by, reason=reason):
                turn.record(item, facts.RequestIgnored(item, by, reason))
                if input.aloud:
                    # The request came by a label, so there is no comment to reply to. Build a
                    # stand-in for the comment.
                    comment = Comment(
                        item=item,
                        id=turn.event,
                        by=by,
                        at=input.at,
                        on_pull_request=False,
                        reporter=by,
                    )
                    turn.order(PostReply(comment, reason))
            case requests.Begin(request=request):
                # A review carries no issue text, so it can only continue a mission.
                if mission or request.issue or isinstance(request.place, Folder):
                    requests.begin(turn, request, input.unattended)
            case StartRepair():
                repairing.start(turn, input)
            case CancelRepair():
                repairing.cancel(turn, input)
            case _ if mission and isinstance(input, own_checks.ChecksNews):
                own_checks.take_news(turn, mission, input)
            case _ if mission:
                _decide_under_way(turn, mission, input)
            case _:
                pass  # The other inputs are about a mission, and this one has ended.

    def react(self, turn: Turn[Missions], fact: Fact) -> None:
        if turn.own.current:
            _react_under_way(turn, turn.own.current, fact)

    def end_turn(self, turn: Turn[Missions]) -> None:
        """Make the next move, and update the issue's comment once the state has settled."""
        recorded = len(turn.entries)
        repairing.settle(turn)
        advance(turn)
        # The loop calls this again if the move recorded a fact.
        if turn.own.current and len(turn.entries) == recorded:
            _show(turn, turn.own.current)


def _refusal(turn: Turn[Missions], commanded: Commanded, command: MissionCommand) -> str | None:
    """Return why a command can't run now, or None if it can."""
    mission = turn.own.current
    settings = requests.fix_settings(commanded.settings, commanded.comment.on_pull_request)
    settings_problem = settings if isinstance(settings, str) else None
    match command:
        case commands.FixCommand(instructions=instructions):
            if mission is None and commanded.comment.on_pull_request:
                if turn.stream != mission_stream(commanded.comment.item):
                    return (
                        _NO_MISSION  # The issue's mission has ended since the command was routed.
                    )
                return settings_problem or (None if instructions else _SAY_WHAT)
            return settings_problem
        case commands.UnattendedCommand():
            if mission is None and commanded.comment.on_pull_request:
                return _NO_MISSION
            return settings_problem
        case commands.StopCommand():
            return requests.why_no_stop(mission) if mission else _NO_MISSION
        case commands.UndoCommand(checkpoint=checkpoint):
            return requests.why_no_undo(mission, checkpoint or 0) if mission else _NO_MISSION
        case commands.RetryCommand():
            if mission is None:
                return _NO_MISSION
            return settings_problem or requests.why_no_retry(mission, turn.desk)
        case _:
            assert_never(command)


def _obey(turn: Turn[Missions], commanded: Commanded, command: MissionCommand) -> None:
    """Run a command that `_refusal` has let through."""
    mission, comment = turn.own.current, commanded.comment
    settings = requests.fix_settings(commanded.settings, comment.on_pull_request)
    match command:
        case commands.FixCommand(unattended=unattended, instructions=text):
            assert isinstance(settings, FixSettings)
            request = WorkRequest(
                by=comment.by,
                place=comment.item,
                at=comment.at,
                settings=settings,
                instructions=(_remark(comment, text),) if text else (),
                issue=commanded.issue,
                on_pull_request=comment.on_pull_request,
            )
            requests.begin(turn, request, unattended)
        case commands.UnattendedCommand(on=on):
            requests.switch_mode(turn, comment.item, on, comment.by)
        case commands.StopCommand():
            assert mission
            requests.stop(turn, mission, comment.by)
        case commands.UndoCommand(checkpoint=checkpoint):
            assert mission
            requests.take_back(turn, mission, checkpoint or 0, comment.by)
        case commands.RetryCommand():
            assert mission
            assert isinstance(settings, FixSettings)
            requests.retry(turn, mission, comment.by, settings)
        case _:
            assert_never(command)


def _reset_rounds(turn: Turn[Missions], by: str) -> None:
    """Let a person's command start the count of the pull request's repairs again."""
    if (mission := turn.own.current) and mission.pull:
        reset_rounds(turn, mission.pull, by)


def _remark(comment: Comment, text: Text) -> Remark:
    if comment.kind == "line":
        return Remark(comment.by, text, id=comment.id, on_line=True)
    return Remark(comment.by, text)


def _decide_under_way(turn: Turn[Missions], mission: Mission, input: Input) -> None:
    """Handle an input that has a meaning only while there is a mission."""
    match input:
        case steps.MissionEnded(reason=reason):
            requests.end(turn, reason)
        case steps.Result():
            _take_result(turn, mission, input)
        case EffectFailed(effect=steps.Step(), error=error):
            turn.record(mission.topic, steps.StepFailed(error))
        case facts.GuardReported() if turn.desk.find_run(input.run):
            turn.record(mission.topic, input)
            for held in input.held:
                ask_about(turn, held)
        case requests.ReviewSubmitted(pull=pull) if (
            mission.pull and mission.pull.number == pull.number
        ):
            turn.order(requests.VetRequest(input))
        case requests.ItemClosed(item=item, reason=reason):
            if item.subject in (mission.topic.subject, mission.pull and mission.pull.subject):
                requests.end(turn, reason)
        case requests.SwitchMode(unattended=unattended, by=by):
            requests.switch_mode(turn, mission.topic, unattended, by)
        case requests.TakeBack(by, checkpoint) if not requests.why_no_undo(mission, checkpoint):
            requests.take_back(turn, mission, checkpoint, by)
        case Steer():
            _steer(turn, mission, input)
        case requests.GoOn(by=by, settings=settings):
            if not requests.why_no_retry(mission, turn.desk):
                requests.retry(turn, mission, by, settings)
                _reset_rounds(turn, by)
        case _:
            pass  # The input is out of date, such as an undo to a checkpoint that is gone.


def _steer(turn: Turn[Missions], mission: Mission, steer: Steer) -> None:
    """Stop or retry the mission for the operator, if there is anything to stop or retry."""
    match steer.wish:
        case "stop":
            if not requests.why_no_stop(mission):
                requests.stop(turn, mission, steer.by)
        case "retry":
            if not requests.why_no_retry(mission, turn.desk):
                requests.retry(turn, mission, steer.by, mission.settings)
                _reset_rounds(turn, steer.by)
        case _:
            assert_never(steer.wish)


def _take_result(turn: Turn[Missions], mission: Mission, result: steps.Result) -> None:
    """Record a step's result, link a new pull request, and ask about the checks that were held."""
    if isinstance(result, steps.Published) and result.pull and not mission.pull:
        turn.record(result.pull, facts.Linked(result.pull, mission.topic.subject))
        turn.record(mission.topic, facts.Linked(result.pull, result.pull.subject))
    turn.record(mission.topic, result)
    if isinstance(result, steps.Verified):
        for held in result.held:
            ask_about(turn, held)


def _react_under_way(turn: Turn[Missions], mission: Mission, fact: Fact) -> None:
    match fact:
        case kernel.CardAnswered(card=Card(purpose=facts.MayPublish()), answer=answer):
            if answer.choice == ANOTHER_ROUND:
                remarks = (Remark(answer.by, answer.text),) if answer.text else ()
                request = replace(mission.latest, by=answer.by, instructions=remarks, issue=None)
                request = replace(request, is_persons_own=False)
                turn.record(mission.topic, facts.WorkRequested(request))
        case facts.Entered(phase="publishing"):
            repairing.announce_push(turn, mission)
        case facts.Entered(phase="review"):
            own_checks.read_checks(turn, mission, since=turn.now)
        case kernel.RunCancelled(reason=reason) if not _mission_cancelled_the_run(turn):
            interrupt(turn, mission, reason)
            turn.record(mission.topic, facts.MissionStopped(reason))
        case _:
            pass  # `advance` acts on whatever the other facts have changed in the state.


def _mission_cancelled_the_run(turn: Turn[Missions]) -> bool:
    """Return whether the mission itself cancelled a run in this turn.

    If not, a person stopped that run or gave it up, and the mission must not start it again.
    """
    causes = (
        facts.MissionStopped
        | facts.UndoAsked
        | facts.RoundCut
        | facts.RepairCutShort
        | facts.RepairClosed
        | steps.MissionEnded
    )
    return any(isinstance(entry.fact, causes) for entry in turn.entries)


def _show(turn: Turn[Missions], mission: Mission) -> None:
    """Order an update of the mission's comment, and tell the delivery how its repair stands."""
    if mission.repair:
        repairing.report_progress(turn, mission, mission.repair)
    # A mere repair gets a comment only for a diff that is too long for its question.
    if mission.has_comment or (mission.repair and mission.phase == "approval"):
        asked = tuple(
            number for number, card in turn.desk.cards.items() if type(card.content) is Question
        )
        turn.order(steps.ShowMission(mission, repairing.describe_holds(turn.desk), asked))
