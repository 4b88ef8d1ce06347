"""A run's limits count its own processes. What it sends must not pile up in the service instead."""

import asyncio
import json
import sys
import tracemalloc

import psutil

from pipeline.guard.policy import Policy
from tests.agents.model_calls import Vendor, caller, usual_answer
from tests.agents.turns import shell


async def test_connections_to_the_gate_wait_outside_the_service(host):
    script = """
import json, os, socket, time
gates = [socket.socket(socket.AF_UNIX) for _ in range(300)]
for gate in gates:
    gate.connect(os.environ["AUTOLOOP_GUARD"])
time.sleep(0.5)
with socket.create_connection(("127.0.0.1", int(os.environ["PORT"]))) as test:
    test.recv(1)
for gate in gates:
    gate.sendall(b'{"tool_name": "Bash", "tool_input": {"command": "pwd"}}\\n')
print(sum(json.loads(gate.recv(999))["verdict"] == "allow" for gate in gates))
"""
    before, during = psutil.Process().num_fds(), []

    def count(_, writer):
        during.append(psutil.Process().num_fds())
        writer.close()

    async with await asyncio.start_server(count, "127.0.0.1", 0) as server:
        env = {"PORT": str(server.sockets[0].getsockname()[1])}
        agent = {"use": "command", "command": [sys.executable, "-c", script], "env": env}
        reply = await host.turn(agent, policy=Policy(str(host.worktree)))

    assert reply.message.strip() == "300"
    assert during[0] - before < 50


async def test_a_call_under_way_keeps_its_bytes_and_not_what_they_parse_to(host):
    def measure(call):
        held.append(tracemalloc.get_traced_memory()[0])
        usual_answer(call)

    held = []
    with Vendor() as vendor:
        vendor.answer = measure
        script = "call().read(); call(padding=[[]] * 500_000).read()"
        agent = caller(script, vendor.url)
        await host.turn(caller("", vendor.url))  # This loads the table of prices.
        tracemalloc.start()
        try:
            await host.turn(agent)
        finally:
            tracemalloc.stop()

    assert held[1] - held[0] < 5 * len(vendor.calls[1].data)


async def test_the_guard_reads_no_huge_manifest(host):
    manifest = host.worktree / "package.json"
    manifest.write_text(json.dumps({"scripts": {"test": "jest"}}) + " " * (5 << 20))

    reply = await host.turn(
        shell("autoloop guard --json 'npm test'; :"),
        policy=Policy(str(host.worktree), "autonomous"),
    )

    assert json.loads(reply.message)["verdict"] == "refuse"
    assert "more than 4 MiB" in reply.message


async def test_json_with_too_many_values_is_not_parsed(host):
    script = """
import socket
padding = [0] * 2_000_000
with socket.socket(socket.AF_UNIX) as gate:
    gate.connect(os.environ["AUTOLOOP_GUARD"])
    asked = {"tool_name": "Bash", "tool_input": {"command": "pwd"}, "padding": padding}
    gate.sendall(json.dumps(asked).encode() + b"\\n")
    print(json.loads(gate.recv(999))["verdict"], call(padding=padding).status)
"""
    with Vendor() as vendor:
        reply = await host.turn(caller(script, vendor.url), policy=Policy(str(host.worktree)))

    assert (reply.message.split(), vendor.calls) == (["refuse", "413"], [])
