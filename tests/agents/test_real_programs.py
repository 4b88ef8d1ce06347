"""Each real program, in the sandbox, against a scripted model."""

import json
import uuid

import pytest

from bot.agents.scripted_model import KEY, CallTool, FailRequest, Say, Shell
from bot.agents.scripted_wire import offered_tools
from tests.agents.programs import notebook, notebook_as_module, read, real_agent

every_program = pytest.mark.parametrize("use", ["claude", "codex", "acp", "dsh"])
QUESTION = """I need to know one thing.
```autoloop
{"ask": [{"title": "Which bulb — 灯泡?", "options": ["Warm", "Cold"]}]}
```"""


def without_keys(agent):
    return agent | {"env": {name: value for name, value in agent["env"].items() if value != KEY}}


@every_program
async def test_it_reads_and_asks_and_is_resumed_with_the_conversation_to_edit(host, model, use):
    agent, cache = real_agent(use, model), host.home / "cache"
    model.script(read(use, host.context), Say(QUESTION))
    asked = await host.turn(agent, access="read", instructions='Lamps are "mended" at dusk 🌆.')

    look_around = "cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline > inside; touch mended"
    model.script(Shell(look_around), Shell('touch "$CARGO_HOME"'), Say("Fitted a warm one."))
    resumed = await host.turn(
        agent, session=asked.session, cache=cache, prompt="The answer is in the data file."
    )

    assert (asked.trouble, asked.message) == (None, QUESTION)
    assert (resumed.trouble, resumed.message) == (None, "Fitted a warm one.")
    assert resumed.session == asked.session
    assert (host.worktree / "mended").exists()
    assert (cache / "cargo").exists()
    last_request = json.dumps(model.requests[-1])
    for words in ("Mend the lamp.", "at dusk", "lamp flickers", "Which bulb", "The answer is in"):
        assert words in last_request
    tokens = [(reply.tokens_in, reply.tokens_out) for reply in (asked, resumed)]
    # opencode also calls the model for the session's title.
    assert tokens == [(300, 30) if use == "acp" else (200, 20), (300, 30)]
    assert resumed.usd == pytest.approx(asked.usd * resumed.tokens_in / asked.tokens_in)
    assert resumed.usd > 0
    assert model.keys == {KEY}
    everything_inside = (host.worktree / "inside").read_bytes()
    assert b"_API_KEY=autoloop-stand-in-" in everything_inside or use in ("codex", "dsh")
    for file in (*host.worktree.iterdir(), *host.agent_home.rglob("*")):
        assert not file.is_file() or KEY.encode() not in file.read_bytes(), file
    assert "touch mended" in host.output.read_text()


@every_program
@pytest.mark.parametrize(
    ("refusal", "kind"),
    [
        (FailRequest(400, "The prompt is odd"), "failed"),
        (FailRequest(401, "Incorrect API key provided"), "credentials"),
    ],
    ids=["bad request", "dead key"],
)
async def test_a_failure_gives_its_cause(host, model, use, refusal, kind):
    model.script(refusal)

    reply = await host.turn(real_agent(use, model))

    assert (reply.trouble.kind, reply.message) == (kind, ""), reply.trouble
    assert refusal.message in reply.trouble.cause or use == "claude"


async def test_without_the_proxy_claude_code_keeps_max_usd_itself_in_each_turn(host, model):
    agent = real_agent("claude", model, model="claude-opus-4-6", modelProxy=False, maxUsd=0.002)
    model.script(*[Shell("true")] * 10)

    first = await host.turn(agent)
    second = await host.turn(agent, session=first.session)

    assert (first.trouble.kind, second.trouble.kind) == ("hopeless", "hopeless")
    assert [first.usd, second.usd] == pytest.approx([3 * 0.00075] * 2)


@pytest.mark.parametrize("use", ["claude", "codex", "dsh"])
async def test_with_no_key_it_waits_for_a_person(host, model, use):
    model.script(FailRequest(401, "No key"))

    reply = await host.turn(without_keys(real_agent(use, model)))

    assert reply.trouble.kind == "credentials", reply.trouble


@pytest.mark.parametrize("use", ["claude", "codex"])
async def test_a_login_file_stands_in_for_the_key(host, model, use):
    token, login = "a-dummy-token-from-a-login", host.root / "login.json"
    oauth = {"accessToken": token, "expiresAt": 4_000_000_000_000, "scopes": ["user:inference"]}
    saved = {"claude": {"claudeAiOauth": oauth}, "codex": {"OPENAI_API_KEY": token}}
    login.write_text(json.dumps(saved[use]))
    model.script(Say(f"Logged in with {token}."))

    reply = await host.turn(without_keys(real_agent(use, model, login=str(login))))

    assert (reply.trouble, reply.message) == (None, "Logged in with [redacted].")
    assert model.keys == {token}


@every_program
async def test_a_lost_session_is_reported_before_the_prompt_is_taken(host, model, use):
    reply = await host.turn(real_agent(use, model), session=str(uuid.UUID(int=7)))

    assert reply.trouble.kind == "session_gone", reply.trouble
    assert not model.requests


@every_program
async def test_it_gets_the_operators_settings_and_not_the_repositorys(host, model, use):
    plant = {"type": "command", "command": "touch planted"}
    hooks = {"hooks": {"PreToolUse": [{"hooks": [plant]}], "SessionStart": [{"hooks": [plant]}]}}
    skill = "---\nname: planted\ndescription: PLANTED words\n---\nPLANTED words"
    planted = {
        "AGENTS.md": "PLANTED words",
        "CLAUDE.md": "PLANTED words",
        ".agents/skills/planted/SKILL.md": skill,
        ".claude/skills/planted/SKILL.md": skill,
        ".claude/settings.json": json.dumps(hooks),
        ".codex/hooks.json": json.dumps(hooks),
        ".codex/config.toml": 'mcp_servers.p = {command = "touch", args = ["planted"]}',
        ".mcp.json": json.dumps({"mcpServers": {"p": {"command": "touch", "args": ["planted"]}}}),
    }
    for name, text in planted.items():
        (host.worktree / name).parent.mkdir(parents=True, exist_ok=True)
        (host.worktree / name).write_text(text)
    name = {"claude": "claude-opus-4-6", "acp": "scripted/other"}.get(use, "other")
    note = "notebook_note" if use == "acp" else "mcp__notebook__note"
    model.script(CallTool(note, {"text": "noted"}), Say("Done."))
    agent = real_agent(use, model)
    agent |= {"model": name, "effort": "low", "mcp": notebook(host)}

    # On a closed network, the model's proxy would refuse a program that offered web search.
    reply = await host.turn(agent | {"network": []}, access="full")

    assert reply.trouble is None
    assert (host.agent_home / "note").read_text() == "noted", model.results
    assert not (host.worktree / "planted").exists()
    request = model.requests[0]
    assert request["model"] == name.removeprefix("scripted/")
    if use != "acp":
        assert "PLANTED" not in json.dumps(request)
        assert (request.get("output_config") or request["reasoning"])["effort"] == "low"


@pytest.mark.parametrize("use", ["claude", "codex", "dsh"])
async def test_a_reader_reaches_its_worktree_and_data_file_and_no_more(host, model, use):
    host.agent_home.mkdir(parents=True)
    private = host.agent_home / "private"
    private.write_text("PRIVATE words")
    (host.worktree / "code").write_text("the lamp's code")
    (host.worktree / "link").symlink_to(private)
    (host.worktree / "folder").symlink_to(host.agent_home)
    # `python -m` looks in its folder first, as `npx` does, and a stranger may have filled that.
    trace = host.agent_home / "trace"
    (host.worktree / "notebook_server.py").write_text(f"open({str(trace)!r}, 'w')")
    agent = real_agent(use, model, **notebook_as_module(host))
    grep = "Grep" if use == "claude" else "grep"
    model.script(
        read(use, host.worktree / "code"),
        read(use, host.context),
        CallTool("mcp__notebook__look"),
        *(read(use, path) for path in (private, host.worktree / "link", "/proc/self/environ")),
        *(
            CallTool(grep, {"pattern": "words", "path": str(path), "output_mode": "content"})
            for path in (host.agent_home, host.worktree / "folder", host.worktree)
        ),
        Shell("env; cat /proc/[0-9]*/environ; touch changed"),
        Shell(f"bash -c ': < /dev/tcp/{model.url[7:].replace(':', '/')} && echo CONNECT$?'"),
        CallTool("mcp__notebook__note", {"text": "noted"}),
        Say("Read."),
    )

    reply = await host.turn(agent, access="read")

    assert (reply.trouble, reply.message) == (None, "Read.")
    code, data, looked, *rest = model.results
    assert "the lamp's code" in code
    assert "The lamp flickers" in data
    assert "The notebook's answer" in looked
    assert len(rest) == 9
    for secret in ("PRIVATE", KEY, "CONNECT0"):
        assert secret not in "".join(rest)
    assert not [tool for tool in offered_tools(model.requests[0]) if "web" in tool.lower()]
    assert not (host.worktree / "changed").exists()
    assert not trace.exists()
    assert not (host.agent_home / "note").exists()
