"""A mission over several turns, with the test in the place of its agent and its steps."""

import pytest

from kernel import budgets, loop
from kernel.cards import AnswerCard
from kernel.outcomes import RunEnded
from kernel.receipts import Receipt
from kernel.state import Question
from kernel.threads import RunAgent, StopRun
from kernel.turn import Cancel, TurnContext
from pipeline import commands
from pipeline.comments.records import Commanded, Comment, PostReply
from pipeline.mission import requests, steps
from pipeline.mission.process import MissionProcess
from pipeline.mission.reports import Plan
from pipeline.mission.state import Checked, Ground, Verification, stream_of
from pipeline.places import Steer
from pipeline.repair_rounds import RoundsReset
from pipeline.settings import FixSettings, Settings
from tests.pipeline.mission.samples import CRITERIA, ISSUE, ISSUE_TEXT, PULL, WORDS, request

FIXING = Settings(fix=FixSettings("coder", max_rounds=4))
FIX, FIX_UNATTENDED = commands.FixCommand(False, None), commands.FixCommand(True, None)
CURRENCY = Question("Which currency?", options=("Euro", "Dollar"), recommend=1)
DONE, ASKS = Receipt("Done."), Receipt("Unclear.", asks=(CURRENCY,))


class Stream:
    """An issue's stream. Steps and the analysis succeed at once, and work waits for `work`."""

    def __init__(self, outcome="met", progress=True, steers=False, topic=ISSUE):
        self._topic, self.messages, self.facts = topic, [], []
        self._outcome, self._progress, self._steers = outcome, progress, steers
        self._process, self._event, self._numbers = MissionProcess(), 0, (1, 1)
        self.state, self.effects = loop.initial_state(self._process), {}
        self.run, self.pushed, self.replies, self.shown = None, [], [], None

    @property
    def mission(self):
        return self.state.own.current

    @property
    def questions(self):
        return [card.content for card in self.state.desk.cards.values()]

    def command(self, command, settings=FIXING, on_pull_request=False):
        comment = Comment(self._topic, self._event, "maintainer", 0, on_pull_request, "author")
        self.give(Commanded(comment, command, settings, ISSUE_TEXT))

    def work(self, receipt):
        run, self.run = self.run, None
        self.give(RunEnded(run.number, run.attempt, receipt))

    def keep_working(self, receipt):
        """End each turn of work with this receipt, and return how many turns there were."""
        turns = 0
        while self.run and turns < 100:
            self.work(receipt)
            turns += 1
        return turns

    def give(self, input):
        self._decide(input)
        for thread in self.state.desk.threads.values():
            for run in thread.runs[:1]:
                self._decide(budgets.Offer(run.number, budgets.Limits(), budgets.Usage(), {}))
        if self.effects:
            self.give(self._result_of(self.effects.popitem()[1]))

    def _decide(self, input):
        self._event += 1
        context = TurnContext(stream_of(self._topic), self._event, self._event, *self._numbers)
        turn = loop.decide(self._process, self.state, input, context)
        self.state, self._numbers = turn.state, (turn.next_run, turn.next_card)
        self.messages += turn.messages
        self.facts += [entry.fact for entry in turn.entries]
        for order in turn.orders:
            match order if isinstance(order, Cancel) else order.effect:
                case Cancel(key=key):
                    self.run = None
                    self.effects.pop(key, None)
                case RunAgent(run=run) if run.job.task == "work":
                    self.run = run
                case steps.Step() | RunAgent() as effect:
                    self.effects[effect.key] = effect
                case steps.ShowMission(mission=mission):
                    self.shown = mission
                case PostReply(text=text):
                    self.replies.append(text)

    def _result_of(self, effect):
        match effect:
            case RunAgent(run=run):
                return RunEnded(run.number, run.attempt, Receipt("Planned.", report=Plan(CRITERIA)))
            case steps.Prepare(mission=mission):
                return steps.Prepared(Ground("start"), "start", mission.head or "start")
            case steps.Verify(mission=mission):
                sha = f"round {mission.round if self._progress else 1}"
                return steps.Verified(
                    Verification(sha, (Checked(self._outcome),), WORDS, self._steers)
                )
            case steps.Publish(mission=mission):
                self.pushed.append(mission.head)
                return steps.Published(mission.head, PULL)


def test_finished_work_is_pushed_and_the_comment_shows_the_final_state():
    stream = Stream()
    stream.command(FIX)

    stream.work(DONE)

    assert (stream.pushed, stream.mission.phase) == (["round 1"], "review")
    assert stream.shown == stream.mission


@pytest.mark.parametrize(
    ("choice", "pushed", "phase"),
    [(0, ["round 1"], "review"), (1, [], "halted"), (2, [], "working")],
)
def test_a_change_that_could_steer_agents_follows_the_answer(choice, pushed, phase):
    stream = Stream(steers=True)
    stream.command(FIX)
    stream.work(DONE)
    assert ("could steer" in stream.questions[0].title, stream.pushed) == (True, [])

    stream.give(AnswerCard(1, "maintainer", choice))

    assert (stream.pushed, stream.mission.phase) == (pushed, phase)


@pytest.mark.parametrize(
    ("progress", "receipt", "turns", "reason"),
    [
        (True, DONE, 4, "`issues.fix.max_rounds` (4), is reached"),
        (False, DONE, 3, "made no progress"),
        (True, ASKS, 10, "still asking questions after 10 turns"),
    ],
)
def test_unattended_work_stops_and_reports_at_a_limit(progress, receipt, turns, reason):
    stream = Stream("unmet", progress)
    stream.command(FIX_UNATTENDED)

    assert stream.keep_working(receipt) == turns

    [question] = stream.questions
    assert reason in question.title
    assert (question.options[question.recommend], stream.pushed) == ("Not now", [])


def test_an_agents_own_request_for_an_approval_stays_pending():
    stream = Stream()
    stream.command(FIX_UNATTENDED)
    approval = Question("May I?", options=("Yes", "No"), recommend=0, approval=True)

    stream.work(Receipt("Done.", asks=(approval,)))

    assert (len(stream.questions), stream.questions[0].title) == (2, "May I?")
    assert stream.mission.decisions == ()


def test_switching_on_decides_the_open_question_and_switching_off_publishes_nothing():
    stream = Stream()
    stream.command(FIX)
    stream.work(ASKS)
    assert (stream.mission.phase, stream.mission.unattended) == ("asking", False)

    stream.command(commands.UnattendedCommand(on=True))
    assert [(answer.choice, answer.card) for answer in stream.mission.decisions] == [(1, None)]
    stream.work(DONE)
    stream.command(commands.UnattendedCommand(on=False))

    assert (stream.mission.unattended, stream.mission.phase, stream.pushed) == (
        False,
        "approval",
        [],
    )


def test_the_switch_is_kept_for_a_mission_that_the_label_starts():
    stream = Stream()
    stream.command(commands.UnattendedCommand(on=True))

    stream.give(requests.Begin(request()))

    assert stream.mission.unattended


def test_stopping_its_run_halts_the_mission_until_it_is_retried():
    stream = Stream()
    stream.command(FIX)

    stream.give(StopRun(stream.run.number, "maintainer"))
    assert (stream.run, stream.mission.phase) == (None, "halted")
    assert "stopped it" in stream.mission.reason

    stream.command(commands.RetryCommand())
    stream.work(DONE)
    assert stream.pushed == ["round 1"]


@pytest.mark.parametrize(
    ("command", "on_pull_request"),
    [
        (commands.StopCommand(), False),
        (commands.RetryCommand(), False),
        (commands.UndoCommand(None), False),
        (commands.UnattendedCommand(on=True), True),
    ],
)
def test_a_command_that_needs_a_mission_says_so(command, on_pull_request):
    stream = Stream()

    stream.command(command, on_pull_request=on_pull_request)

    assert (len(stream.replies), stream.mission) == (1, None)
    assert stream.replies[0].startswith("No agent is working here.")


@pytest.mark.parametrize(
    ("command", "settings", "reply"),
    [
        (commands.StopCommand(), Settings(), "Nothing is under way here."),
        (commands.UndoCommand(2), Settings(), "There is no checkpoint 2. The latest is 1."),
        (commands.RetryCommand(), FIXING, "Nothing has failed here."),
        (commands.RetryCommand(), Settings(), "Fixing is off here."),
        (commands.UnattendedCommand(on=True), Settings(), "Fixing is off here."),
        (FIX, Settings(), "Fixing is off here."),
    ],
)
def test_a_refused_command_changes_nothing(command, settings, reply):
    stream = Stream()
    stream.command(FIX)
    stream.work(DONE)
    before = stream.mission

    stream.command(command, settings)

    assert reply in stream.replies[0]
    assert stream.mission == before


@pytest.mark.parametrize(
    "retry", [Steer(0, "retry", "writer"), requests.GoOn("writer", FIXING.fix)]
)
def test_going_on_starts_the_count_of_repairs_again_as_a_comment_does(retry):
    stream = Stream()
    stream.command(FIX)
    stream.work(DONE)
    stream.command(FIX)
    stream.command(commands.StopCommand())
    stream.facts.clear()

    stream.give(retry)

    assert [fact.by for fact in stream.facts if isinstance(fact, RoundsReset)] == ["writer"]
