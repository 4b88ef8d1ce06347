"""Red CI on a mission's own pull request, which has no delivery."""

import json

import pytest

from tests.features.missions.agents import DONE, PASS, PLAN, price, writes


@pytest.fixture
def draft(shop, crew):
    """Return a function that has a mission open its draft, with these settings for repairs."""

    def open_draft(**repair):
        settings = {"issues": {"fix": {"agent": "coder"}}}
        if repair:
            settings["deliver"] = {"settle": 0, "repair": {"agent": "coder", **repair}}
        shop.repo.commit({".github/autoloop.yml": json.dumps(settings)})
        crew.coder.says(PLAN).says(DONE, price(2))
        shop.say("/autoloop fix")
        return shop.pull

    return open_draft


def fail(autoloop, pull):
    run = pull.head.workflow(event="pull_request", branch=pull.branch)
    run.job("lint", "failure", log="E501 the line is too long")
    run.set("failure")
    autoloop.settle()


def rounds(crew):
    repairs = (given["data"].get("repair") for given in crew.coder.given)
    return [repair["round"] for repair in repairs if repair]


def test_red_checks_start_rounds_until_none_is_left_and_a_retry_allows_more(
    shop, crew, autoloop, draft
):
    pull = draft(approve="risky", rounds=2)
    for number in range(3):
        crew.coder.says(DONE, writes({"note.txt": str(number)}))
        fail(autoloop, pull)
    assert (rounds(crew), shop.read("note.txt")) == ([1, 2], "1")
    assert "repairs have stopped after 2 rounds" in shop.status

    shop.say("/autoloop retry", on=pull)
    assert (rounds(crew), shop.read("note.txt")) == ([1, 2, 1], "2")

    pull.push({"theirs.txt": "A person's push starts the count again."}, by="maintainer")
    crew.coder.says(DONE, writes({"note.txt": "3"}))
    fail(autoloop, pull)
    assert (rounds(crew), shop.read("note.txt")) == ([1, 2, 1, 1], "3")


def test_a_repair_waits_for_every_check_and_for_a_yes(shop, crew, autoloop, draft):
    pull = draft(approve="always")
    crew.coder.says(DONE, writes({"note.txt": "mended"}))
    pull.head.status("e2e", "pending")
    fail(autoloop, pull)
    assert rounds(crew) == []

    pull.head.status("e2e", "success")  # Its webhook names no pull request.
    autoloop.wait(121)
    assert "repairing the failure of `lint` (round 1 of 3)" in shop.status
    shop.answer("Push this repair", 1, on=pull)

    assert shop.read("note.txt") == "mended"


@pytest.mark.parametrize("why", ["repair is off", "not for checks", "the base fails too"])
def test_no_round_starts(shop, crew, autoloop, draft, why):
    repair = {"repair is off": {}, "not for checks": {"for": ["review"]}}.get(why, {"rounds": 3})
    pull = draft(**repair)
    if why == "the base fails too":
        shop.repo.at(shop.repo.head).check("lint", "failure")

    fail(autoloop, pull)

    assert rounds(crew) == []


def test_a_delivery_goes_on_with_the_count_and_its_stop_starts_no_repair(
    shop, crew, autoloop, draft
):
    pull = draft(approve="always")
    crew.reviewer.says(PASS)
    crew.coder.says(DONE, writes({"note.txt": "1"})).says(DONE, writes({"note.txt": "2"}))
    fail(autoloop, pull)
    shop.answer("Push this repair", 1, on=pull)
    autoloop.wait(2)
    pull.mark_ready(by="maintainer")
    pull.label("deliver", by="maintainer")
    fail(autoloop, pull)
    assert rounds(crew) == [1, 2]

    shop.say("/autoloop stop", on=pull)
    autoloop.wait(121)

    assert (rounds(crew), shop.questions(pull), shop.read("note.txt")) == ([1, 2], [], "1")


def test_a_delivery_that_begins_during_a_repair_takes_it_over(shop, crew, autoloop, draft):
    pull = draft(approve="always", rounds=1)
    crew.reviewer.says(PASS).says(PASS)
    crew.coder.says(DONE, writes({"note.txt": "mended"}))
    fail(autoloop, pull)
    autoloop.wait(2)
    pull.mark_ready(by="maintainer")
    pull.label("deliver", by="maintainer")
    autoloop.settle()

    shop.answer("Push this repair", 1, on=pull)
    assert pull.labels == ["deliver"]
    pull.check("lint")
    autoloop.settle()

    assert (pull.merged, rounds(crew), len(crew.reviewer.given)) == (True, [1], 2)
    assert any("with a yes from maintainer" in comment.body for comment in pull.app_comments)
