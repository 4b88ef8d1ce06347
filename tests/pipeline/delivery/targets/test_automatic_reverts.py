"""When `on_failure: revert` reverts, when it asks, and what holds or ends its revert."""

from dataclasses import replace

import pytest

from kernel.state import Question
from pipeline.commands import StopCommand
from pipeline.delivery.check_observation import Check
from pipeline.delivery.effects import OpenRevert, RevertDeclined, RevertReady, SetLabels
from pipeline.delivery.facts import Prioritised, Request
from pipeline.delivery.observation import Protection, PullEvent
from pipeline.delivery.revert_policy import never_reverted
from pipeline.settings import Timeouts
from tests.pipeline.delivery.builders import BASE_SHA, HEAD, ME
from tests.pipeline.delivery.stream import GREEN, START
from tests.pipeline.delivery.targets.fleet import ERROR, SILENT, Fleet, environment, site

PENDING = (Check("test", "pending"),)


def soaking(size=1, **deliver):
    fleet = Fleet(site("web", soak=600), **{"on_failure": "revert", "in_flight": 3} | deliver)
    pulls = [fleet.deliver() for _ in range(size)]
    fleet.show("web", pulls[-1].merge_sha)
    return fleet, pulls


def opened(fleet):
    return [effect for effect in fleet.done if isinstance(effect, OpenRevert)]


def questions(fleet):
    return [card.content for card in fleet.cards if isinstance(card.content, Question)]


def open_revert(fleet, **shown):
    """Do what the handler of `OpenRevert` does."""
    effect = opened(fleet)[-1]
    revert = fleet.open(**{"checks": GREEN, "is_inverse": True} | shown)
    numbers = tuple(merged.number for merged in (effect.merged, *effect.earlier))
    request = Request(ME, fleet.now, "deliver", sha=HEAD, base="main", reverts=numbers)
    fleet.send(RevertReady(effect.item.number, revert.item, request))
    fleet.wait(1)
    return revert


def failing(size=1, **shown):
    fleet, pulls = soaking(size)
    fleet.show("web", ERROR)
    return fleet, pulls, open_revert(fleet, **shown)


def test_one_revert_of_the_whole_wave_merges_onto_the_bad_target_with_no_label():
    fleet, pulls, revert = failing(size=3)

    assert (len(opened(fleet)), revert.delivery.request.reverts) == (1, (3, 2, 1))
    assert (bool(revert.delivery.merged), questions(fleet)) == (True, [])
    assert {pull.delivery.revert for pull in pulls} == {revert.item.number}
    assert not any(isinstance(effect, SetLabels) and effect.add for effect in fleet.done)


def by_default():
    fleet, _ = soaking(on_failure="ask")
    fleet.show("web", ERROR)
    return fleet


def measuring_failed():
    fleet, _ = soaking()
    fleet.show("web", SILENT, 2000)
    return fleet


def never_live():
    fleet = Fleet(site("web", soak=600), on_failure="revert")
    fleet.deliver()
    fleet.show("web", ERROR, 700)
    return fleet


def deploy_failed():
    fleet = Fleet(environment("web"), on_failure="revert")
    fleet.deploy("web", fleet.deliver().merge_sha, "failure")
    return fleet


def another_on_its_way():
    fleet, _ = soaking()
    fleet.deliver()
    fleet.wait(30)
    fleet.show("web", ERROR)
    return fleet


def a_push_was_deployed_in_the_soak():
    fleet, _ = soaking()
    fleet.history.append("f" * 40)
    fleet.show("web", "f" * 40)
    fleet.show("web", ERROR)
    return fleet


def unknown_for_days():
    fleet = Fleet(site("web", holds_line=False, soak=600, every=60), on_failure="revert")
    fleet.show("web", fleet.deliver().merge_sha, 400)
    fleet.show("web", SILENT)
    fleet.now += 2 * 86400
    fleet.show("web", ERROR, 400)
    return fleet


def urgent():
    fleet = Fleet(site("web", soak=600), on_failure="revert", priority_label="hotfix")
    pull = fleet.deliver(priority=PullEvent(99, "labeled", "maintainer", START))
    assert fleet.recorded(Prioritised)
    fleet.show("web", pull.merge_sha)
    fleet.show("web", ERROR)
    return fleet


@pytest.mark.parametrize(
    ("fail", "recommended", "cause"),
    [
        (by_default, 1, ""),
        (measuring_failed, 0, ""),
        (never_live, 0, ""),
        (deploy_failed, 1, ""),
        (another_on_its_way, 1, "because #2 is on its way"),
        (a_push_was_deployed_in_the_soak, 1, "because `fffffff` has gone live since"),
        (unknown_for_days, 1, "was due to end over an hour ago"),
        (urgent, 1, "because #1 is urgent"),
    ],
)
def test_otherwise_it_asks_and_recommends_what_fits(fail, recommended, cause):
    fleet = fail()
    [question] = questions(fleet)
    assert (opened(fleet), question.recommend) == ([], recommended)
    assert cause in question.text


def test_a_revert_that_fails_its_soak_is_not_reverted():
    fleet, _, revert = failing()
    fleet.show("web", revert.merge_sha, 120)
    fleet.show("web", ERROR)
    assert len(opened(fleet)) == 1
    assert "is a revert itself" in questions(fleet)[0].text


def test_after_a_choice_to_keep_waiting_it_asks_again():
    fleet, [pull] = soaking()
    fleet.show("web", ERROR)
    fleet.send(RevertDeclined(1, "a deploy is under way"))
    assert "because a deploy is under way." in questions(fleet)[0].text

    fleet.answer(1)
    fleet.show("web", pull.merge_sha)
    fleet.show("web", ERROR)
    assert (len(opened(fleet)), len(questions(fleet))) == (1, 1)


@pytest.mark.parametrize(
    ("shown", "state"),
    [
        ({"checks": PENDING}, "waiting at checks"),
        ({"checks": (Check("test", "failure"),)}, "blocked at checks"),
        ({"pause": "It is paused."}, "waiting at merge"),
        ({"protection": Protection(approvals=1)}, "blocked at merge"),
    ],
)
def test_what_holds_the_revert(shown, state):
    assert failing(**shown)[2].state == state


def not_the_inverse(fleet, pull, revert):
    revert.shown["is_inverse"] = False


def stopped_there(fleet, pull, revert):
    revert.command(StopCommand())


def stopped_on_the_original(fleet, pull, revert):
    pull.command(StopCommand())


def switched_off(fleet, pull, revert):
    deliver = replace(fleet.settings.deliver, on_failure="ask")
    fleet.settings = replace(fleet.settings, deliver=deliver)


def long_over(fleet, pull, revert):
    revert.shown["checks"], revert.shown["pause"] = GREEN, "It is paused."
    fleet.show("web", fleet.history[-1], 4000)
    revert.shown["pause"] = None


@pytest.mark.parametrize(
    "happens", [not_the_inverse, stopped_there, stopped_on_the_original, switched_off, long_over]
)
def test_what_withdraws_the_revert_and_asks_once(happens):
    fleet, pulls, revert = failing(size=2, checks=PENDING)
    happens(fleet, pulls[0], revert)
    revert.shown["checks"] = GREEN
    fleet.wait(120)

    assert (revert.state, len(questions(fleet))) == ("withdrawn", 1)
    assert [pull.delivery.revert for pull in pulls] == [None, None]


def test_a_fix_that_goes_live_first_withdraws_the_revert():
    fleet, [pull], revert = failing(checks=PENDING)
    fleet.history.append("f" * 40)
    fleet.show("web", "f" * 40, 120)
    assert (pull.delivery.failure, revert.state, questions(fleet)) == (None, "withdrawn", [])


def test_a_stop_while_it_is_being_opened_leaves_the_revert_to_a_person():
    fleet, [pull] = soaking()
    fleet.show("web", BASE_SHA)
    pull.command(StopCommand())
    assert open_revert(fleet).item.number not in fleet.deliveries


def test_a_soak_that_autoloops_downtime_has_left_open_is_no_ground_for_a_revert():
    fleet, _ = soaking(timeouts=Timeouts(live=7 * 86400))
    fleet.now += 2 * 86400
    fleet.show("web", ERROR)
    assert opened(fleet) == []
    assert "was due to end over an hour ago" in questions(fleet)[0].text


@pytest.mark.parametrize(
    ("patterns", "listed"),
    [
        (["db/**"], ["db/1.sql", "db/README.md"]),
        (["db"], ["db/1.sql", "db/README.md"]),
        (["db/", "!db/README.md"], ["db/1.sql"]),
        (["**/*.sql"], ["db/1.sql"]),
        ([], []),
    ],
)
def test_which_paths_are_never_reverted(patterns, listed):
    assert never_reverted(["db/1.sql", "db/README.md", "dbase.py"], patterns) == listed
