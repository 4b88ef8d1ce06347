"""Set-up, checks and approved commands, which autoloop runs itself."""

import json
import sys

import pytest

from bot.agents import command_runner
from bot.agents.command_runner import CommandRunner
from bot.sandbox import process
from bot.sandbox.commands import TIMED_OUT, run_command
from bot.sandbox.network.allowlist import Allowlist
from bot.sandbox.network.outbound import Outbound
from bot.sandbox.process import CannotStart
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Ask, Policy, Refuse
from tests.agents.turns import shell
from tests.needs import need_program


def runner_on(host, mode="unattended", approved=(), commands=(), **settings):
    agent = AgentSettings.model_validate({"use": "claude", **settings})
    policy = Policy(str(host.worktree), mode, approved=approved, commands=commands)
    return CommandRunner(agent, host.operator, policy, cache=host.home / "cache")


async def test_a_project_is_set_up_and_its_check_fails_until_it_is_mended(host):
    need_program("npm")
    bulb = host.worktree / "bulb"
    bulb.mkdir()
    (bulb / "package.json").write_text(json.dumps({"name": "bulb", "version": "1.0.0"}))
    (bulb / "index.js").write_text("module.exports = 'warm'")
    (host.worktree / "package.json").write_text(json.dumps({"scripts": {"test": "node test.js"}}))
    (host.worktree / "test.js").write_text("console.log(require('bulb'), require('./lamp'))")
    runner = runner_on(host, env={"npm_config_offline": "true"})

    installed = await runner.set_up("npm pack ./bulb && npm install ./bulb-1.0.0.tgz", 120)
    before = await runner.run("npm test", 120)
    (host.worktree / "lamp.js").write_text("module.exports = 'light'")
    after = await runner.run("npm test", 120)

    assert (installed.exit_code, before.exit_code, after.exit_code) == (0, 1, 0), installed
    assert "Cannot find module './lamp'" in before.tail
    assert "warm light" in after.tail
    assert any((host.home / "cache/npm/_cacache").iterdir())


async def test_the_agent_finds_what_set_up_put_in_the_cache(host):
    runner = runner_on(host)
    await runner.set_up('echo jar > ~/.m2/kept; echo crate > "$CARGO_HOME"', 60)

    reply = await host.turn(shell('cat ~/.m2/kept "$CARGO_HOME"'), cache=runner.cache)

    assert reply.message == "jar\ncrate\n"


async def test_it_has_the_agents_toolchain_and_none_of_its_keys(host):
    tool = host.root / "tools" / "build"
    tool.parent.mkdir()
    tool.write_text('#!/bin/sh\nenv; cat "$TOOLS/manual" left-behind')
    tool.chmod(0o755)
    tool.with_name("manual").write_text("the manual")
    (host.worktree / "left-behind").write_text("open-sesame-123")
    host.set_variables(PASSED_KEY="open-sesame-456")
    env = {"TOOLS": str(tool.parent), "PATH": f"{tool.parent}:/usr/bin:/bin"}
    keys = {"MODEL_KEY": "open-sesame-123", "COPY": "open-sesame-123", "LLM": "sk-" + "a" * 30}
    settings = {"env": env | keys, "passEnv": ["PASSED_KEY"], "mounts": [str(tool.parent)]}

    finished = await runner_on(host, commands=("build",), **settings).run("build", 60)

    assert finished.tail.endswith("the manual[redacted]")
    assert not [name for name in (*keys, "PASSED_KEY") if f"{name}=" in finished.tail]


@pytest.mark.parametrize(("mode", "held"), [("unattended", Refuse), ("cautious", Ask)])
async def test_only_set_up_may_leave_the_allow_list_and_not_the_limits(host, mode, held):
    runner = runner_on(host, mode)

    assert isinstance(await runner.run("touch checked", 60), held)
    assert isinstance(await runner.set_up("touch migrated && npm run migrate", 60), held)
    assert (await runner.set_up("touch ready && [[ -e ready ]]", 60)).exit_code == 0
    assert [path.name for path in host.worktree.iterdir()] == ["ready"]


async def test_a_yes_runs_exactly_what_an_agent_was_kept_from(host):
    (host.worktree / "it's built" / "old").mkdir(parents=True)
    agent = shell('cd "$1"; autoloop guard "rm -r old"; :', "it's built", guarded=True)
    reply = await host.turn(agent, policy=Policy(str(host.worktree), "unattended"))
    (pending,) = reply.pending
    runner = runner_on(host, approved=(pending.request,))

    assert isinstance(await runner.run("rm -r it*", 60), Ask)
    assert (await runner.run(pending.request, 60)).exit_code == 0
    assert [path.name for path in host.worktree.rglob("*")] == ["it's built"]


async def test_a_yes_to_a_tool_call_never_reaches_a_shell(host):
    request = 'mcp: notebook/note {"text": "$(touch ran)"}'

    outcome = await runner_on(host, "balanced", approved=(request,)).run(request, 60)

    assert isinstance(outcome, Refuse)
    assert not (host.worktree / "ran").exists()


async def test_nothing_runs_when_the_guard_breaks(host, monkeypatch):
    monkeypatch.setattr(command_runner, "EXAMINER", (sys.executable, "-c", "raise SystemExit(1)"))

    outcome = await runner_on(host).set_up("touch ran", 60)

    assert "The guard stopped working" in outcome.reason
    assert not (host.worktree / "ran").exists()


async def test_a_sandbox_that_cannot_start_is_not_taken_for_a_refusal(host, monkeypatch):
    refusing = host.root / "bwrap"
    refusing.write_text("#!/bin/sh\necho 'bwrap: No permissions to create namespace' >&2; exit 1")
    refusing.chmod(0o755)
    monkeypatch.setenv("PATH", str(host.root))

    with pytest.raises(CannotStart, match="No permissions"):
        await runner_on(host).run("ls", 60)


async def test_the_time_out_also_covers_a_closed_sandbox_that_never_starts(host, monkeypatch):
    stuck = host.root / "bwrap"
    stuck.write_text("#!/bin/sh\nexec /bin/sleep 100")
    stuck.chmod(0o755)
    monkeypatch.setenv("PATH", str(host.root))
    monkeypatch.setattr(process, "GRACE_SECONDS", 0.1)

    finished = await run_command(
        ":", host.operator, cwd=host.worktree, timeout=1, outbound=Outbound(Allowlist())
    )

    assert finished.exit_code == TIMED_OUT


@pytest.mark.parametrize(
    ("network", "command", "explained"),
    [([], "false", True), ([], "true", False), ("open", "false", False)],
)
async def test_a_failed_set_up_says_that_its_network_is_closed(host, network, command, explained):
    finished = await runner_on(host, network=network).set_up(command, 60)

    assert ("the agent's `network`" in finished.tail) == explained
