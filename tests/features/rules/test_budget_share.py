"""Rules that use up their budgets leave the other work its own."""

import pytest

from tests.features.rules.shop import Shop, rule
from tests.scripted import ScriptedAgent


@pytest.mark.parametrize("budget", ["runsPerDay", "runsPerRepoPerHour"])
def test_an_issue_is_triaged_after_a_rule_has_used_up_a_budget(github, autoloop, tmp_path, budget):
    shop = Shop(autoloop, tmp_path)
    settings = {".github/autoloop.yml": "issues: {triage: {agent: triager}}"}
    repo = github.create_repo("acme/shop", settings, writers=["maintainer"])
    triager = ScriptedAgent(tmp_path / "triager").says("Seen.")
    shop.hub.jump(-shop.hub.now() % 86400 + 60)
    shop.rules(rule(repo="acme/shop"), agents={"triager": triager.settings}, budgets={budget: 1})
    shop.agent.says("Nothing new.")
    shop.send()
    [held] = shop.runs(shop.send())

    repo.open_issue(by="maintainer")
    shop.hub.settle()

    assert (held["state"], len(shop.agent.given), len(triager.given)) == ("queued", 1, 1)
