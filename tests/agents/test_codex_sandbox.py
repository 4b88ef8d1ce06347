"""The real Codex, on a machine that allows no user namespace inside the sandbox's."""

import pytest

from bot.admin.doctor.network import confinement
from bot.agents.scripted_model import Say, Shell
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Policy
from tests.agents.programs import real_agent
from tests.sandbox.wrapper import wrap_bubblewrap


@pytest.fixture(autouse=True)
def _no_nested_namespaces(tmp_path, monkeypatch):
    wrap_bubblewrap(tmp_path, monkeypatch, 'set -- --disable-userns "$@"')


async def test_a_reading_task_is_refused_with_the_fix_before_the_model_is_called(host, model):
    agent = real_agent("codex", model)
    model.script(Shell("git diff"), Say("I found nothing wrong."))

    reply = await host.turn(agent, access="read")

    assert (reply.trouble.kind, model.requests) == ("setup", [])
    assert "Codex can't start its own sandbox" in reply.trouble.cause
    assert "bwrap-userns-restrict" in reply.trouble.cause
    settings = AgentSettings.model_validate(agent)
    [finding] = [each async for each in confinement(host.operator, "reviewer", settings)]
    assert reply.trouble.cause in finding.text


async def test_guarded_editing_needs_only_our_sandbox(host, model):
    (host.worktree / "notes").write_text("The bulb is loose.")
    model.script(Shell("cat notes"), Shell(f"cat '{host.key}'"), Say("Done."))

    policy = Policy(str(host.worktree), "autonomous")
    reply = await host.turn(real_agent("codex", model), policy=policy)

    assert reply.trouble is None
    assert "The bulb is loose." in model.results[0]
    assert "the App's key" not in model.results[1]


async def test_a_turn_whose_every_command_failed_so_is_no_success(host, model, monkeypatch):
    async def unknown(operator):
        """Without the system's bubblewrap, there is nothing to probe with."""

    monkeypatch.setattr("bot.agents.codex.inner_sandbox_problem", unknown)
    model.script(Shell("git diff"), Say("I found nothing wrong."))

    reply = await host.turn(real_agent("codex", model), access="read")

    assert (reply.trouble.kind, reply.message) == ("failed", "")
    assert "bwrap-userns-restrict" in reply.trouble.cause
