"""Asking GitHub to merge, through HTTP. More cases are in tests/pipeline/delivery."""

import pytest

from tests.features.delivery.shop import Shop
from tests.scripted import receipt

pytestmark = pytest.mark.databases

MERGE = r"/pulls/\d+/merge$"


def test_a_head_that_moves_at_the_last_moment_is_not_merged(shop):
    pull = shop.labelled()
    shop.github.faults.before("PUT", MERGE, lambda: pull.push(by="writer"))
    pull.check("test")

    assert shop.state(pull) == "blocked at checks"
    assert [each.status for each in shop.merge_requests()] == [409]


def test_a_label_removed_during_a_rate_limit_is_not_merged(shop):
    pull = shop.labelled()
    shop.github.faults.secondary_limit("PUT", MERGE, retry_after=5)
    pull.check("test")
    shop.autoloop.settle()
    shop.github.webhooks.drop()
    pull.unlabel("deliver", by="maintainer")
    shop.autoloop.jump(6)

    assert (shop.state(pull), pull.merged) == ("withdrawn", False)


def test_a_merge_is_not_sent_on_an_old_observation(shop):
    pull = shop.labelled()

    def dawdle():
        shop.github.webhooks.drop()
        pull.review("CHANGES_REQUESTED", by="maintainer")
        shop.autoloop.skip(11)

    shop.github.faults.after("PATCH", "/check-runs/", dawdle)
    pull.check("test")

    assert shop.state(pull) == "blocked at merge"
    assert shop.merge_requests() == []


@pytest.mark.parametrize("status", [500, 0])
def test_a_merge_whose_answer_is_lost_is_read_back(shop, status):
    shop.deploys()
    shop.github.faults.answer("PUT", MERGE, status, after=True)
    pull = shop.green()

    assert shop.state(pull) == "waiting at deploy"
    assert shop.why(pull)["merge_sha"] == pull.merge_sha
    assert len(shop.merge_requests()) == 1


def test_a_merge_that_keeps_being_refused_ends_as_blocked(shop):
    shop.github.faults.answer("PUT", MERGE, 405, times=None)
    pull = shop.green()
    shop.autoloop.wait(400)
    assert "**Blocked at merge.** It can't be merged. GitHub answered 405" in shop.comment(pull)
    assert (len(shop.merge_requests()), shop.our_check(pull)) == (5, "failure")

    shop.github.faults.clear()
    pull.comment("/autoloop retry", by="maintainer")
    assert shop.state(pull) == "delivered"


def test_an_outage_blocks_the_merge_and_needs_nobody_afterwards(shop):
    shop.github.faults.answer("PUT", MERGE, 500, times=None)
    pull = shop.green()
    shop.autoloop.wait(100)
    assert (shop.state(pull), len(shop.merge_requests())) == ("blocked at merge", 5)

    shop.github.faults.clear()
    shop.autoloop.wait(360)
    assert pull.merged


def test_rules_that_cannot_be_read_block(shop):
    shop.github.faults.answer("GET", "/rules/branches/", 500, times=None)
    pull = shop.green()
    shop.autoloop.wait(120)
    assert "autoloop can't read this pull request" in shop.comment(pull)
    assert not pull.merged

    shop.github.faults.clear()
    shop.autoloop.jump(301)
    assert pull.merged


def test_a_private_repository_on_the_free_plan_has_no_rules(shop):
    shop.repo.free_plan = True

    assert shop.green().merged


def test_mergeable_that_is_not_known_yet_is_no_conflict(shop):
    pull = shop.labelled()
    pull.unknown_reads = 1000
    pull.check("test")
    assert shop.state(pull) == "waiting at merge"

    pull.unknown_reads = 0
    shop.autoloop.until(lambda: pull.merged, "the merge")
    assert "conflict" not in shop.autoloop.cli("why", "acme/shop#1").out


def test_the_first_method_that_is_allowed_is_used_unless_one_is_set(shop):
    shop.repo.merge_methods = ["rebase", "merge"]
    shop.green()
    assert shop.merge_requests()[0].body["merge_method"] == "merge"

    shop.configure(merge={"method": "squash"})
    assert "doesn't allow the method `squash`" in shop.comment(shop.green())


def test_branches_are_updated_in_turn_and_their_reviews_stand(shop, reviewer):
    reviewer.says(receipt(review={"verdict": "pass"}))
    shop.repo.protect(checks=["test"], strict=True)
    first, second = shop.open(), shop.open(by="outsider")
    heads = first.head_sha, second.head_sha
    shop.repo.commit()
    for pull in (first, second):
        pull.check("test")
        pull.label("deliver", by="maintainer")
        shop.autoloop.settle()
    assert (first.head_sha == heads[0], second.head_sha == heads[1]) == (False, True)
    assert (shop.state(first), shop.state(second)) == ("waiting at checks", "waiting at merge")

    first.check("test")
    assert (shop.state(first), shop.state(second)) == ("delivered", "waiting at checks")

    second.check("test")
    assert shop.state(second) == "delivered"
    assert len(reviewer.given) == 2


def test_a_fork_that_cannot_be_updated_is_left_to_its_author(shop):
    shop.repo.protect(checks=["test"], strict=True)
    pull = shop.open(by="outsider", maintainer_can_modify=False)
    shop.repo.commit()
    pull.check("test")
    pull.label("deliver", by="maintainer")
    shop.autoloop.wait(60)

    assert "Its author has to bring it up to date" in shop.comment(pull)


def test_approvals_are_waited_for_and_only_a_writers_count(shop):
    shop.repo.protect(approvals=1)
    pull = shop.green()
    pull.review("APPROVED", by="outsider")
    assert "wants 1 approval, and it has 0" in shop.comment(pull)

    pull.review("CHANGES_REQUESTED", by="maintainer")
    assert "maintainer requested changes" in shop.comment(pull)

    pull.review("CHANGES_REQUESTED", by="outsider")
    pull.review("APPROVED", by="maintainer")
    assert shop.state(pull) == "delivered"


@pytest.mark.parametrize("checks", [["test"], ["test", "autoloop/deliver"]])
def test_an_apps_approval_counts_if_github_counts_it(shop, checks):
    shop.repo.protect(approvals=1, checks=checks)
    shop.repo.roles["reader[bot]"] = "read"
    pull = shop.green()
    pull.review("APPROVED", by="reader[bot]")
    shop.autoloop.wait(60)
    assert "may not count that of `reader[bot]`" in shop.comment(pull)
    assert shop.merge_requests() == []  # An App that may bypass the rules would be let through.

    pull.review("APPROVED", by="github-actions[bot]")
    assert shop.state(pull) == "delivered"


def test_a_change_to_a_workflow_is_explained(shop):
    pull = shop.green(files={".github/workflows/ci.yml": "on: push\n"})

    assert "It changes `.github/workflows/ci.yml`" in shop.comment(pull)
    assert "the App lacks the `workflows` permission" in shop.comment(pull)


def test_a_workflow_that_changed_on_the_base_is_not_blamed_on_the_pull_request(shop):
    shop.repo.protect(checks=["test"], strict=True)
    pull = shop.labelled()
    shop.repo.commit({".github/workflows/ci.yml": "on: push\n"})
    pull.check("test")
    assert "`.github/workflows/ci.yml` has changed on `main`" in shop.comment(pull)
    assert "the App lacks the `workflows` permission" in shop.comment(pull)

    pull.update_branch(by="writer")
    pull.check("test")
    assert shop.state(pull) == "delivered"


def test_the_merge_queue_takes_over_and_wants_our_check_again(shop):
    shop.deploys()
    shop.repo.protect(checks=["test", "autoloop/deliver"], merge_queue=True)
    first, second = shop.green(), shop.green()
    assert second.queue_entry
    assert "merge queue" in shop.why(first)["reason"]

    first.queue_entry.commit.check("test")
    first.queue_entry.merge()
    assert shop.state(first) == "waiting at deploy"
    assert shop.merge_requests() == []


def test_deploy_and_live_apply_to_the_default_branch_only(github, autoloop, site):
    shop = Shop(github, autoloop, site, default_branch="trunk")
    shop.deploys()
    shop.repo.branch("release/1.x")

    assert shop.why(shop.green(base="release/1.x"))["proof"] == "merged"
    assert shop.state(shop.green()) == "waiting at deploy"


@pytest.mark.parametrize("move", ["rename", "transfer"])
def test_a_repository_may_move_mid_delivery(shop, move):
    pull = shop.labelled()
    getattr(shop.repo, move)("elsewhere")
    pull.check("test")

    assert shop.state(pull) == "delivered"
    assert shop.comment(pull).startswith("**Delivered.**")
    assert shop.autoloop.why("acme/shop#1")["status"] == "delivered"


@pytest.mark.parametrize("end", ["uninstall", "suspend"])
def test_without_the_app_it_ends_and_asks_no_more(shop, end):
    pull = shop.labelled()
    getattr(shop.github, end)("acme")
    shop.autoloop.jump(301)
    assert "uninstalled" in shop.why(pull)["reason"]
    assert shop.state(pull) == "withdrawn"

    asked = len(shop.github.requests)
    shop.autoloop.wait(3600)
    assert {each.path for each in shop.github.requests[asked:]} <= {"/app/hook/deliveries"}


@pytest.mark.parametrize("retry_after", [None, 45])
def test_a_secondary_limit_holds_only_its_installation(github, autoloop, site, shop, retry_after):
    other = Shop(github, autoloop, site, "globex/shop")
    github.faults.secondary_limit("GET", "/acme/shop/pulls/1$", retry_after=retry_after)
    pull = shop.green()
    assert other.green().merged
    assert not pull.merged

    autoloop.jump(61)
    assert pull.merged
    assert "effect.abandoned" not in [fact["fact"] for fact in shop.why(pull)["facts"]]


def test_a_pause_holds_the_merge(shop):
    shop.autoloop.cli("pause", "acme")
    pull = shop.green()
    assert "Owner acme is paused" in shop.comment(pull)
    assert "acme/shop#1" in shop.autoloop.cli("status").out

    shop.autoloop.cli("resume", "acme")
    assert shop.state(pull) == "delivered"


def test_a_handover_that_a_stop_overtakes_is_taken_back(shop):
    shop.repo.protect(merge_queue=True)
    pull = shop.labelled()

    def stop():
        pull.comment("/autoloop stop", by="maintainer")
        shop.github.webhooks.wait()

    fault = shop.github.faults.before("POST", "/graphql$", stop)
    pull.check("test")

    assert (shop.state(pull), pull.queue_entry, fault.hits) == ("withdrawn", None, 1)


def test_a_merge_queue_that_the_rules_do_not_show_is_used(shop):
    shop.repo.protect(merge_queue=True)
    shop.github.faults.answer("GET", "/rules/branches/", 200, body=[], times=None)
    pull = shop.green()
    assert "It is in GitHub's merge queue" in shop.why(pull)["reason"]

    pull.queue_entry.throw_out()
    assert shop.state(pull) == "blocked at merge"


def test_a_merge_between_two_reads_is_not_taken_for_a_closing(shop):
    shop.deploys()
    pull = shop.labelled()
    shop.autoloop.jump(5)
    shop.github.faults.answer("GET", "/pulls/1$", 200, body=pull.full_json())
    pull.merge(by="maintainer")
    shop.autoloop.wait(10)

    assert shop.state(pull) == "waiting at deploy"


def test_stop_frees_a_line_that_an_unreadable_pull_request_holds(shop):
    shop.github.faults.answer("PUT", "/pulls/1/merge", 405, times=None)
    shop.green()
    shop.github.faults.answer("GET", "/pulls/1$", 404, times=None)
    second = shop.green()
    shop.autoloop.cli("stop", "acme/shop#1")
    shop.autoloop.wait(120)

    assert second.merged
