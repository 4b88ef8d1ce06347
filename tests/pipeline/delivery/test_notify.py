"""Who is mentioned when a delivery needs a person, and how often."""

import pytest

from pipeline.commands import DeliverCommand, StopCommand
from pipeline.delivery.check_observation import Check
from pipeline.delivery.facts import Push
from pipeline.delivery.notify import Notify
from pipeline.delivery.observation import Protection, Reviewer
from tests.pipeline.delivery.builders import HEAD
from tests.pipeline.delivery.stream import DEPLOYS, GREEN, LATER, START, Stream

RED = (Check("test", "failure"),)


class Listening(Stream):
    """Keeps the text of every comment that mentions people."""

    def __init__(self, **deliver):
        super().__init__(**deliver)
        self.told = []

    def send(self, input):
        facts = super().send(input)
        self.told += [effect.text for effect in self.ordered(Notify)]
        return facts


def push(pull, by="writer"):
    return pull.after(5, head=LATER, pushes=(Push(HEAD, LATER, by, START + 5),))


@pytest.mark.parametrize(
    ("shown", "words"),
    [
        ({"checks": RED}, "**Blocked at checks.** `test`"),
        ({"checks": GREEN, "mergeable": False}, "conflicts"),
        ({"checks": GREEN, "draft": True}, "draft"),
        ({"checks": GREEN, "protection": Protection(approvals=1)}, "1 approval"),
        ({"checks": GREEN, "reviewer": Reviewer("reviewr", "No such agent.")}, "No such agent."),
    ],
)
def test_a_block_is_told_once(shown, words):
    stream = Listening()
    stream.labelled(author="writer", **shown).after(60).after(7200)

    [text] = stream.told
    assert text.startswith("@maintainer @writer ")
    assert words in text


@pytest.mark.parametrize(
    ("author", "opening"),
    [("maintainer", "@maintainer This"), ("dependabot[bot]", "@maintainer This")],
)
def test_nobody_is_mentioned_twice_and_no_app_at_all(author, opening):
    stream = Listening()
    stream.labelled(author=author, checks=RED)

    assert stream.told[0].startswith(opening)


@pytest.mark.parametrize(
    "shown",
    [
        {"checks": (Check("test", "pending", at=START),)},
        {"checks": GREEN, "reviewer": Reviewer("reviewer", diff="new")},
        {"checks": GREEN, "pause": "It is paused."},
        {"checks": GREEN},
    ],
)
def test_a_wait_is_not_told(shown):
    stream = Listening()
    pull = stream.labelled(author="writer", **shown).after(5)

    assert (pull.delivery.status, stream.told) == ("waiting", [])


def test_it_can_be_switched_off():
    stream = Listening(notify=False)

    assert (stream.labelled(checks=RED).state, stream.told) == ("blocked at checks", [])


def test_a_cause_that_is_reworded_or_comes_back_is_not_told_again():
    stream = Listening()
    pull = stream.labelled(checks=RED)
    pull.after(5, checks=(*RED, Check("lint", "failure")))
    pull.after(5, checks=(Check("test", "pending", at=START),)).after(5, checks=RED)
    pull.command(DeliverCommand(HEAD)).observe()

    assert (pull.state, len(stream.told)) == ("blocked at checks", 1)


def test_another_cause_is_told_without_the_first():
    stream = Listening()
    stream.labelled(checks=RED).after(5, mergeable=False)

    assert ["`test`" in text for text in stream.told] == [True, False]
    assert "conflicts" in stream.told[1]


@pytest.mark.parametrize(("shown", "times"), [({"checks": RED}, 2), ({"draft": True}, 1)])
def test_only_what_is_wrong_with_a_commit_is_told_again_after_a_push(shown, times):
    stream = Listening()
    pull = push(stream.labelled(**{"checks": GREEN} | shown))

    assert (pull.delivery.head, len(stream.told)) == (LATER, times)


def test_a_failure_is_told_but_not_to_those_who_wait_behind_it():
    stream = Listening(**DEPLOYS)
    failed = stream.green(author="writer").merge().deploy("failure").after(60)
    behind = stream.green(author="other")

    assert (failed.state, behind.state) == ("failed at deploy", "blocked at merge")
    [text] = stream.told
    assert "**Failed at deploy.**" in text


def test_github_being_out_of_order_is_not_told():
    stream = Listening()
    pull = stream.green()
    for _ in range(5):
        pull.github_answers("No answer.", passing=True).after(20)

    assert (pull.state, stream.told) == ("blocked at merge", [])


@pytest.mark.parametrize(
    ("end", "times"),
    [
        (lambda pull: push(pull, by="outsider"), 1),
        (lambda pull: pull.event("unlabeled").after(5, labelled=False), 0),
        (lambda pull: pull.after(5, open=False), 0),
        (lambda pull: pull.command(StopCommand()), 0),
    ],
    ids=["a stranger's push", "label removed", "closed", "stopped"],
)
def test_a_withdrawal_is_told_only_if_nobody_called_it_off(end, times):
    stream = Listening()
    pull = end(stream.labelled(checks=(Check("test", "pending", at=START),)))

    assert (pull.state, len(stream.told)) == ("withdrawn", times)
