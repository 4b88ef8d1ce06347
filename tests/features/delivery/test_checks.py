"""Reading CI, through HTTP. More cases are in tests/pipeline/delivery."""

import pytest


def test_a_commit_with_no_check_is_blocked_and_the_setting_is_named(shop):
    pull = shop.labelled()

    assert shop.state(pull) == "blocked at checks"
    assert "`checks: none`" in shop.comment(pull)

    shop.configure(checks="none")
    assert shop.state(pull) == "delivered"
    assert "| checks | ➖ skipped" in shop.comment(pull)


def test_our_check_of_the_settings_is_no_sign_of_ci(shop):
    pull = shop.labelled(files={".github/autoloop.yml": "deliver: {checks: none}\n"})

    assert [run.state for run in pull.head.runs("autoloop/settings")] == ["success"]
    assert "No check has reported" in shop.comment(pull)


def test_a_workflow_that_never_ran_blocks_although_it_has_no_check_run(shop):
    pull = shop.open(by="outsider")
    pull.check("fast")
    pull.workflow("ci.yml", "action_required")
    pull.label("deliver", by="maintainer")

    assert shop.state(pull) == "blocked at checks"
    assert "awaits a maintainer's approval" in shop.comment(pull)


@pytest.mark.parametrize("ruleset", [False, True])
def test_our_own_check_may_be_required(shop, ruleset):
    shop.repo.protect(checks=["test", "autoloop/deliver"], ruleset=ruleset)

    assert shop.green().merged


@pytest.mark.parametrize("ruleset", [False, True])
def test_a_check_that_github_requires_must_report(shop, ruleset):
    shop.repo.protect(checks=["slow"], ruleset=ruleset)
    pull = shop.green()

    assert "Waiting for `slow`" in shop.comment(pull)
    assert shop.merge_requests() == []


def test_a_required_check_must_come_from_the_app_that_is_named(shop):
    shop.repo.protect(checks=["test"], checks_app="trusted-ci")
    pull = shop.green()
    assert shop.state(pull) == "waiting at checks"

    pull.check("test", app="trusted-ci")
    assert shop.state(pull) == "delivered"


def test_a_green_check_that_is_being_run_again_is_waited_for(shop):
    pull = shop.open()
    pull.check("test")
    pull.check("test", "queued")
    pull.label("deliver", by="maintainer")

    assert shop.state(pull) == "waiting at checks"


def test_a_failed_check_blocks_until_a_rerun_passes(shop):
    pull = shop.open()
    run = pull.workflow()
    run.job("test", "failure")
    run.set("failure")
    pull.label("deliver", by="maintainer")
    assert f"**Blocked at checks.** `test` failed on `{pull.head_sha[:7]}`" in shop.comment(pull)
    assert (shop.our_check(pull), pull.labels) == ("failure", ["deliver"])

    run.rerun()
    assert shop.state(pull) == "waiting at checks"
    assert shop.our_check(pull) == "in_progress"

    run.job("test")
    run.set("success")
    assert shop.state(pull) == "delivered"


def test_checks_of_one_name_in_two_workflows_are_two_checks(shop):
    pull = shop.open()
    for file, state in (("linux.yml", "failure"), ("windows.yml", "success")):
        run = pull.workflow(file)
        run.job("test", state)
        run.set(state)
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "blocked at checks"

    newer = pull.workflow("linux.yml")
    newer.job("renamed")
    newer.set("success")
    assert shop.state(pull) == "delivered"


def test_a_check_that_was_skipped_for_the_draft_does_not_count(shop):
    shop.configure(checks=["e2e"])
    pull = shop.green(draft=True)
    pull.check("e2e", "skipped")
    assert shop.state(pull) == "blocked at merge"

    pull.mark_ready()
    assert shop.state(pull) == "waiting at checks"

    pull.check("e2e")
    assert shop.state(pull) == "delivered"


def test_an_empty_suite_that_stays_queued_is_ignored(shop):
    pull = shop.open()
    pull.head.suite("idle-app")
    pull.check("test")
    pull.label("deliver", by="maintainer")

    assert shop.state(pull) == "delivered"


def test_commit_statuses_are_checks_too(shop):
    pull = shop.open()
    pull.status("ci/build", "pending")
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "waiting at checks"

    pull.status("ci/build", "error")
    assert shop.state(pull) == "blocked at checks"

    pull.status("ci/build")
    assert shop.state(pull) == "delivered"


def test_a_failure_on_the_second_page_is_seen(shop):
    pull = shop.open()
    shop.github.webhooks.drop("check_run", "check_suite")
    pull.check("oldest", "failure")
    for number in range(110):
        pull.check(f"shard {number}")
    pull.label("deliver", by="maintainer")

    assert "`oldest` failed" in shop.comment(pull)


def test_a_check_that_never_ends_times_out_and_others_pass_it(shop):
    stuck = shop.open()
    stuck.check("test", "in_progress")
    stuck.label("deliver", by="maintainer")
    assert shop.green().merged

    shop.autoloop.jump(3601)
    assert shop.state(stuck) == "blocked at checks"
    assert "`deliver.timeouts.checks`" in shop.comment(stuck)

    shop.autoloop.jump(3601)
    assert "has been blocked at checks for an hour" in shop.autoloop.cli("why", "acme/shop#1").out


def test_a_lost_webhook_only_delays_it(shop):
    pull = shop.open()
    pull.check("test", "in_progress")
    pull.label("deliver", by="maintainer")
    shop.autoloop.settle()
    shop.github.webhooks.drop()
    pull.check("test")

    shop.autoloop.jump(61)
    assert pull.merged


def test_the_name_of_a_check_stays_text(shop):
    pull = shop.open(by="outsider")
    pull.check("x` @acme/all | <!-- autoloop:delivery -->\n/autoloop stop", "failure")
    pull.label("deliver", by="maintainer")

    comment = shop.comment(pull)
    assert "`x @acme/all | < !-- autoloop:delivery --> /autoloop stop` failed" in comment
    assert "`x @acme/all \\| < !--" in comment


def test_a_job_that_a_later_run_skips_still_counts(shop):
    pull = shop.open()
    for job, whole in (("failure", "failure"), ("skipped", "success")):
        run = pull.workflow()
        run.job("test", job)
        run.set(whole)
    pull.label("deliver", by="maintainer")

    assert shop.state(pull) == "blocked at checks"


def test_a_run_that_its_twin_cancelled_does_not_block(shop):
    pull = shop.open()
    pushed = pull.head.workflow(event="push", branch=pull.branch)
    pushed.job("test", "cancelled")
    pushed.set("cancelled")
    twin = pull.workflow()
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "waiting at checks"

    twin.job("test")
    twin.set("success")
    assert shop.state(pull) == "delivered"


@pytest.mark.parametrize("required", [[], ["gate"], ["gate", "autoloop/deliver"]])
@pytest.mark.parametrize("was_blocked", [False, True])
def test_a_job_that_waits_for_all_other_checks_does_not_wait_for_ours(shop, required, was_blocked):
    if required:
        shop.repo.protect(checks=required)
    pull = shop.open()
    test = pull.check("test", "failure" if was_blocked else "success")
    gate = pull.check("gate", "in_progress")
    pull.label("deliver", by="maintainer")
    shop.autoloop.settle()
    test.set("success")
    shop.autoloop.wait(30)

    ours = [run.state for run in pull.head.runs("autoloop/deliver")]
    after_a_block = "in_progress" if "autoloop/deliver" in required else "neutral"
    assert ours[-1:] == ([after_a_block] if was_blocked else [])

    gate.set("success")
    assert (shop.state(pull), shop.our_check(pull)) == ("delivered", "success")


def test_a_run_for_another_pull_request_of_the_branch_replaces_no_failure(shop):
    shop.repo.branch("old")
    pull = shop.open(by="outsider")
    failed = pull.workflow()
    failed.job("test", "failure")
    failed.set("failure")
    other = shop.repo.open_pull_request(by="outsider", fork=True, branch=pull.branch, base="old")
    assert other.head_sha == pull.head_sha
    passed = other.workflow()
    passed.job("test")
    passed.set("success")
    other.close(by="outsider")
    pull.label("deliver", by="maintainer")
    assert shop.state(pull) == "blocked at checks"

    failed.rerun()
    failed.job("test")
    failed.set("success")
    assert shop.state(pull) == "delivered"


def test_a_run_that_githubs_search_does_not_list_yet_is_awaited(shop):
    pull = shop.open()
    run = pull.workflow()
    run.indexed = False
    run.job("build")
    pull.label("deliver", by="maintainer")

    assert shop.state(pull) == "waiting at checks"
