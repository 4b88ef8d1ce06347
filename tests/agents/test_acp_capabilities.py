"""An ACP agent is asked only for what it says that it can do."""

import json
import sys

import pytest

AGENT = """
import json, os, sys
hello, signed_in = json.loads(os.environ["HELLO"]), "ACCEPTS" not in os.environ
for line in sys.stdin:
    request = json.loads(line)
    method, answer = request["method"], {"result": {"sessionId": "s1", "stopReason": "end_turn"}}
    print(method, request["params"].get("methodId", ""), file=open("calls", "a"), flush=True)
    if method == "initialize":
        answer = {"result": hello}
    elif method == "authenticate":
        signed_in = request["params"]["methodId"] == os.environ["ACCEPTS"]
    if method != "initialize" and not signed_in:
        answer = {"error": {"code": -32000, "message": "Authentication required"}}
    print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
"""
METHODS = [{"id": name, "name": name} for name in ("browser", "other-api-key", "acme-api-key")]


def agent(host, capabilities, methods=(), **env):
    script = host.worktree / "agent.py"
    script.write_text(AGENT)
    hello = {"protocolVersion": 1, "agentCapabilities": capabilities, "authMethods": methods}
    command = [sys.executable, "-S", str(script)]
    return {"use": "acp", "command": command, "env": {"HELLO": json.dumps(hello), **env}}


def calls(host):
    return [line.strip() for line in (host.worktree / "calls").read_text().splitlines()][1:]


async def test_a_session_is_not_loaded_unless_the_agent_offers_it(host):
    reply = await host.turn(agent(host, {}), session="s1")

    assert (reply.trouble.kind, calls(host)) == ("session_gone", [])


@pytest.mark.parametrize(("loads", "session"), [(True, "s1"), (False, None)])
async def test_a_session_is_kept_only_if_it_can_be_resumed(host, loads, session):
    reply = await host.turn(agent(host, {"loadSession": loads}))

    assert (reply.trouble, reply.session) == (None, session)


@pytest.mark.parametrize("http", [True, False])
async def test_a_server_with_a_url_needs_the_agents_support(host, http):
    settings = agent(host, {"mcpCapabilities": {"http": http}})

    reply = await host.turn(settings | {"mcp": {"notes": {"url": "http://127.0.0.1/mcp"}}})

    if http:
        assert reply.trouble is None
    else:
        assert (reply.trouble.kind, calls(host)) == ("setup", [])
        assert "`notes`" in reply.trouble.cause


async def test_it_signs_in_with_the_method_whose_key_it_was_given(host):
    reply = await host.turn(agent(host, {}, METHODS, ACCEPTS="acme-api-key", ACME_API_KEY="dummy"))

    assert reply.trouble is None
    assert calls(host)[:3] == ["session/new", "authenticate acme-api-key", "session/new"]


@pytest.mark.parametrize(
    ("methods", "tried"),
    [
        ([{"id": "login", "name": "Log in", "type": "terminal"}], []),
        ([{"id": "login", "name": "Log in"}], ["authenticate login"]),
    ],
)
async def test_an_agent_that_cannot_sign_in_waits_for_a_person(host, methods, tried):
    reply = await host.turn(agent(host, {}, methods, ACCEPTS="nothing"))

    assert (reply.trouble.kind, calls(host)) == ("credentials", ["session/new", *tried])
