"""A database that an earlier release wrote."""

import pytest
from sqlalchemy import select

from bot.reports.why import explain, sentence
from bot.store.indexes import CARDS, RUNS
from bot.store.names import NAMES
from bot.store.tables import FACTS
from tests.compat.database import restore, without_a_sample
from tests.installation import Installation


@pytest.fixture
def old(tmp_path):
    installation = Installation(tmp_path / "home")
    restore(installation.home)
    return installation


@pytest.fixture
def store(old):
    yield (store := old.open_store())
    store.database.close()


def test_every_kind_of_fact_has_a_sample(store):
    assert without_a_sample(store) == set(), "run script/compat"


def test_its_state_equals_its_log_before_and_after_a_rebuild(old):
    verified = old.cli("verify", "--json").json

    assert verified["facts"] > 0
    assert old.cli("rebuild", "--json").json == {"facts": verified["facts"]}
    assert old.cli("verify", "--json").json == verified


def test_every_fact_has_its_sentence(store):
    facts = [logged.fact for logged in store.facts(select(FACTS))]

    assert {fact.tag for fact in facts if sentence(store, fact) == fact.tag} == set()


def test_why_tells_of_each_item_run_and_card(old, store):
    with store.database.read() as connection:
        repos = dict(connection.execute(select(NAMES.c.repo, NAMES.c.name)).all())
        subjects = [each.split("#") for each in set(connection.scalars(select(FACTS.c.subject)))]
        runs = [f"R{number}" for number in connection.scalars(select(RUNS.c.number))]
        cards = [f"Q{number}" for number in connection.scalars(select(CARDS.c.number))]
    ids = {str(id): name for id, name in repos.items()}
    items = [f"{ids[each[0]]}#{each[1]}" for each in subjects if each[0] in ids]

    assert all((items, runs, cards))
    for name in (*items, *runs, *cards):
        assert explain(store, name).story, name
    assert old.why(items[0])["facts"]
    assert old.cli("status").status == 0
