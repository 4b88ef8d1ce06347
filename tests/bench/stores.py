"""Large stores. The real service does a piece of work once, and its rows are copied many times."""

import re
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

from sqlalchemy import func, select

from bot.demo.github import GitHub
from bot.store.database import DATABASE_FILE
from bot.store.tables import FACTS
from tests.bench.load import Source
from tests.bench.measuring import AUTOLOOP, ask, in_a_thread, installed, sleeper_rules, timed
from tests.features.delivery.costly import deliver_with_20_checks
from tests.features.delivery.shop import SETTINGS, Shop, Site
from tests.features.triage.repository import opened, question
from tests.fleet import Member
from tests.scripted import ScriptedAgent, receipt

FIRST, STEP = 7_000_000_000_000, 1000
"""All is numbered from `FIRST`, so that a number can be told in any text, and moved in a copy."""
YEAR = 365 * 24 * 3600
TRIAGE = "issues: {triage: {agent: triager, labels: [bug]}}\n"


@contextmanager
def histories(*sizes):
    """A home for each number of facts, yet to be rebuilt.

    A copy is a repository with a delivery of 20 checks, and two issues that were triaged.
    """
    with scene() as (member, autoloop, agents), closing(Site()) as site:
        shop = Shop(member.github, autoloop, site)
        deliver_with_20_checks(shop, agents["reviewer"])
        shop.repo.commit({SETTINGS: TRIAGE})
        agents["triager"].says(receipt(ask=[question()])).says(receipt(triage={"labels": ["bug"]}))
        opened(autoloop, shop.repo).comment("/autoloop answer 1", by="maintainer")
        autoloop.settle()
        opened(autoloop, shop.repo)
        autoloop.stop()
        in_one = ask(member.open_store(), select(func.count()).select_from(FACTS))
        homes = [Member(member.home.with_name(str(size)), member.github) for size in sizes]
        for each, size in zip(homes, sizes, strict=True):
            shutil.copytree(member.home, each.home, dirs_exist_ok=True)
            multiply(each, names_of(shop.repo), size // in_one)
        yield homes


@contextmanager
def questions(number):
    with scene() as (member, autoloop, agents):
        repo = member.github.create_repo("acme/shop", {SETTINGS: TRIAGE})
        autoloop.settle()
        agents["triager"].says(receipt(ask=[question()]))
        opened(autoloop, repo)
        autoloop.stop()
        multiply(member, names_of(repo), number - 1)
        timed(AUTOLOOP, "rebuild", env=member.env)
        yield member


@contextmanager
def queue(number):
    """One run holds the only slot, and the others wait behind it."""
    with installed(**sleeper_rules(3600, 1, "bench")) as member:
        with in_a_thread(member) as autoloop:
            source = Source(autoloop, "filler")
            with ThreadPoolExecutor(16) as senders:
                list(senders.map(source.post, ["issues.opened"] * (1 + number)))
            autoloop.settle(runs=False)
        yield member


@contextmanager
def scene():
    with GitHub() as github, installed(github) as member:
        agents = {
            name: ScriptedAgent(member.home.with_name(name)) for name in ("reviewer", "triager")
        }
        member.rules(agents={name: agent.settings for name, agent in agents.items()})
        member.open_store()
        with database_of(member) as database:
            count_from(database, FIRST)
        with in_a_thread(member) as autoloop:
            yield member, autoloop, agents


@contextmanager
def database_of(member):
    with closing(sqlite3.connect(member.home / DATABASE_FILE)) as database, database:
        yield database


def names_of(repo):
    return {str(repo.id): "9{:08}", repo.full_name: repo.full_name + "-{}"}


def multiply(member, names, copies):
    """`names` says what stands for each word in a copy. The copies are spread over a year."""
    varying = re.compile(rf"\b(?:{FIRST // STEP}\d\d\d|{'|'.join(names)})\b")

    def copied(cell, copy):
        def renamed(found):
            word = found[0]
            return names[word].format(copy) if word in names else str(int(word) + copy * STEP)

        if isinstance(cell, str):
            return varying.sub(renamed, cell)
        return cell + copy * STEP if isinstance(cell, int) and cell >= FIRST else cell

    def copy_of(row, copy):
        cells = {name: copied(cell, copy) for name, cell in row.items()}
        return cells | {"at": row.get("at", 0) - YEAR * (1 - copy / copies)}

    with database_of(member) as database:
        database.row_factory = sqlite3.Row
        for table in ("inputs", "facts", "effects"):
            if rows := [dict(row) for row in database.execute(f"SELECT * FROM {table}")]:
                # An effect of the service as a whole, such as its hourly timer, exists only once.
                verb = "INSERT OR IGNORE" if table == "effects" else "INSERT"
                insert = f"{verb} INTO {table} VALUES (:{', :'.join(rows[0])})"
                more = (copy_of(row, copy) for copy in range(1, copies + 1) for row in rows)
                database.executemany(insert, more)
        count_from(database, FIRST + (copies + 1) * STEP)


def count_from(database, number):
    database.execute(
        "UPDATE counters SET (input, fact, effect, run, card) = (?,?,?,?,?)", [number] * 5
    )
