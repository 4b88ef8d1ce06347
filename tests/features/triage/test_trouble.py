"""Agents that misbehave, and budgets that run out."""

import pytest

from bot.agents.scripted_model import FailRequest, Say, ScriptedModel
from tests.agents.programs import real_agent
from tests.features.triage.repository import HOUR, cards, opened, question, runs, said
from tests.scripted import receipt

VERDICT = receipt(triage={"labels": ["bug"]})


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        ("", "sys.exit('Out of memory.')", "exited with code 1: Out of memory."),
        ("", "while True: print('and on ' * 1000)", "output"),
        ("", "import time; time.sleep(600)", "timed out"),
        ("", r"sys.stdout.buffer.write(b'\xff')", "not valid UTF-8"),
        ("Looks like a bug.", "", "no fenced `autoloop` block"),
        (receipt(outcome="done"), "", "no result for the triage"),
    ],
    ids=["crash", "endless", "hang", "bytes", "prose", "no verdict"],
)
def test_a_bad_run_fails_with_its_cause_and_is_retried(
    autoloop, shop, triager, message, code, cause
):
    if "sleep" in code:
        autoloop.rules(agents={"triager": triager.settings | {"timeout": 0.001}})
    triager.says(message, code)
    issue = opened(autoloop, shop)
    [run] = runs(autoloop)
    assert (run["held"], cause in run["summary"], issue.labels) == ("retry", True, [])

    autoloop.rules(agents={"triager": {"use": "command", "command": ["printf", "%s", VERDICT]}})
    autoloop.jump(5 * 60)

    assert issue.labels == ["bug"]


def test_after_the_tenth_failure_a_person_is_asked_on_the_issue(autoloop, shop, triager):
    triager.says(code="sys.exit(3)")
    issue = opened(autoloop, shop)
    for _ in range(12):
        autoloop.jump(HOUR)
    [comment] = said(autoloop, issue)
    assert ("has failed 10 times" in comment, len(triager.given)) == (True, 10)

    triager.says(VERDICT)
    issue.comment("/autoloop retry", by="maintainer")
    autoloop.settle()

    assert (issue.labels, cards(autoloop)) == (["bug"], [])


def test_a_missing_program_pauses_its_agent_until_the_rules_are_mended(autoloop, shop, labeller):
    autoloop.rules(agents={"triager": {"use": "command", "command": ["no-such-program"]}})
    autoloop.restart()  # An edit that the service notices late would end the pause.
    issue = opened(autoloop, shop)
    [card] = cards(autoloop)
    assert "no-such-program" in card["text"]

    autoloop.rules(agents={"triager": labeller.settings})

    assert autoloop.until(lambda: issue.labels) == ["bug"]


def test_an_expired_key_pauses_the_agent_and_a_person_is_told_at_once(autoloop, shop):
    with ScriptedModel(FailRequest(401, "invalid x-api-key")) as model:
        autoloop.rules(agents={"triager": real_agent("claude", model)})
        autoloop.restart()
        issues = [opened(autoloop, shop), opened(autoloop, shop)]
        autoloop.jump(HOUR)
        [card] = cards(autoloop)
        assert card["title"] == "The agent triager can't run, and is paused"
        assert [run["attempts"] for run in runs(autoloop)] == [1, 0]

        model.script(Say(VERDICT), Say(VERDICT))
        autoloop.cli("answer", card["id"], 1)
        autoloop.settle()

    assert [issue.labels for issue in issues] == [["bug"], ["bug"]]


def test_after_a_usage_limit_the_run_goes_on_by_itself_in_the_same_session(autoloop, shop):
    limit = FailRequest(400, "You've hit your usage limit. Try again in 30 minutes.")
    with ScriptedModel(limit) as model:
        autoloop.rules(agents={"triager": real_agent("claude", model)})
        autoloop.restart()
        issue = opened(autoloop, shop)
        [card] = cards(autoloop)
        assert "goes on by itself" in card["text"]

        model.script(Say(VERDICT))
        autoloop.jump(HOUR)
        autoloop.settle()

    assert (issue.labels, cards(autoloop)) == (["bug"], [])
    assert "An error cut your last turn short" in str(model.requests[-1])


def test_a_token_in_an_agents_output_reaches_no_comment_log_or_store(
    github, autoloop, shop, triager, caplog
):
    token = github.token("acme")
    told = {"triage": {"comment": f"Use {token}"}, "ask": [question(text=token)]}
    triager.says(code=f"sys.exit('Refused: {token}')").says(receipt(f"Found {token}", **told))

    issue = opened(autoloop, shop)
    autoloop.jump(5 * 60)

    kept = [file.read_bytes() for file in autoloop.home.rglob("*") if file.is_file()]
    texts = [*said(autoloop, issue), caplog.text, autoloop.cli("why", "acme/shop#1").out]
    assert (len(issue.comments), "Refused" in texts[-1]) == (2, True)
    for part in token.split("."):
        assert not any(part.encode() in each for each in (*kept, *map(str.encode, texts)))


def test_one_person_who_opens_200_issues_gets_five_runs_an_hour(autoloop, shop, labeller):
    issues = [shop.open_issue(f"Fault {n}", by="outsider") for n in range(200)]
    autoloop.settle()
    assert sum(bool(issue.labels) for issue in issues) == 5
    assert opened(autoloop, shop, by="bystander").labels == ["bug"]

    autoloop.jump(HOUR)

    assert sum(bool(issue.labels) for issue in issues) == 10
    assert [card["title"] for card in cards(autoloop)] == [
        "`budgets.runsPerAuthorPerHour` (5) for outsider is used up"
    ]


def test_work_over_the_days_dollars_waits_until_they_are_raised(autoloop, shop):
    with ScriptedModel(Say(VERDICT), Say(VERDICT)) as model:
        agents = {"triager": real_agent("claude", model)}
        autoloop.rules(agents=agents, budgets={"usdPerDay": 0.000001})
        first, second = (opened(autoloop, shop, by="maintainer") for _ in range(2))

        status = autoloop.cli("status", "--json").json
        assert (first.labels, second.labels, status["runs"][0]["held"]) == (["bug"], [], "budget")
        [spent] = status["spending"]
        assert (spent["agent"], spent["repository"], spent["runs"]) == ("triager", "acme/shop", 1)
        assert spent["usd"] > 0

        autoloop.rules(agents=agents)
        autoloop.settle()

    assert second.labels == ["bug"]


def test_a_cost_that_the_agent_does_not_report_shows_as_unknown(autoloop, shop, labeller):
    opened(autoloop, shop)

    assert autoloop.cli("status").out.split()[-5:] == ["triager", "acme/shop", "1", "unknown", "1"]
