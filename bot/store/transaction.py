"""The transaction that stores an input's key, facts, state, indexes and effects, all or nothing.

`apply` drops an input whose key is known, and otherwise has the kernel decide on it. Effects go to
the outbox at once. Inputs, facts, states and index rows are gathered in memory, and `flush` writes
them together, so that a batch of inputs needs few statements.
"""

from collections import deque
from dataclasses import replace
from functools import lru_cache
from typing import Any

from sqlalchemy import Connection, bindparam, select

from bot.store import outbox
from bot.store.codec import decode, encode
from bot.store.database import upsert
from bot.store.envelopes import Envelope, Logic, Outcome
from bot.store.projection import Logged, Pending, Put
from bot.store.tables import COUNTERS, FACTS, INPUTS, STREAMS, TEXTS
from kernel.loop import decide, initial_state
from kernel.records import Input, Time
from kernel.state import State
from kernel.turn import Cancel, Order, Turn, TurnContext, evolve

_NOTHING = Outcome()
_NUMBERS = select(COUNTERS)
_STATE = select(STREAMS.c.state).where(STREAMS.c.name == bindparam("name"))
_EARLIER = select(INPUTS.c.number).where(
    INPUTS.c.stream == bindparam("stream"), INPUTS.c.key == bindparam("key")
)
_decode_state = lru_cache(maxsize=16)(decode)
"""A state's row is always read, but it seldom changes between two batches, so decoding is cached.
"""


def load_state(connection: Connection, logic: Logic, stream: str) -> State:
    data = connection.scalar(_STATE, {"name": stream})
    state: State = _decode_state(data) if data else initial_state(logic.process_of(stream))
    return state


class Transaction:
    def __init__(self, connection: Connection, logic: Logic, now: Time) -> None:
        self.connection, self.now = connection, now
        self.outcomes: list[Outcome] = []
        """What came of each input that was decided."""
        self._logic = logic
        # Writers take turns, so numbers have no gaps and become visible in order.
        self._stored = connection.execute(_NUMBERS).one()._asdict()
        self._next = dict(self._stored)
        self._states: dict[str, State] = {}
        self._changed: set[str] = set()
        self._ordering: set[str] = set()
        self._ordered: dict[tuple[str, str], Order | Cancel] = {}
        self._keys: dict[tuple[str, str | None], int] = {}
        self._inputs: list[dict[str, Any]] = []
        self._facts: list[dict[str, Any]] = []
        self._rows = Pending()

    def state(self, stream: str) -> State:
        if stream not in self._states:
            self._states[stream] = load_state(self.connection, self._logic, stream)
        return self._states[stream]

    def apply(self, envelope: Envelope) -> Outcome:
        """Decide on an input, and then on each input that this sends to other streams."""
        if claim := envelope.settles:
            self._ordered.pop((claim.stream, claim.effect.key), None)
            if not outbox.settle(self.connection, claim):
                return Outcome(duplicate=True)
        waiting: deque[Envelope] = deque()
        outcome = self._apply_one(envelope, waiting)
        while waiting:
            sent = self._apply_one(waiting.popleft(), waiting)
            facts, ordered = outcome.facts + sent.facts, outcome.ordered or sent.ordered
            outcome = replace(
                outcome, facts=facts, ordered=ordered, wakes=outcome.wakes or sent.wakes
            )
        self.outcomes.append(outcome)
        return outcome

    def flush(self) -> None:
        """Write the rows that were gathered. Until then, queries don't see them."""
        for table, rows in ((INPUTS, self._inputs), (FACTS, self._facts)):
            if rows:
                self.connection.execute(table.insert(), rows)
                rows.clear()
        for stream in self._changed:
            save_state(self.connection, self._logic, stream, self._states[stream])
        self._changed.clear()
        self._rows.write(self.connection)
        if self._ordering and self.connection.dialect.name == "postgresql":
            from bot.store import jobs

            jobs.enqueue(self.connection, self.now, self._ordering)
            self._ordering.clear()
        if self._next != self._stored:
            self.connection.execute(COUNTERS.update(), self._next)
            self._stored = dict(self._next)

    def _apply_one(self, envelope: Envelope, waiting: deque[Envelope]) -> Outcome:
        stream, input = envelope.stream, envelope.input
        if input is None:
            return _NOTHING
        if earlier := self._earlier(envelope):
            return Outcome(earlier, duplicate=True)
        context = TurnContext(
            stream=stream,
            now=self.now,
            event=self._next["input"],
            next_run=self._next["run"],
            next_card=self._next["card"],
            hops=envelope.hops,
        )
        process = self._logic.process_of(stream)
        turn = decide(process, self.state(stream), input, context, self._logic.followers)
        if not (turn.entries or turn.orders or turn.messages):
            return _NOTHING
        self._next["run"], self._next["card"] = turn.next_run, turn.next_card

        # An effect's result that records no fact, as when a poll finds no change, gets no row.
        kept = turn.entries or not envelope.settles
        event = self._keep_input(envelope, input) if kept else None
        cause = event or envelope.cause
        self._keep_facts(turn)
        self._keep_texts(envelope, turn)
        wakes = [self._keep_order(stream, order, cause) for order in turn.orders]
        waiting.extend(
            Envelope(
                stream=message.stream,
                input=message.input,
                origin=envelope.origin,
                key=message.key,
                texts=envelope.texts,
                hops=message.hops,
                cause=cause,
            )
            for message in turn.messages
        )
        facts = tuple(entry.fact for entry in turn.entries)
        return Outcome(event, facts=facts, ordered=bool(wakes), wakes=any(wakes))

    def _earlier(self, envelope: Envelope) -> int | None:
        """Return the number of an earlier input with the same key in the same stream, if any."""
        if envelope.key is None:
            return None
        stream, key = envelope.stream, envelope.key
        in_batch = self._keys.get((stream, key))
        return in_batch or self.connection.scalar(_EARLIER, {"stream": stream, "key": key})

    def _number(self, kind: str) -> int:
        number: int = self._next[kind]
        self._next[kind] += 1
        return number

    def _keep_input(self, envelope: Envelope, input: Input) -> int:
        number = self._keys[envelope.stream, envelope.key] = self._number("input")
        self._inputs.append(
            {
                "number": number,
                "stream": envelope.stream,
                "key": envelope.key,
                "tag": input.tag,
                "origin": envelope.origin,
                "cause": envelope.cause,
                "hops": envelope.hops,
                "at": self.now,
            }
        )
        return number

    def _keep_facts(self, turn: Turn[Any]) -> None:
        process, state = self._logic.process_of(turn.stream), self._states[turn.stream]
        for entry in turn.entries:
            fact = entry.fact
            logged = Logged(
                seq=self._number("fact"),
                stream=turn.stream,
                subject=entry.subject,
                input=turn.event,
                at=self.now,
                fact=fact,
            )
            self._facts.append(_fact_row(logged))
            state = evolve(process, state, fact)
            for projection in self._logic.projections:
                for put in projection.project(logged, state):
                    self._rows.add(put)
            self._states[turn.stream] = state
            self._changed.add(turn.stream)

    def _keep_order(self, stream: str, order: Order | Cancel, cause: int | None) -> bool:
        """Add an effect to the outbox or cancel it. Return whether the dispatcher must be woken."""
        key = order.key if isinstance(order, Cancel) else order.effect.key
        if self._ordered.get((stream, key)) == order:
            return False  # A burst of webhooks orders the same observation many times.
        self._ordered[stream, key] = order
        if isinstance(order, Cancel):
            outbox.cancel(self.connection, stream, key)
            return True
        self._ordering.add(stream)
        return outbox.place(self.connection, self._number("effect"), stream, order, cause)

    def _keep_texts(self, envelope: Envelope, turn: Turn[Any]) -> None:
        """Store those of the envelope's texts that a fact or an effect refers to."""
        if envelope.texts:
            effects = [order.effect for order in turn.orders if not isinstance(order, Cancel)]
            stored = "".join(map(encode, [*effects, *(entry.fact for entry in turn.entries)]))
            for digest, body in envelope.texts.items():
                if digest in stored:
                    self._rows.add(Put(TEXTS, {"digest": digest, "body": body, "at": self.now}))


def _fact_row(logged: Logged) -> dict[str, Any]:
    return {
        "seq": logged.seq,
        "stream": logged.stream,
        "subject": logged.subject,
        "tag": logged.fact.tag,
        "version": logged.fact.version,
        "data": encode(logged.fact),
        "input": logged.input,
        "at": logged.at,
    }


def save_state(connection: Connection, logic: Logic, stream: str, state: State) -> None:
    """Store a stream's state. A stream in its initial state has no row."""
    if state == initial_state(logic.process_of(stream)):
        connection.execute(STREAMS.delete().where(STREAMS.c.name == stream))
    else:
        connection.execute(upsert(connection, STREAMS), {"name": stream, "state": encode(state)})
