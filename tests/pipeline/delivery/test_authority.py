"""Who may ask for a delivery, and which commit their request covers."""

import pytest

from pipeline.commands import DeliverCommand
from pipeline.delivery.effects import Pushed, SetLabels
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import Labelled
from pipeline.delivery.outcome import outcome_of
from pipeline.delivery.story import narrate
from tests.pipeline.delivery.builders import BASE_SHA, HEAD, ME
from tests.pipeline.delivery.stream import GREEN, START, Stream

SECOND, THIRD = "c" * 40, "d" * 40
TRUSTED_APP = "github-actions[bot]"
WRITERS = ("maintainer", TRUSTED_APP)


def push(by, before=HEAD, after=SECOND, at=10):
    return Push(before, after, by, START + at)


def after_pushes(head, listed=(), webhooks=(), fork=True, **shown):
    """`listed` is GitHub's list of pushes, newest first. The new head's checks are green."""
    stream = Stream()
    pull = stream.labelled(fork=fork, writers=WRITERS)
    for pushed in webhooks:
        stream.send(Pushed(1, pushed))
    pull.after(30, head=head, pushes=tuple(listed), checks=GREEN, **shown)
    if pull.state == "waiting at review":  # A webhook that says who pushed may still come.
        pull.after(6)
    return pull


STRANGERS, WRITERS_PUSH = push("outsider"), push("maintainer")
ON_TOP = push("maintainer", SECOND, THIRD, at=20)
BEFORE_THE_LABEL = [push("maintainer", SECOND, HEAD, at=-60), push("maintainer", at=-70)]
UNKNOWN, CANNOT_WRITE = "nothing shows who pushed them", "outsider, who can't write, pushed"


@pytest.mark.parametrize(
    ("head", "evidence", "reason"),
    [
        (SECOND, {"listed": [STRANGERS], "webhooks": [STRANGERS]}, CANNOT_WRITE),
        (SECOND, {"listed": [STRANGERS]}, CANNOT_WRITE),
        (SECOND, {"webhooks": [STRANGERS]}, CANNOT_WRITE),
        (SECOND, {}, UNKNOWN),
        # A writer's push on top of a stranger's does not vouch for it.
        (THIRD, {"listed": [ON_TOP, STRANGERS], "webhooks": [ON_TOP]}, CANNOT_WRITE),
        (THIRD, {"webhooks": [ON_TOP]}, UNKNOWN),
        # Nor does a writer's earlier push of the same commit, while the list lags by one or two.
        (SECOND, {"listed": BEFORE_THE_LABEL}, UNKNOWN),
        (SECOND, {"listed": BEFORE_THE_LABEL[1:]}, UNKNOWN),
        (SECOND, {"listed": [WRITERS_PUSH], "webhooks": [push("outsider", at=20)]}, CANNOT_WRITE),
        # In a fork, the fork's owner controls an app.
        (SECOND, {"listed": [push(TRUSTED_APP)]}, f"{TRUSTED_APP}, who can't write"),
        (SECOND, {"listed": [push(ME)], "fork": False}, "An agent's work added new commits"),
    ],
)
def test_a_push_that_withdraws_the_request(head, evidence, reason):
    pull = after_pushes(head, **evidence)

    assert (pull.state, pull.action) == ("withdrawn", None)
    assert reason in pull.delivery.reason
    assert pull.stream.ordered(SetLabels) == [SetLabels(pull.item, remove="deliver")]


@pytest.mark.parametrize(
    ("head", "evidence"),
    [
        (SECOND, {"listed": [WRITERS_PUSH]}),
        (SECOND, {"webhooks": [WRITERS_PUSH]}),
        (THIRD, {"listed": [ON_TOP, WRITERS_PUSH]}),
        (SECOND, {"listed": [push(TRUSTED_APP)], "fork": False}),
        (SECOND, {"listed": [push(ME)], "updates": (SECOND,)}),
    ],
)
def test_a_push_that_moves_the_request_to_the_new_head(head, evidence):
    pull = after_pushes(head, **evidence)

    assert (pull.action, pull.advance.head) == ("merge", head)


@pytest.mark.parametrize(
    ("events", "shown", "reason"),
    [
        (["unlabeled"], {"labelled": False}, "The label `deliver` was removed."),
        (["closed"], {"open": False}, "was closed"),
        (["closed", "reopened"], {}, "was closed"),
        (["base_ref_changed"], {"base": "release"}, "The base was changed from `main`."),
        (["base_ref_changed", "base_ref_changed"], {}, "The base was changed from `main`."),
        ([], {"writers": ()}, "maintainer has no write access"),
    ],
)
def test_what_else_withdraws_the_request(events, shown, reason):
    stream = Stream()
    pull = stream.labelled()
    stream.now += 10
    for kind in events:
        pull.event(kind)
    pull.observe(checks=GREEN, **shown)

    assert (pull.state, pull.action) == ("withdrawn", None)
    assert reason in pull.delivery.reason


OLD_PUSH = push("outsider", BASE_SHA, HEAD, at=-60)
VOUCH = f"`/autoloop deliver {HEAD}`"


@pytest.mark.parametrize(
    ("sha", "fork", "pushes", "state", "reason"),
    [
        (None, True, [OLD_PUSH], "waiting at merge", "Merging."),
        (None, True, [], "blocked at merge", VOUCH),
        (None, True, [push("outsider", BASE_SHA, HEAD, at=0), OLD_PUSH], "blocked at merge", VOUCH),
        (None, True, [push("outsider", BASE_SHA, HEAD, at=5)], "withdrawn", CANNOT_WRITE),
        (HEAD, True, [], "waiting at merge", "Merging."),
        (HEAD[:7], True, [OLD_PUSH], "blocked at merge", VOUCH),
        (HEAD[:7], False, [OLD_PUSH], "waiting at merge", "Merging."),
        ("0000000", True, [OLD_PUSH], "withdrawn", "and not `0000000` as asked"),
    ],
)
def test_which_commit_a_command_covers(sha, fork, pushes, state, reason):
    pull = Stream().open(fork=fork, checks=GREEN, pushes=tuple(pushes))
    pull.command(DeliverCommand(sha)).after(10)

    assert (pull.state, pull.action) == (state, "merge" if reason == "Merging." else None)
    assert reason in pull.delivery.reason


def test_a_label_that_was_polled_before_its_webhook_came_is_told_and_counted_once():
    history = []

    class Logging(Stream):
        def send(self, input):
            history.extend(facts := super().send(input))
            return facts

    pull = (
        Logging(notify=False)
        .open(checks=GREEN)
        .event("labeled", "maintainer")
        .observe(labelled=True)
    )
    pull.observe(heard=Labelled(pull.item, "deliver", "maintainer", HEAD, "main", START)).merge()

    told = [narrate(fact, str) for fact in history]
    assert (pull.delivery.request.sha, pull.state) == (HEAD, "delivered")
    assert told.count("maintainer added the label `deliver`.") == 1
    assert outcome_of(enumerate(history)).needed_nobody
