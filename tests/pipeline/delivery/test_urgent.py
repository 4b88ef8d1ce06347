"""What makes a delivery urgent, what it then passes, and what still holds it."""

import pytest

from pipeline.commands import DeliverCommand
from pipeline.delivery.check_observation import Check
from pipeline.delivery.effects import Observe, Pushed
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import Labelled, Protection, PullEvent
from tests.pipeline.delivery.builders import HEAD, ME
from tests.pipeline.delivery.stream import DEPLOYS, GREEN, LATER, START, Stream

HOTFIX = PullEvent(id=99, kind="labeled", by="maintainer", at=START)
STRICT = Protection(strict=True)


@pytest.fixture
def stream():
    return Stream(priority_label="hotfix", **DEPLOYS)


def stop_the_line(stream):
    assert stream.green().merge().deploy("failure").delivery.failure


def test_the_command_passes_a_stopped_line_and_leaves_it_stopped(stream):
    stop_the_line(stream)
    other = stream.green()
    fix = stream.open(checks=GREEN).command(DeliverCommand(HEAD, urgent=True)).observe()

    assert (fix.action, fix.delivery.urgent) == ("merge", True)
    assert other.observe().state == "blocked at merge"


@pytest.mark.parametrize(("by", "action"), [("maintainer", "merge"), ("triager", None), (ME, None)])
def test_the_label_counts_only_from_a_writer(stream, by, action):
    stop_the_line(stream)
    event = PullEvent(id=99, kind="labeled", by=by, at=START)
    assert stream.green(priority=event, writers=("maintainer", ME)).action == action


def test_the_label_alone_asks_for_no_delivery(stream):
    stream.open(checks=GREEN, priority=HOTFIX).observe()
    assert stream.deliveries == {}


def test_removing_the_label_ends_the_urgency(stream):
    stop_the_line(stream)
    fix = stream.labelled(priority=HOTFIX)
    assert fix.delivery.urgent
    assert fix.observe(priority=None, checks=GREEN).state == "blocked at merge"


def test_a_label_that_the_events_lack_as_yet_is_read_again(stream):
    stop_the_line(stream)
    fix = stream.green()
    webhook = Labelled(fix.item, "Hotfix", "maintainer", HEAD, "main", stream.now)
    fix.observe(heard=webhook)
    assert stream.effects == [Observe(fix.item, webhook)]


def test_it_waits_for_a_deploy_and_then_goes_before_an_older_one(stream):
    deploying = stream.green().merge()
    older, fix = stream.green(), stream.green(priority=HOTFIX)
    assert fix.delivery.reason.startswith("In line")

    deploying.go_live()
    assert Observe(fix.item) in stream.effects
    assert (older.observe().action, fix.observe().action) == (None, "merge")


@pytest.mark.parametrize(
    ("shown", "state"),
    [
        ({"checks": (Check("test", "failure"),)}, "blocked at checks"),
        ({"checks": (Check("test", "pending"),)}, "waiting at checks"),
        ({"pause": "It is paused."}, "waiting at merge"),
        ({"protection": Protection(approvals=1)}, "blocked at merge"),
        ({"opinions": {"writer": "CHANGES_REQUESTED"}}, "blocked at merge"),
    ],
)
def test_what_it_does_not_pass(stream, shown, state):
    fix = stream.labelled(**{"checks": GREEN, "priority": HOTFIX} | shown)
    assert (fix.delivery.urgent, fix.action, fix.state) == (True, None, state)


def test_it_never_overtakes_a_merge_that_is_under_way(stream):
    assert stream.green().action == "merge"
    assert stream.green(priority=HOTFIX).action is None


@pytest.mark.parametrize("stays_urgent", [True, False])
def test_it_overtakes_one_that_is_only_being_updated(stream, stays_urgent):
    slow = stream.green(protection=STRICT, behind=True).github_answers()
    push = Push(before=HEAD, after=LATER, by=ME, at=stream.now)
    stream.send(Pushed(slow.item.number, push))
    slow.observe(head=LATER, behind=False, updates=(LATER,), checks=(Check("test", "pending"),))
    assert slow.delivery.has_turn

    fix = stream.green(protection=STRICT, priority=HOTFIX)
    assert fix.action == "merge"
    if not stays_urgent:
        fix.github_answers().observe(priority=None)
    assert slow.observe(checks=GREEN).action is None
