"""`autoloop report` over deliveries that really happened."""

import csv

import pytest

from bot.reports.figures import Selection
from bot.reports.figures import report as report_of
from bot.store.access import Access, Scope
from bot.timestamps import iso
from tests.features.delivery.shop import Shop
from tests.features.delivery.test_rerun import red
from tests.scripted import receipt


def printed(autoloop, *arguments):
    """The command has the real clock, and the service's has been moved ahead."""
    return autoloop.cli("report", "--until", iso(autoloop.now() + 1), *arguments)


def report(autoloop, *arguments):
    return printed(autoloop, *arguments, "--json").json


@pytest.mark.databases
def test_a_week_with_a_flaky_check_a_failed_deploy_and_a_withdrawal(shop, github, site, reviewer):
    autoloop = shop.autoloop
    other = Shop(github, autoloop, site, "2030/1")
    other.configure(review={"agent": "reviewer"})
    reviewer.says(receipt(review={"verdict": "pass"}))
    other.green()
    autoloop.jump(2 * 86400)
    midweek = iso(autoloop.now())
    autoloop.jump(60)

    shop.deploys(rerun=True, review=False)
    flaky, run = red(shop, name="=e2e")
    autoloop.wait(70)
    autoloop.jump(1000)
    run.job("=e2e")
    run.set("success")
    autoloop.settle()
    shop.release(flaky.merge_sha)

    broken = shop.green()
    shop.repo.deploy(broken.merge_sha, "failure")
    assert shop.state(broken) == "failed at deploy"
    autoloop.jump(3600)
    broken.comment("/autoloop retry", by="maintainer")
    shop.release(broken.merge_sha)
    shop.labelled().comment("/autoloop stop", by="maintainer")
    autoloop.settle()

    week = report(autoloop, "--since", "7d")
    reviewed, figures = week["repositories"]
    assert figures == {
        "repository": "acme/shop",
        "delivered": 2,
        "proven_live": 2,
        "failed": 0,
        "withdrawn": 1,
        "taken_back": 0,
        "lead_time_median_seconds": pytest.approx(1150, abs=100),
        "lead_time_p90_seconds": pytest.approx(3700, abs=100),
        "failure_rate": 0.5,
        "time_to_restore_median_seconds": pytest.approx(3650, abs=100),
        "needed_nobody": 0.5,
        "flaky_checks": 1,
        "runs": 0,
        "usd": 0,
        "runs_of_unknown_cost": 0,
    }
    assert (reviewed["runs"], reviewed["usd"], reviewed["runs_of_unknown_cost"]) == (1, None, 1)
    assert (week["total"]["delivered"], week["total"]["needed_nobody"]) == (3, 0.6667)
    assert week["flaky_checks"] == [{"repository": "acme/shop", "check": "=e2e", "times": 1}]
    assert report(autoloop, "--since", midweek)["repositories"] == [figures]
    assert report(autoloop, "ACME")["repositories"] == [figures]
    assert report(autoloop, "--until", midweek)["repositories"] == [reviewed]

    rows = list(csv.DictReader(printed(autoloop, "--csv").out.splitlines()))
    assert [(row["repository"], row["usd"]) for row in rows] == [
        ("'2030/1", ""),
        ("acme/shop", "0"),
    ]
    table = printed(autoloop).out
    assert "The cost is unknown for 1 of 1 runs." in table
    assert "66.7%" in next(line for line in table.splitlines() if line.startswith("All"))

    headers = {"Authorization": f"Bearer {autoloop.cli('key', 'create', 'script').out.strip()}"}
    answer = autoloop.http("GET", "/v1/report?place=acme/shop&since=7d", headers=headers)
    assert answer.json()["repositories"] == [figures]
    shop_only = Access(read=Scope(repos=frozenset({shop.repo.id})), write=Scope())
    selection = Selection(since=0, until=autoloop.now(), access=shop_only)
    [seen] = report_of(autoloop.open_store(), selection)["repositories"]
    assert seen == figures | dict.fromkeys(["runs", "usd", "runs_of_unknown_cost"])
    assert autoloop.http("GET", "/v1/report?since=1d&until=2d", headers=headers).status_code == 400


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--since", "lately"], "`since` must be a time"),
        (["--since", "1d", "--until", "2d"], "must come before"),
        (["--json", "--csv"], "either"),
        (["acme/nothing"], "Nothing is recorded about `acme/nothing`"),
    ],
)
def test_bad_arguments_are_named(autoloop, arguments, cause):
    answer = autoloop.cli("report", *arguments)
    assert answer.status != 0
    assert cause in answer.err
