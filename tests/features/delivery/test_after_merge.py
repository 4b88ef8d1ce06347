"""Deploy, live and the stopped line, through HTTP. More cases are in tests/pipeline/delivery."""

import pytest


@pytest.fixture
def merged(shop):
    shop.deploys()
    return shop.green(files={"app.py": "price = 2\n"})


@pytest.fixture
def failed(shop, merged):
    shop.repo.deploy(merged.merge_sha, "failure")
    assert shop.state(merged) == "failed at deploy"
    return merged


def test_a_descendant_proves_all_that_it_contains(shop):
    shop.deploys(in_flight=2)
    first, second, third = shop.green(), shop.green(), shop.green()
    assert not third.merged

    shop.repo.deploy(first.merge_sha)
    shop.release(second.merge_sha)
    assert [shop.why(pull)["proof"] for pull in (first, second)] == ["live", "live"]


def test_other_commits_and_environments_are_no_deploy(shop, merged):
    shop.repo.deploy(merged.merge_sha, environment="staging")
    shop.repo.deploy(merged.base_sha)
    shop.repo.deploy(merged.head_sha)

    assert shop.state(merged) == "waiting at deploy"


def test_the_time_out_pauses_while_a_deploy_awaits_approval(shop, merged):
    shop.autoloop.jump(20 * 60)
    deployment = shop.repo.deploy(merged.merge_sha, "waiting")
    shop.autoloop.settle()
    shop.autoloop.jump(5 * 3600)
    assert "awaits a reviewer's approval" in shop.comment(merged)

    deployment.set("in_progress")
    shop.autoloop.settle()
    shop.autoloop.jump(5 * 60)
    assert shop.state(merged) == "waiting at deploy"

    shop.autoloop.jump(6 * 60)
    assert shop.state(merged) == "failed at deploy"


def test_a_workflow_deploys_unless_it_is_skipped_or_a_pull_requests(shop):
    shop.repo.commit({".github/workflows/deploy.yml": "on: push\n"})
    shop.configure(deploy={"workflow": "deploy.yml"})
    pull = shop.green()
    commit = shop.repo.at(pull.merge_sha)
    commit.workflow("deploy.yml", "skipped")
    commit.workflow("deploy.yml", "success", event="pull_request")
    commit.workflow("ci.yml", "success")
    assert "so it is not deployed" in shop.comment(pull)

    commit.workflow("deploy.yml", "success")
    assert shop.why(pull)["proof"] == "deployed"


def test_a_workflow_that_does_not_exist_is_named(shop):
    shop.configure(deploy={"workflow": "deplyo.yml"})

    assert "There is no workflow `deplyo.yml`" in shop.comment(shop.green())


@pytest.mark.parametrize("form", ["{short}", "v1.4.1", "v1.4.2"])
def test_a_version_is_resolved_to_a_commit(shop, merged, form):
    later = shop.repo.commit()
    shop.repo.tag("v1.4.1", later)
    shop.repo.tag("v1.4.2", later, annotated=True)
    shop.repo.deploy(later)
    shop.site.version = form.format(short=later[:7])
    shop.autoloop.wait(55)

    assert shop.why(merged)["proof"] == "live"


def test_what_names_no_commit_is_no_proof(shop, merged):
    for name in ("abcdef1", "v2.0.0"):
        shop.repo.branch(name)
    shop.repo.deploy(merged.merge_sha)
    for version in ("main", "latest", merged.merge_sha[:6], "abcdef1", "v2.0.0"):
        shop.site.version = version
        shop.autoloop.wait(55)

        assert shop.state(merged) == "waiting at live"
        assert f"shows `{version}`" in shop.why(merged)["reason"]


def test_live_needs_no_deploy_step(shop):
    shop.configure(live={"url": shop.site.url, "header": "X-Version"})
    pull = shop.green()
    shop.site.version = pull.merge_sha
    shop.autoloop.wait(55)

    assert shop.why(pull)["proof"] == "live"
    assert "| deploy | ➖ skipped" in shop.comment(pull)


def test_the_last_answer_is_reported(shop, merged):
    shop.site.version = lambda: (502, "")
    shop.repo.deploy(merged.merge_sha)
    shop.autoloop.settle()
    shop.autoloop.jump(601)

    assert shop.state(merged) == "failed at live"
    assert "The endpoint answered 502" in shop.comment(merged)


def test_a_private_address_is_probed_only_if_the_operator_lists_it(shop):
    del shop.autoloop.env["AUTOLOOP_PRIVATE_HOSTS"]
    shop.autoloop.restart()
    shop.configure(live={"url": shop.site.url})

    assert "AUTOLOOP_PRIVATE_HOSTS" in shop.comment(shop.green())
    assert shop.site.probes == 0


@pytest.mark.parametrize("live", [True, False])
def test_a_change_to_docs_alone_is_delivered_once_merged(shop, live):
    shop.deploys(skip_deploy_paths=["docs/**"], **({} if live else {"live": False}))
    shop.repo.deploy()
    pull = shop.green(files={"docs/prices.md": "Cheap.\n"})
    shop.autoloop.wait(55)

    assert shop.why(pull)["proof"] == "merged"


@pytest.mark.parametrize("renamed", [False, True])
def test_the_skip_is_judged_on_the_whole_difference_from_what_is_live(shop, renamed):
    shop.deploys(skip_deploy_paths=["docs/**"])
    if not renamed:
        shop.repo.commit({"app.py": "price = 5\n"})
    pull = shop.green(files={"docs/app.py": "price = 1\n"} | ({"app.py": None} if renamed else {}))
    shop.autoloop.wait(130)

    assert shop.state(pull) == "waiting at deploy"


def test_a_failed_deploy_stops_the_line_until_a_person_releases_it(shop, failed):
    behind = shop.green()
    assert "The line for `main` is stopped, since #1 failed" in shop.comment(behind)
    assert failed.labels == []
    assert "/autoloop answer Q1 2" in failed.app_comments[-1].body

    failed.comment("/autoloop answer 3", by="outsider")
    assert shop.state(behind) == "blocked at merge"

    failed.comment("/autoloop answer 3", by="maintainer")
    assert (shop.state(behind), shop.state(failed)) == ("waiting at deploy", "failed at deploy")
    assert "maintainer released the line" in shop.comment(failed)


def test_a_second_failure_asks_again(shop, failed):
    failed.comment("/autoloop answer 1", by="maintainer")
    shop.autoloop.settle()
    shop.repo.deploy(failed.merge_sha, "error")

    assert shop.state(failed) == "failed at deploy"
    assert "### Q2" in failed.app_comments[-1].body


def test_a_revert_passes_the_stopped_line_and_the_original_stays_failed(shop, failed):
    behind = shop.green()
    failed.comment("/autoloop answer 2", by="maintainer")
    assert "add `deliver` to #3" in shop.comment(failed)
    revert = shop.repo.issues[3]
    revert.check("test")
    shop.autoloop.settle()
    assert not revert.merged

    revert.label("deliver", by="maintainer")
    assert (shop.state(revert), behind.merged) == ("waiting at deploy", False)
    assert shop.repo.read("app.py") == "price = 1\n"

    shop.release(revert.merge_sha)
    assert (shop.state(revert), shop.state(failed)) == ("delivered", "failed at deploy")
    assert behind.merged


def test_a_revert_that_is_closed_or_impossible_asks_again(shop, failed):
    failed.comment("/autoloop answer 2", by="maintainer")
    shop.autoloop.settle()
    shop.repo.issues[2].close(by="maintainer")
    shop.autoloop.settle()
    assert "The revert #2 was closed" in failed.app_comments[-1].body

    shop.repo.commit({"app.py": "price = 9\n"})
    failed.comment("/autoloop answer 2", by="maintainer")
    shop.autoloop.settle()
    assert "later commits changed" in failed.app_comments[-1].body


def test_a_later_commit_going_live_releases_the_line(shop, failed):
    behind = shop.green()
    shop.site.version = shop.repo.commit()
    shop.autoloop.wait(55)

    assert (shop.state(failed), behind.merged) == ("failed at deploy", True)
    assert "Closed with no answer" in failed.app_comments[-1].body


def test_a_run_that_another_workflow_started_proves_no_deploy(shop):
    shop.repo.commit({".github/workflows/deploy.yml": "on: workflow_run\n"})
    shop.configure(deploy={"workflow": "deploy.yml"})
    pull = shop.green()
    shop.repo.at(pull.merge_sha).workflow("deploy.yml", "success", event="workflow_run")

    assert shop.why(pull)["proof"] == "merged"
