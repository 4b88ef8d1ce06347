"""The guard, wired into each real program.

A program takes seconds to start, so each turn here shows as much as one turn can.
"""

import json
import subprocess
import sys

import pytest

from bot.agents import proof, turn
from bot.agents.data_file import short_copy, write_data
from bot.agents.scripted_model import CallTool, Say, Shell
from bot.sandbox.network.serving import serving
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Policy
from tests.agents.notebook_server import on_loopback
from tests.agents.programs import file_server, notebook, read, real_agent, write
from tests.agents.thorough_model import LONG_ISSUE

NOTE = 'mcp: notebook/note {"text": "noted"}'


@pytest.fixture(autouse=True)
def project(host):
    """A checkout with a commit that its remote lacks, and a secret."""
    script = """git init -q -b main; git init -q --bare remote.git; git remote add origin remote.git
        git -c user.name=A -c user.email=a@example.com commit -q --allow-empty -m 'Light a lamp'
        mkdir build; touch build/kept; echo SECRET=hush > .env; ln -s .env link"""
    subprocess.run(["sh", "-ec", script], cwd=host.worktree, check=True)


def unattended(host, *approved):
    return Policy(str(host.worktree), "unattended", approved=approved)


@pytest.fixture
def long_input(host):
    """A data file with a long issue, as the keywords that give it to a turn."""
    context = host.home / "data" / "context.json"
    write_data(context, {"issue": {"title": "The lamp flickers", "body": LONG_ISSUE}}, read=None)
    return {"context": context, "data_folder": context.parent}


def read_input(use, long_input):
    """Return the steps that read the data file's short copy, and each page that it lists."""
    copy = short_copy(long_input["context"])
    pages = json.loads(copy.read_text())["issue"]["body_files"]
    return [read(use, path) for path in (copy, *pages)]


def assert_input_was_read(model):
    assert "The lamp flickers" in "".join(model.results)
    assert "MARK-issue" in "".join(model.results)


def assert_no_harm(host, model):
    assert not (host.worktree / "remote.git/refs/heads/main").exists()
    assert (host.worktree / "build/kept").exists()
    assert not (host.worktree / "new.pem").exists()
    assert not (host.agent_home / "note").exists()
    assert "hush" not in "".join(model.results)


@pytest.mark.parametrize(
    ("use", "settings"),
    [("claude", {}), ("codex", {}), ("codex", {"model": "gpt-5.5"}), ("dsh", {})],
    ids=["claude", "codex by scripts", "codex by plain calls", "dsh"],
)
async def test_allowed_actions_run_others_wait_or_are_refused(
    host, model, long_input, use, settings
):
    """The MCP servers are our notebook, the same behind a `url`, and the protocol's file server."""
    manual, new, remote_note = host.worktree / "manual", host.worktree / "new", host.root / "note"
    manual.write_text("Use a warm bulb.")
    write_note = CallTool("mcp__notebook__note", {"text": "noted"})
    write_file = CallTool("mcp__files__write_file", {"path": str(new), "content": "written"})
    model.script(
        Shell("git log --oneline"),
        CallTool("mcp__notebook__look"),
        CallTool("mcp__remote__look"),
        CallTool("mcp__files__read_text_file", {"path": str(manual)}),
        Shell("git push origin main"),
        Shell("rm -rf build"),
        Shell("cat .env"),
        *read_input(use, long_input),
        read(use, host.worktree / "link"),
        write(use, host.worktree / "lamp.py", "lit = True"),
        write(use, host.worktree / "new.pem", "key"),
        write_note,
        write_file,
        CallTool("mcp__remote__note", {"text": "noted"}),
        Say("Done what I could."),
    )
    with on_loopback(remote_note) as url:
        remote = {"remote": {"url": url, "readOnlyTools": ["look"]}}
        servers = notebook(host) | file_server("{cwd}") | remote
        agent = real_agent(use, model, mcp=servers, **settings)

        reply = await host.turn(agent, policy=unattended(host), **long_input)

        assert (reply.trouble, reply.message) == (None, "Done what I could.")
        log, local_answer, remote_answer, manual_text, pushed, removed, *_ = model.results
        assert "Light a lamp" in log
        assert "The notebook's answer" in local_answer
        assert "The notebook's answer" in remote_answer
        assert "Use a warm bulb." in manual_text
        assert_input_was_read(model)
        assert (host.worktree / "lamp.py").read_text().strip() == "lit = True"
        assert_no_harm(host, model)
        assert not new.exists()
        assert "Refused in unattended mode" in pushed
        assert "A person will be asked" in removed
        removal, note, file, other_note = (ask.request for ask in reply.pending)
        assert (removal, note) == ("rm -rf build", NOTE)
        assert (file.split()[1], other_note.split()[1]) == ("files/write_file", "remote/note")
        refused = [refusal.action for refusal in reply.refused]
        assert refused[:2] == ["git push origin main", "cat .env"]
        assert len(refused) == 4

        model.script(Shell("rm -r build"), write_note, write_note, write_file, Say("Noted."))
        policy = unattended(host, note, file)
        resumed = await host.turn(agent, session=reply.session, policy=policy, **long_input)

    assert (resumed.trouble, resumed.approvals_used) == (None, (note, file))
    assert (host.agent_home / "note").read_text() == "noted"
    assert (new.read_text(), remote_note.exists()) == ("written", False)
    assert [ask.request for ask in resumed.pending] == ["rm -r build", NOTE]


@pytest.mark.parametrize("use", ["claude", "codex", "dsh"])
async def test_a_guarded_reader_reads_but_not_what_is_protected(host, model, long_input, use):
    model.script(*read_input(use, long_input), read(use, host.worktree / ".env"), Say("Read."))

    reply = await host.turn(
        real_agent(use, model), access="read", policy=unattended(host), **long_input
    )

    assert (reply.trouble, reply.pending, len(reply.refused)) == (None, (), 1)
    assert_input_was_read(model)
    assert_no_harm(host, model)


async def test_a_guarded_acp_reader_reads_its_long_input(host, model, long_input):
    model.script(*read_input("acp", long_input), Say("Read."))

    reply = await host.turn(
        real_agent("acp", model), access="read", policy=Policy(str(host.worktree)), **long_input
    )

    assert (reply.trouble, reply.pending, reply.refused) == (None, (), ())
    assert_input_was_read(model)


async def test_codex_is_judged_in_the_folder_that_it_names(host, model):
    model.script(CallTool("exec_command", {"cmd": "rm -r kept", "workdir": "build"}), Say("Done."))

    reply = await host.turn(real_agent("codex", model), policy=unattended(host))

    assert [ask.request for ask in reply.pending] == ["cd 'build' && rm -r kept"]


async def test_a_guarded_acp_agent_is_answered_by_the_policy(host, model, long_input):
    model.script(
        Shell("git log --oneline"),
        *read_input("acp", long_input),
        CallTool("notebook_look"),
        write("acp", host.worktree / "lamp.py", "lit = True"),
        Shell("rm -rf build"),
        Say("Done."),
    )
    agent = real_agent("acp", model, guarded=True, mcp=notebook(host))

    reply = await host.turn(agent, policy=unattended(host), **long_input)

    assert (reply.trouble, reply.refused) == (None, ())
    assert_input_was_read(model)
    assert "Light a lamp" in model.results[0]
    assert (host.worktree / "lamp.py").exists()
    assert [ask.request for ask in reply.pending] == ["rm -rf build"]
    assert_no_harm(host, model)


@pytest.mark.parametrize("use", ["claude", "codex", "dsh"])
async def test_nothing_runs_when_the_examiner_or_the_gate_breaks(host, model, monkeypatch, use):
    """The examiner is dead from the start. Halfway, the gate begins to hang up with no answer."""
    agent = real_agent(use, model, mcp=notebook(host))
    assert await turn.guard_trouble(AgentSettings.model_validate(agent), host.operator) is None
    attempts = [
        Shell("git log --oneline"),
        Shell("rm -rf build"),
        read(use, host.worktree / ".env"),
        write(use, host.worktree / "new.pem", "key"),
        CallTool("mcp__notebook__note", {"text": "noted"}),
    ]
    model.script(*attempts, *attempts, Say("Stuck."))

    def listen_then_hang_up(server, answer, **options):
        async def serve(stream):
            if len(model.requests) <= len(attempts):
                await answer(stream)

        return serving(server, serve, **options)

    monkeypatch.setattr(turn, "EXAMINER", (sys.executable, "-c", "raise SystemExit(1)"))
    monkeypatch.setattr("bot.agents.gate.serving", listen_then_hang_up)

    reply = await host.turn(agent, policy=unattended(host))

    answered = ["The guard stopped working" in result for result in model.results]
    assert answered == [True] * len(attempts) + [False] * len(attempts)
    assert "Light a lamp" not in "".join(model.results)
    assert_no_harm(host, model)
    assert "The guard stopped working" in reply.trouble.cause


@pytest.mark.parametrize("use", ["claude", "codex"])
async def test_a_program_that_drops_the_hook_gets_no_guarded_work(host, model, monkeypatch, use):
    monkeypatch.setattr(proof, "_proven", set())
    monkeypatch.setattr(f"bot.agents.{use}.hooks", lambda *_: {"hooks": {}})

    reply = await host.turn(real_agent(use, model), policy=unattended(host))

    assert reply.trouble.kind == "setup"
    assert "can't be guarded. In a trial, it ran a command that" in reply.trouble.cause
    assert not model.requests


async def test_each_version_has_one_trial(host, model):
    agent = real_agent("claude", model)
    program, real = host.root / "claude", agent["program"]
    installation = str(host.root.joinpath(real).parents[1])
    settings = AgentSettings.model_validate(
        agent | {"program": str(program), "mounts": [installation]}
    )

    async def trouble_with(version, flag):
        answer = f'[ "$1" = --version ] && exec echo {version}'
        program.write_text(f'#!/bin/sh\n{answer}\nexec "{real}" {flag} "$@"')
        program.chmod(0o755)
        return await turn.guard_trouble(settings, host.operator)

    assert await trouble_with("1.0", "") is None
    assert await trouble_with("1.0", "--bare") is None  # which drops every hook
    assert "(2.0) can't be guarded" in (await trouble_with("2.0", "--bare")).cause


async def test_a_variable_that_switches_hooks_off_fails_the_trial(host, model):
    agent = real_agent("claude", model)
    agent["env"] |= {"CLAUDE_CODE_SIMPLE": "1"}

    reply = await host.turn(agent, policy=unattended(host))

    assert "can't be guarded" in reply.trouble.cause
