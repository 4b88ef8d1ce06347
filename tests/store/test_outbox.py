import pytest
from sqlalchemy import text

from bot.store import jobs, outbox
from bot.store.envelopes import Envelope
from bot.store.tables import EFFECTS, INPUTS
from kernel.retries import EffectFailed
from tests.store.tally import Command, Task, command_for, rows, total

pytestmark = pytest.mark.databases


def due(store):
    with store.database.read() as connection:
        return outbox.due(connection, store.clock(), [], 10)


def settle(store, claim, result):
    return store.commit([Envelope(claim.stream, result, "a test", settles=claim)])[0]


@pytest.fixture
def claim(store):
    store.commit([command_for(order=Task("sweep"))])
    return due(store)[0]


def test_a_result_is_taken_once(store, claim):
    settle(store, claim, Command(add=1))

    assert settle(store, claim, Command(add=1)).duplicate
    assert (total(store), due(store)) == (1, [])


def test_the_result_of_a_cancelled_effect_is_dropped_even_if_it_was_ordered_anew(store, claim):
    store.commit([command_for(cancel="sweep"), command_for(order=Task("sweep"))])

    assert settle(store, claim, Command(add=1)).duplicate
    assert len(due(store)) == 1


def test_an_effect_ordered_again_while_under_way_is_due_once_more(store, claim):
    store.commit([command_for(order=Task("sweep", 2)), command_for(order=Task("sweep", 3))])
    settle(store, claim, Command(add=1))

    assert settle(store, claim, Command(add=1)).duplicate
    assert [each.effect.version for each in due(store)] == [3]


def test_ordering_again_never_delays_an_effect(store):
    for after in (60, 10, 600):
        store.commit([command_for(order=Task("sweep"), after=after)])

    assert due(store) == []
    store.clock.now += 10
    assert len(due(store)) == 1


def test_postponing_an_effect_does_not_delay_what_was_ordered_since(store, claim):
    store.commit([command_for(order=Task("sweep", 2))])
    with store.database.write() as connection:
        outbox.postpone(connection, claim, store.clock() + 60)

    assert [each.effect.version for each in due(store)] == [2]


def test_a_failure_is_retried_later_as_a_new_attempt(store, claim):
    settle(store, claim, EffectFailed(claim.effect, 1, "timed out"))

    assert due(store) == []
    store.clock.now += 1
    assert [each.attempt for each in due(store)] == [2]
    assert settle(store, claim, Command(add=1)).duplicate


def test_a_retry_does_not_replace_what_was_ordered_since(store, claim):
    store.commit([command_for(order=Task("sweep", 2))])
    settle(store, claim, EffectFailed(claim.effect, 1, "timed out"))

    assert [(each.effect.version, each.attempt) for each in due(store)] == [(2, 1)]


def test_a_result_that_only_leads_to_another_poll_leaves_no_row(store, claim):
    settle(store, claim, Command(order=Task("sweep"), after=60))

    assert (len(rows(store, INPUTS)), len(rows(store, EFFECTS))) == (1, 1)


def job_ids(store):
    with store.database.read() as connection:
        return list(connection.scalars(text("SELECT id FROM procrastinate_jobs")))


@pytest.mark.databases("postgresql")
def test_a_job_is_stored_with_its_effect_or_not_at_all(store):
    def fail_after_writing():
        with store.transaction() as transaction:
            transaction.apply(command_for(order=Task("lost")))
            transaction.flush()
            raise ValueError("too late")

    with pytest.raises(ValueError, match="too late"):
        fail_after_writing()
    store.commit([command_for(order=Task("now")), command_for(order=Task("later"), after=60)])

    assert job_ids(store) == [due(store)[0].job]


@pytest.mark.databases("postgresql")
def test_a_machine_whose_job_was_handed_on_can_neither_settle_nor_postpone(store, claim):
    with store.database.write() as connection:
        connection.execute(text("DELETE FROM procrastinate_jobs"))
        jobs.enqueue(connection, store.clock())
        outbox.postpone(connection, claim, store.clock() + 60)

    assert settle(store, claim, Command(add=1)).duplicate
    assert not settle(store, due(store)[0], Command(add=2)).duplicate
    assert total(store) == 2
