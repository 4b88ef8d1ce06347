"""Whose turn it is to merge, and what stops and releases the line."""

import pytest

from pipeline.commands import StopCommand
from pipeline.delivery.effects import Observe, OpenRevert, Pushed, RevertReady, SetLabels
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import Protection
from tests.pipeline.delivery.builders import HEAD, ME
from tests.pipeline.delivery.stream import DEPLOYS, GREEN, LATER, Stream

KEEP_WAITING, REVERT, RELEASE = 1, 2, 3


@pytest.mark.parametrize(
    ("first_is", "in_flight", "shown", "action"),
    [
        ("unchecked", 1, {}, "merge"),
        ("merging", 1, {}, None),
        ("merged", 1, {}, None),
        ("live", 1, {}, "merge"),
        ("merged", 2, {}, "merge"),
        ("merging", 2, {"protection": Protection(strict=True)}, None),
        ("merged", 1, {"protection": Protection(queue=True)}, "enqueue"),
        ("merged", 1, {"base": "release"}, "merge"),
    ],
)
def test_whether_the_second_may_go(first_is, in_flight, shown, action):
    stream = Stream(in_flight=in_flight, **DEPLOYS)
    first = stream.labelled(checks=() if first_is == "unchecked" else GREEN)
    if first_is in ("merged", "live"):
        first.merge()
    if first_is == "live":
        first.go_live()
    second = stream.green(**shown)

    assert second.action == action
    assert ("In line" in second.delivery.reason) == (action is None)


def test_the_oldest_is_woken_and_goes_first():
    stream = Stream(**DEPLOYS)
    first = stream.green().merge()
    second, third = stream.green(), stream.green()
    first.go_live()

    assert Observe(second.item) in stream.effects
    assert (third.observe().action, second.observe().action) == (None, "merge")


def test_the_next_is_updated_while_the_last_deploys_and_merges_only_once_that_is_live():
    stream, strict = Stream(**DEPLOYS), Protection(strict=True)
    first = stream.green(protection=strict)
    second, third = stream.green(protection=strict), stream.green(protection=strict)
    first.merge()
    assert Observe(second.item) in stream.effects

    assert third.observe(behind=True).action is None
    assert second.observe(behind=True).action == "update"
    second.github_answers()
    stream.send(Pushed(2, Push(before=HEAD, after=LATER, by=ME, at=stream.now)))
    assert second.observe(head=LATER, behind=False, updates=(LATER,)).action is None
    assert third.observe().action is None

    first.go_live()
    assert Observe(second.item) in stream.effects
    assert (third.observe().action, second.observe().action) == (None, "merge")


def test_the_next_is_observed_again_until_github_shows_it_behind():
    stream, strict = Stream(**DEPLOYS), Protection(strict=True)
    stream.green(protection=strict).merge()
    second = stream.green(protection=strict, mergeable=None)

    assert second.delivery.steps.merge.again_at == stream.now + 1
    assert second.after(1, mergeable=True, behind=True).action == "update"


def test_no_branch_is_updated_on_a_stopped_line(stream, failed):
    assert stream.green(protection=Protection(strict=True), behind=True).action is None


@pytest.fixture
def stream():
    return Stream(**DEPLOYS)


@pytest.fixture
def failed(stream):
    pull = stream.green().merge().deploy("failure")
    assert pull.state == "failed at deploy"
    return pull


def test_stopping_after_the_merge_fails_it_and_stops_the_line(stream):
    pull = stream.green().merge().command(StopCommand())

    assert pull.delivery.reason == "maintainer stopped it after the merge."
    assert (pull.state, stream.green().state) == ("failed at deploy", "blocked at merge")


def test_keep_waiting_gives_the_deploy_another_chance(stream, failed):
    behind = stream.green()
    stream.answer(KEEP_WAITING)
    assert (failed.observe().state, behind.observe().action) == ("waiting at deploy", None)

    assert (failed.go_live().state, behind.observe().action) == ("delivered", "merge")


@pytest.mark.parametrize("keep_waiting", [False, True])
def test_a_later_commit_releases_the_line_but_may_be_a_revert(stream, failed, keep_waiting):
    if keep_waiting:
        stream.answer(KEEP_WAITING)
    delivery = failed.go_live(LATER).delivery

    assert (delivery.status, delivery.ended.proof, delivery.failure) == ("failed", None, None)
    assert (stream.cards, stream.green().action) == ([], "merge")


def test_its_own_commit_must_be_both_deployed_and_live_to_deliver_it(stream, failed):
    assert failed.probe(*[failed.merge_sha] * 4).delivery.failure

    assert failed.deploy().state == "delivered"
    assert [labels.add for labels in stream.ordered(SetLabels)] == ["delivered"]


def open_revert(stream, failed):
    stream.answer(REVERT)
    assert stream.ordered(OpenRevert)
    revert = stream.open(checks=GREEN)
    stream.send(RevertReady(failed.item.number, revert.item))
    return revert


def test_releasing_a_revert_that_failed_too_releases_the_whole_line(stream, failed):
    open_revert(stream, failed).label().merge().deploy("failure")
    behind = stream.green()
    assert behind.action is None

    stream.answer(RELEASE)
    assert behind.observe().action == "merge"


def test_stop_asks_anew_while_a_revert_is_awaited(stream, failed):
    open_revert(stream, failed)
    assert stream.cards == []

    failed.command(StopCommand())
    stream.answer(RELEASE)
    assert failed.delivery.failure is None
