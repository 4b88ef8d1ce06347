"""Whether a pull request whose review and checks are done may be merged, and how."""

import pytest

from pipeline.commands import RetryCommand, StopCommand
from pipeline.delivery.effects import Dequeue
from pipeline.delivery.observation import BasePull, Protection
from tests.pipeline.delivery.builders import ME
from tests.pipeline.delivery.stream import DEPLOYS, Stream

QUEUE, ONE_APPROVAL = Protection(queue=True), Protection(approvals=1)


@pytest.mark.parametrize(
    ("shown", "state", "reason"),
    [
        ({"draft": True}, "blocked", "It is a draft"),
        ({"mergeable": False}, "blocked", "It has conflicts with `main`"),
        ({"mergeable": None}, "waiting", "GitHub is working out"),
        ({"stacked": True, "base_pull": BasePull(7, "main")}, "blocked", "It is stacked on #7"),
        ({"base_pull": BasePull(7, "main", closed_at=1)}, "blocked", "#7, which was closed"),
        ({"skip_marker": "[skip ci]"}, "blocked", "would have `[skip ci]` in its message"),
        ({"pause": "Owner acme is paused."}, "waiting", "until whoever runs autoloop"),
        ({"opinions": {"writer": "CHANGES_REQUESTED"}}, "blocked", "writer requested changes"),
        ({"protection": ONE_APPROVAL, "opinions": {"outsider": "APPROVED"}}, "blocked", "has 0"),
    ],
)
def test_what_holds_the_merge(shown, state, reason):
    pull = Stream().green(**shown)

    assert (pull.state, pull.action) == (f"{state} at merge", None)
    assert reason in pull.delivery.reason


@pytest.mark.parametrize(
    ("shown", "settings", "action", "method"),
    [
        ({}, {}, "merge", "squash"),
        ({}, {"merge_method": "rebase"}, "merge", "rebase"),
        ({"protection": Protection(methods=("merge", "rebase"))}, {}, "merge", "merge"),
        ({"behind": True}, {}, "update", "squash"),
        ({"protection": QUEUE, "behind": True}, {}, "enqueue", "squash"),
        ({"opinions": {"outsider": "CHANGES_REQUESTED"}}, {}, "merge", "squash"),
        ({"protection": ONE_APPROVAL, "opinions": {"writer": "APPROVED"}}, {}, "merge", "squash"),
    ],
)
def test_what_is_asked_of_github(shown, settings, action, method):
    advance = Stream(**settings).green(**shown).advance

    assert (advance.action, advance.method) == (action, method)


def queued(stream):
    pull = stream.green(protection=QUEUE).github_answers()
    return pull.event("added_to_merge_queue", ME).observe()


def test_being_thrown_out_of_the_merge_queue_blocks_until_a_retry():
    pull = queued(Stream()).event("removed_from_merge_queue", "github-merge-queue[bot]").after(60)
    assert (pull.state, pull.action) == ("blocked at merge", None)
    assert "removed it from the merge queue" in pull.delivery.reason

    assert pull.command(RetryCommand()).observe().action == "enqueue"


@pytest.mark.parametrize("how", ["label", "command"])
def test_withdrawing_takes_it_out_of_the_merge_queue(how):
    pull = queued(Stream())
    if how == "label":
        pull.event("unlabeled").observe(labelled=False)
    else:
        pull.command(StopCommand()).observe()

    assert (pull.state, pull.stream.ordered(Dequeue)) == ("withdrawn", [Dequeue(pull.item)])


def test_a_stopped_line_takes_others_out_of_the_merge_queue():
    stream = Stream(**DEPLOYS)
    first, second = queued(stream), queued(stream)
    first.observe(open=False, merge_sha=first.merge_sha).deploy("failure")
    assert second.observe().state == "blocked at merge"
    assert stream.ordered(Dequeue) == [Dequeue(second.item)]

    second.event("removed_from_merge_queue", ME).observe()
    stream.answer(3)
    assert second.observe().action == "enqueue"


def test_two_that_both_have_the_turn_do_not_wait_for_each_other():
    stream = Stream()
    first, second = queued(stream), queued(stream)
    for pull in (second, first):
        pull.event("removed_from_merge_queue", ME).after(60, protection=Protection())
    assert (first.action, second.action) == ("merge", None)

    assert first.merge().state == "delivered"
    assert second.observe().action == "merge"


def test_a_merge_by_hand_carries_on_and_claims_no_checks():
    pull = Stream(**DEPLOYS).labelled().merge(by="maintainer").go_live()

    assert pull.delivery.ended.proof == "live"
    assert pull.delivery.steps.checks.state == "skipped"
    assert "maintainer merged it before" in pull.delivery.steps.checks.reason
