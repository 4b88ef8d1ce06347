"""Which dependencies a description names, who can remove one, and what each does to the merge."""

import pytest

from pipeline.delivery.check_observation import Check
from pipeline.delivery.depends_on import (
    UNREADABLE,
    Dependency,
    read_names,
    still_required,
)
from pipeline.delivery.facts import DependenciesRemoved
from pipeline.delivery.observation import Protection, PullEvent
from tests.pipeline.delivery.stream import GREEN, START, Stream

API = "acme/api#7"


@pytest.mark.parametrize(
    ("description", "names"),
    [
        ("Faster.\r\n\r\nDepends-On: Acme/API#7\r\n", [API]),
        ("depends-on:acme/api#7.", [API]),
        ("- **Depends-On:** `acme/api#7` (the new route)", [API]),
        ("Depends-On: #3, acme/api#7 and #3", ["acme/shop#3", API]),
        ("Depends-On: #3\nDepends-On: acme/api#7", ["acme/shop#3", API]),
        ("Depends-On: https://github.com/acme/api/pull/7/files#diff-1", [API]),
        ("Depends-On: [the API](https://github.com/acme/api/pull/7)", [API]),
        ("> Why?\nDepends-On: acme/api#7", [API]),
        ("Depends-On: none", []),
        ("Depends-On: <!-- OWNER/REPO#1 -->", []),
        ("<!--\nDepends-On: acme/api#7\n-->", []),
        ("```\nDepends-On: acme/api#7\n```", []),
        ("> Depends-On: acme/api#7", []),
        ("Write Depends-On: acme/api#7 to wait.", []),
        ("Depends-On: the API", [UNREADABLE]),
        ("Depends-On: #3 api#7", ["acme/shop#3", UNREADABLE]),
        ("Depends-On: acme/..#7", [UNREADABLE]),
        ("Depends-On: https://other.example/acme/api/pull/7", [UNREADABLE]),
        ("Depends-On: " + " ".join(f"#{n}" for n in range(1, 22)), [UNREADABLE]),
    ],
)
def test_what_a_description_names(description, names):
    assert list(read_names(description, "acme/Shop", "github.com")) == names


@pytest.mark.parametrize(
    ("bound", "removed_by", "author", "holds"),
    [
        ([API], ["writer"], "stranger", False),
        ([API], ["stranger"], "stranger", True),
        ([API], ["helper[bot]"], "writer", True),
        ([API], ["writer", "stranger"], "stranger", True),
        ([], ["stranger"], "stranger", True),  # Before the delivery had read the description.
        ([API], [], "stranger", True),  # The edit's webhook was lost.
        ([API], [], "writer", False),
    ],
)
def test_only_a_writer_removes_one(bound, removed_by, author, holds):
    removals = [DependenciesRemoved((API,), by, START) for by in removed_by]
    assert still_required([], bound, removals, ["writer"], author) == ((API,) if holds else ())


@pytest.mark.parametrize(
    ("standings", "status"),
    [
        (["open"], "waiting"),
        (["met", "unproven"], "waiting"),
        (["settling"], "waiting"),
        (["hidden"], "waiting"),
        (["open", "closed"], "blocked"),
        (["failed"], "blocked"),
        (["taken_back"], "blocked"),
        (["missing"], "blocked"),
        (["foreign"], "blocked"),
        (["unreadable"], "blocked"),
    ],
)
def test_it_holds_even_an_urgent_delivery_but_not_the_line(standings, status):
    stream = Stream(priority_label="hotfix")
    dependencies = tuple(Dependency(API, standing) for standing in standings)
    hotfix = PullEvent(id=99, kind="labeled", by="maintainer", at=START)
    client = stream.green(dependencies=dependencies, priority=hotfix)

    assert (client.state, client.action) == (f"{status} at merge", None)
    assert stream.green().action == "merge"


def test_it_merges_once_all_are_met():
    client = Stream().green(dependencies=(Dependency(API, "open"),))
    assert client.delivery.depends_on == (API,)
    assert client.observe(dependencies=(Dependency(API, "met"),)).action == "merge"


def test_it_gives_up_its_turn_to_the_one_that_it_depends_on():
    stream, strict = Stream(), Protection(strict=True)
    client = stream.green(protection=strict, behind=True).github_answers()
    client.observe(checks=(Check("test", "pending"),))
    assert client.delivery.has_turn

    client.observe(checks=GREEN, dependencies=(Dependency("acme/shop#2", "open"),))
    assert stream.green(protection=strict).action == "merge"
