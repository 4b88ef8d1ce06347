"""When a request follows its pull request down a stack, and when it ends."""

import pytest

from pipeline.commands import RetryCommand
from pipeline.delivery.effects import Observe
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import BasePull, StackView
from pipeline.delivery.stacks import MOST_ATTEMPTS, Restack, RestackEnded
from tests.pipeline.delivery.builders import HEAD, ME
from tests.pipeline.delivery.stream import LATER, START, Stream

OPEN = BasePull(1, "main")
MERGED = BasePull(1, "main", closed_at=START, merged=True)
AUTOMATIC, BY_HAND = "automatic_base_change_succeeded", "base_ref_changed"


@pytest.fixture
def stream():
    return Stream()


@pytest.fixture
def upper(stream):
    stream.labelled()
    return stream.green(base="lower", stacked=True, base_pull=OPEN, stack=StackView(OPEN, "patch"))


def merge_below(upper, patch="patch", **shown):
    return upper.observe(stacked=False, base_pull=MERGED, stack=StackView(MERGED, patch), **shown)


def move(upper, kind=BY_HAND, by=ME, patch="patch", below=MERGED, **shown):
    shown = {"base": "main", "stacked": False, "base_pull": None} | shown
    return upper.event(kind, by).observe(stack=StackView(below, patch), **shown)


def pushed(upper, by=ME, update=True):
    push = Push(before=HEAD, after=LATER, by=by, at=upper.stream.now)
    return {"head": LATER, "pushes": (push,), "updates": (LATER,) if update else ()}


def asked(stream):
    return [(effect.action, effect.new_base) for effect in stream.ordered(Restack)]


def test_it_is_moved_then_updated_and_only_then_merged(stream, upper):
    assert upper.delivery.reason == "It is stacked on #1, which merges first."
    assert (upper.state, upper.action) == ("waiting at merge", None)
    assert (merge_below(upper).action, asked(stream)) == (None, [("retarget", "main")])
    assert (move(upper).action, asked(stream)) == (None, [("update", "main")])
    assert (upper.after(5).action, asked(stream)) == (None, [])

    upper.observe(stack=StackView(MERGED, "patch", has_merge_below=True), **pushed(upper))
    assert (upper.action, upper.advance.head, upper.delivery.base) == ("merge", LATER, "main")


def test_it_needs_a_person_until_the_one_below_is_asked_for(stream):
    lower = stream.open()
    upper = stream.green(base="lower", stacked=True, base_pull=OPEN, stack=StackView(OPEN, "patch"))
    assert upper.state == "blocked at merge"

    lower.event("labeled", "maintainer").shown["labelled"] = True
    stream.send(lower._observation())
    assert Observe(upper.item) in stream.effects


@pytest.mark.parametrize(
    ("how", "words"),
    [
        ({"kind": AUTOMATIC, "by": "writer"}, None),
        ({}, None),
        ({"by": "maintainer"}, "The base was changed from `lower`"),
        ({"base": "release"}, "The base was changed from `lower`"),
        ({"patch": "more"}, "would not apply the patch that was asked for"),
        ({"patch": None}, "has conflicts with `main`"),
    ],
)
def test_which_moves_keep_the_request(upper, how, words):
    move(upper, **how)
    assert upper.state == ("withdrawn" if words else "waiting at merge")
    assert words in upper.delivery.reason if words else upper.delivery.base == "main"


@pytest.mark.parametrize(
    "how", [{"kind": "renamed"}, {"kind": AUTOMATIC, "below": BasePull(1, "main", START)}]
)
def test_a_move_that_nothing_explains_is_given_a_minute(upper, how):
    assert (move(upper, **how).state, upper.delivery.base) == ("waiting at merge", "lower")
    assert upper.after(61).state == "withdrawn"


def test_a_change_to_the_branch_below_does_not_change_what_was_asked_for(upper):
    upper.observe(stack=StackView(OPEN, "more"))
    assert move(merge_below(upper, "more"), patch="more").state == "withdrawn"


def test_a_writers_push_asks_for_a_new_patch(upper):
    upper.observe(stack=StackView(OPEN, "new"), **pushed(upper, "writer", update=False))
    assert move(upper, patch="new").delivery.base == "main"


def test_the_patch_is_compared_again_after_the_update(upper):
    """The one below may have been reverted meanwhile, and this branch would bring it back."""
    move(upper).observe(stack=StackView(MERGED, "more", has_merge_below=True), **pushed(upper))
    assert upper.state == "withdrawn"


def test_conflicts_at_the_request_match_no_later_patch(stream):
    upper = stream.green(base="lower", stacked=True, base_pull=OPEN, stack=StackView(OPEN, None))
    assert move(upper, patch=None).state == "withdrawn"


@pytest.mark.parametrize("shown", [{"base_pull": None}, {"pause": "It is paused."}])
def test_it_is_not_moved_off_a_base_that_became_protected_or_during_a_pause(stream, upper, shown):
    upper.observe(**{"base_pull": MERGED, "stack": StackView(MERGED, "patch")} | shown)
    assert asked(stream) == []


@pytest.mark.parametrize("rebase_first", [True, False])
def test_github_moves_and_rebases_its_own_stack_in_either_order(stream, upper, rebase_first):
    rebase = pushed(upper, update=False)
    if rebase_first:
        merge_below(upper, "more", in_stack=True, **rebase)
    else:
        move(upper, AUTOMATIC, patch=None, in_stack=True)
    assert (upper.state, asked(stream)) == ("waiting at merge", [])

    upper.event(AUTOMATIC, ME).shown |= {"base": "main", "base_pull": None, **rebase}
    upper.observe(stack=StackView(MERGED, "patch", has_merge_below=True))
    assert (upper.action, upper.advance.head) == ("merge", LATER)


@pytest.mark.parametrize(
    ("by", "in_stack", "patch", "state"),
    [
        (ME, True, "patch", "waiting at merge"),
        (ME, True, "an agent's work", "withdrawn"),
        (ME, False, "patch", "withdrawn"),
        ("other[bot]", True, "patch", "withdrawn"),
    ],
)
def test_which_pushes_count_as_githubs_rebase(upper, by, in_stack, patch, state):
    push = pushed(upper, by, update=False)
    assert upper.observe(in_stack=in_stack, stack=StackView(OPEN, patch), **push).state == state


def test_a_rebase_that_never_comes_is_left_to_a_person(upper):
    assert "Rebase the stack." in merge_below(upper, in_stack=True).after(121).delivery.reason


def test_a_refusal_blocks_until_a_retry(stream, upper):
    move(upper)
    stream.send(RestackEnded(stream.ordered(Restack)[0], "GitHub answered 422."))
    assert (upper.after(300).state, asked(stream)) == ("blocked at merge", [])

    upper.command(RetryCommand()).observe()
    assert asked(stream) == [("update", "main")]


def test_github_is_not_asked_for_ever(stream, upper):
    merge_below(upper)
    for _ in range(MOST_ATTEMPTS):
        assert asked(stream)
        upper.after(60)
    assert (upper.state, asked(stream)) == ("blocked at merge", [])
