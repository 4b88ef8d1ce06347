"""Reverts, by people and by autoloop, and the issues that hang on them. Through HTTP."""

import pytest

OLD, NEW = {"app.py": "price = 1\n"}, {"app.py": "price = 2\n"}


def said(issue):
    return [comment.body.partition("\n")[0] for comment in issue.app_comments]


def test_a_change_that_was_reverted_before_it_ever_ran(shop):
    shop.deploys()
    pull, behind = shop.green(files=NEW), shop.green()
    revert = shop.repo.commit(OLD, by="maintainer", message="Tidy up")
    shop.release(revert)

    told = shop.why(pull)
    assert (told["status"], told["proof"], told["stops_line"]) == ("failed", None, False)
    assert f"maintainer reverted it in `{revert[:7]}`" in shop.comment(pull)
    assert (pull.labels, behind.merged) == ([], True)


def test_a_fix_is_announced_survives_an_edit_and_is_taken_back_by_a_revert(shop):
    shop.deploys()
    issue, earlier = shop.repo.open_issue(by="reporter"), shop.repo.open_issue(by="reporter")
    with shop.github.clock.earlier(3600):
        earlier.close(by="maintainer")
    pull = shop.green(files=NEW, body=f"Fixes #{issue.number}, and fixes #{earlier.number} too.")
    assert (issue.state, said(issue)) == ("closed", [])

    shop.release(shop.repo.commit({"app.py": "price = 3\n"}, message=f"Revert #{pull.number}"))
    assert (shop.why(pull)["proof"], shop.why(pull)["taken_back"]) == ("live", None)
    assert said(issue) == [f"The fix for this, #{pull.number}, is live."]

    shop.release(shop.repo.commit(OLD, by="writer"))
    assert (shop.state(pull), shop.why(pull)["taken_back"]) == ("delivered", "reverted")
    assert (pull.labels, issue.state) == ([], "open")
    assert "writer reverted it" in said(issue)[1]
    assert (earlier.state, said(earlier)) == ("closed", [])
    assert shop.autoloop.cli("verify").status == 0


def soak(shop, **more):
    live = {"url": shop.site.url, "field": "commit", "soak": "5m"}
    shop.deploys(live=live, on_failure="revert", **more)


def turn_to_500s(shop):
    shop.site.version = lambda: (500, "")
    shop.autoloop.wait(45)


def test_a_deploy_turns_to_500s_in_its_soak_is_reverted_and_reopens_its_issue(shop):
    soak(shop, in_flight=2)
    issue = shop.repo.open_issue(by="reporter")
    pull = shop.green(files=NEW, body=f"Closes #{issue.number}")
    other = shop.green(files={"cart.py": "items = []\n"})
    shop.release(other.merge_sha)
    turn_to_500s(shop)

    revert = shop.repo.pull_requests[-1]
    assert (revert.title, revert.labels) == (f"Revert #{pull.number}, #{other.number}", [])
    assert f"#{revert.number} reverts this" in shop.comment(pull)
    assert any("@writer" in line for line in said(pull))
    assert not revert.merged

    revert.check("test")
    assert shop.state(revert) == "waiting at deploy"
    assert (shop.repo.read("app.py"), shop.repo.read("cart.py")) == (OLD["app.py"], None)

    shop.release(revert.merge_sha)
    assert (shop.why(pull)["status"], shop.why(pull)["stops_line"]) == ("failed", False)
    assert (issue.state, len(said(issue))) == ("open", 1)
    assert shop.autoloop.cli("verify").status == 0


def test_a_writers_push_that_adds_to_the_revert_withdraws_it(shop):
    soak(shop)
    pull = shop.green(files=NEW)
    shop.release(pull.merge_sha)
    turn_to_500s(shop)

    revert = shop.repo.pull_requests[-1]
    shop.repo.commit({"extra.py": "more = 1\n"}, by="writer", branch=revert.branch)
    revert.check("test")
    assert (shop.state(revert), revert.merged) == ("withdrawn", False)
    assert "no longer undo exactly" in pull.app_comments[-1].body


def test_a_deploy_that_begins_while_the_revert_runs_its_checks_withdraws_it(shop):
    soak(shop)
    pull = shop.green(files=NEW)
    shop.release(pull.merge_sha)
    turn_to_500s(shop)

    revert = shop.repo.pull_requests[-1]
    shop.repo.deploy(shop.repo.commit({"fix.py": "mended = True\n"}), "in_progress")
    revert.check("test")
    assert (shop.state(revert), revert.merged) == ("withdrawn", False)
    assert "is under way" in pull.app_comments[-1].body


def test_somebody_elses_pull_request_on_the_reverts_branch_is_not_delivered(shop):
    soak(shop, never_revert=["app.py"])
    pull = shop.green(files=NEW)
    shop.release(pull.merge_sha)
    theirs = shop.open(files=OLD, branch=f"autoloop/revert-{pull.number}")
    theirs.check("test")
    turn_to_500s(shop)

    assert not theirs.merged
    assert f"#{theirs.number} is using the branch" in pull.app_comments[-1].body


@pytest.mark.parametrize(
    ("files", "is_deploying", "cause"),
    [
        ({"migrations/1.sql": None, "old/1.sql": "create;\n"}, False, "`migrations/1.sql`"),
        (OLD, False, "is a revert itself"),
        ({"cart.py": "items = []\n"}, True, "is under way"),
    ],
)
def test_it_asks_where_git_or_the_deploys_speak_against_a_revert(shop, files, is_deploying, cause):
    shop.repo.commit({"migrations/1.sql": "create;\n", "migrations/2.sql": "alter;\n"})
    shop.repo.commit(NEW)
    soak(shop, never_revert=["migrations/**"])
    pull = shop.green(files=files)
    shop.release(pull.merge_sha)
    if is_deploying:
        shop.repo.deploy(shop.repo.commit(), "in_progress")
    turn_to_500s(shop)

    assert shop.repo.pull_requests == [pull]
    assert cause in pull.app_comments[-1].body
    assert "reverts it (recommended)" in pull.app_comments[-1].body


def test_one_revert_serves_a_wave_and_it_asks_again_if_that_goes_into_another_branch(shop):
    shop.deploys(in_flight=2)
    first, last = shop.green(files=NEW), shop.green(files={"cart.py": "items = []\n"})
    shop.repo.deploy(last.merge_sha, "failure")
    shop.autoloop.settle()
    last.comment("/autoloop answer Q1 2", by="maintainer")
    shop.autoloop.settle()

    [revert] = shop.repo.pull_requests[2:]
    assert f"to #{revert.number}" in shop.comment(first)
    shop.repo.branch("next")
    revert.change_base("next", by="maintainer")
    revert.merge(by="maintainer")
    shop.autoloop.settle()
    assert "went into another branch" in last.app_comments[-1].body
    assert f"The question on #{last.number}" in shop.comment(first)
