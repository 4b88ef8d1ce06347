"""Each real program at work for the whole service: its own prompt, worktree and receipts."""

import json
import re

import pytest

from bot.agents.scripted_model import Say
from tests.agents.programs import read, real_agent
from tests.scripted import receipt

SETTINGS = "issues: {triage: {agent: triager, labels: [bug]}}"


@pytest.mark.parametrize("use", ["claude", "codex", "acp", "dsh"])
def test_it_triages_asks_and_is_resumed_after_a_restart(github, autoloop, model, use):
    def read_the_data_file(request):
        return read(use, re.findall(r"JSON file (/.+?\.json)", json.dumps(request))[-1])

    autoloop.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
    autoloop.rules(agents={"triager": real_agent(use, model)})
    autoloop.restart()
    shop = github.create_repo("acme/shop", {".github/autoloop.yml": SETTINGS}, writers=["keeper"])
    question = {"title": "Which browser?", "options": ["Firefox", "Safari"]}
    model.script(read_the_data_file, Say(receipt(ask=[question])))

    issue = shop.open_issue("The cart is empty", "It was full.", by="outsider")
    autoloop.settle()

    assert "Which browser?" in issue.app_comments[0].body
    assert "The cart is empty" not in json.dumps(model.requests[0])
    assert "The cart is empty" in model.results[0]

    autoloop.restart()
    model.script(read_the_data_file, Say(receipt(triage={"labels": ["bug"]})))
    issue.comment("/autoloop answer 2 Since Monday", by="keeper")
    autoloop.settle()

    assert "Which browser?" in json.dumps(model.requests[2])
    assert "Since Monday" in model.results[1]
    assert issue.labels == ["bug"]
