"""An agent's `program` may be a script that starts the real one, and its other settings apply."""

import json
import os
from pathlib import Path

import pytest

from bot.agents.scripted_model import Say
from bot.settings.rules import read_rules
from tests.agents.programs import read, real_agent


def wrapper(host, text):
    file = host.root / "wrapper.sh"
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return str(file)


async def test_a_wrapper_finds_the_program_that_it_starts(host, model):
    agent = real_agent("claude", model)
    path = os.pathsep.join([str(Path(agent["program"]).parent), os.environ["PATH"]])
    name = Path(agent["program"]).name
    agent |= {"program": wrapper(host, f'export A=b\nexec env B=c {name} --model m "$@"')}
    model.script(Say("Done."))

    reply = await host.turn(agent | {"env": agent["env"] | {"PATH": path}})

    assert (reply.trouble, reply.message) == (None, "Done.")


async def test_a_wrapper_whose_program_is_hidden_is_not_retried(host):
    reply = await host.turn({"use": "claude", "program": wrapper(host, '"$HOME/bin/mine" "$@"')})

    assert reply.trouble.kind == "setup"
    assert "`mounts`" in reply.trouble.cause


async def test_the_tier_reaches_codexs_model(host, model):
    model.script(Say("Done."))

    await host.turn(real_agent("codex", model, tier="priority"))

    assert "'service_tier': 'priority'" in str(model.requests[-1])


def test_check_warns_of_a_tier_that_does_nothing():
    agents = {use: {"use": use, "tier": "priority"} for use in ("claude", "codex")}

    [warning] = read_rules(json.dumps({"agents": agents}).encode(), "rules.json", {}).warnings

    assert "agents.claude.tier" in warning


@pytest.mark.parametrize("use", ["claude", "codex", "dsh"])
async def test_a_reader_can_read_a_skill(host, model, use):
    skill = host.root / "skill"
    skill.mkdir()
    (skill / "SKILL.md").write_text("Restart the till.")
    model.script(read(use, skill / "SKILL.md"), Say("Done."))

    await host.turn(real_agent(use, model), access="read", reference=(skill,))

    assert "Restart the till." in "".join(model.results)
