"""Reverts, by people and by autoloop, and the issues that hang on them. Through HTTP."""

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
