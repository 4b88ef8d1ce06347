"""An agent with a `network` list, in the real sandbox, and servers that the tests start."""

import os
import sys
from dataclasses import replace

import pytest

from bot.admin.doctor.network import confinement
from bot.agents.command_runner import CommandRunner
from bot.sandbox.commands import run_command
from bot.sandbox.network.allowlist import Allowlist
from bot.sandbox.network.namespace import MOST_CONNECTIONS
from bot.sandbox.network.outbound import Outbound
from bot.sandbox.process import CannotStart
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Policy
from tests.agents.turns import shell
from tests.needs import need_program
from tests.sandbox.wrapper import wrap_bubblewrap

CURL = "curl --silent --max-time 20"
BY_PROXY = f"{CURL} --noproxy ''"
STATUS = "--output /dev/null --write-out '%{http_code} %{http_connect}\\n'"


@pytest.fixture(autouse=True)
def _curl():
    need_program("curl")


async def printed(host, script, network, **settings):
    reply = await host.turn(shell(f"{script}; true", network=network, **settings))
    assert reply.trouble is None
    return reply.message.strip()


async def test_a_listed_server_is_reached_directly_by_proxy_by_tunnel_and_by_name(host, site):
    named = f"http://registry.test:{site.port}"
    ways = [f"{CURL} {site.url}", f"{BY_PROXY} {site.url}", f"{CURL} {named}", f"{CURL} -p {named}"]
    assert await printed(host, ";".join(ways), [site.address, "registry.test"]) == "hello" * 4
    assert "refused" not in host.output.read_text()


async def test_a_server_that_is_not_listed_is_reached_in_no_way(host, site, other_site, looked_up):
    port = other_site.port
    ways = {
        f"{CURL} {other_site.url}": "000 000",
        f"{BY_PROXY} {other_site.url}": "403 000",
        f"{BY_PROXY} -p {other_site.url}": "000 403",
        f"{BY_PROXY} http://localhost:{port}": "403 000",
        f"{CURL} http://listed.test:{port}": "403 000",
        f"{CURL} -p http://listed.test:{port}": "000 403",
        f"{CURL} http://secret.unlisted.test:{port}": "403 000",
        f"{CURL} -L '{site.url}/go?{other_site.url}'": "302 000",
        f"{BY_PROXY} -L '{site.url}/go?{other_site.url}'": "403 000",
        f"{BY_PROXY} -L '{site.url}/go?http://listed.test:{port}'": "403 000",
    }
    script = ";".join(f"{way} {STATUS}" for way in ways)
    answers = await printed(host, script, [site.address, "listed.test", f"localhost:{port}"])

    assert answers.splitlines() == list(ways.values())
    assert other_site.connections == 0
    assert "secret.unlisted.test" not in looked_up
    output = host.output.read_text()
    assert f'"network": [..., "secret.unlisted.test:{port}"]' in output
    assert (
        f"`listed.test:{port}`: its address is private, and not listed. To allow it, the operator "
        f'gives the agent `"network": [..., "127.0.0.1:{port}"]` in rules.json.'
    ) in output


@pytest.mark.parametrize("network", [None, "open"])
async def test_an_open_agent_reaches_the_host_and_has_no_proxy(host, site, network):
    assert await printed(host, f'{CURL} {site.url}; echo "$HTTPS_PROXY"', network) == "hello"


async def test_a_name_is_resolved_once_for_a_connection(host, site, looked_up):
    await printed(host, f"{CURL} http://listed.test:{site.port}", [site.address, "listed.test"])
    assert (looked_up, site.connections) == (["listed.test"], 1)


async def test_a_server_started_inside_works_even_on_a_port_that_the_host_uses(host, site):
    script = f"""
import http.server, threading, urllib.request
open("index.html", "w").write("inside")
server = http.server.HTTPServer(("127.0.0.1", {site.port}), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen("http://localhost:{site.port}").read().decode())
"""
    agent = {"use": "command", "command": [sys.executable, "-Sc", script], "network": []}
    assert (await host.turn(agent)).message.strip() == "inside"
    assert site.connections == 0


async def test_large_bodies_pass_both_ways_and_the_host_header_is_the_judged_one(host, site):
    (host.worktree / "sent").write_bytes(os.urandom(5 << 20))
    post = f"--data-binary @sent {site.url}/echo | cmp - sent && echo same"
    script = f"{BY_PROXY} -H 'Host: other.test' {post}; {BY_PROXY} -p {post}; {CURL} {post}"
    assert (await printed(host, script, [site.address])).split() == ["same"] * 3
    assert site.requests[0][1]["Host"] == site.address


async def test_more_connections_than_are_served_at_once_wait_their_turn(host, site):
    script = f"""
import socket
sockets = [socket.create_connection(("127.0.0.1", 61128)) for _ in range({MOST_CONNECTIONS * 3})]
answers = 0
for each in sockets:
    each.sendall(b"GET {site.url}/ HTTP/1.0\\r\\n\\r\\n")
    answers += each.makefile("rb").read().endswith(b"hello")
    each.close()
print(answers)
"""
    command = [sys.executable, "-Sc", script]
    await host.turn(shell("true", network=[]))  # the loop opens some descriptors at first use
    before = len(os.listdir("/proc/self/fd"))  # noqa: PTH208
    reply = await host.turn({"use": "command", "command": command, "network": [site.address]})
    assert int(reply.message) == MOST_CONNECTIONS * 3
    assert len(os.listdir("/proc/self/fd")) <= before + 2  # noqa: PTH208


async def test_the_operators_proxy_is_used_and_its_password_stays_outside(host, site, other_site):
    company = other_site
    company.tunnel_to = site
    company.files["http://packages.example/"] = b"plain "
    url = f"http://me:pass%40word@{company.address}"
    host.set_variables(HTTP_PROXY=url, HTTPS_PROXY=url)
    script = f"""{CURL} http://packages.example/; {CURL} -p http://packages.example/
        {CURL} http://unlisted.example/ http://private.test/ {company.url} >/dev/null
        env | grep word"""
    network = ["packages.example", "private.test"]

    assert await printed(host, script, network, passEnv=["HTTPS_PROXY"]) == "plain hello"
    assert [(line, headers["Proxy-Authorization"]) for line, headers in company.requests] == [
        ("GET http://packages.example/ HTTP/1.1", "Basic bWU6cGFzc0B3b3Jk"),
        ("CONNECT packages.example:80 HTTP/1.1", "Basic bWU6cGFzc0B3b3Jk"),
    ]


async def test_an_mcp_server_needs_no_entry_but_checks_do_not_reach_it(host, site):
    settings = {"mcp": {"notes": {"url": f"{site.url}/mcp"}}}
    assert await printed(host, f"{CURL} {site.url}", [], **settings) == "hello"

    agent = AgentSettings.model_validate(shell("true", network=[], **settings))
    (host.worktree / "check").write_text(f"{CURL} {site.url} || {BY_PROXY} --fail {site.url}")
    runner = CommandRunner(agent, host.operator, Policy(str(host.worktree), "autonomous"))
    finished = await runner.set_up("sh check", 60)
    assert (finished.exit_code, site.connections) == (22, 1)
    assert f'"network": ["{site.address}"]' in finished.tail


async def test_without_a_network_namespace_nothing_runs(host, tmp_path, monkeypatch):
    denied = 'echo "bwrap: loopback: Failed RTM_NEWADDR" >&2; exit 1'
    wrap_bubblewrap(tmp_path, monkeypatch, f'case "$*" in *--unshare-net*) {denied};; esac')

    trouble = (await host.turn(shell("touch ran", network=["python"]))).trouble
    assert trouble.kind == "setup"
    assert "Failed RTM_NEWADDR" in trouble.cause
    assert "Allow unprivileged user namespaces and network namespaces" in trouble.cause
    assert not (host.worktree / "ran").exists()


async def test_without_the_proxy_nothing_runs(host, tmp_path, monkeypatch):
    too_long_for_a_socket = tmp_path / ("x" * 120)
    too_long_for_a_socket.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(too_long_for_a_socket))
    closed = Outbound(Allowlist())
    with pytest.raises(CannotStart, match=r"proxy can't start .* Set TMPDIR"):
        await run_command(
            "touch ran", host.operator, cwd=host.worktree, timeout=60, outbound=closed
        )
    assert not (host.worktree / "ran").exists()


async def test_without_the_sandbox_the_output_says_that_the_list_does_not_hold(host, site):
    host.operator = replace(host.operator, sandbox="none")
    assert await printed(host, f"{CURL} {site.url}", []) == "hello"
    assert "`network` is not enforced" in host.output.read_text()


@pytest.mark.parametrize(
    ("network", "state", "words"),
    [
        (["127.0.0.1"], "warning", "needs its address and port"),
        (["localhost:4873"], "warning", "as in `127.0.0.1:4873`"),
        (["127.0.0.1:80"], "failed", "Move that server to a higher port"),
    ],
)
async def test_doctor_names_an_entry_for_loopback_that_cannot_work(host, network, state, words):
    agent = AgentSettings.model_validate(shell("true", network=network))
    [finding] = [each async for each in confinement(host.operator, "coder", agent)]
    assert (finding.state, words in finding.text) == (state, True)
