"""Reading a reviewer's receipt, and what its verdict means for the delivery."""

import pytest

from kernel.fields import Fields, Invalid
from kernel.text import TextBuffer
from pipeline.commands import OverrideCommand
from pipeline.delivery.facts import Finding, Review, Reviewed
from pipeline.delivery.observation import Reviewer
from pipeline.delivery.review import read_review
from tests.pipeline.delivery.builders import HEAD
from tests.pipeline.delivery.stream import START, Stream

TEXT = TextBuffer().put("Why?")


def read(**receipt):
    return read_review(Fields(receipt), TextBuffer())


@pytest.mark.parametrize(
    ("verdict", "blocking", "blocks"),
    [
        ("pass", [], False),
        ("pass", [False], False),
        ("pass", [False, True], True),
        ("block", [], True),
    ],
)
def test_only_the_verdict_or_a_blocking_finding_blocks(verdict, blocking, blocks):
    findings = [{"text": "Why?", "blocking": flag} for flag in blocking]

    assert read(review={"verdict": verdict, "findings": findings}).blocks == blocks


def test_a_misspelt_blocking_is_no_pass():
    with pytest.raises(Invalid, match="blocks"):
        read(review={"verdict": "pass", "findings": [{"text": "Why?", "blocks": True}]})


def reviewer(blocks=False, blocking=(), diff="first"):
    """Return a reviewer who has already given this review of the diff."""
    review = Review(blocks, tuple(Finding(TEXT, flag) for flag in blocking))
    earlier = Reviewed(
        number=1,
        diff=diff,
        head=HEAD,
        agent="reviewer",
        run=1,
        conclusion=TEXT,
        review=review,
        at=START,
    )
    return Reviewer("reviewer", diff=diff, earlier=earlier)


@pytest.mark.parametrize(
    ("shown", "settings", "state", "reason"),
    [
        (None, {}, "skipped", "none named `reviewer`"),
        (None, {"review": None}, "skipped", "switched the review off"),
        (Reviewer("reviewr", "No such agent."), {}, "blocked", "No such agent."),
        (Reviewer("reviewer", diff="new"), {}, "waiting", "is reviewing it"),
        (reviewer(), {}, "passed", "passed it."),
        (reviewer(blocking=[False]), {}, "passed", "with 1 suggestion"),
        (reviewer(True, [True, False]), {}, "blocked", "with 1 blocking finding"),
    ],
)
def test_the_verdict_on_the_review(shown, settings, state, reason):
    pull = Stream(**settings).green(reviewer=shown)

    assert pull.delivery.steps.review.state == state
    assert reason in pull.delivery.steps.review.reason
    assert pull.action == ("merge" if state in ("passed", "skipped") else None)


@pytest.mark.parametrize(("diff", "action"), [("first", "merge"), ("second", None)])
def test_an_override_covers_one_diff(diff, action):
    pull = Stream().green(reviewer=reviewer(blocks=True)).command(OverrideCommand(TEXT))

    assert pull.observe(reviewer=reviewer(blocks=True, diff=diff)).action == action
