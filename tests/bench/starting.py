"""How long a command takes to start, against only importing what autoloop stands on."""

import sys
import time
from statistics import median

from bot.demo.github import GitHub
from tests.bench.measuring import AUTOLOOP, at_most, in_turns, installed, timed, up

ROUNDS = 11


def start():
    with GitHub() as github, installed(github) as member:
        member.open_store()
        samples = in_turns(
            ROUNDS,
            lambda: timed(sys.executable, "-c", "import fastapi, sqlmodel, githubkit, uvicorn"),
            lambda: timed(AUTOLOOP, "--help"),
            lambda: to_ready(member),
        )
    imports, help, ready = map(median, samples)
    yield at_most(0.3, "`autoloop --help`; importing four packages", help, imports)
    yield at_most(2, "Start to ready; importing four packages", ready, imports)


def to_ready(member):
    """The seconds until `/healthz` has answered."""
    start = time.perf_counter()
    with up(member):
        return time.perf_counter() - start
