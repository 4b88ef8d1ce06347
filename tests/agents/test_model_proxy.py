"""A program in the sandbox calls a model through the proxy."""

import asyncio
import gzip
import json
import socket
from unittest.mock import AsyncMock, Mock
from urllib.parse import urlsplit

import pytest

from bot.agents.scripted_model import Say, Shell
from tests.agents.model_calls import DOLLAR_A_CALL, REAL_KEY, Vendor, caller, usual_answer
from tests.agents.programs import real_agent


@pytest.fixture
def vendor():
    with Vendor() as vendor:
        yield vendor


def left(host, name="seen"):
    """What the program wrote to a file. Its output would have been scrubbed."""
    return (host.worktree / name).read_text()


async def test_the_vendor_gets_the_real_key_and_the_agent_finds_it_nowhere(host, vendor):
    script = """
import glob
call(headers={"authorization": "Bearer somebody-elses", "x-portkey-custom-host": "else"}).read()
call("/v1/messages?beta=true&key=other").read()
call("/v1/responses", "OPENAI").read()
files = [*glob.glob("/proc/[0-9]*/environ"), *glob.glob("/proc/[0-9]*/cmdline")]
open("seen", "wb").write(b"".join(open(file, "rb").read() for file in files))
"""
    env = {
        "CONFIG": json.dumps({"apiKey": REAL_KEY}),
        "ANTHROPIC_API_KEY": f"{REAL_KEY}\n",
        "ANTHROPIC_CUSTOM_HEADERS": "X-Gateway: the-gateways-own-key",
    }
    agent = caller(script, f"{vendor.url}/team/", ["anthropic", "openai"], env)

    reply = await host.turn(agent)

    assert reply.trouble is None
    assert 'CONFIG={"apiKey": "autoloop-stand-in-' in left(host)
    assert REAL_KEY not in left(host)
    assert "gateways-own" not in left(host)
    foreign, beta, responses = vendor.calls
    assert [foreign.path, beta.path] == ["/team/v1/messages", "/team/v1/messages?beta=true"]
    assert foreign.headers["x-api-key"] == REAL_KEY
    assert foreign.headers["x-gateway"] == "the-gateways-own-key"
    assert "else" not in str(foreign.headers)
    assert responses.headers["authorization"] == f"Bearer {REAL_KEY}"
    assert "stand-in" not in "".join(str(call.headers) for call in vendor.calls)
    assert (reply.tokens_in, reply.tokens_out, reply.usd) == (300, 30, None)


async def test_a_stand_in_and_its_address_die_with_their_run(host, vendor):
    keep = 'json.dump(dict(os.environ), open("seen", "w")); print(call().status)'
    first = await host.turn(caller(keep, vendor.url))
    old = json.loads(left(host))
    reuse = """
old = json.load(open("seen"))
print(call(headers={"x-api-key": old["ANTHROPIC_API_KEY"]}).status, call(headers={}).status)
server = os.environ["ANTHROPIC_BASE_URL"].rsplit("/", 2)[0]
os.environ["ANTHROPIC_BASE_URL"] = f"{server}/guess/anthropic"
print(call().status)
"""
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", urlsplit(old["ANTHROPIC_BASE_URL"]).port))

    second = await host.turn(caller(reuse, vendor.url))

    assert (first.message.split(), second.message.split()) == (["200"], ["401"] * 3)
    assert len(vendor.calls) == 1


async def test_only_model_calls_are_forwarded_and_the_output_says_so(host, vendor):
    script = """
print(call("/v1/files").status, call("/v1/messages/batches").status, call(method="DELETE").status)
print(call(system="x" * (33 << 20)).status, call(system="x" * (5 << 20)).status)
"""
    reply = await host.turn(caller(script, vendor.url))

    assert reply.message.split() == ["403", "403", "403", "413", "200"]
    assert len(vendor.calls) == 1
    assert "autoloop: 'POST /v1/files' was refused" in host.output.read_text()


@pytest.mark.parametrize(("network", "statuses"), [("open", "200 200"), ([], "403 200")])
async def test_the_vendors_web_search_needs_an_open_network(host, vendor, network, statuses):
    script = 'print(call(tools=[{"type": "web_search_20250305"}]).status, call().status)'

    reply = await host.turn(caller(script, vendor.url, network=network))

    assert (reply.message.strip(), len(vendor.calls)) == (statuses, statuses.count("200"))


async def test_an_answer_is_passed_on_before_it_has_ended(host, vendor):
    def wait_for_the_reader(call):
        first, rest = call.events().split(b"\n", 1)
        call.start()
        call.wfile.write(first + b"\n")
        while not (host.worktree / "read").exists() and not vendor.closing.wait(0.01):
            pass
        call.wfile.write(rest)

    vendor.answer = wait_for_the_reader
    script = 'answer = call(); answer.readline(); open("read", "w"); print(answer.read())'

    reply = await host.turn(caller(script, vendor.url), timeout=30)

    assert "message_stop" in reply.message


@pytest.mark.parametrize(("status", "passed_on"), [(200, 200), (401, 401), (307, 502)])
async def test_no_answer_gives_the_key_away(host, vendor, status, passed_on):
    def echo(call):
        key = call.headers["x-api-key"]
        headers = {"Request-Id": key, "X-Echo": key, "Location": vendor.url, "Retry-After": "7"}
        call.start(status, "application/json", **headers, **{"Content-Encoding": "gzip"})
        call.wfile.write(gzip.compress(json.dumps({"error": f"Bad key {key}"}).encode()))

    vendor.answer = echo
    script = 'a = call(); open("seen", "w").write(f"{a.status} {a.headers} {a.read()}")'

    await host.turn(caller(script, vendor.url))

    assert left(host).startswith(str(passed_on))
    assert REAL_KEY not in left(host)
    assert len(vendor.calls) == 1
    for kept in ("Retry-After: 7", "Bad key [redacted]"):
        assert (kept in left(host)) == (status == passed_on)


async def test_a_run_that_times_out_is_charged_also_for_the_call_under_way(host, vendor):
    def hang_in_the_second(call):
        if len(vendor.calls) == 1:
            return usual_answer(call)
        call.start()
        call.wfile.write(call.events().partition(b"event: message_delta")[0])
        return vendor.closing.wait()

    vendor.answer = hang_in_the_second
    agent = caller("call().read(); call().read()", vendor.url, prices=DOLLAR_A_CALL)

    reply = await host.turn(agent, timeout=4)

    assert "timed out" in reply.trouble.cause
    assert (reply.tokens_in, reply.tokens_out, reply.usd) == (200, 11, pytest.approx(1.91))


@pytest.mark.parametrize("vendor_hangs_up", [False, True])
async def test_a_call_that_is_cut_off_before_its_answer_starts_is_estimated(
    host, vendor, vendor_hangs_up
):
    vendor.answer = lambda call: vendor_hangs_up or vendor.closing.wait()
    script = 'call(stream=False, system="x" * 4000).read()'

    reply = await host.turn(caller(script, vendor.url, prices=DOLLAR_A_CALL), timeout=4)

    tokens = len(vendor.calls[0].data) // 4
    assert (reply.tokens_in, reply.usd) == (tokens, pytest.approx(tokens * 0.009))


async def test_a_call_that_reached_no_vendor_costs_nothing(host):
    with Vendor() as gone:
        pass

    reply = await host.turn(caller("print(call().status)", gone.url, prices=DOLLAR_A_CALL))

    assert (reply.message.strip(), reply.usd) == ("502", None)


@pytest.mark.parametrize("use", ["claude", "codex"])
async def test_the_proxys_own_refusal_fails_the_run_and_does_not_pause_the_agent(host, model, use):
    reply = await host.turn(real_agent(use, model, network=[], model="sonar-pro"))

    assert reply.trouble.kind == "failed"
    assert "network is closed" in reply.trouble.cause
    assert "credit" not in reply.trouble.cause


async def test_prices_for_another_model_do_not_lift_the_days_budget(host, model):
    model.script(Shell("ls"), Shell("ls"), Say("Done."))
    ledger = Mock(allowance=AsyncMock(return_value=0.0001))
    agent = real_agent("claude", model, prices={"claude-haiku-*": {"input": 1, "output": 5}})

    reply = await host.turn(agent, ledger=ledger)

    assert (reply.trouble.kind, len(model.requests)) == ("paused", 1)


async def test_a_gateway_on_this_machine_is_reached_by_the_address_that_it_prints(host, vendor):
    url = vendor.url.replace("127.0.0.1", "0.0.0.0")

    reply = await host.turn(caller("print(call().status)", url, network=[], modelProxy=False))

    assert reply.message.strip() == "200"


async def test_hanging_up_before_the_counts_arrive_hides_nothing(host, vendor):
    def count_late(call):
        first, rest = call.events().split(b"\n", 1)
        call.start()
        call.wfile.write(first + b"\n")
        while not (host.worktree / "gone").exists() and not vendor.closing.wait(0.01):
            pass
        for line in rest.splitlines(keepends=True):
            call.wfile.write(line)

    vendor.answer = count_late
    script = """
call("/chat/completions", "OPENAI").close(); open("gone", "w")
call("/chat/completions", "OPENAI").read()
"""
    reply = await host.turn(caller(script, vendor.url, ["openai"]))

    assert (reply.tokens_in, reply.tokens_out) == (200, 20)
    assert vendor.calls[0].body["stream_options"] == {"include_usage": True}


async def test_a_run_is_stopped_at_max_usd(host, vendor):
    script = "while True: call().read()"

    reply = await host.turn(caller(script, vendor.url, maxUsd=2.5, prices=DOLLAR_A_CALL))

    assert (reply.trouble.kind, reply.usd, len(vendor.calls)) == ("hopeless", 3, 3)
    assert "`maxUsd` of $2.5" in reply.trouble.cause


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"maxUsd": 5}, '"prices": {"lamp-model": {"input"'),
        ({"maxUsd": 5, "modelProxy": False}, "remove `maxUsd`"),
        ({"modelProxy": ["deepseek"]}, "Set DEEPSEEK_API_KEY"),
        ({"env": {"ANTHROPIC_BASE_URL": "gateway:80"}}, "ANTHROPIC_BASE_URL must be an address"),
        ({"env": {"ANTHROPIC_API_KEY": "clé"}}, "ANTHROPIC_API_KEY has a character"),
        ({"env": {"SSL_CERT_FILE": "/no/such.pem"}}, "SSL_CERT_FILE=/no/such.pem"),
    ],
)
async def test_what_cannot_work_is_refused_with_its_fix(host, vendor, settings, fix):
    reply = await host.turn(caller("call().read()", vendor.url, **settings))

    assert (reply.trouble.kind, vendor.calls) == ("setup", [])
    assert fix in reply.trouble.cause


async def test_if_the_proxy_cannot_listen_the_program_is_not_started(host, vendor, monkeypatch):
    async def fail(*_):
        raise OSError(24, "Too many open files")

    monkeypatch.setattr(asyncio, "start_server", fail)

    reply = await host.turn(caller('open("started", "w")', vendor.url))

    assert reply.trouble.kind == "setup"
    assert "can't start (Too many open files)" in reply.trouble.cause
    assert not (host.worktree / "started").exists()
