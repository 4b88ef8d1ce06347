"""Taking samples, and holding a figure against its target."""

import os
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.fleet import Member
from tests.installation import Installation

AUTOLOOP = Path(sys.executable).with_name("autoloop")


def in_turns(rounds, *sides):
    """Each side's samples. They take turns, so that other load on the machine falls on all."""
    return list(zip(*([side() for side in sides] for _ in range(rounds)), strict=True))


def p99(samples):
    return sorted(samples)[len(samples) * 99 // 100]


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{seconds * 1000:.3g} ms"


def at_most(target, measure, ours, theirs, show=duration):
    ratio = ours / theirs
    return measure, show(ours), show(theirs), f"{ratio:.2f}", f"≤ {target}", met(ratio <= target)


def capped(target, measure, value, unit=""):
    shown = f"{value:.3g}" if value < 1000 else f"{value:,.0f}"
    return measure, f"{shown}{unit}", "", "", f"≤ {target}{unit}", met(value <= target)


def at_least(target, measure, value):
    return measure, f"{value:.3g}", "", "", f"≥ {target}", met(value >= target)


def met(truth):
    return "yes" if truth else "**no**"


def timed(*command, env=None):
    """The seconds from a program's start to its end."""
    start = time.perf_counter()
    env = {"PATH": os.environ["PATH"], **(env or {})}
    subprocess.run(command, env=env, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


@contextmanager
def installed(github=None, **rules):
    """A home in which nothing runs yet."""
    with TemporaryDirectory() as folder:
        member = Member(Path(folder, "home"), github)
        member.rules(**rules)
        yield member


@contextmanager
def in_a_thread(member):
    """The home's service with a clock that can be moved, to set a scene quickly."""
    autoloop = Installation(member.home, member.github).start()
    try:
        yield autoloop
    finally:
        autoloop.stop()
        if member.github:
            member.github.webhook_url = None


@contextmanager
def up(member, **options):
    """`autoloop up` as a process."""
    member.launch("up", "--port", 0, **options)
    try:
        member.ready().http("GET", "/healthz").raise_for_status()
        if member.github:
            member.github.webhook_url = f"{member.url}/webhooks/github"
        yield member
    finally:
        member.process.terminate()
        member.process.wait()


def ask(store, query):
    with store.database.read() as connection:
        return connection.scalar(query)


def cpu_seconds(pid):
    """Linux only, like `megabytes`."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def megabytes(pid, name):
    """0 once the process has ended."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) for line in lines if line.startswith(name)) * 1024 / 1e6


def sleeper_rules(seconds, at_once, source):
    agent = {"use": "command", "command": ["sleep", str(seconds)], "maxActive": at_once}
    when = {"source": source, "types": ["issues.opened"]}
    return {
        "agents": {"sleeper": agent},
        "rules": [{"name": "all", "when": when, "to": "sleeper", "parallel": 100}],
    }
