"""What a soak makes of good, bad and unknown probes, and of alerts."""

from dataclasses import replace
from itertools import chain, cycle, repeat

import pytest

from pipeline.delivery.effects import DeployChanged
from pipeline.delivery.targets.effects import Alerted
from pipeline.delivery.targets.facts import TakenBack
from pipeline.delivery.targets.state import Alert
from pipeline.settings import AlertSettings
from tests.pipeline.delivery.builders import BASE_SHA
from tests.pipeline.delivery.targets.fleet import ERROR, SILENT, Fleet, site


def soaking(**deliver):
    fleet = Fleet(site("web", soak=600, alerts=AlertSettings("monitor", ("Shop*",))), **deliver)
    pull = fleet.deliver()
    fleet.show("web", pull.merge_sha)
    assert "Watching for 10m" in pull.delivery.reason
    return fleet, pull


def answers(pull, letters):
    """Good, Error, Silent or Old."""
    by_letter = {"G": pull.merge_sha, "E": ERROR, "S": SILENT, "O": BASE_SHA}
    return [by_letter[letter] for letter in letters]


@pytest.mark.parametrize(
    ("first", "then", "status", "cause"),
    [
        ("", "G", "delivered", None),
        ("EE", "G", "delivered", None),
        ("EEGEEGEE", "G", "delivered", None),
        ("EESEE", "G", "delivered", None),
        ("SSSSSS", "G", "delivered", None),
        ("EEE", "G", "failed", "soak"),
        ("OOO", "G", "failed", "soak"),
        ("EOE", "G", "failed", "soak"),
        ("", "EEEGGGG", "failed", "soak"),
        # Neither of these is a bad measurement.
        ("", "S", "failed", "live"),
        ("", "GE", "failed", "live"),
    ],
)
def test_a_series_of_probes(first, then, status, cause):
    fleet, pull = soaking()
    fleet.show("web", chain(answers(pull, first), cycle(answers(pull, then))), 3600)

    assert (pull.delivery.status, pull.delivery.ended.cause) == (status, cause)
    assert len(fleet.cards) == (status == "failed")


def test_it_lasts_as_long_as_it_says_and_time_without_an_answer_does_not_count():
    fleet, pull = soaking()
    fleet.show("web", SILENT, 300)
    fleet.show("web", pull.merge_sha, 540)
    assert pull.state == "waiting at live"

    fleet.wait(60)
    assert "It stayed healthy for 10m" in pull.delivery.steps.live.reason


def test_many_webhooks_are_not_many_bad_probes():
    fleet, pull = soaking()
    fleet.shows["web"] = ERROR
    for _ in range(9):
        fleet.send(DeployChanged())
        fleet.wait(1)

    assert pull.state == "waiting at live"


def test_before_the_proof_a_bad_probe_means_not_yet():
    fleet = Fleet(site("web", soak=60))
    pull = fleet.deliver()
    fleet.show("web", chain(repeat(ERROR, 30), repeat(pull.merge_sha)), 500)

    assert pull.state == "delivered"


@pytest.mark.parametrize(
    ("source", "subject", "age", "state"),
    [
        ("monitor", "ShopErrors", 0, "failed at live"),
        ("monitor", "ShopErrors", 45, "failed at live"),  # Between the deploy and the proof.
        ("monitor", "ShopErrors", 120, "delivered"),
        ("monitor", "TillErrors", 0, "delivered"),
        ("other", "ShopErrors", 0, "delivered"),
    ],
)
def test_an_alert(source, subject, age, state):
    fleet, pull = soaking()
    fleet.send(Alerted(Alert(source, subject, fleet.now - age)))
    fleet.wait(3600)

    assert pull.state == state


def test_keeping_waiting_starts_another_soak():
    fleet, pull = soaking()
    fleet.send(Alerted(Alert("monitor", "ShopErrors", fleet.now)))
    fleet.wait(60)
    fleet.answer(1)
    fleet.wait(590)
    assert pull.state == "waiting at live"

    fleet.wait(60)
    assert pull.state == "delivered"


def test_a_later_commit_releases_the_line_after_a_failed_soak():
    fleet, pull = soaking()
    fleet.show("web", ERROR)
    fleet.history.append("f" * 40)
    fleet.show("web", "f" * 40)

    assert (pull.delivery.status, pull.delivery.failure, fleet.cards) == ("failed", None, [])


def move(fleet, url):
    [target] = fleet.settings.deliver.targets
    moved = replace(target, live=replace(target.live, url=url))
    fleet.settings = replace(
        fleet.settings, deliver=replace(fleet.settings.deliver, targets=(moved,))
    )
    fleet.send(DeployChanged())


def test_a_new_address_needs_a_proof_and_a_whole_soak_of_its_own():
    fleet, pull = soaking()
    fleet.wait(500)
    move(fleet, "new")
    fleet.show("new", ERROR, 300)
    fleet.show("new", pull.merge_sha, 590)
    assert pull.state == "waiting at live"

    fleet.wait(60)
    assert (pull.state, fleet.state.own.targets["web"].proven.item) == ("delivered", pull.item)


def test_a_new_address_that_never_shows_the_change_is_no_failed_soak():
    fleet, pull = soaking(on_failure="revert")
    move(fleet, "new")
    fleet.show("new", BASE_SHA, 3600)

    assert pull.delivery.ended.cause == "live"


def test_probes_of_the_old_address_are_no_part_of_the_proof():
    fleet = Fleet(site("web"))
    pull = fleet.deliver()
    fleet.show("web", pull.merge_sha, 0)
    while not (probed := pull.delivery.targets["web"].probed) or probed.times < 2:
        fleet.wait(1)
    move(fleet, "new")
    fleet.show("new", pull.merge_sha, 15)

    assert pull.state == "waiting at live"


def test_a_new_address_does_not_undo_a_failed_soak():
    fleet, pull = soaking()
    fleet.show("web", ERROR)
    move(fleet, "new")
    fleet.show("new", pull.merge_sha, 3600)

    assert (pull.state, len(fleet.cards)) == ("failed at live", 1)


def test_a_target_that_is_removed_and_comes_back_elsewhere_keeps_no_proof():
    fleet, pull = soaking()
    fleet.wait(500)
    settings = fleet.settings
    fleet.settings = replace(settings, deliver=replace(settings.deliver, targets=()))
    fleet.open(checks=()).label()  # Another pull request finds the target gone.
    fleet.settings = settings
    move(fleet, "new")
    fleet.shows["new"] = pull.merge_sha
    pull.observe()
    fleet.wait(300)

    assert pull.state == "waiting at live"


def late(fleet):
    pull = fleet.deliver()
    fleet.wait(3600)
    assert pull.state == "failed at live"
    return pull, "web"


def moved_after_a_failed_soak(fleet):
    pull = fleet.deliver()
    fleet.show("web", pull.merge_sha)
    fleet.show("web", ERROR)
    move(fleet, "new")
    fleet.wait(60)
    fleet.answer(1)
    return pull, "new"


@pytest.mark.parametrize("fail", [late, moved_after_a_failed_soak])
def test_a_change_that_passes_its_soak_after_all_is_watched_like_any_other(fail):
    fleet = Fleet(site("web", soak=600))
    pull, url = fail(fleet)
    fleet.show(url, pull.merge_sha, 3600)
    assert pull.state == "delivered"

    fleet.show(url, BASE_SHA, 3600)

    assert [fact.item for fact in fleet.recorded(TakenBack)] == [pull.item]
    assert fleet.deliver().state == "blocked at merge"
