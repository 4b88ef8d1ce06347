"""The pull requests that one deploy carries share its probes, its failure and one question."""

import pytest

from pipeline.delivery.effects import OpenRevert
from tests.pipeline.delivery.targets.fleet import ERROR, Fleet, environment, site


def wave(target, size=3):
    fleet = Fleet(target, in_flight=size)
    return fleet, [fleet.deliver() for _ in range(size)]


def test_thirty_pull_requests_take_no_more_probes_than_one():
    def probes(size):
        fleet, pulls = wave(site("web", soak=120), size)
        fleet.probes = 0
        fleet.show("web", pulls[-1].merge_sha, 200)
        assert {pull.state for pull in pulls} == {"delivered"}
        return fleet.probes

    assert probes(30) == probes(1)


def fail_by_deploy():
    fleet, pulls = wave(environment("web"))
    fleet.deploy("web", pulls[-1].merge_sha, "failure")
    return fleet, pulls


def fail_by_soak():
    fleet, pulls = wave(site("web", soak=600))
    fleet.show("web", pulls[-1].merge_sha)
    fleet.show("web", ERROR)
    return fleet, pulls


def fail_by_time_out():
    fleet, pulls = wave(site("web"))
    fleet.wait(700)
    return fleet, pulls


@pytest.mark.parametrize("fail", [fail_by_deploy, fail_by_soak, fail_by_time_out])
@pytest.mark.parametrize(
    ("choice", "status", "stopped", "reverts"),
    [(1, "waiting", True, False), (2, "failed", True, True), (3, "failed", False, False)],
)
def test_one_answer_holds_for_all(fail, choice, status, stopped, reverts):
    fleet, pulls = fail()
    assert {pull.delivery.status for pull in pulls} == {"failed"}
    [card] = fleet.cards
    assert "#2" in card.content.text

    fleet.answer(choice)
    assert {(pull.delivery.status, bool(pull.delivery.failure)) for pull in pulls} == {
        (status, stopped)
    }
    questions = [card for card in fleet.cards if card.purpose]
    assert (bool(fleet.ordered(OpenRevert)), questions) == (reverts, [])


def test_all_are_delivered_if_their_deploy_succeeds_after_all():
    fleet, pulls = fail_by_deploy()
    fleet.deploy("web", pulls[-1].merge_sha)

    assert ({pull.state for pull in pulls}, fleet.cards) == ({"delivered"}, [])


def test_the_question_stays_while_one_of_them_needs_it():
    fleet, pulls = fail_by_time_out()
    fleet.show("web", pulls[0].merge_sha)
    assert [pull.delivery.status for pull in pulls] == ["delivered", "failed", "failed"]

    fleet.answer(3)
    assert fleet.state.own.by_number == {}


def test_the_commit_that_failed_its_soak_is_no_later_commit():
    fleet, pulls = fail_by_soak()
    fleet.show("web", pulls[-1].merge_sha, 3600)

    assert all(pull.delivery.failure for pull in pulls)
    assert len(fleet.cards) == 1
