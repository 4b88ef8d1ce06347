"""How `autoloop report` grows with the number of deliveries."""

import json
import shutil
import sqlite3
import subprocess
import time
from contextlib import closing
from functools import partial
from statistics import median

from tests.bench import stores
from tests.bench.measuring import AUTOLOOP, at_most, in_turns, megabytes
from tests.features.delivery.shop import Shop, Site
from tests.fleet import Member

FEW, MANY, ROUNDS = 10_000, 100_000, 3
DAYS = 80


def report():
    with stores.scene() as (member, autoloop, _), closing(Site()) as site:
        shop = Shop(member.github, autoloop, site)
        shop.deploys(review=False)
        shop.release(shop.green().merge_sha)
        autoloop.stop()
        runs = []
        for size in (MANY, FEW):
            copy = Member(member.home.with_name(str(size)), member.github)
            shutil.copytree(member.home, copy.home, dirs_exist_ok=True)
            repeat_the_delivery(copy, size - 1)
            runs.append(partial(run_report, copy, size))
        many, few = ([*map(median, zip(*side, strict=True))] for side in in_turns(ROUNDS, *runs))
    yield at_most(12, f"`report` over {MANY:,} deliveries; over {FEW:,}", many[0], few[0])
    yield at_most(1.2, "Its peak memory", many[1], few[1], "{:.0f} MB".format)


def repeat_the_delivery(member, copies):
    """Each copy has all of the delivery's facts, and ends at its own time after its own wait."""
    with stores.database_of(member) as database:
        database.row_factory = sqlite3.Row
        [delivery] = map(dict, database.execute("SELECT * FROM deliveries"))
        of_it = database.execute("SELECT * FROM facts WHERE subject = ?", [delivery["subject"]])
        facts = [dict(row) for row in of_it]
        for copy in range(1, copies + 1):
            subject = {"subject": f"{delivery['subject']}{copy:06}"}
            ended_at = delivery["ended_at"] - DAYS * 86400 * (1 - copy / copies)
            times = {"ended_at": ended_at, "requested_at": ended_at - 600 - copy * 7919 % 86400}
            insert(database, "deliveries", [delivery | subject | times])
            insert(database, "facts", [fact | subject | {"seq": None} for fact in facts])


def insert(database, table, rows):
    database.executemany(f"INSERT INTO {table} VALUES (:{', :'.join(rows[0])})", rows)


def run_report(member, deliveries):
    """Return its seconds and its peak memory."""
    command = [AUTOLOOP, "report", "--json", "--until", "2999-01-01"]
    start, peak = time.perf_counter(), 0
    with subprocess.Popen(command, env=member.env, stdout=subprocess.PIPE) as process:
        while process.poll() is None:
            peak = max(peak, megabytes(process.pid, "VmHWM"))
            time.sleep(0.01)
        seconds = time.perf_counter() - start
        assert json.load(process.stdout)["total"]["delivered"] == deliveries
    return seconds, peak
