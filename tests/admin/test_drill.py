"""The drill against the simulator, as it is and with some of its behaviours switched off."""

import io
import json

import pytest

from bot.admin.drill import outcomes, runner
from bot.demo.github.app import Token

QUEUE = "The merge queue can be entered and left"
DELIVERY = "A labelled pull request is delivered"


@pytest.fixture
def scratch(github, monkeypatch):
    monkeypatch.setattr(outcomes, "SECONDS_BETWEEN_READS", 0.1)
    github.create_repo("acme/shop")
    files = {".github/autoloop.yml": "deliver: {settle: 0}\n"}
    return github.create_repo("acme/scratch", files, writers=["maintainer"])


def results(printed):
    return {row["behaviour"]: row["result"] for row in json.loads(printed.out)["trials"]}


def test_all_holds_on_the_simulator_and_nothing_of_the_drill_is_left(
    github, autoloop, scratch, monkeypatch
):
    scratch.protect(checks=["test"], merge_queue=True)
    other = scratch.open_pull_request(by="maintainer")
    before = dict(scratch.branches)

    def act_as_ci_and_maintainer():
        for pull in scratch.pull_requests:
            if pull.title.startswith("Drill: ") and not pull.head.runs("test"):
                pull.check("test")
            if pull.title == "Drill: delivery" and not pull.labels:
                pull.label("deliver", by="maintainer")

    github.faults.after("POST", "/pulls$", act_as_ci_and_maintainer, times=None)
    monkeypatch.setattr("sys.stdin", io.StringIO("acme/scratch\n"))
    printed = autoloop.cli("drill", "acme/scratch", "--json")

    assert set(results(printed).values()) == {"held"}, printed.out
    assert printed.status == 0
    assert "Now add the label `deliver` to http" in printed.err
    assert scratch.branches == before
    assert [pull for pull in scratch.pull_requests if pull.state == "open"] == [other]


def test_each_behaviour_that_is_switched_off_differs(github, autoloop, scratch, monkeypatch):
    monkeypatch.setattr(outcomes, "SECONDS_TO_SETTLE", 0)
    monkeypatch.setattr(Token, "covers", lambda token, repo: True)
    monkeypatch.setattr(Token, "may", lambda token, permission, level: True)
    github.faults.answer("GET", "/activity$", 200, body=[], times=None)
    merged = {"sha": "0" * 40, "merged": True, "message": "Merged, whatever the head."}
    github.faults.answer("PUT", "/merge$", 200, body=merged)
    github.webhook_url = f"{autoloop.url}/elsewhere"

    printed = autoloop.cli("drill", "acme/scratch", "--yes", "--timeout", "0", "--json")

    differed = [name for name, result in results(printed).items() if result == "differed"]
    assert differed == [
        "A token for one repository reaches no other",
        "A token for reading can't push",
        "An agent's token can't push a workflow",
        "The activity log names who pushed",
        "An update is pinned, and counts as ours",
        "A merge is pinned to its head",
        "Webhooks reach the service",
    ]
    assert (results(printed)[QUEUE], results(printed)[DELIVERY]) == ("not tried", "not tried")
    assert (printed.status, list(scratch.branches)) == (1, ["main"])


def test_a_missing_permission_is_not_tried_and_an_echoed_secret_is_not_printed(
    github, autoloop, scratch, monkeypatch
):
    kept = {
        name: trial for name, trial in runner._TRIALS.items() if "signed" in name or "check" in name
    }
    monkeypatch.setattr(runner, "_TRIALS", kept)
    del github.installation("acme").permissions["checks"]
    github.faults.answer("POST", "/git/commits$", 500, body={"message": github.webhook_secret})

    printed = autoloop.cli("drill", "acme/scratch", "--yes", "--timeout", "0")

    assert "differed   Commits through the API are signed" in printed.out
    assert "not tried  A check's latest attempt is listed    The App lacks a" in printed.out
    assert github.webhook_secret not in printed.out


@pytest.mark.parametrize("typed", ["", "y\n", "acme/shop\n"])
def test_without_its_name_typed_nothing_is_written(github, autoloop, scratch, monkeypatch, typed):
    monkeypatch.setattr("sys.stdin", io.StringIO(typed))
    printed = autoloop.cli("drill", "acme/scratch")
    assert (printed.status, scratch.pull_requests, list(scratch.branches)) == (1, [], ["main"])
