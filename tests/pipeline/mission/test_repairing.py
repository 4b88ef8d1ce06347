"""What a delivery hears from the mission that it asks for a repair."""

from dataclasses import replace

import pytest

from kernel.cards import AnswerCard
from kernel.outcomes import RunEnded, RunError
from pipeline import commands, repairs
from pipeline.mission import requests, steps
from pipeline.mission.state import Checked, CommandResult, Ground, Verification
from pipeline.places import mission_stream
from pipeline.settings import FixSettings
from tests.pipeline.mission.samples import ISSUE, PULL, WORDS
from tests.pipeline.mission.test_process import DONE, FIX, Stream

START = repairs.StartRepair(
    pull=PULL,
    branch="feature",
    head="red",
    by="maintainer",
    causes=repairs.Causes(conflict=True),
    settings=FixSettings("mender"),
    round=1,
    rounds=3,
    approve="risky",
    reviewed=True,
)
CANCEL = repairs.CancelRepair(PULL, "feature", "red", "It is green now.")


class PullStream(Stream):
    """A pull request's stream. `verification` is laid over each one that a step makes."""

    def __init__(self, tip="red", writes=True, topic=PULL, **verification):
        super().__init__(topic=topic)
        self.tip, self._writes, self._verification = tip, writes, verification

    @property
    def heard(self):
        reports = (message.input for message in self.messages)
        return [each for each in reports if not isinstance(each, repairs.RepairProgressed)]

    @property
    def outcomes(self):
        return [each.outcome for each in self.heard if isinstance(each, repairs.RepairEnded)]

    def _result_of(self, effect):
        match effect:
            case steps.Prepare(mission=mission):
                head = self.tip if mission.head == mission.base else mission.head
                return steps.Prepared(Ground(self.tip, self._writes), self.tip, head)
            case steps.Verify(mission=mission):
                results = (Checked("met"),) * len(mission.criteria)
                sha = f"round {mission.round}" if mission.dirty else mission.head
                return steps.Verified(
                    replace(Verification(sha, results, WORDS), **self._verification)
                )
            case steps.Publish(mission=mission) if mission.base != self.tip:
                return steps.Overtaken()
            case steps.Publish(mission=mission):
                self.tip = mission.head
        return super()._result_of(effect)


def verify(outcome):
    return {"commands": (CommandResult("make test", Checked(outcome)),)}


def test_the_push_is_announced_and_reported_and_the_mission_ends_unseen():
    stream = PullStream()
    stream.give(START)
    assert (stream.run.job.agent, stream.run.job.task) == ("mender", "work")

    stream.work(DONE)

    assert stream.heard == [
        repairs.RepairPushing(PULL.number, "red", sha="round 1", approved_by=None),
        repairs.RepairEnded(PULL.number, "red", "pushed", sha="round 1", conclusion="Done."),
    ]
    assert (stream.mission, stream.shown, stream.state.desk.threads) == (None, None, {})


@pytest.mark.parametrize(
    ("request_", "found", "reason"),
    [
        ({"approve": "always"}, {}, "every repair"),
        ({"reviewed": False}, {}, "No reviewer"),
        ({"settings": FixSettings("mender", autonomy="cautious")}, {}, "cautious"),
        ({}, {"writes": False}, "no write access"),
        ({}, {"steers": True}, "could steer"),
        ({}, {"weakens_checks": True}, "existing test"),
        ({}, {"unsettled": True}, "as git left it"),
        ({"settings": FixSettings("mender", verify=("make test",))}, verify("unmet"), "3 tries"),
        (
            {"settings": FixSettings("mender", verify=("make test",))},
            verify("unverified"),
            "could not be run",
        ),
    ],
)
def test_a_risky_repair_waits_for_a_yes_and_names_who_gave_it(request_, found, reason):
    stream = PullStream(**found)
    stream.give(replace(START, **request_))
    stream.keep_working(DONE)
    assert (reason in stream.questions[0].title, stream.heard) == (True, [])
    assert stream.messages[-1].input.question == 1

    stream.give(AnswerCard(1, "ada", 0))

    assert (stream.heard[0].approved_by, stream.outcomes) == ("ada", ["pushed"])


@pytest.mark.parametrize("asks", [False, True])
@pytest.mark.parametrize(
    ("act", "outcome"),
    [
        (lambda stream: stream.give(CANCEL), "cancelled"),
        (lambda stream: stream.give(requests.ItemClosed(PULL, "Closed.")), "cancelled"),
        (lambda stream: stream.command(commands.StopCommand()), "declined"),
    ],
)
def test_a_repair_that_is_cut_short_is_reported_once_and_leaves_nothing(act, outcome, asks):
    stream = PullStream()
    stream.give(replace(START, approve="always"))
    if asks:
        stream.work(DONE)

    act(stream)

    assert (stream.outcomes, stream.pushed, stream.questions) == ([outcome], [], [])
    assert (stream.mission, stream.run, stream.state.desk.threads) == (None, None, {})


@pytest.mark.parametrize(
    ("found", "outcome", "turns"),
    [
        ({"tip": "theirs"}, "overtaken", 0),
        ({"sha": "red"}, "failed", 1),
        ({"marked": (WORDS,)}, "failed", 3),
        ({"leak": WORDS}, "failed", 1),
        ({"missing": WORDS}, "failed", 1),
    ],
)
def test_a_repair_that_cannot_succeed_ends_without_a_question(found, outcome, turns):
    stream = PullStream(**found)
    stream.give(START)

    assert stream.keep_working(DONE) == turns
    assert (stream.outcomes, stream.pushed, stream.mission) == ([outcome], [], None)


def test_a_repeated_start_joins_and_one_for_a_new_head_replaces():
    stream = PullStream()
    stream.give(START)
    stream.give(START)
    stream.give(replace(CANCEL, head="older"))
    assert stream.outcomes == []

    stream.tip = "newer"
    stream.give(replace(START, head="newer"))
    stream.work(DONE)

    assert stream.outcomes == ["overtaken", "pushed"]


def published_mission():
    stream = PullStream(topic=ISSUE)
    stream.command(FIX)
    stream.work(DONE)
    return stream


def test_a_mission_takes_the_repair_of_its_own_pull_request_as_a_round():
    stream = published_mission()

    stream.give(replace(START, head="round 1"))
    stream.work(DONE)

    assert (stream.pushed, stream.outcomes) == (["round 1", "round 2"], ["pushed"])
    assert (stream.mission.phase, stream.mission.settings.agent) == ("review", "coder")


def test_a_declined_repair_is_not_pushed_by_the_missions_next_round():
    stream = published_mission()
    stream.give(replace(START, head="round 1", approve="always"))
    stream.work(DONE)

    stream.give(AnswerCard(1, "ada", 1))
    stream.command(commands.RetryCommand())

    assert (stream.outcomes, stream.pushed) == (["declined"], ["round 1"])
    assert (stream.mission.phase, stream.mission.head) == ("review", "round 1")


def test_a_mission_at_work_is_busy_and_passes_on_what_is_not_its_own():
    stream = published_mission()
    stream.command(FIX)
    other = replace(START, pull=replace(PULL, number=9))

    stream.give(START)
    stream.give(other)

    assert stream.outcomes == ["busy"]
    assert (stream.messages[-1].stream, stream.heard[-1]) == (mission_stream(other.pull), other)


FIX_THIS = commands.FixCommand(False, WORDS)


def test_a_repair_that_holds_a_persons_request_needs_a_yes():
    stream = PullStream()
    stream.give(START)

    stream.command(FIX_THIS, on_pull_request=True)
    stream.keep_working(DONE)

    assert (stream.pushed, "asked for" in stream.questions[0].title) == ([], True)


@pytest.mark.parametrize("outcome", ["cancelled", "overtaken"])
def test_a_persons_request_outlasts_a_repair_that_is_dropped(outcome):
    stream = PullStream()
    stream.give(START)
    stream.command(FIX_THIS, on_pull_request=True)

    stream.give(CANCEL if outcome == "cancelled" else replace(START, head="newer"))

    assert stream.outcomes[0] == outcome
    assert stream.run.job.agent == "coder"
    stream.work(DONE)
    assert len(stream.pushed) == 1
    assert not any(isinstance(each, repairs.RepairPushing) for each in stream.heard)


def test_a_request_does_not_release_the_waiting_push_of_a_repair_that_was_called_off():
    stream = PullStream()
    stream.give(START)
    stream.give = stream._decide  # From here on, steps wait.
    stream.work(DONE)
    stream.give(stream._result_of(stream.effects.pop(steps.STEP)))
    assert stream.mission.phase == "publishing"

    stream.give(CANCEL)
    stream.command(FIX_THIS, on_pull_request=True)

    assert stream.mission.halt == CANCEL.reason  # A push that has not begun reads this.
    stream.effects.clear()
    del stream.give
    stream.give(steps.StepFailed(CANCEL.reason))
    assert (stream.outcomes, stream.run.job.agent) == (["cancelled"], "coder")


def test_the_delivery_hears_why_a_repair_is_held():
    stream = PullStream()
    stream.give(START)

    stream.give(RunEnded(stream.run.number, stream.run.attempt, RunError("failed", "It crashed.")))

    assert stream.messages[-1].input.hold == "R1 waits. It failed, and will be retried."
