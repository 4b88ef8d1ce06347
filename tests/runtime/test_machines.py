"""Runs on several machines. The services share a process here; `test_fleet` has real ones."""

import subprocess
import time
from pathlib import Path

import pytest
from prometheus_client import REGISTRY
from sqlalchemy import text

from bot.agents.preparation import Preparation
from bot.agents.prompt import Trusted
from bot.context.feature import Wiring
from bot.errors import BadUsage
from bot.store import queries
from bot.store.indexes import RUNS
from kernel.facts import RunStarted
from kernel.state import Job
from tests.installation import Installation
from tests.postgres import server_folder
from tests.scripted import ScriptedAgent, receipt
from tests.store.tally import Shop, command_for, rows

pytestmark = pytest.mark.databases("postgresql")
ASKS = receipt(ask=[{"title": "Which colour?", "options": ["red", "blue"]}])


def work_in_the_home(context):
    async def prepare_run(brief, thread):
        return Preparation(context.operator.home, Trusted("Work."))

    return Wiring(run_preparers={Shop: prepare_run})


@pytest.fixture
def agent(tmp_path):
    return ScriptedAgent(tmp_path / "agent")


@pytest.fixture
def join(start, agent):
    def start_one(name, slots=4, budgets=None, **settings):
        rules = {"agents": {"coder": agent.settings | settings}, "budgets": budgets or {}}
        return start(name, work_in_the_home, rules, slots)

    return start_one


@pytest.fixture
def gate(agent, tmp_path):
    """The agent waits until this file is there."""
    file = tmp_path / "gate"
    wait = f"import time\nwhile not os.path.exists({str(file)!r}): time.sleep(0.02)"
    agent.says("Done.", wait)
    return file


def queue(machine, *names, **job):
    commands = (
        command_for(f"tally/{name}", run=Job("coder", "work", Shop(), **job)) for name in names
    )
    machine.call(machine.context.inbox.submit(*commands))


def places(agent):
    return [Path(turn["cwd"]).name for turn in agent.given]


def states(machine):
    return [row.state for row in rows(machine.context.store, RUNS)]


def lose(machine, seen_by):
    """As if its heartbeat had been missed for long enough."""
    machine.stop()
    with seen_by.context.store.database.write() as connection:
        its = "SELECT worker FROM machines WHERE name = :name"
        connection.execute(
            text(f"DELETE FROM procrastinate_workers WHERE id = ({its})"), {"name": machine.name}
        )


def questions(machine):
    return [each.card for each in queries.open_cards(machine.context.store, 10)]


def test_each_machine_takes_as_many_runs_as_it_has_slots(join, agent, gate):
    front, _, _ = join("front", slots=0), join("one", slots=1), join("two", slots=2)
    queue(front, *"abcd")
    front.until(lambda: len(agent.given) >= 3)
    front.settle(runs=False)

    assert sorted(places(agent)) == ["one", "two", "two"]
    gate.touch()
    front.settle()
    assert states(front) == ["done"] * 4


def test_max_active_and_budgets_hold_across_machines(join, agent, gate):
    one, two = (join(name, budgets={"runsPerDay": 3}, maxActive=2) for name in ("one", "two"))
    queue(one, *"abc")
    queue(two, *"def")
    one.settle(runs=False)
    assert states(one) == ["active"] * 2 + ["queued"] * 4

    gate.touch()
    one.settle()
    assert (len(agent.given), states(one).count("held")) == (3, 3)


def test_a_pinned_agent_waits_for_its_machine_and_its_output_is_read_anywhere(join, agent):
    agent.says("Ran on the laptop.")
    front = join("front", worker="ноутбук")
    queue(front, "a")
    front.settle()
    assert "`worker` is ноутбук, which is not running" in front.cli("why", "R1").out

    join("ноутбук", worker="ноутбук")
    front.until(lambda: states(front) == ["done"])
    assert places(agent) == ["ноутбук"]
    assert front.cli("runs", "R1", "--json").json["output"] == "Ran on the laptop.\n"
    assert [row["name"] for row in front.cli("status", "--json").json["machines"]] == [
        "front",
        "ноутбук",
    ]


@pytest.fixture
def asked(join, agent):
    """A run on `first` has asked Q1. Then `second` has joined."""
    agent.says(ASKS).says("Done.")
    first = join("first")
    queue(first, "a")
    first.settle()
    return first, join("second")


def test_a_resumed_run_goes_to_the_machine_with_its_files_even_across_a_restart(asked, agent):
    first, second = asked
    first.stop()
    second.cli("answer", "Q1", "2")
    second.settle(runs=False)
    first.start()
    second.settle()

    assert places(agent) == ["first", "first"]
    assert queries.find_card(second.context.store, 2) is None


@pytest.mark.parametrize("noticed", [False, True], ids=["on its way", "still queued"])
def test_if_that_machine_is_gone_a_person_may_start_afresh(asked, agent, noticed):
    first, second = asked
    if noticed:
        lose(first, second)
        second.until(lambda: second.service.limits().machines == ("second",))
    first.stop()
    second.cli("answer", "Q1", "2")
    second.settle(runs=False)
    lose(first, second)
    [question] = second.until(lambda: questions(second))
    assert question.content.title == "shop: the machine first is gone"

    second.cli("answer", "Q2", "2")
    second.until(lambda: states(second) == ["done", "done"])
    assert places(agent) == ["first", "second"]
    assert "blue" in str(agent.given[-1]["data"]["answers"])


def test_a_lost_run_whose_end_cannot_be_stored_stops_no_service(asked, agent, monkeypatch):
    first, second = asked
    first.stop()
    second.cli("answer", "Q1", "2")
    second.settle(runs=False)
    commit = second.context.store.commit

    def commit_all_but_the_loss(envelopes):
        assert "machine_gone" not in repr(envelopes)
        return commit(envelopes)

    monkeypatch.setattr(second.context.store, "commit", commit_all_but_the_loss)
    lose(first, second)
    [notice] = second.until(lambda: questions(second))
    assert notice.content.title == "The end of R2 can't be stored"

    queue(second, "b")
    second.until(lambda: places(agent) == ["first", "second"])


def test_the_start_of_a_run_is_counted_among_the_facts(join, agent):
    def started():
        return REGISTRY.get_sample_value("autoloop_facts_total", {"fact": RunStarted.tag}) or 0

    agent.says("Done.")
    machine, before = join("one"), started()
    queue(machine, "a")
    machine.settle()
    assert started() == before + 1


@pytest.mark.parametrize("answers", [False, True], ids=["unanswered", "told to wait"])
def test_when_the_machine_comes_back_the_run_goes_on_there(asked, agent, answers):
    first, second = asked
    lose(first, second)
    second.cli("answer", "Q1", "2")
    second.until(lambda: questions(second))
    if answers:
        second.cli("answer", "Q2", "1")
        second.settle()
        assert (states(second), questions(second)) == (["done", "held"], [])

    first.start()
    second.until(lambda: states(second) == ["done", "done"])
    assert (places(agent), questions(second)) == (["first", "first"], [])


def test_a_run_with_nothing_to_resume_goes_elsewhere_unasked(join, agent, gate):
    first = join("first")
    queue(first, "a")
    first.until(lambda: agent.given)
    second = join("second")
    first.stop()
    gate.touch()
    second.settle()

    assert (places(agent), states(second)) == (["first", "second"], ["done"])


def test_a_run_outlasts_an_outage_longer_than_a_machine_may_be_silent(join, agent, gate, postgres):
    one, _ = join("one"), join("two")
    queue(one, "a")
    one.until(lambda: agent.given)
    time.sleep(5)  # Until then, a new machine judges nobody.
    with postgres.down():
        time.sleep(6)
    time.sleep(3)
    gate.touch()
    one.settle()

    assert (len(agent.given), states(one)) == (1, ["done"])


def test_two_homes_cannot_have_one_name(join, tmp_path, database_url):
    join("laptop")
    twin = Installation(tmp_path / "twin", None, database_url)
    twin.name = "laptop"

    with pytest.raises(BadUsage, match="Another machine is named laptop"):
        twin.start()


@pytest.mark.databases("sqlite")
def test_an_installation_moves_to_postgresql_in_the_middle_of_its_work(join, agent, postgres):
    agent.says(ASKS).says("Done.")
    old, url = join("old", worker="ignored"), postgres.empty_database()
    queue(old, "a")
    old.settle()
    assert "already running" in old.cli("migrate-to", url).err
    old.stop()

    assert "verified the copy" in old.cli("migrate-to", url).out
    assert "is in use" in old.cli("migrate-to", url).err

    old.env["AUTOLOOP_DATABASE_URL"] = url
    old.rules(agents={"coder": agent.settings})
    old.start()
    other = Installation(old.home.with_name("other"), None, url)
    assert "Which colour?" in other.cli("runs", "R1", "--json").json["output"]
    other.cli("answer", "Q1", "1")
    old.settle()
    assert states(old) == ["done", "done"]


def test_a_dump_of_a_running_installation_can_be_restored(
    join, agent, gate, database_url, tmp_path
):
    one, file = join("one"), tmp_path / "dump"
    queue(one, "a")
    one.until(lambda: agent.given)
    dump = ["--format=custom", f"--file={file}", database_url]
    subprocess.run([server_folder() / "pg_dump", *dump], check=True)
    gate.touch()
    queue(one, "b")
    one.settle()
    one.stop()

    restore = ["--clean", "--if-exists", f"--dbname={database_url}", file]
    subprocess.run([server_folder() / "pg_restore", *restore], check=True)
    one.start().settle()

    assert (states(one), len(agent.given)) == (["done"], 3)
    assert one.cli("verify").status == 0
