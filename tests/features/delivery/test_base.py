"""A request is for one base branch, and only while that branch means what it did."""

import pytest

from tests.features.delivery.shop import SETTINGS


def cards(shop):
    shop.autoloop.settle()
    return [card["title"] for card in shop.autoloop.cli("cards", "--json").json["cards"]]


def test_nothing_is_merged_into_the_branch_of_a_merged_pull_request(shop):
    shop.open(branch="s1").merge(by="maintainer")
    upper = shop.green(base="s1")
    assert "the branch of #1, which was merged" in shop.comment(upper)
    assert not upper.merged

    upper.change_base("main", by="writer")
    assert shop.state(upper) == "withdrawn"
    upper.label("deliver", by="maintainer")
    assert (shop.state(upper), upper.base) == ("delivered", "main")


def test_the_branch_of_a_closed_pull_request_is_a_base_only_if_it_is_protected(shop):
    shop.open(branch="develop").close(by="writer")
    pull = shop.green(base="develop")
    assert "the branch of #1, which was closed" in shop.comment(pull)

    shop.repo.protect("develop")
    shop.autoloop.jump(301)
    assert pull.merged


@pytest.mark.parametrize("change", ["base", "label"])
def test_the_pull_request_is_read_last_of_all(shop, change):
    shop.repo.branch("sandbox")
    pull = shop.labelled(by="outsider", base="sandbox")

    def meddle():
        shop.github.webhooks.drop()
        if change == "base":
            pull.change_base("main", by="outsider")
        else:
            pull.unlabel("deliver", by="maintainer")

    shop.github.faults.after("PATCH", "/check-runs/", meddle)
    pull.check("test")

    assert (shop.state(pull), shop.merge_requests()) == ("withdrawn", [])
    assert shop.our_check(pull) == "cancelled"


def merged_into_the_wrong_base(shop):
    shop.repo.branch("sandbox")
    pull = shop.labelled(by="outsider", base="sandbox")
    shop.github.faults.before("PUT", "/1/merge$", lambda: pull.change_base("main", by="outsider"))
    pull.check("test")
    assert shop.state(pull) == "failed at merge"
    return pull


def test_a_base_that_changes_during_the_merge_fails_with_an_alarm_for_good(shop):
    shop.deploys()
    pull = merged_into_the_wrong_base(shop)
    assert "asked for `sandbox`" in shop.comment(pull)
    assert "acme/shop#1 was merged into the wrong branch" in cards(shop)
    assert shop.state(shop.green()) == "blocked at merge"

    shop.release(pull.merge_sha)
    pull.comment("/autoloop retry", by="maintainer")
    shop.autoloop.wait(120)
    assert (shop.state(pull), shop.why(pull)["stops_line"]) == ("failed at merge", True)


def test_the_revert_of_a_merge_into_the_wrong_base_releases_the_line(shop):
    pull = merged_into_the_wrong_base(shop)
    pull.comment("/autoloop answer 2", by="maintainer")
    shop.autoloop.wait(5)
    revert = shop.repo.pull_requests[-1]
    revert.check("test")
    revert.label("deliver", by="maintainer")

    assert shop.state(revert) == "delivered"
    assert (shop.state(pull), shop.why(pull)["stops_line"]) == ("failed at merge", False)


def test_the_lowest_of_a_stack_is_merged_alone(shop):
    lower = shop.open()
    upper = shop.open(base=lower.branch)
    shop.repo.stack(lower, upper)
    shop.repo.protect(lower.branch)
    for pull, state in ((upper, "blocked at merge"), (lower, "delivered")):
        pull.check("test")
        pull.label("deliver", by="maintainer")
        assert shop.state(pull) == state

    assert (upper.merged, upper.async_merges, shop.merge_requests()) == (False, [], [])


def test_a_background_merge_that_outlasts_a_stop_is_not_called_withdrawn(shop):
    shop.deploys()
    pull = shop.labelled()
    shop.repo.stack(pull)
    pull.slow_async_merge = True
    pull.check("test")
    shop.autoloop.until(lambda: pull.async_merges)
    pull.comment("/autoloop stop", by="maintainer")
    shop.autoloop.settle()
    pull.async_merges[0].finish()

    assert "maintainer stopped it after the merge" in shop.comment(pull)


def test_broken_settings_are_named_and_not_a_step_that_is_off(shop):
    shop.repo.commit({SETTINGS: "deliver: {review: false, setle: 0}\n"})
    pull = shop.green()
    comment = shop.comment(pull)
    assert comment.startswith("**Blocked by the settings.**")
    assert "| review | ⚪" in comment
    assert "at review" not in shop.autoloop.cli("why", "acme/shop#1").out

    shop.configure(review=False)
    assert shop.state(pull) == "delivered"
