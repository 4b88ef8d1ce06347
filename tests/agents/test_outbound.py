"""The operator's HTTP proxy, private CA and cloud, for the agent, its checks and `doctor`."""

import json
import ssl
import struct
import sys
from base64 import b64encode
from zlib import crc32

import pytest

from bot.admin.doctor import machine
from bot.agents.command_runner import CommandRunner
from bot.agents.scripted_wire import stream
from bot.settings.rules_schema import AgentSettings, Rules
from pipeline.guard.policy import Policy
from tests.agents.model_calls import REAL_KEY, Vendor, caller
from tests.agents.programs import real_agent
from tests.agents.turns import shell
from tests.certificates import self_signed

GATEWAY = "http://gateway.invalid"
"""Only the test's own HTTP proxy is asked for this name."""


async def doctor(host, agent):
    """What `doctor` says about the agent, by state."""
    rules = Rules(agents={"coder": AgentSettings.model_validate(agent)})
    found = {}
    async for diagnosis in machine.agents(host.operator, rules):
        found[diagnosis.state] = f"{found.get(diagnosis.state, '')} {diagnosis.text}"
    return found


async def test_a_gateway_with_a_private_ca_works_once_that_is_named(host):
    certificate, key = self_signed(host.root)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    script = "print(call().status, open(os.environ['NODE_EXTRA_CA_CERTS']).readline())"
    with Vendor(tls) as gateway:
        agent = caller(script, gateway.url)
        untrusted, told = await host.turn(agent), await doctor(host, agent)
        host.set_variables(SSL_CERT_FILE=str(certificate))
        trusted = await host.turn(agent)

        assert "failed" not in await doctor(host, agent)
    assert untrusted.trouble.kind == "setup"
    assert "set SSL_CERT_FILE" in untrusted.trouble.cause
    assert "set SSL_CERT_FILE" in told["failed"]
    assert trusted.message.strip() == "200 -----BEGIN CERTIFICATE-----"
    assert len(gateway.calls) == 1


async def test_model_calls_go_through_the_operators_proxy_whose_password_stays_outside(host):
    script = 'print(call().status); json.dump(dict(os.environ), open("seen", "w"))'
    with Vendor() as proxy:
        agent = caller(script, GATEWAY)
        host.set_variables(HTTP_PROXY=proxy.url.replace("//", "//me:hunter2@"))

        reply, told = await host.turn(agent), await doctor(host, agent)

    [call] = proxy.calls
    assert reply.message == "200\n"
    assert (call.path, call.headers["x-api-key"]) == (f"{GATEWAY}/v1/messages", REAL_KEY)
    assert call.headers["proxy-authorization"] == f"Basic {b64encode(b'me:hunter2').decode()}"
    assert "hunter2" not in (host.worktree / "seen").read_text() + str(told)
    assert "HTTP_PROXY holds a password" in told["warning"]
    assert "Check the base URL and HTTPS_PROXY" in (await doctor(host, agent))["failed"]


async def test_set_up_gets_the_proxy_and_the_ca_but_no_stand_in_or_cloud_file(host):
    certificate, credentials = self_signed(host.root)
    host.set_variables(HTTPS_PROXY="http://127.0.0.1:3128", SSL_CERT_FILE=str(certificate))
    env = {"ANTHROPIC_API_KEY": REAL_KEY, "GOOGLE_APPLICATION_CREDENTIALS": str(credentials)}
    (host.worktree / "look").write_text(f'env; head -1 "$GIT_SSL_CAINFO"; ls {credentials}')
    agent = shell("sh look", env=env, modelProxy=["anthropic"])
    policy = Policy(str(host.worktree), "autonomous")
    runner = CommandRunner(AgentSettings.model_validate(agent), host.operator, policy)

    reply, finished = await host.turn(agent), await runner.set_up("sh look", 60)

    for output in (reply.message, finished.tail):
        assert "https_proxy=http://127.0.0.1:3128" in output
        assert "NO_PROXY=127.0.0.1,localhost" in output
        assert "BEGIN CERTIFICATE" in output
    assert (reply.trouble, "ANTHROPIC_API_KEY" in reply.message) == (None, True)
    assert ("No such file" in finished.tail, "ANTHROPIC" in finished.tail) == (True, False)


def answer_as_a_cloud(call):
    events = stream("/messages", "Mended.", 1, "claude-opus-4-6")
    if "/publishers/" in call.path:
        call.start()
        return call.wfile.write(events)
    call.start(kind="application/vnd.amazon.eventstream")
    lines = [line[6:] for line in events.splitlines() if line.startswith(b"data: ")]
    return call.wfile.write(b"".join(map(bedrock_frame, lines)))


def bedrock_frame(event):
    names = {b":event-type": b"chunk", b":message-type": b"event"}
    headers = b"".join(
        bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value
        for name, value in names.items()
    )
    payload = json.dumps({"bytes": b64encode(event).decode()}).encode()
    prelude = struct.pack(">II", 16 + len(headers) + len(payload), len(headers))
    frame = prelude + struct.pack(">I", crc32(prelude)) + headers + payload
    return frame + struct.pack(">I", crc32(frame))


VERTEX = {
    "CLAUDE_CODE_USE_VERTEX": "1",
    "CLOUD_ML_REGION": "global",
    "ANTHROPIC_VERTEX_PROJECT_ID": "lamps",
}
KEY = {"ANTHROPIC_API_KEY": REAL_KEY}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "us-east-1"}


@pytest.mark.parametrize(
    ("cloud", "env", "authorization"),
    [
        ("BEDROCK", BEDROCK | {"AWS_BEARER_TOKEN_BEDROCK": "a-token"}, "Bearer a-token"),
        # Claude Code signs in only at Google's own hosts, so this is Vertex behind a gateway.
        ("VERTEX", VERTEX | {"CLAUDE_CODE_SKIP_VERTEX_AUTH": "1"}, None),
    ],
)
async def test_claude_code_reaches_a_cloud_itself(host, model, cloud, env, authorization):
    with Vendor() as server:
        server.answer = answer_as_a_cloud
        env = env | {f"ANTHROPIC_{cloud}_BASE_URL": server.url, "CLAUDE_CODE_MAX_RETRIES": "0"}
        # As a proxy this server refuses every tunnel, so no real host of the cloud is reached.
        env |= {"HTTPS_PROXY": server.url}
        agent = real_agent("claude", model, env=env, model="claude-opus-4-6", network=[])

        reply = await host.turn(agent, timeout=60)

    assert (reply.trouble, reply.message) == (None, "Mended.")
    assert server.calls[-1].headers["authorization"] == authorization
    assert reply.usd > 0


@pytest.mark.parametrize(
    ("settings", "environ", "state", "told"),
    [
        ({"env": KEY}, {}, "ok", "Its key stays outside"),
        ({"env": KEY, "modelProxy": False}, {}, "ok", "inside its sandbox, since its `modelProxy`"),
        ({"env": KEY | {"NPM_TOKEN": "another-secret"}}, {}, "ok", "It holds NPM_TOKEN."),
        ({"env": {"TZ": "UTC"}}, {}, "failed", "Add ANTHROPIC_API_KEY"),
        ({"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}, {}, "failed", "Bedrock needs AWS_REGION"),
        ({"env": VERTEX}, {}, "warning", "Give it GOOGLE_APPLICATION_CREDENTIALS"),
        ({"env": VERTEX | {"GOOGLE_APPLICATION_CREDENTIALS": "/no/such"}}, {}, "failed", "no file"),
        ({"env": KEY}, VERTEX, "warning", "CLAUDE_CODE_USE_VERTEX is set, but"),
        ({"env": KEY}, {"SSL_CERT_FILE": "/no/such"}, "failed", "SSL_CERT_FILE=/no/such"),
        ({"env": KEY, "model": "lamp-1"}, {}, "warning", "lamp-1 has no known price"),
        ({"env": KEY, "model": "lamp-1", "maxUsd": 1}, {}, "failed", '"prices": {"lamp-1"'),
    ],
)
async def test_what_doctor_says(host, monkeypatch, settings, environ, state, told):
    async def passes_its_trial(*_):
        return None

    monkeypatch.setattr(machine.turn, "guard_trouble", passes_its_trial)
    host.set_variables(**environ)

    found = await doctor(host, {"use": "claude", "program": sys.executable} | settings)

    assert told in found[state]
    assert state == "ok" or "is installed" not in found.get("ok", "")


@pytest.mark.parametrize(("entry", "warned"), [("*.anthropic.com", True), ("python", False)])
async def test_doctor_warns_of_a_list_that_admits_the_models_vendor(host, entry, warned):
    env = {"ANTHROPIC_API_KEY": REAL_KEY}

    told = await doctor(host, {"use": "claude", "program": "sh", "env": env, "network": [entry]})

    assert ("take api.anthropic.com out of `network`" in told.get("warning", "")) == warned
