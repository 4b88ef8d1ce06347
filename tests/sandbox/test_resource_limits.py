"""A program that passes its memory, disk or process limit is stopped, and says which it was."""

import asyncio
import os
import sys
import threading
from dataclasses import replace

import pytest

from bot.agents.command_runner import CommandRunner
from bot.sandbox import usage
from bot.sandbox.watchdog import Watchdog
from bot.settings.rules_schema import AgentSettings
from bot.settings.sizes import parse_size
from pipeline.guard.policy import Policy
from tests.agents.turns import shell

MEMORY, DISK, PROCESSES = {"maxMemory": "60M"}, {"maxDisk": "8M"}, {"maxProcesses": 12}
STAY = "; sleep 100; echo survived"


def python(code, **settings):
    return {"use": "command", "command": [sys.executable, "-I", "-S", "-c", code], **settings}


def fill(path, megabytes=24):
    return f"head -c {megabytes}M /dev/zero > {path}"


TOO_MUCH = {
    "one process": python("import time; a = b'x' * (120 << 20); time.sleep(100)", **MEMORY),
    "several processes": python(
        "import os, time; os.fork(); os.fork(); a = b'x' * (30 << 20); time.sleep(100)", **MEMORY
    ),
    "files in /dev/shm": shell(fill("/dev/shm/a", 90) + STAY, **MEMORY),
    "a file": shell(fill("a") + STAY, **DISK),
    "a file, and then an exit": shell(fill("a"), **DISK),
    "a file in the home that looks old": shell(fill("~/a") + "; touch -d 2001-01-01 ~/a", **DISK),
    "a file in /tmp": shell(fill("/tmp/a") + STAY, **DISK),
    "a deleted file": shell("exec 3>a; rm a; head -c 24M /dev/zero >&3" + STAY, **DISK),
    "daemons": shell("for i in $(seq 18); do (setsid sleep 100 &); done" + STAY, **PROCESSES),
    "threads": python(
        "import threading, time\n"
        "for _ in range(18): threading.Thread(target=time.sleep, args=[100]).start()",
        **PROCESSES,
    ),
}


@pytest.mark.parametrize("way", TOO_MUCH)
async def test_a_run_past_a_limit_ends_with_that_cause(host, way):
    [key] = [key for key in TOO_MUCH[way] if key.startswith("max")]

    reply = await host.turn(TOO_MUCH[way], timeout=40)

    assert (reply.message, reply.trouble.kind) == ("", "hopeless")
    assert f"`{key}`" in reply.trouble.cause


@pytest.mark.parametrize("way", ["one process", "a file", "daemons"])
async def test_the_limits_hold_without_a_sandbox(host, way):
    host.operator = replace(host.operator, sandbox="none")

    reply = await host.turn(TOO_MUCH[way], timeout=40)

    assert reply.trouble.kind == "hopeless"


async def test_a_slow_measuring_of_the_disk_does_not_hide_another_limit(host, monkeypatch):
    disk_is_measured, disk_is_within_limit = threading.Event(), threading.Event()
    measure_disk, count_threads = usage.files_in_memory, usage.threads
    finish = Watchdog.finish

    def slow_disk(processes):
        if processes and not disk_is_measured.is_set():
            disk_is_measured.set()
            assert disk_is_within_limit.wait(30)
        return measure_disk(processes)

    def threads_meanwhile(processes):
        assert disk_is_measured.wait(30)
        return count_threads(processes)

    async def finish_after_both(watchdog):
        disk_is_within_limit.set()
        await asyncio.wait(watchdog._tasks, timeout=2)
        await finish(watchdog)

    monkeypatch.setattr(usage, "files_in_memory", slow_disk)
    monkeypatch.setattr(usage, "threads", threads_meanwhile)
    monkeypatch.setattr(Watchdog, "finish", finish_after_both)

    reply = await host.turn(TOO_MUCH["daemons"], timeout=40)

    assert "`maxProcesses`" in reply.trouble.cause


async def test_shared_memory_counts_once(host):
    code = "import os, time; a = b'x' * (25 << 20); os.fork(); os.fork(); time.sleep(1); print(1)"

    reply = await host.turn(python(code, **MEMORY))

    assert reply.trouble is None


async def test_a_run_beside_it_goes_on_and_is_charged_for_no_file_but_its_own(host):
    folder = host.root / "another"
    folder.mkdir()
    (folder / "from-before").write_bytes(os.urandom(12 << 20))
    await asyncio.sleep(0.1)
    modest = shell("until [ -e go ]; do sleep 0.1; done; echo done", **DISK, **MEMORY)
    beside = asyncio.create_task(host.turn(modest, cwd=folder, home=host.root / "its-home"))

    stopped = await host.turn(TOO_MUCH["a file"], timeout=40)
    (folder / "go").touch()

    assert (stopped.trouble.kind, (await beside).message) == ("hopeless", "done\n")


async def test_the_kernel_would_end_a_run_before_the_service_and_caps_its_processes(host):
    script = "cat /proc/self/oom_score_adj; bash -c 'ulimit -Hu'"

    reply = await host.turn(shell(script, maxProcesses=50))

    assert reply.message.split() == ["1000", "100"]


async def test_set_up_and_checks_have_the_agents_limits(host):
    agent = AgentSettings.model_validate(shell("", **DISK))
    runner = CommandRunner(agent, host.operator, Policy(str(host.worktree), "autonomous"))

    finished = await runner.set_up("echo began; " + fill("a"), timeout=40)

    assert finished.exit_code == 137
    assert finished.tail.startswith("began\n")
    assert "wrote more than 8M to disk" in finished.tail


@pytest.mark.parametrize(
    ("text", "size"),
    [("4G", 4 << 30), ("512mb", 512 << 20), ("1.5 GiB", 3 << 29), (1 << 20, 1 << 20)],
)
def test_a_size(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["lots", "-1G", "0G", 4096, True, "4 GG", "9999T", ""])
def test_what_is_no_size(text):
    with pytest.raises(ValueError, match="such as"):
        parse_size(text)
