"""A target that goes bad or is rolled back, before and after `delivered`."""

from dataclasses import replace
from itertools import cycle

import pytest

from kernel.facts import CardOpened
from pipeline.commands import DeliverCommand
from pipeline.delivery.deploy_observation import Deploy
from pipeline.delivery.effects import Advance, BranchChanged
from pipeline.delivery.freshness import RENEWED_UNTIL, needs_renewal
from pipeline.delivery.targets.facts import Restored, RunningChanged, TakenBack
from tests.pipeline.delivery.builders import BASE_SHA, HEAD
from tests.pipeline.delivery.targets.fleet import ERROR, SILENT, Fleet, environment, site

DAY = 24 * 3600


def delivered(count=1):
    fleet, pulls = Fleet(site("web")), []
    for _ in range(count):
        pulls.append(fleet.deliver())
        fleet.show("web", pulls[-1].merge_sha)
    assert {pull.state for pull in pulls} == {"delivered"}
    return fleet, pulls


def taken_back(fleet):
    return [fact.item.number for fact in fleet.recorded(TakenBack)]


@pytest.mark.parametrize("age", [0, 3 * DAY])
@pytest.mark.parametrize(
    ("answer", "state"),
    [(BASE_SHA, "blocked at merge"), (ERROR, "blocked at merge"), (SILENT, "waiting at live")],
)
def test_the_target_is_looked_at_before_each_merge(age, answer, state):
    fleet, [first] = delivered()
    fleet.wait(age)
    fleet.shows["web"] = answer
    second, third = fleet.deliver(), fleet.deliver()
    assert second.state == state

    fleet.wait(120)
    fleet.show("web", first.merge_sha, 90)
    assert (second.state, third.state) == ("waiting at live", "waiting at merge")


@pytest.mark.parametrize(("stall", "is_renewed"), [(5, True), (29, True), (35, False), (61, True)])
def test_no_renewal_outlasts_the_look_at_a_target(stall, is_renewed):
    """The second attempt rests on the same look as the first, unless that is a minute old."""
    fleet, _ = delivered()
    fleet.stalls = [stall]
    fleet.deliver()
    fleet.wait(70)

    *_, first, second = (effect for effect in fleet.done if isinstance(effect, Advance))
    assert first.item == second.item
    assert needs_renewal(first, first.seen_at + RENEWED_UNTIL)
    assert needs_renewal(second, second.seen_at + RENEWED_UNTIL) == is_renewed


def test_a_target_that_was_never_proven_holds_nothing():
    fleet = Fleet(site("web"))
    fleet.shows["web"] = ERROR
    fleet.deliver()
    fleet.wait(700)
    fleet.answer(3)

    assert fleet.deliver().state == "waiting at live"


def test_only_the_changes_that_the_running_commit_lacks_are_taken_back():
    fleet, pulls = delivered(30)
    fleet.show("web", pulls[4].merge_sha, 400)
    assert taken_back(fleet) == list(range(6, 31))

    fleet.show("web", pulls[5].merge_sha, 400)
    assert [fact.item.number for fact in fleet.recorded(Restored)] == [6]
    assert fleet.deliver().state == "blocked at merge"


def test_one_old_answer_takes_nothing_back():
    fleet, [pull] = delivered()
    fleet.show("web", cycle([BASE_SHA, pull.merge_sha]), 3600)

    assert taken_back(fleet) == []


def test_an_urgent_delivery_passes_and_its_proof_frees_the_others():
    fleet, _ = delivered()
    fleet.show("web", BASE_SHA, 400)
    held, fix = fleet.deliver(), fleet.deliver()
    fix.command(DeliverCommand(HEAD, urgent=True))
    fleet.wait(1)
    assert (held.state, fix.state) == ("blocked at merge", "waiting at live")

    fleet.show("web", fix.merge_sha)
    assert (held.state, fix.state) == ("waiting at live", "delivered")


def test_an_endpoint_that_flaps_raises_one_alarm():
    fleet, [pull] = delivered()
    fleet.show("web", cycle([ERROR] * 4 + [pull.merge_sha] * 4), 6 * 3600)
    assert len(fleet.recorded(CardOpened)) == 1

    fleet.show("web", pull.merge_sha, 2 * 3600)
    assert fleet.cards == []


def test_a_line_that_is_released_onto_a_bad_target_raises_the_alarm():
    fleet = Fleet(site("web", soak=600))
    fleet.show("web", fleet.deliver().merge_sha)
    fleet.show("web", ERROR)
    fleet.answer(3)

    assert fleet.deliver().state == "blocked at merge"
    assert [card.content.title for card in fleet.cards] == ["acme/shop (web) is not healthy"]


def test_a_deploy_that_awaits_its_reviewer_does_not_hold_back_the_alarm():
    fleet = Fleet(replace(site("web"), deploy=environment("web").deploy))
    first = fleet.deliver()
    fleet.deploy("web", first.merge_sha)
    fleet.show("web", first.merge_sha)
    fleet.deploy("web", fleet.deliver().merge_sha, "approval")
    fleet.show("web", ERROR, 600)

    assert [card.content.title for card in fleet.cards] == ["acme/shop (web) is not healthy"]


def test_a_quiet_target_is_watched_for_a_day_without_asking_github():
    fleet, _ = delivered()
    fleet.probes = fleet.requests = 0
    facts = len(fleet.facts)
    fleet.wait(3 * DAY)

    assert 280 < fleet.probes < 300
    assert (fleet.requests, len(fleet.facts)) == (0, facts)


def test_a_commit_that_is_pushed_straight_to_the_branch_is_recorded_when_it_runs():
    fleet, [pull] = delivered()
    fleet.wait(2 * DAY)
    fleet.history.append("f" * 40)
    fleet.send(BranchChanged("main"))
    fleet.wait(60)
    fleet.show("web", "f" * 40, 400)

    latest = fleet.recorded(RunningChanged)[-1]
    assert (latest.previous, latest.commit) == (pull.merge_sha, "f" * 40)


def test_a_deploy_of_an_earlier_commit_is_a_rollback():
    fleet = Fleet(environment("web"))
    first = fleet.deliver()
    fleet.deploy("web", first.merge_sha)
    fleet.deploy("web", BASE_SHA, "failure")
    assert taken_back(fleet) == []

    fleet.deploy("web", BASE_SHA)
    second = fleet.deliver()
    assert (taken_back(fleet), second.state) == ([1], "blocked at merge")
    fleet.deploy("web", first.merge_sha)
    assert second.state == "waiting at deploy"


@pytest.mark.parametrize("kind", [site, environment])
def test_a_rollback_before_the_last_target_has_passed_fails_the_delivery(kind):
    def run(sha):
        fleet.deploy("staging", sha)
        fleet.show("staging", sha, 400)

    fleet = Fleet(kind("staging"), environment("production"))
    pull = fleet.deliver()
    run(pull.merge_sha)
    run(BASE_SHA)
    fleet.deploy("production", pull.merge_sha)
    assert (pull.delivery.status, pull.delivery.ended.cause) == ("failed", "rolled_back")

    run(pull.merge_sha)
    assert (pull.state, taken_back(fleet)) == ("delivered", [])


def test_a_deploy_that_was_replaced_before_it_was_seen_is_no_proof():
    fleet = Fleet(environment("web"))
    pull = fleet.deliver()
    fleet.deploys["web"] = [Deploy("1", pull.merge_sha, "success")]
    fleet.deploy("web", BASE_SHA)

    assert (pull.delivery.status, pull.delivery.ended.cause) == ("failed", "rolled_back")
