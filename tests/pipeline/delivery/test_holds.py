"""A freeze and a red base: what they hold, what passes them, and the order afterwards."""

import pytest

from kernel.turn import Order
from pipeline.commands import DeliverCommand
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.effects import CommitChecked, Dequeue, Observe
from pipeline.delivery.holds import BaseResults, add_older_commit
from pipeline.delivery.notify import Notify
from pipeline.delivery.observation import Freeze, Protection
from pipeline.delivery.positions import positions
from pipeline.settings import DeliverSettings
from tests.pipeline.delivery.builders import BASE_SHA, HEAD, ME
from tests.pipeline.delivery.stream import DEPLOYS, GREEN, START, Stream
from tests.pipeline.delivery.test_line import open_revert

FROZEN = {"freeze": Freeze("@all <b>", START + 30, "Mon 08:00")}
RED = {"red_on_base": (Check("e2e", "failure"),)}
FREE = {"freeze": None, "red_on_base": ()}
either = pytest.mark.parametrize("hold", [FROZEN, RED])


@pytest.mark.parametrize(
    ("hold", "state", "words"),
    [
        (FROZEN, "waiting at merge", "Merges are frozen until Mon 08:00: `@all <b>`."),
        (RED, "blocked at merge", "`main` is red: `e2e` failed there."),
    ],
)
def test_it_says_why_and_mentions_nobody(hold, state, words):
    stream = Stream()
    pull = stream.green(**hold)

    assert (pull.state, pull.action, stream.ordered(Notify)) == (state, None, [])
    assert pull.delivery.reason.startswith(words)
    assert pull.observe(**FREE).action == "merge"


def test_the_end_of_a_freeze_needs_no_webhook():
    stream = Stream()
    pull = stream.green(**FROZEN)
    [order] = [each for each in stream.orders if getattr(each, "effect", 0) == Observe(pull.item)]
    assert order.due == START + 30


def test_a_check_that_ends_on_the_base_wakes_what_it_holds():
    stream = Stream()
    pull = stream.green(**RED)
    stream.send(CommitChecked(BASE_SHA, finished=True))
    assert stream.effects == [Observe(pull.item)]


@either
def test_an_urgent_delivery_passes_it_and_those_that_wait(hold):
    stream = Stream()
    stream.green(**hold)
    fix = stream.open(checks=GREEN, **hold).command(DeliverCommand(HEAD, urgent=True))
    assert fix.observe().action == "merge"


@either
def test_the_revert_of_a_failed_delivery_passes_it(hold):
    stream = Stream(**DEPLOYS)
    revert = open_revert(stream, stream.green().merge().deploy("failure"))
    revert.shown |= hold
    assert revert.label().action == "merge"


@either
def test_the_oldest_goes_first_afterwards_whichever_is_observed_first(hold):
    stream = Stream()
    first, second = stream.green(**hold), stream.green(**hold)
    assert (second.observe(**FREE).action, first.observe(**FREE).action) == (None, "merge")


@either
def test_it_takes_a_pull_request_out_of_the_merge_queue(hold):
    stream = Stream()
    pull = stream.green(protection=Protection(queue=True)).github_answers()
    pull.event("added_to_merge_queue", ME).observe(**hold)
    assert stream.ordered(Dequeue)


def test_a_queued_pull_request_is_observed_each_minute_among_many_and_after_a_new_label():
    stream = Stream()
    for _ in range(11):
        stream.labelled()
    pull = stream.green(protection=Protection(queue=True), has_webhooks=True).github_answers()

    pull.event("added_to_merge_queue", ME).label()

    assert pull.delivery.reason == "It is in GitHub's merge queue."
    orders = {order.effect.key: order for order in stream.orders if isinstance(order, Order)}
    assert orders[Observe(pull.item).key].due == START + 60


def ci(state, name="test", suite=None):
    return Check(name, state, suite=suite)


@pytest.mark.parametrize(
    ("newest_first", "red"),
    [
        ([[ci("failure")]], ["test"]),
        ([[ci("success")], [ci("failure")]], []),
        ([[], [ci("failure")]], ["test"]),
        ([[ci("pending")], [ci("failure")]], ["test"]),
        ([[ci("cancelled")], [ci("timed_out")]], ["test"]),
        ([[ci("pending")], [ci("success")], [ci("failure")]], []),
        ([[ci("success"), ci("pending", "slow")], [ci("failure")]], []),
        ([[ci("success", "renamed")], [ci("failure")]], []),
        ([[ci("failure", "flaky")]], []),
        ([[ci("success"), ci("failure", "nightly", suite=7)]], []),
    ],
)
def test_which_checks_make_a_base_red(newest_first, red):
    results, settings = BaseResults(), DeliverSettings(ignore_checks=("flaky",))
    nightly = WorkflowRun("Nightly", "failure", suite=7, event="schedule")
    for checks in newest_first:
        if not results.is_complete:
            results = add_older_commit(results, checks, [nightly], Protection(), settings)
    assert [check.name for check in results.failed] == red


def test_places_count_only_the_ready_ones_of_the_same_base():
    stream = Stream(**DEPLOYS)
    stream.green().merge()
    stream.labelled()
    stream.green()
    stream.green(base="release", on_default_branch=False)
    stream.open(checks=GREEN).command(DeliverCommand(HEAD, urgent=True)).observe()

    found = [(each.delivery.number, each.stage, each.place) for each in positions(stream.state.own)]
    assert found == [
        (1, "merged", None),
        (5, "ready", 1),
        (3, "ready", 2),
        (2, "preparing", None),
        (4, "ready", 1),
    ]
