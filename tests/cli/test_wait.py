"""`autoloop wait`, from the service's home and from another machine, and `autoloop skill`."""

import re
from contextlib import closing
from types import SimpleNamespace

import pytest
import yaml

from bot.cli import waiting
from bot.errors import BadUsage
from bot.reports.why import parse_item
from kernel.text import TextBuffer
from pipeline.commands import UnclearCommand, parse_commands
from tests.features.delivery.shop import Shop, Site


@pytest.mark.parametrize(
    ("goal", "status", "more", "reached"),
    [
        ("live", "waiting", {}, None),
        ("live", "waiting", {"merge_sha": "abc"}, None),
        ("merged", "waiting", {"merge_sha": "abc"}, True),
        ("merged", "blocked", {}, False),
        ("merged", "withdrawn", {}, False),
        ("merged", "failed", {"merge_sha": "abc"}, True),
        ("live", "failed", {"merge_sha": "abc"}, False),
        ("live", "delivered", {"merge_sha": "abc", "proof": "live"}, True),
        ("live", "delivered", {"merge_sha": "abc", "proof": "deployed"}, False),
        ("live", "delivered", {"merge_sha": "abc", "proof": "merged"}, False),
        (
            "live",
            "delivered",
            {"merge_sha": "abc", "proof": "live", "taken_back": "reverted"},
            False,
        ),
    ],
)
def test_only_the_goal_itself_ends_a_wait_well(goal, status, more, reached):
    view = {"subject": "acme/shop#1", "headline": "", "status": status, "merge_sha": None} | more
    ending = waiting.ending_of(view, goal)
    assert (ending and ending.reached) == reached


@pytest.mark.parametrize(
    "name",
    [
        "acme/shop#3",
        " https://github.com/acme/shop/pull/3/files ",
        "https://github.com/acme/shop/pull/3#issuecomment-1",
        "https://github.com/acme/shop/issues/3?notification_referrer_id=x",
        "github.com/acme/shop/pull/3/",
        "https://git.example.com:8443/acme/shop/pull/3/commits/abc",
    ],
)
def test_a_link_as_people_paste_it_names_its_pull_request(name):
    assert parse_item(name) == ("acme/shop", 3)


@pytest.mark.parametrize("name", ["acme/shop", "acme/shop#3x", "shop#3", "acme/shop/pull/x"])
def test_other_text_names_nothing(name):
    with pytest.raises(BadUsage):
        parse_item(name)


@pytest.fixture
def shop(github, autoloop):
    with closing(Site()) as site:
        yield Shop(github, autoloop, site)


@pytest.fixture
def meanwhile(monkeypatch):
    """Each pause of the command lets a second pass, and does the next of these things."""
    steps, clock = [], SimpleNamespace(now=0)

    def sleep(seconds):
        clock.now += seconds
        if steps:
            steps.pop(0)()

    monkeypatch.setattr(waiting, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: clock.now))
    return steps


@pytest.mark.parametrize("remote", [False, True])
def test_a_wait_from_before_the_request_ends_when_the_change_is_live(
    autoloop, shop, meanwhile, remote
):
    shop.deploys()
    pull = shop.open()
    pull.check("test")
    autoloop.env["AUTOLOOP_KEY"] = autoloop.cli("key", "create", "laptop").out
    meanwhile += [
        lambda: pull.label("deliver", by="maintainer"),
        autoloop.settle,
        autoloop.stop,
        autoloop.start,
        lambda: shop.release(shop.repo.head),
    ]

    printed = autoloop.cli("wait", "acme/shop#1", *(["--url", autoloop.url] if remote else []))

    assert (printed.status, printed.out) == (0, f"acme/shop#1 is live as {shop.repo.head}.\n")
    assert printed.err.startswith("autoloop: No delivery has been requested yet.\n")
    assert meanwhile == []


def test_a_block_and_a_time_out_exit_with_1_and_say_why(autoloop, shop, meanwhile):
    shop.labelled().check("test", "failure")
    autoloop.settle()

    blocked = autoloop.cli("wait", "acme/shop#1", "--until", "merged", "--json")
    absent = autoloop.cli("wait", "acme/shop#2", "--timeout", "3s")

    assert (blocked.status, absent.status) == (1, 1)
    assert "Blocked at checks" in blocked.err
    assert '"status": "blocked"' in blocked.out
    assert "The time is up. No delivery" in absent.err


@pytest.mark.parametrize(
    ("key", "path", "more", "status", "message"),
    [
        ("", "", [], 2, "set AUTOLOOP_KEY"),
        ("alk_wrong", "", [], 1, "The key is unknown"),
        ("alk_wrong", "/elsewhere", [], 1, "Check `--url`"),
        ("alk_wrong", "", ["--timeout", "soon"], 2, "must be a duration"),
    ],
)
def test_a_mistake_is_named_at_once(hub, key, path, more, status, message):
    hub.env["AUTOLOOP_KEY"] = key
    printed = hub.cli("wait", "acme/shop#1", "--url", hub.url + path, *more)
    assert (printed.status, message in printed.err) == (status, True)


def test_the_skill_names_only_commands_that_exist(hub):
    text = hub.cli("skill").out
    assert yaml.safe_load(text.split("---")[1]).keys() == {"name", "description"}

    for command in set(re.findall(r"`autoloop (\w+)", text)):
        assert hub.cli(command, "--help").status == 0
    for word in set(re.findall(r"/autoloop (\w+)", text)):
        [command] = parse_commands(
            f"/autoloop {word} {'' if word == 'deliver' else 1}", TextBuffer()
        )
        assert not isinstance(command, UnclearCommand)
