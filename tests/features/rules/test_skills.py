"""A rule's agent gets the operator's skill, and the instructions of its `cwd`."""

import pytest

from bot.agents.scripted_model import Say, ScriptedModel
from tests.agents.programs import real_agent
from tests.agents.turns import shell
from tests.features.rules.shop import rule
from tests.needs import need_program

READ_THE_SKILL = """cat "$(echo "$1" | sed -n 's/.*first read \\(.*SKILL.md\\).*/\\1/p')" """


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    return tmp_path / "home"


def write(file, text):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(text)


@pytest.mark.parametrize("place", [".claude/skills", ".codex/skills"])
def test_a_skill_in_the_operators_home_can_be_read(shop, home, place):
    need_program("bwrap")
    write(home / place / "on-call/SKILL.md", "Restart the till.")
    shop.hub.env["AUTOLOOP_SANDBOX"] = "bubblewrap"
    shop.hub.restart()
    shop.rules(rule(skill="on-call"), agents={"worker": shell(READ_THE_SKILL, "{prompt}")})

    [run] = shop.runs(shop.send())

    assert "Restart the till." in str(run)


def test_the_instructions_of_a_cwd_reach_the_model_but_not_what_a_link_leads_to(shop, tmp_path):
    need_program("bwrap")
    write(tmp_path / "notes/AGENTS.md", "Write in French.")
    write(tmp_path / "diary", "Private words.")
    (tmp_path / "notes/CLAUDE.md").symlink_to(tmp_path / "diary")
    with ScriptedModel() as model:
        model.script(Say("Done."))
        shop.rules(
            rule(cwd=str(tmp_path / "notes")), agents={"worker": real_agent("claude", model)}
        )
        shop.send()

    assert "Write in French." in str(model.requests)
    assert "Private words." not in str(model.requests)


def test_check_warns_of_a_skill_that_is_nowhere(shop, home, tmp_path):
    write(tmp_path / "notes/.claude/skills/there/SKILL.md", "Words.")
    folder = str(tmp_path / "notes")
    shop.rules(rule("one", skill="there", cwd=folder), rule("two", skill="missing", cwd=folder))

    warnings = shop.hub.cli("check").err

    assert (warnings.count("warning"), "rules[1].skill" in warnings) == (1, True)
