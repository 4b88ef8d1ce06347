"""Long lines, GitHub's limits, a slow GitHub and a clock that steps back."""

import time

import pytest

from bot.github.repo_settings import forget_absence
from bot.github.webhooks import parse_hook
from bot.web import webhooks
from tests.features.delivery.shop import SETTINGS


def requests_since(shop, first):
    shop.autoloop.settle()
    return [each for each in shop.github.requests[first:] if each.token]


def writes_since(shop, first):
    return [each for each in requests_since(shop, first) if each.write]


def cards(shop):
    return [card["title"] for card in shop.autoloop.cli("cards", "--json").json["cards"]]


def running(shop):
    pull = shop.open()
    pull.check("test", "in_progress")
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "waiting at checks"
    return pull


def test_those_far_back_in_line_cost_nothing_until_their_turn(shop):
    shop.configure(deploy={"environment": "production"})
    first, *line = [shop.green() for _ in range(7)]
    shop.autoloop.wait(70)
    earlier = len(shop.github.requests)

    shop.autoloop.wait(130)
    shop.repo.deploy(first.merge_sha)

    paths = " ".join(f"{each.path}/" for each in requests_since(shop, earlier))
    assert [f"/pulls/{pull.number}/" in paths for pull in line[-2:]] == [False, False]
    edited = [each.path for each in writes_since(shop, earlier) if "/comments/" in each.path]
    assert len(edited) == 2  # One is delivered, and one is merged.
    for pull in line:
        shop.repo.deploy(pull.merge_sha)
        assert shop.state(pull) == "delivered"


def test_checks_that_fail_one_by_one_cost_few_writes(shop):
    pull = shop.open()
    checks = [pull.check(f"test-{number}", "in_progress") for number in range(8)]
    pull.label("deliver", by="maintainer")
    shop.autoloop.settle()
    earlier = len(shop.github.requests)

    for check in checks:
        check.set("failure")
        shop.autoloop.wait(2)

    assert len(writes_since(shop, earlier)) == 3  # The status comment, the check and a mention.
    shop.autoloop.wait(300)
    assert "and 5 more failed" in shop.comment(pull)


def spend_writes(shop, count):
    """Have autoloop and GitHub both count so many writes, made half an hour ago."""
    installation, at = shop.repo.installation, shop.autoloop.now() - 1800
    installation.written_at.extendleft([int(at)] * count)
    shop.autoloop.context.github.allowance(installation.id)._writes.extendleft([at] * count)


def test_near_the_limit_a_merge_goes_first_and_the_rest_follows(shop):
    shop.autoloop.settle()
    spend_writes(shop, 450)

    pull = shop.green()
    assert (pull.merged, pull.app_comments, pull.labels) == (True, [], ["deliver"])
    assert any("is short of writes" in title for title in cards(shop))

    shop.autoloop.jump(1860)
    assert (shop.comment(pull)[:14], pull.labels) == ("**Delivered.**", ["delivered"])


def test_at_the_limit_a_merge_waits_quietly_and_nothing_is_refused(shop):
    pull = running(shop)
    spend_writes(shop, 489)

    pull.check("test")
    shop.autoloop.settle()
    assert not pull.merged

    shop.autoloop.jump(1860)
    assert pull.merged
    assert not any(each.limited for each in shop.github.requests)


def test_probes_go_on_during_a_rate_limit_and_the_operator_is_told(shop):
    shop.deploys()
    pull = shop.green()
    shop.site.version = pull.merge_sha
    shop.repo.deploy(pull.merge_sha)
    assert shop.state(pull) == "waiting at live"

    shop.github.exhaust_rate_limit("acme")
    shop.autoloop.wait(55)

    assert shop.why(pull)["proof"] == "live"
    assert sum("has met its rate limit" in title for title in cards(shop)) == 1


def test_a_rate_limit_proves_nothing_that_needs_github(shop):
    shop.deploys()
    pull = shop.green()
    shop.github.exhaust_rate_limit("acme", 600)
    shop.repo.deploy(pull.merge_sha)
    shop.site.version, probes = pull.merge_sha, shop.site.probes

    shop.autoloop.wait(300)
    assert (shop.state(pull), shop.site.probes > probes + 3) == ("waiting at deploy", True)
    shop.autoloop.wait(450)
    assert shop.state(pull) == "delivered"


def slow_observations(shop, pull, then=lambda: None, seconds=12):
    """Have so many seconds pass in each observation that is not a merge's own last look."""
    observer = shop.autoloop.service.wiring.handlers
    kind = next(kind for kind in observer if kind.__name__ == "Observe")

    async def slowly(effect, texts):
        observation = await observer[kind](effect, texts)
        shop.autoloop.skip(seconds)
        then()
        return observation

    shop.autoloop.service.handlers.add(kind, slowly)


def test_a_busy_host_merges_by_reading_again_at_the_last_moment(shop):
    pull = running(shop)
    slow_observations(shop, pull)

    pull.check("test")

    assert shop.state(pull) == "delivered"
    assert len(shop.merge_requests()) == 1


@pytest.mark.parametrize(
    "change",
    [
        lambda shop, pull: pull.check("late", "failure"),
        lambda shop, pull: pull.review("CHANGES_REQUESTED", by="maintainer"),
        lambda shop, pull: shop.repo.commit({SETTINGS: "deliver: {checks: [other]}"}),
    ],
)
def test_an_old_observation_is_not_renewed_once_anything_has_changed(shop, change):
    pull = running(shop)
    changes = [change]
    slow_observations(shop, pull, lambda: changes and changes.pop()(shop, pull))
    shop.github.webhook_url = None

    pull.check("test")
    shop.autoloop.jump(61)

    assert (changes, shop.merge_requests()) == ([], [])


def test_shared_settings_whose_webhook_was_lost_are_seen_before_a_merge(shop):
    pull = running(shop)
    shop.github.webhook_url = None
    shop.github.create_repo("acme/.github", {SETTINGS: "deliver: {checks: [audit]}"})

    pull.check("test")
    shop.autoloop.jump(61)

    assert not pull.merged
    assert "`audit`" in shop.why(pull)["reason"]


def test_shared_settings_that_are_heard_of_after_the_observation_hold_its_merge(shop):
    pull = running(shop)
    shop.github.webhook_url = None
    freeze = 'deliver: {freeze: [{from: "2020-01-01 00:00", to: "2090-01-01 00:00"}]}'
    shop.github.create_repo("acme/.github", {SETTINGS: freeze})
    # A late webhook does this, and so does the merge of another of the owner's pull requests.
    github = shop.autoloop.context.github
    slow_observations(shop, pull, lambda: forget_absence(github, "acme"), seconds=0)

    pull.check("test")
    shop.autoloop.jump(61)

    assert not pull.merged
    assert "Merges are frozen" in shop.why(pull)["reason"]


def test_it_merges_after_the_clock_has_stepped_back_past_the_start(shop):
    pull = running(shop)
    shop.autoloop.restart()
    shop.autoloop.skip(600)
    shop.autoloop.restart()
    shop.autoloop.jump(-300)

    pull.check("test")

    assert shop.state(pull) == "delivered"


def test_a_check_is_parsed_only_if_its_commit_is_known_also_after_a_restart(shop, monkeypatch):
    pull, other, parsed = running(shop), shop.open(), []
    shop.autoloop.restart()
    shop.autoloop.until(lambda: other.head_sha not in shop.autoloop.service.named_commits)
    monkeypatch.setattr(webhooks, "parse_hook", lambda *a: parsed.append(a[0]) or parse_hook(*a))

    other.check("test")
    shop.autoloop.settle()
    assert "check_run" not in parsed

    pull.check("test")
    assert shop.state(pull) == "delivered"


def test_what_was_read_ahead_is_read_again_if_the_head_has_moved(shop):
    pull = running(shop)
    shop.autoloop.jump(61)
    shop.github.webhook_url = None
    pull.push({"app.py": "price = 3\n"}, by="writer")
    earlier = len(shop.github.requests)

    shop.autoloop.jump(61)

    paths = [each.path for each in requests_since(shop, earlier)]
    assert paths.count(f"/repos/acme/shop/pulls/{pull.number}/reviews") == 2


def test_a_repository_makes_two_attempts_to_merge_at_a_time(shop):
    shop.configure(in_flight=5)
    pulls, under_way, most = [running(shop) for _ in range(5)], [], []

    def merge_slowly():
        under_way.append(None)
        most.append(len(under_way))
        time.sleep(0.5)
        under_way.pop()

    shop.github.faults.before("PUT", "/merge$", merge_slowly, times=None)
    for pull in pulls:
        pull.check("test")

    assert [shop.state(pull) for pull in pulls] == ["delivered"] * 5
    assert max(most) <= 2
