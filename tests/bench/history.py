"""What a long log, a long queue and many open questions cost."""

import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median

from sqlalchemy import func, select

from bot.store.indexes import CARDS, RUNS
from tests.bench import stores
from tests.bench.load import Source
from tests.bench.measuring import (
    AUTOLOOP,
    ask,
    at_most,
    capped,
    cpu_seconds,
    in_turns,
    megabytes,
    timed,
    up,
)
from tests.bench.starting import to_ready

FACTS, QUEUED, QUESTIONS = 1_100_000, 5000, 10_000
ROUNDS, WRITES, IDLE_SECONDS = 7, 300, 30

ONLY_READING = """
import os, sqlite3
from bot.store.codec import decode
from bot.app.store import whole_logic
whole_logic()
log = sqlite3.connect(os.environ["AUTOLOOP_HOME"] + "/autoloop.db")
for (data,) in log.execute("SELECT data FROM facts"):
    decode(data)
"""


def queue():
    with stores.queue(0) as idle, stores.queue(QUEUED) as busy:
        assert (
            ask(busy.open_store(), select(func.count()).where(RUNS.c.state == "queued")) == QUEUED
        )
        yield from compare(f"{QUEUED:,} queued runs", busy, idle, "R1")


def facts():
    with stores.histories(0, FACTS // 10, FACTS) as (new, tenth, long):
        read = partial(timed, sys.executable, "-c", ONLY_READING, env=long.env)
        before, (seconds, peak), after = read(), rebuild(long), read()
        measure = f"`rebuild` of {FACTS:,} facts; reading and decoding them"
        yield at_most(6, measure, seconds, (before + after) / 2)
        measure = "Its peak memory; at a tenth of the facts"
        yield at_most(1.2, measure, peak, rebuild(tenth)[1], "{:.0f} MB".format)
        yield from compare(f"{FACTS:,} facts", long, new, "acme/shop#1")


def compare(what, full, empty, subject):
    def row(name, rounds, sample):
        sides = in_turns(rounds, partial(sample, full), partial(sample, empty))
        return at_most(1.2, f"{name} at {what}; on a new store", *map(median, sides))

    yield row("Start-up", ROUNDS, to_ready)
    yield row("`status`", ROUNDS, lambda member: timed(AUTOLOOP, "status", env=member.env))
    yield row("`why`", ROUNDS, lambda member: timed(AUTOLOOP, "why", subject, env=member.env))
    sources = {member: Source(member) for member in (full, empty)}
    with up(full), up(empty):
        yield row("One write", WRITES, lambda member: sources[member].write())


def rebuild(member):
    """Its seconds and peak memory. That is read as it runs: `wait4` would include the parent's."""
    start, peak = time.perf_counter(), 0
    with subprocess.Popen([AUTOLOOP, "rebuild"], env=member.env, stdout=subprocess.DEVNULL) as it:
        while it.poll() is None:
            peak = max(peak, megabytes(it.pid, "VmHWM"))
            time.sleep(0.1)
    assert it.returncode == 0
    return time.perf_counter() - start, peak


def idle():
    with stores.questions(QUESTIONS) as member, up(member):
        unanswered = select(func.count()).where(CARDS.c.state == "open")
        assert ask(member.open_store(), unanswered) == QUESTIONS
        time.sleep(10)
        pid, requests = member.process.pid, len(member.github.requests)
        runs, before = runs_of(member), cpu_seconds(pid)
        time.sleep(IDLE_SECONDS)
        share = 100 * (cpu_seconds(pid) - before) / IDLE_SECONDS
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        started = sum(len(each.read_text().split()) for each in lists) + runs_of(member) - runs
        yield capped(0, f"Idle with {QUESTIONS:,} open questions: agent processes", started)
        yield capped(1, "Requests to GitHub", len(member.github.requests) - requests)
        yield capped(1, "Share of a core", share, "%")
        yield capped(130, "Memory", megabytes(pid, "VmRSS"), " MB")


def runs_of(member):
    return ask(member.open_store(), select(func.sum(RUNS.c.attempts)))
