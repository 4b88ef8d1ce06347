"""What autoloop adds between a cause and its effect."""

import re
import time
from pathlib import Path

from sqlalchemy import func, select

from bot.store.tables import EFFECTS
from tests.bench.load import Source
from tests.bench.measuring import (
    ask,
    at_most,
    in_turns,
    installed,
    p99,
    sleeper_rules,
    up,
)

RUNS = 200


def rest(member, store):
    def resting():
        if member.github:
            member.github.webhooks.wait()
        return not ask(store, select(func.count()).where(EFFECTS.c.due <= time.time()))

    member.until(lambda: resting() and resting(), "the service to come to rest")


def dispatch():
    with installed(**sleeper_rules(0, 1, "bench"), budgets={"runsPerDay": RUNS}) as member:
        source, store, acknowledged = Source(member), member.open_store(), []

        def dispatched():
            return [float(at) for at in re.findall(r"dispatched (\S+)", member.log)]

        def run():
            acknowledged.append(source.post("issues.opened")[1])
            time.sleep(0.05)  # Looking for it now would hold it up.
            member.until(lambda: len(dispatched()) == len(acknowledged), "the run to start")
            rest(member, store)
            return dispatched()[-1] - acknowledged[-1]

        with up(member, program=[Path(__file__).with_name("watched.py")]):
            runs, writes = in_turns(RUNS, run, source.write)
    yield at_most(
        3, "Event acknowledged to run dispatched; one write (p99)", p99(runs), p99(writes)
    )
