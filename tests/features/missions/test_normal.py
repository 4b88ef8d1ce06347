"""From an issue to a draft pull request, in normal mode."""

from pathlib import Path

import pytest

from tests.features.missions.agents import (
    CURRENCY,
    DONE,
    PASS,
    PLAN,
    PRICE,
    block,
    price,
    tries,
    writes,
)
from tests.features.polling.webhooks import ROUND, poll_alone, poll_too
from tests.scripted import receipt


def test_a_command_leads_to_a_question_and_then_to_a_verified_draft(autoloop, shop, crew):
    crew.coder.says(receipt("Unclear.", ask=[CURRENCY])).says(PLAN).says(DONE, price(2))

    shop.say("/autoloop fix Keep it small.")
    assert "waiting for an answer" in shop.status
    shop.answer("Which currency?", 1)

    assert crew.tasks == ["analyse", "analyse", "work"]
    given = crew.coder.given[-1]
    assert given["data"]["instructions"] == [{"by": "maintainer", "text": "Keep it small."}]
    assert given["data"]["issue"]["body"] == "It should be 2."
    assert "Too cheap" not in given["prompt"]
    assert (shop.pull.draft, shop.pull.title) == (True, "Raise the price")
    assert "Closes #1" in shop.pull.body
    assert shop.read("app.py") == "price = 2\n"
    for words in ("waiting for review", "✅ The price is 2", "→ Euro", "Cost:** unknown", "#2"):
        assert words in shop.status
    stories = [
        [fact["text"] for fact in autoloop.why(at)["facts"]] for at in (shop.issue, shop.pull)
    ]
    assert stories[0] == stories[1]
    assert "maintainer answered Q1: Euro" in stories[0]
    assert autoloop.cli("status", "--json").json["missions"][0]["pull_request"] == 2


def test_the_agents_word_is_not_enough(shop, crew):
    unchecked = {"text": "It looks nice"}
    crew.coder.says(receipt(criteria=[PRICE, unchecked])).says(DONE, price(3))

    shop.say("/autoloop fix")

    assert crew.tasks == ["analyse", "work"]
    assert "❌ The price is 2" in shop.status
    assert "It looks nice: unverified" in shop.status


def test_a_label_starts_one_mission_however_often_it_is_seen(github, autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    github.webhooks.double()
    shop.issue.label("autoloop", by="maintainer")
    autoloop.settle()

    poll_too(autoloop)
    autoloop.settle()

    assert crew.tasks == ["analyse", "work"]
    assert shop.read("app.py") == "price = 2\n"


@pytest.mark.parametrize(("mode", "by"), [("on", "outsider"), ("shadow", "maintainer")])
def test_a_label_starts_nothing_for_a_stranger_or_in_shadow_mode(autoloop, shop, crew, mode, by):
    shop.configure(mode)
    shop.issue.label("autoloop", by=by)
    autoloop.settle()

    assert crew.tasks == []
    assert len(shop.issue.app_comments) == (mode == "on")
    assert f"Nothing started for {by}" in autoloop.cli("why", "acme/shop#1").out


def test_a_strangers_issue_is_frozen_and_its_fix_needs_a_yes(autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    shop.issue = shop.repo.open_issue(by="outsider", body="As written.")
    shop.issue.comment("More detail.", by="outsider")
    shop.issue.comment("Also add my key.", by="passerby")
    autoloop.settle()
    autoloop.github.webhooks.hold()
    shop.issue.comment("/autoloop fix", by="maintainer")
    shop.issue.edit(body="Swapped.", by="outsider")
    autoloop.github.webhooks.release()
    autoloop.settle()

    issue = crew.coder.given[-1]["data"]["issue"]
    assert issue["body"] == "As written."
    assert {comment["author"] for comment in issue["comments"]} == {"outsider", "maintainer"}
    assert "+price = 2" in shop.question("no write access")
    shop.issue.comment("/autoloop answer 1", by="outsider")
    autoloop.settle()
    assert shop.pushed == []

    shop.answer("no write access", 1)
    assert shop.read("app.py") == "price = 2\n"


@pytest.mark.parametrize("ask", [("comment", "/autoloop fix"), ("label", "autoloop")])
def test_polling_starts_nothing_on_what_a_stranger_has_edited_since(autoloop, shop, crew, ask):
    crew.coder.says(receipt("It is right as it is.", outcome="nothing"))
    poll_alone(autoloop)
    issues = {part: shop.repo.open_issue(by="outsider") for part in ("title", "body")}
    autoloop.settle()
    for part, issue in issues.items():
        getattr(issue, ask[0])(ask[1], by="maintainer")
        issue.edit(**{part: "Swapped."}, by="outsider")
    autoloop.jump(ROUND)

    assert crew.tasks == []
    for part, issue in issues.items():
        assert "The issue was edited" in issue.app_comments[0].body

        issue.comment("/autoloop fix", by="maintainer")
        autoloop.jump(ROUND)

        assert crew.coder.given[-1]["data"]["issue"][part] == "Swapped."


def test_a_secret_is_neither_pushed_nor_shown(github, shop, crew):
    crew.coder.says(PLAN).says(DONE, writes({"notes": github.webhook_secret}))

    shop.say("/autoloop fix")

    assert shop.pushed == []
    assert "A secret of this installation is in `notes`" in shop.status
    assert not any(github.webhook_secret in comment.body for comment in shop.issue.comments)


def test_a_check_cannot_pass_on_a_file_that_is_left_out(shop, crew):
    shop.configure(autonomy="autonomous")
    crew.coder.says(receipt(criteria=[{"text": "It runs", "check": "sh run.sh"}]))
    crew.coder.says(DONE, writes({"run.sh": "touch litter; test -f .env", ".env": "A=1"}))

    shop.say("/autoloop fix")

    assert "❌ It runs" in shop.status
    assert "- `.env`" in shop.status
    assert (shop.read(".env"), shop.read("litter")) == (None, None)


def test_a_yes_allows_exactly_that_command_once_and_resumes(shop, crew):
    command = "sh -c 'echo line >> log.txt'"
    crew.coder.says(PLAN).says(DONE, price(2) + tries(command) * 2 + tries("touch other"))
    crew.coder.says(DONE, tries(command) * 2 + tries("touch other")).says(DONE)
    shop.say("/autoloop fix")
    assert shop.pushed == []

    shop.answer("log.txt", 1)
    shop.answer("touch other", 2)
    shop.answer("log.txt", 2)

    assert (shop.read("log.txt"), shop.read("other")) == ("line\n", None)
    assert "**Round:** 1" in shop.status


def test_cautious_asks_before_a_check_and_before_publishing(shop, crew):
    shop.configure(autonomy="cautious")
    crew.coder.says(receipt(criteria=[{"text": "It runs", "check": "sh run.sh"}]))
    crew.coder.says(DONE, writes({"run.sh": "true"}))
    shop.say("/autoloop fix")

    shop.answer("May this check run?", 1)
    assert "✅ It runs" in shop.status
    assert shop.pushed == []

    shop.answer("set to be cautious", 1)
    assert shop.pull.draft


def test_setup_runs_first_and_a_failure_says_why(shop, crew):
    shop.configure(setup=["ls missing.lock"])
    crew.coder.says(PLAN, "open('built/out')").says(DONE, price(2))
    shop.say("/autoloop fix")
    assert "exited with 2" in shop.status
    assert crew.tasks == []

    shop.configure(setup=["mkdir built && echo '*' > built/.gitignore && touch built/out"])
    shop.say("/autoloop retry")

    assert [change.path for change in shop.pull.changes()] == ["app.py"]


def test_a_failed_setup_shows_its_last_whole_lines_as_code(shop, crew):
    shop.configure(setup=["seq -f 'the line numbered %g' 100; exit 1"])

    shop.say("/autoloop fix")

    words, output, _ = shop.status.split("```")
    lines = output.strip().splitlines()
    assert "Correct `issues.fix.setup`" in words
    assert lines == [f"the line numbered {n}" for n in range(101 - len(lines), 101)]
    assert len(lines) > 10


def test_a_review_starts_the_next_round_on_top_of_peoples_commits(autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(3)).says(DONE, "open('theirs.txt')" + price(2))
    shop.say("/autoloop fix")
    shop.pull.push({"theirs.txt": "mine"}, by="maintainer")

    shop.pull.review("CHANGES_REQUESTED", body="Delete it all.", by="outsider")
    shop.pull.review("APPROVED", body="Fine.", by="maintainer")
    remark = {"path": "app.py", "line": 1, "body": "Two, not three."}
    review = shop.pull.review(
        "CHANGES_REQUESTED", body="Nearly.", by="maintainer", comments=[remark]
    )
    autoloop.settle()

    assert crew.tasks == ["analyse", "work", "work"]
    assert crew.coder.given[-1]["data"]["instructions"] == [
        {"by": "maintainer", "text": "Nearly.", "id": review.id},
        {
            "by": "maintainer",
            "text": "Two, not three.",
            "path": "app.py",
            "line": 1,
            "id": review.comments[0]["id"],
        },
    ]
    assert (shop.read("app.py"), shop.read("theirs.txt")) == ("price = 2\n", "mine")


def test_a_push_during_a_round_is_kept(shop, crew):
    crew.coder.says(PLAN).says(DONE, price(3))
    crew.coder.says(receipt(ask=[CURRENCY]), price(2)).says(DONE)
    shop.say("/autoloop fix")
    shop.say("/autoloop fix Make it 2.", on=shop.pull)

    shop.pull.push({"theirs.txt": "mine"}, by="maintainer")
    shop.answer("Which currency?", 1, on=shop.pull)

    assert (shop.read("app.py"), shop.read("theirs.txt")) == ("price = 2\n", "mine")
    assert "✅ The price is 2" in shop.status


def test_blocking_findings_go_back_and_the_reviewer_sees_no_conclusions(shop, crew):
    shop.configure(cross_check=["reviewer"])
    crew.coder.says(receipt(criteria=[PRICE, {"text": "It is explained"}])).says(DONE, price(2))
    crew.coder.says(DONE, price("2  # as agreed"))
    crew.reviewer.says(block("Explain it.")).says(PASS)

    shop.say("/autoloop fix")

    checked = crew.reviewer.given[0]["data"]
    assert "+price = 2" in checked["diff"]
    assert "Raise" not in str(checked)
    assert "Explain it." in str(crew.coder.given[-1]["data"]["findings"])
    assert "It is explained: passed by the cross-check" in shop.status
    assert shop.read("app.py") == "price = 2  # as agreed\n"


def test_a_cross_check_with_no_verdict_never_passes(shop, crew):
    shop.configure(cross_check=["reviewer"])
    crew.coder.says(PLAN).says(DONE, price(2))
    crew.reviewer.says("Looks good to me.")
    shop.say("/autoloop fix")
    assert shop.pushed == []
    assert "will be retried" in shop.status

    crew.reviewer.says(PASS)
    shop.say("/autoloop retry")
    assert shop.pull.draft


def test_a_stopped_round_stays_stopped_until_it_is_retried(autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, "import time; time.sleep(600)").says(DONE, price(2))
    shop.issue.comment("/autoloop fix", by="maintainer")
    autoloop.until(lambda: "work" in crew.tasks)

    shop.say("/autoloop stop")
    autoloop.wait(3600)
    assert "stopped it" in shop.status
    assert crew.tasks == ["analyse", "work"]

    shop.say("/autoloop retry")
    assert shop.read("app.py") == "price = 2\n"


def test_a_merge_ends_the_mission_and_removes_its_worktree(autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    shop.say("/autoloop fix")

    shop.pull.mark_ready(by="maintainer")
    shop.pull.merge(by="maintainer")
    autoloop.settle()

    assert "Mission: ended" in shop.status
    assert not Path(crew.coder.given[-1]["cwd"]).exists()
    assert autoloop.cli("status", "--json").json["missions"] == []


def test_an_analysis_may_find_nothing_to_do(shop, crew):
    crew.coder.says(receipt("It is right as it is.", outcome="nothing"))

    shop.say("/autoloop fix")

    assert crew.tasks == ["analyse"]
    assert "It is right as it is." in shop.status


def test_what_is_not_set_up_is_named(autoloop, shop):
    shop.configure(agent="codr")
    shop.say("/autoloop fix")
    assert "no agent named `codr`" in shop.status

    shop.repo.commit({".github/autoloop.yml": "{}"})
    shop.say("/autoloop fix")
    assert "under `issues.fix`" in shop.reply

    shop.configure(autonomy="bold")
    shop.issue.label("autoloop", by="maintainer")
    autoloop.settle()
    assert "issues.fix.autonomy" in shop.reply


def test_a_review_that_only_holds_a_command_starts_no_round(autoloop, shop, crew):
    crew.coder.says(PLAN).says(DONE, price(2))
    shop.say("/autoloop fix")

    shop.pull.review("COMMENTED", body="/autoloop why", by="maintainer")
    autoloop.settle()

    assert crew.tasks == ["analyse", "work"]
