"""When a delivery asks for a repair, how many it asks for, and which pushes its request covers."""

from dataclasses import replace

import pytest

from kernel.text import TextBuffer
from pipeline.commands import DeliverCommand, OverrideCommand, RetryCommand, StopCommand
from pipeline.comments.records import Commanded, Comment
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.facts import Finding, Push, Review, Reviewed
from pipeline.delivery.notify import Notify
from pipeline.delivery.observation import Reviewer
from pipeline.delivery.repair_messages import FetchLogs, LogsFetched
from pipeline.repair_rounds import ROUND_TAGS, Rounds, count_rounds, person_who_pushed
from pipeline.repairs import (
    CancelRepair,
    FailedCheck,
    RepairEnded,
    RepairProgressed,
    RepairPushing,
    StartRepair,
)
from pipeline.settings import FixSettings, RepairSettings, RerunSettings
from tests.pipeline.delivery.builders import HEAD, ME
from tests.pipeline.delivery.stream import GREEN, START, PullRequest, Stream

TEXT = TextBuffer().put("Why?")
RED = (Check("lint", "failure"),)
RUNNING = Check("slow", "pending", at=START)
REPAIR = RepairSettings("coder", approve="risky")
MENDED, OTHER = "d" * 40, "e" * 40


def reviewer(blocks=False, diff="first"):
    review = Review(blocks, (Finding(TEXT, blocks),))
    return Reviewer("reviewer", diff=diff, earlier=Reviewed(1, diff, HEAD, "r", 1, TEXT, review, 0))


class Repairing(Stream):
    """A stream that keeps its log and its messages, and fetches logs at once."""

    def __init__(self, **deliver):
        super().__init__(**{"repair": REPAIR} | deliver)
        self.log, self.sent, self.told = [], [], []

    def send(self, input):
        facts = super().send(input)
        self.log += facts
        self.sent += [message.input for message in self.messages]
        self.told += self.ordered(Notify)
        for fetch in self.ordered(FetchLogs):
            self.send(LogsFetched(fetch.start, (FailedCheck(TEXT),) * len(fetch.checks)))
        return facts

    def open(self, **shown):
        return Pull(self, 1, {"reviewer": reviewer(), "branch": "topic"} | shown)


class Pull(PullRequest):
    def _observation(self):
        counted = [fact for fact in self.stream.log if fact.tag in ROUND_TAGS]
        self.shown["rounds"] = count_rounds(counted)
        return super()._observation()

    @property
    def starts(self):
        return [sent for sent in self.stream.sent if isinstance(sent, StartRepair)]

    @property
    def cancels(self):
        return [sent.reason for sent in self.stream.sent if isinstance(sent, CancelRepair)]

    def report(self, kind, *fields, **more):
        self.stream.send(kind(1, self.starts[-1].head, *fields, **more))
        return self

    def push(self, sha, by, **shown):
        self.stream.now += 10
        pushes = (Push(self.shown["head"], sha, by, self.stream.now), *self.shown.get("pushes", ()))
        return self.observe(head=sha, pushes=pushes, **shown)

    def repair(self, sha=MENDED, approved_by=None, **shown):
        self.report(RepairPushing, sha, approved_by).report(RepairEnded, "pushed", sha)
        return self.push(sha, ME, **shown)


@pytest.mark.parametrize(
    ("shown", "causes"),
    [
        ({"checks": RED}, (1, 0, False)),
        ({"reviewer": reviewer(blocks=True)}, (0, 1, False)),
        ({"mergeable": False}, (0, 0, True)),
        ({"mergeable": False, "checks": ()}, (0, 0, True)),
        ({"checks": RED, "reviewer": reviewer(blocks=True), "mergeable": False}, (1, 1, True)),
        ({"checks": (*RED, Check("e2e", "failure")), "failing_on_base": ("e2e",)}, (1, 0, False)),
        ({"checks": (*RED, Check("e2e", "cancelled"))}, (1, 0, False)),
    ],
)
def test_one_repair_answers_all_that_blocks_and_the_delivery_waits(shown, causes):
    pull = Repairing().labelled(**{"checks": GREEN} | shown).observe()

    [start] = pull.starts
    assert (len(start.causes.checks), len(start.causes.findings), start.causes.conflict) == causes
    assert (start.head, start.branch, start.round, start.reviewed) == (HEAD, "topic", 1, True)
    assert (pull.delivery.status, pull.action, pull.stream.told) == ("waiting", None, [])
    assert "round 1 of 3" in pull.delivery.reason


@pytest.mark.parametrize(
    ("settings", "shown", "reason"),
    [
        ({"repair": None}, {}, "`lint` failed"),
        ({"repair": replace(REPAIR, causes=("review",))}, {}, "`lint` failed"),
        ({}, {"failing_on_base": ("lint",)}, "fails on `main` too"),
        ({}, {"checks": (Check("lint", "cancelled"),)}, "`lint` failed"),
        ({}, {"fork": True}, "never pushes to a fork"),
    ],
)
def test_what_is_not_repaired_blocks_and_is_told_once(settings, shown, reason):
    pull = Repairing(**settings).labelled(**{"checks": RED} | shown).after(600)

    assert (pull.starts, pull.state, len(pull.stream.told)) == ([], "blocked at checks", 1)
    assert reason in pull.delivery.reason


def test_a_revert_is_never_repaired():
    pull = Repairing().labelled(checks=(RUNNING,))
    state = pull.stream.state
    reverted = replace(pull.delivery, item=replace(pull.item, number=9), revert=1)
    everyone = replace(state.own, by_number=state.own.by_number | {9: reverted})
    pull.stream.state = replace(state, own=everyone)

    assert pull.observe(checks=RED).starts == []
    assert "a revert has to undo exactly" in pull.delivery.reason


@pytest.mark.parametrize(
    ("shown", "ended"),
    [
        ({"checks": (*RED, RUNNING)}, {"checks": RED}),
        ({"checks": RED, "reviewer": Reviewer("reviewer", diff="new")}, {"reviewer": reviewer()}),
        ({"checks": (RUNNING,), "reviewer": reviewer(blocks=True)}, {"checks": GREEN}),
        ({"checks": (RUNNING,), "mergeable": False}, {"checks": GREEN}),
        ({"checks": RED, "mergeable": None}, {"mergeable": True}),
    ],
)
def test_a_repair_waits_until_all_that_may_block_is_known(shown, ended):
    pull = Repairing().labelled(**shown)
    assert (pull.starts, pull.delivery.status, pull.stream.told) == ([], "waiting", [])

    assert len(pull.after(5, **ended).starts) == 1


def test_a_check_that_never_ends_holds_the_repair_only_until_its_time_out():
    assert len(Repairing().labelled(checks=(*RED, RUNNING)).after(3601).starts) == 1


def test_a_rerun_comes_before_a_repair():
    run = WorkflowRun("ci", "failure", id=7, suite=70)
    failed = Check("e2e", "failure", id=1, suite=70)
    stream = Repairing(rerun=RerunSettings())
    pull = stream.labelled(checks=(failed,), workflows=(run,), reviewer=reviewer(blocks=True))
    assert pull.after(60).starts == []

    pull.after(60, checks=(replace(failed, id=2),), workflows=(replace(run, attempt=2),))
    assert len(pull.starts[0].causes.checks) == 1


def test_the_request_outlives_the_repair_and_review_and_checks_start_again():
    pull = Repairing().labelled(checks=RED)

    pull.repair(checks=(RUNNING,), reviewer=Reviewer("reviewer", diff="unread"))
    assert (pull.delivery.head, pull.state) == (MENDED, "waiting at review")
    assert pull.observe(checks=GREEN).action is None

    assert pull.observe(reviewer=reviewer(diff="mended")).advance.head == MENDED
    assert (pull.cancels, pull.delivery.bound.update) == ([], False)


def test_the_push_may_show_before_or_after_the_mission_reports_it():
    early = Repairing().labelled(checks=RED).report(RepairPushing, MENDED, None)
    assert early.push(MENDED, ME, checks=GREEN).action == "merge"

    late = Repairing().labelled(checks=RED).report(RepairPushing, MENDED, None)
    late.report(RepairEnded, "pushed", MENDED).after(5)
    assert (len(late.starts), late.delivery.status) == (1, "waiting")


@pytest.mark.parametrize(
    ("announced", "pushes"),
    [
        (None, [(MENDED, ME)]),
        (MENDED, [(OTHER, ME)]),
        (MENDED, [(MENDED, "stranger")]),
        (MENDED, [(MENDED, ME), (OTHER, ME)]),
        (MENDED, [(OTHER, "writer"), (MENDED, ME)]),
    ],
)
def test_no_other_push_is_covered(announced, pushes):
    pull = Repairing().labelled(checks=RED)
    if announced:
        pull.report(RepairPushing, announced, None)

    for sha, by in pushes:
        pull.push(sha, by, checks=(RUNNING,))

    assert pull.state == "withdrawn"


@pytest.mark.parametrize(("approved_by", "action"), [(None, None), ("writer", "merge")])
def test_a_repair_that_nobody_saw_does_not_merge_once_the_review_is_off(approved_by, action):
    pull = Repairing().labelled(checks=RED)

    assert pull.repair(approved_by=approved_by, checks=GREEN, reviewer=None).action == action
    if action is None:
        pull.stream.now += 5
        assert pull.command(DeliverCommand(MENDED)).observe().action == "merge"


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        (lambda pull: pull.push(OTHER, "writer"), "writer pushed to the branch."),
        (lambda pull: pull.observe(checks=GREEN), "Nothing is left to repair."),
        (lambda pull: pull.command(StopCommand()), "The delivery has ended."),
        (lambda pull: pull.merge(by="writer"), "The delivery has ended."),
    ],
)
def test_a_repair_is_called_off(event, reason):
    pull = Repairing().labelled(checks=RED)

    event(pull)

    assert (len(pull.starts), pull.cancels) == (1, [reason])


def test_a_question_is_told_and_the_delivery_keeps_waiting():
    pull = Repairing().labelled(checks=RED).report(RepairProgressed, 0.25, 4).observe()

    assert (pull.delivery.status, len(pull.stream.told)) == ("waiting", 1)
    assert "Q4" in pull.delivery.reason


@pytest.mark.parametrize("outcome", ["failed", "declined", "busy"])
def test_a_repair_that_pushed_nothing_is_tried_again_only_for_a_person(outcome):
    pull = Repairing().labelled(checks=RED).report(RepairEnded, outcome, reason=TEXT).after(600)
    assert (len(pull.starts), pull.state) == (1, "blocked at checks")

    assert [start.round for start in pull.command(RetryCommand()).observe().starts] == [1, 1]


def test_a_command_during_a_repair_does_not_bring_it_back_after_a_no():
    pull = Repairing().labelled(checks=RED).command(RetryCommand()).after(60)

    pull.report(RepairEnded, "declined").after(600)

    assert (len(pull.starts), pull.state) == (1, "blocked at checks")


def test_a_late_request_does_not_vouch_for_a_repair_that_came_after_it_was_written():
    pull = Repairing().labelled(checks=RED)
    written = Comment(pull.item, 9, "maintainer", pull.stream.now + 1, True, "writer")
    pull.after(10).repair(checks=(RUNNING,), reviewer=None)

    pull.stream.send(Commanded(written, DeliverCommand(None), pull.stream.settings))
    pull.observe(pushes=(*pull.shown["pushes"], Push("0" * 40, HEAD, "writer", 0)), checks=GREEN)

    assert pull.action is None
    assert "An agent has repaired it" in pull.delivery.reason


def test_a_push_that_was_announced_to_an_earlier_delivery_merges_nothing():
    pull = Repairing().labelled(checks=RED, reviewer=None).report(RepairEnded, "pushed", MENDED)

    assert pull.observe().action is None
    assert pull.push(MENDED, ME, checks=GREEN).state == "withdrawn"


def out_of_rounds():
    """Return a pull request whose three rounds were each for another cause."""
    pull = Repairing().labelled(checks=RED, writers=("maintainer", "writer", "renovate[bot]"))
    pull.repair("1" * 40, checks=(RUNNING,)).observe(checks=GREEN, mergeable=False)
    pull.repair("2" * 40, mergeable=True, reviewer=reviewer(blocks=True, diff="second"))
    return pull.repair("3" * 40, checks=RED)


def relabel(pull):
    pull.event("unlabeled").observe(labelled=False)
    return pull.label(by="renovate[bot]")


@pytest.mark.parametrize(
    ("event", "resets"),
    [
        (lambda pull: pull.after(3600), False),
        (lambda pull: pull.observe(checks=(RUNNING,)).observe(checks=RED), False),
        (lambda pull: pull.push(OTHER, "renovate[bot]"), False),
        (relabel, False),
        (lambda pull: pull.push(OTHER, "writer"), True),
        (lambda pull: pull.command(RetryCommand()).observe(), True),
        (lambda pull: pull.command(DeliverCommand("3" * 40)).observe(), True),
    ],
)
def test_rounds_are_one_count_that_only_a_person_resets(event, resets):
    pull = out_of_rounds()
    assert "stopped after 3 rounds" in pull.delivery.reason

    event(pull)

    assert [start.round for start in pull.starts] == [1, 2, 3] + [1] * resets
    assert pull.delivery.status == ("waiting" if resets else "blocked")


def test_a_persons_push_resets_the_count_only_once():
    pull = Repairing().labelled(checks=(RUNNING,)).push(OTHER, "writer", checks=RED)

    pull.observe().repair()

    assert [start.round for start in pull.starts] == [1, 2]


def test_a_delivery_gives_up_its_turn_for_a_repair():
    pull = Repairing().green(behind=True).github_answers()

    pull.push(OTHER, ME, updates=(OTHER,), behind=False, checks=RED)

    assert (len(pull.starts), pull.delivery.has_turn) == (1, False)


@pytest.mark.parametrize("by", ["ghost", "", "Copilot", "tidy[bot]"])
def test_a_push_that_no_known_person_made_resets_nothing(by):
    assert person_who_pushed(Rounds(used=1, head=HEAD), [Push(HEAD, OTHER, by, START)]) is None


@pytest.mark.parametrize("stage", ["to come", "under way", "asking"])
def test_a_block_can_be_overruled_in_place_of_its_repair(stage):
    checks = (RUNNING,) if stage == "to come" else GREEN
    pull = Repairing().labelled(checks=checks, reviewer=reviewer(blocks=True))
    if stage == "asking":
        pull.report(RepairProgressed, None, 4).observe()

    pull.command(OverrideCommand(TEXT)).observe(checks=GREEN)

    assert (pull.action, len(pull.cancels)) == ("merge", len(pull.starts))


def test_each_question_of_a_repair_is_told_once():
    pull = Repairing().labelled(checks=RED)

    for question in (4, 4, None, 5):
        pull.report(RepairProgressed, None, question).observe()

    assert ["Q5" in told.text for told in pull.stream.told] == [False, True]


def test_a_repair_that_is_held_says_why_and_is_told_if_that_lasts():
    hold = "R3 waits. The budget is used up."
    pull = Repairing().labelled(checks=RED).after(3000)
    pull.report(RepairProgressed, None, None, hold).after(600)
    assert (hold in pull.delivery.reason, pull.stream.told) == (True, [])

    pull.report(RepairProgressed, 0.5, None, hold).after(600)
    [told] = pull.stream.told
    assert (hold in told.text, pull.state) == (True, "blocked at checks")

    assert pull.report(RepairProgressed, 0.5, None).observe().state == "waiting at checks"
    assert pull.repair(checks=GREEN).action == "merge"


def test_a_programs_output_stays_out_of_the_verdict():
    reason = "The set-up failed.\n\n```\n@everyone\n```"

    pull = Repairing().labelled(checks=RED).report(RepairEnded, "failed", reason=reason).observe()

    assert "The set-up failed. To have it tried again" in pull.delivery.reason


@pytest.mark.parametrize("outcome", ["pushed", "failed", "overtaken"])
def test_an_unseen_repair_holds_the_merge_whatever_was_reported_of_its_push(outcome):
    pull = Repairing().labelled(checks=RED).report(RepairPushing, MENDED, None)
    pull.push(MENDED, ME, checks=(RUNNING,)).report(RepairEnded, outcome)

    assert pull.push(OTHER, "writer", checks=GREEN, reviewer=None).action is None


def always_ask(stream):
    deliver = replace(stream.settings.deliver, repair=replace(REPAIR, approve="always"))
    stream.settings = replace(stream.settings, deliver=deliver)


def be_cautious(stream):
    stream.settings = replace(stream.settings, fix=FixSettings("coder", autonomy="cautious"))


@pytest.mark.parametrize("tighten", [always_ask, be_cautious])
def test_a_repair_starts_anew_once_every_repair_needs_a_yes(tighten):
    pull = Repairing().labelled(checks=RED)

    tighten(pull.stream)
    pull.observe().report(RepairEnded, "cancelled").observe().after(60)

    assert (len(pull.cancels), len(pull.starts), pull.delivery.status) == (1, 2, "waiting")
    assert pull.repair(approved_by="writer", checks=GREEN).action == "merge"


def switch_off(stream):
    deliver = replace(stream.settings.deliver, repair=None)
    stream.settings = replace(stream.settings, deliver=deliver)


@pytest.mark.parametrize("tighten", [always_ask, be_cautious, switch_off])
def test_a_repair_that_was_pushed_with_no_yes_does_not_merge_once_it_would_need_one(tighten):
    pull = Repairing().labelled(checks=RED)

    tighten(pull.stream)

    assert pull.repair(checks=GREEN).action is None
    assert pull.command(DeliverCommand(MENDED)).observe().action == "merge"


@pytest.mark.parametrize(("written_after", "action"), [(2, None), (8, "merge")])
def test_a_request_vouches_only_for_a_repair_that_github_had_by_then(written_after, action):
    """autoloop's clock is three seconds behind GitHub's, by which the push and the comment go."""
    pull = Repairing().labelled(checks=RED)
    pull.report(RepairPushing, MENDED, None).report(RepairEnded, "pushed", MENDED)
    ended_at = pull.stream.now
    switch_off(pull.stream)
    pushes = (Push(HEAD, MENDED, ME, ended_at + 3), Push(OTHER, HEAD, "writer", START - 60))
    pull.after(10, head=MENDED, pushes=pushes, checks=GREEN)

    comment = Comment(pull.item, 1, "maintainer", ended_at + written_after, True, "writer")
    pull.stream.send(Commanded(comment, DeliverCommand(None), pull.stream.settings))

    assert pull.after(120).action == action


def test_a_repair_that_fails_again_after_a_retry_is_told_again():
    pull = Repairing().labelled(checks=RED).report(RepairEnded, "failed").after(60)

    pull.command(RetryCommand()).observe().after(60)
    assert len(pull.stream.told) == 1

    pull.report(RepairEnded, "failed").after(60).after(60)
    assert len({told.key for told in pull.stream.told}) == len(pull.stream.told) == 2


@pytest.mark.parametrize(
    ("repaired", "shown", "state"),
    [
        (HEAD, {}, "waiting at merge"),
        (HEAD, {"reviewer": None}, "blocked at merge"),
        (OTHER, {}, "withdrawn"),
    ],
)
def test_a_missions_own_repair_of_the_requested_head_is_taken_over(repaired, shown, state):
    pull = Repairing().labelled(checks=(*RED, RUNNING))
    begun = replace(Repairing().labelled(checks=RED).starts[0], head=repaired, by_mission=True)

    pull.stream.send(RepairPushing(1, repaired, MENDED, approved_by=None, unasked=begun))

    assert pull.push(MENDED, ME, checks=GREEN, **shown).state == state
    assert pull.starts == []
