"""Each target has its own line, and a delivery follows the targets that it touches."""

from dataclasses import replace

import pytest

from pipeline.commands import StopCommand
from pipeline.delivery.effects import BranchChanged
from pipeline.delivery.targets.membership import touched_by
from pipeline.settings import TargetSettings
from tests.pipeline.delivery.targets.fleet import ERROR, Fleet, environment, site


@pytest.mark.parametrize(
    ("paths", "names"),
    [
        (["api/a.py"], ("all", "api")),
        (["README.md"], ("all",)),
        (["web/a.js", "api/a.py"], ("all", "api", "web")),
        ([], ("all",)),
    ],
)
def test_which_targets_a_change_touches(paths, names):
    targets = [TargetSettings("all"), *(TargetSettings(n, (f"{n}/**",)) for n in ("api", "web"))]

    assert touched_by(paths, targets) == names


def merged(*pulls):
    return [pull.delivery.merged is not None for pull in pulls]


def test_in_flight_counts_for_each_target():
    fleet = Fleet(environment("api"), environment("web"))
    api, web, both = fleet.deliver("api"), fleet.deliver("web"), fleet.deliver()
    assert merged(api, web, both) == [True, True, False]

    fleet.deploy("api", api.merge_sha)
    assert "In line" in both.delivery.reason
    fleet.deploy("web", web.merge_sha)
    later = fleet.deliver("web")
    assert merged(both, later) == [True, False]

    fleet.deploy("web", both.merge_sha)
    assert (both.state, later.state) == ("waiting at deploy", "waiting at deploy")


def test_one_that_a_stop_holds_does_not_hold_its_other_targets():
    fleet = Fleet(environment("api"), environment("web"))
    fleet.deploy("api", fleet.deliver("api").merge_sha, "failure")
    both, web = fleet.deliver(), fleet.deliver("web")

    assert (both.state, web.state) == ("blocked at merge", "waiting at deploy")
    assert "The line for `api` is stopped" in both.delivery.reason


def test_a_failure_on_one_target_leaves_the_other_to_go_on():
    fleet = Fleet(environment("api"), environment("web"))
    both, web = fleet.deliver(), fleet.deliver("web")
    fleet.deploy("api", both.merge_sha, "failure")
    assert merged(web) == [False]

    fleet.deploy("web", both.merge_sha)
    assert (both.state, merged(web)) == ("failed at deploy", [True])
    fleet.deploy("api", both.merge_sha)
    assert (both.state, fleet.cards) == ("delivered", [])


def test_it_waits_again_once_the_target_that_failed_has_passed():
    fleet = Fleet(environment("api"), site("library", holds_line=False))
    pull = fleet.deliver()
    fleet.deploy("api", pull.merge_sha, "failure")
    fleet.deploy("api", pull.merge_sha)

    assert (pull.state, pull.delivery.failure, fleet.cards) == ("waiting at live", None, [])


@pytest.mark.parametrize(
    ("touched", "proof"), [(("api", "web"), "live"), (("api",), "deployed"), (("none",), "merged")]
)
def test_the_proof_is_the_strongest_that_any_target_gave(touched, proof):
    fleet = Fleet(environment("api"), site("web"))
    pull = fleet.deliver(*touched)
    fleet.deploy("api", pull.merge_sha)
    fleet.show("web", pull.merge_sha)

    assert pull.delivery.ended.proof == proof


@pytest.mark.parametrize("kind", [site, environment])
def test_a_target_that_holds_no_line_has_no_time_out(kind):
    fleet = Fleet(kind("library", holds_line=False))
    pulls = [fleet.deliver() for _ in range(3)]
    fleet.wait(3 * 3600)
    assert {pull.delivery.status for pull in pulls} == {"waiting"}

    fleet.deploy("library", pulls[-1].merge_sha)
    fleet.show("library", pulls[-1].merge_sha, 90)
    assert {pull.state for pull in pulls} == {"delivered"}


def test_a_target_that_holds_no_line_holds_none_when_it_fails_or_is_bad():
    fleet = Fleet(site("library", holds_line=False))
    fleet.show("library", fleet.deliver().merge_sha, 90)
    fleet.show("library", ERROR, 600)
    fleet.deliver().command(StopCommand())

    assert merged(fleet.deliver()) == [True]


def test_a_delivery_lets_go_of_a_target_that_the_settings_lose():
    fleet = Fleet(environment("api"), environment("web"))
    pull = fleet.deliver()
    fleet.deploy("api", pull.merge_sha)
    deliver = replace(fleet.settings.deliver, targets=(environment("api"),))
    fleet.settings = replace(fleet.settings, deliver=deliver)
    fleet.send(BranchChanged("main"))
    fleet.wait(1)

    assert (pull.state, list(fleet.state.own.targets)) == ("delivered", ["api"])
