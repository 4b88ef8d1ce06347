"""A change that a later commit has undone is not live, before `delivered` or afterwards."""

import pytest

from pipeline.delivery.deploy_observation import Revert
from pipeline.delivery.effects import AnnounceFix, ReopenIssues
from pipeline.delivery.targets.facts import Restored, TakenBack
from tests.pipeline.delivery.builders import BASE_SHA
from tests.pipeline.delivery.targets.fleet import ERROR, Fleet, environment, site

REVERT, AGAIN = "e" * 40, "f" * 40
KINDS = [site("web"), environment("web")]


def revert(fleet, pull, **how):
    fleet.history.append(REVERT)
    fleet.reverts[REVERT] = {pull.item.number: Revert(REVERT, by="ann", **how)}


def run(fleet, sha, name="web"):
    fleet.shows[name] = sha
    fleet.deploy(name, sha)
    fleet.wait(60)


def done(fleet, kind):
    return [effect.item.number for effect in fleet.done if isinstance(effect, kind)]


@pytest.mark.parametrize("target", KINDS)
def test_one_that_never_ran_fails_and_stops_no_line(target):
    fleet = Fleet(target)
    pull, behind = fleet.deliver(), fleet.deliver()
    revert(fleet, pull)
    run(fleet, REVERT)

    assert pull.delivery.status == "failed"
    assert pull.delivery.reason.startswith("ann reverted it in `eeeeeee`")
    assert (fleet.cards, behind.delivery.merged is not None) == ([], True)
    assert (done(fleet, AnnounceFix), done(fleet, ReopenIssues)) == ([], [1])


def test_a_revert_in_the_soak_is_no_failed_soak():
    fleet = Fleet(site("web", soak=600), on_failure="revert")
    pull = fleet.deliver()
    run(fleet, pull.merge_sha)
    revert(fleet, pull)
    run(fleet, REVERT)
    assert (pull.delivery.ended.cause, pull.delivery.failure) == ("reverted", None)


@pytest.mark.parametrize("target", KINDS)
def test_one_that_is_undone_in_part_passes_and_says_so(target):
    fleet = Fleet(target)
    pull = fleet.deliver()
    revert(fleet, pull, whole=False, paths=("debug.py",))
    run(fleet, REVERT)

    assert pull.state == "delivered"
    assert sum(verdict.reason.count("`debug.py`") for _, verdict in pull.delivery.steps) == 1


def test_a_wave_that_holds_its_own_revert_delivers_only_the_revert():
    fleet = Fleet(environment("web"), in_flight=2)
    first, second = fleet.deliver(), fleet.deliver()
    fleet.reverts[second.merge_sha] = {1: Revert(second.merge_sha, by="ann")}
    fleet.deploy("web", second.merge_sha, "failure")
    run(fleet, second.merge_sha)

    assert (first.delivery.status, second.state, fleet.cards) == ("failed", "delivered", [])
    assert first.delivery.failure is None


def test_a_stopped_line_is_released_only_when_the_revert_runs_steadily():
    fleet = Fleet(site("web", soak=600))
    pull = fleet.deliver()
    run(fleet, pull.merge_sha)
    fleet.show("web", ERROR)
    revert(fleet, pull)
    fleet.show("web", iter([REVERT, ERROR] * 50))
    assert (bool(pull.delivery.failure), done(fleet, ReopenIssues)) == (True, [])

    run(fleet, REVERT)
    assert "ann reverted it" in pull.delivery.release
    assert done(fleet, ReopenIssues) == [1]


@pytest.mark.parametrize("target", KINDS)
@pytest.mark.parametrize("rolled_back_first", [False, True])
def test_a_delivered_one_is_taken_back_until_the_revert_is_reverted(target, rolled_back_first):
    fleet = Fleet(target)
    pull = fleet.deliver()
    run(fleet, pull.merge_sha)
    assert done(fleet, AnnounceFix) == [1]
    if rolled_back_first:
        run(fleet, BASE_SHA)
    revert(fleet, pull)
    run(fleet, REVERT)
    run(fleet, REVERT)

    hows = [fact.how for fact in fleet.recorded(TakenBack)]
    assert hows == (["rolled_back", "reverted"] if rolled_back_first else ["reverted"])
    assert (pull.state, fleet.recorded(Restored)) == ("delivered", [])
    assert 1 in done(fleet, ReopenIssues)

    fleet.history.append(AGAIN)
    run(fleet, AGAIN)
    assert [fact.commit for fact in fleet.recorded(Restored)] == [AGAIN]


def test_a_revert_on_a_target_that_it_had_passed_fails_it_too():
    fleet = Fleet(environment("staging"), environment("web"))
    pull = fleet.deliver()
    run(fleet, pull.merge_sha, "staging")
    revert(fleet, pull)
    run(fleet, REVERT, "staging")
    assert (pull.delivery.status, pull.delivery.failure, fleet.cards) == ("failed", None, [])
