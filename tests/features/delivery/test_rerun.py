"""Reruns against GitHub: the request, its refusals, and the record of flaky checks."""

import pytest


def red(shop, name="e2e", **options):
    """Open and label a pull request whose one job has failed. Return it and its workflow run."""
    pull = shop.open(**options)
    run = pull.head.workflow(event="pull_request", branch=pull.branch)
    run.job(name, "failure")
    run.set("failure")
    pull.label("deliver", by="maintainer")
    shop.autoloop.settle()
    return pull, run


def test_a_flaky_job_is_rerun_once_and_recorded(shop, autoloop):
    shop.configure(rerun=True)
    shop.github.faults.answer("POST", "/rerun-failed-jobs", 502, after=True)

    pull, run = red(shop)
    autoloop.wait(70)
    assert (run.attempt, shop.state(pull)) == (2, "waiting at checks")

    run.job("e2e")
    run.set("success")
    assert shop.state(pull) == "delivered"
    assert "Recorded as flaky" in shop.comment(pull)
    assert "`e2e` is flaky" in autoloop.cli("why", "acme/shop#1").out
    [row] = autoloop.cli("status", "--json").json["flaky_checks"]
    assert (row["repository"], row["check"], row["times"]) == ("acme/shop", "e2e", 1)
    assert sum(each.path.endswith("/rerun-failed-jobs") for each in shop.github.requests) == 1


def test_the_bases_failure_counts_while_its_newest_commit_has_no_result(shop):
    shop.configure(rerun=True)
    shop.repo.at(shop.repo.head).check("e2e", "failure")
    shop.repo.at(shop.repo.commit()).check("e2e", "in_progress")

    pull, run = red(shop)
    assert (run.attempt, shop.state(pull)) == (1, "blocked at checks")
    assert "fails on `main` too" in shop.comment(pull)

    shop.repo.at(shop.repo.head).check("e2e")
    shop.autoloop.wait(301)
    assert run.attempt == 2


@pytest.mark.parametrize(
    ("obstacle", "reply"),
    [(None, None), ("permission", "`actions: write`"), ("age", "over a month ago")],
)
def test_retry_reruns_or_says_why_it_cannot(shop, obstacle, reply):
    if obstacle == "permission":
        shop.github.installation("acme").permissions["actions"] = "read"
    pull, run = red(shop)
    if obstacle == "age":
        run.created_at -= 31 * 24 * 3600

    pull.comment("/autoloop retry", by="maintainer")

    assert shop.state(pull) == f"{'blocked' if reply else 'waiting'} at checks"
    assert run.attempt == (1 if reply else 2)
    if reply:
        assert reply in pull.app_comments[-1].body
        assert reply in shop.comment(pull)
