"""The kernel with a store made of dictionaries, a clock that stands still, and no agents."""

import json

from kernel import operator, threads
from kernel.budgets import Limits, Offer, Usage
from kernel.cards import AnswerCard
from kernel.loop import decide, initial_state
from kernel.outcomes import RunEnded, RunError
from kernel.records import Input, Record, Topic
from kernel.state import Job, Session
from kernel.text import TextBuffer
from kernel.timers import Later
from kernel.turn import Cancel, TurnContext, evolve
from pipeline.receipts.reader import read_receipt

NOON = 1_900_000_000 // 86400 * 86400 + 43200
SESSION = Session("helper", "s1")


class WorkTopic(Topic):
    @property
    def subject(self):
        return "chore"


class Plain(Record):
    pass


class QueueJob(Input):
    thread: str
    job: Job


class Work:
    """A process that queues what it is asked to, and keeps the effects that were given up."""

    initial = Plain()

    def __init__(self):
        self.given_up = []

    def evolve(self, state, fact):
        return state

    def decide(self, turn, input):
        if isinstance(input, QueueJob):
            threads.queue(turn, input.thread, WorkTopic(), input.job, turn.event)
        else:
            self.given_up.append(input)

    def react(self, turn, fact):
        pass


def message(first_line="Done.", **keys):
    return f"{first_line}\n```autoloop\n{json.dumps(keys)}\n```"


def ask(title="Which?", **more):
    return {"title": title, "options": ["This", "That"]} | more


class World:
    def __init__(self):
        self.now, self.texts = NOON, TextBuffer()
        self.processes = {"work": Work(), operator.STREAM: operator.OperatorProcess()}
        self.states = {name: initial_state(each) for name, each in self.processes.items()}
        self.log, self.orders = [], {}
        self._ordered_by = {}
        self._keys, self._next = set(), (1, 1, 1)

    def send(self, input, stream="work", hops=0):
        """Decide an input, and return the facts that came of it in every stream."""
        process, context = self.processes[stream], TurnContext(stream, self.now, *self._next, hops)
        turn = decide(process, self.states[stream], input, context)
        self.states[stream] = turn.state
        self._next = turn.event + 1, turn.next_run, turn.next_card
        facts = [entry.fact for entry in turn.entries]
        self.log += [(stream, fact) for fact in facts]
        for order in turn.orders:
            if isinstance(order, Cancel):
                self.orders.pop(order.key, None)
            else:
                self.orders[order.effect.key] = order
                self._ordered_by[order.effect.key] = stream
        for sent in turn.messages:
            if sent.key not in self._keys:
                self._keys |= {sent.key} - {None}
                facts += self.send(sent.input, sent.stream, sent.hops)
        return facts

    def queue(self, thread="t", hops=0, agent="helper", **job):
        return self.send(QueueJob(thread, Job(agent, "rule", Plain(), **job)), hops=hops)

    def offer(self, run=None, limits=None, usage=None):
        pauses = self.states[operator.STREAM].own.by_scope
        return self.send(
            Offer(run or self.run.number, limits or Limits(), usage or Usage(), pauses)
        )

    def start(self, **job):
        self.queue(**job)
        self.offer()

    def end(self, reply="Done.", session=SESSION, **more):
        """Start the thread's run if it is not active, and let its agent exit with this reply."""
        if not self.run.active:
            self.offer()
        result = read_receipt(reply, self.texts) if isinstance(reply, str) else reply
        del self.orders[f"run/{self.run.number}"]
        return self.send(RunEnded(self.run.number, self.run.attempt, result, session, **more))

    def fail(self, times=1):
        for _ in range(times):
            if self.run.hold:
                self.now = self.run.hold.until
            self.end(RunError("failed", "It broke."))

    def answer(self, card, choice=0, by="ada", stream="work", **more):
        return self.send(AnswerCard(card, by, choice, **more), stream)

    def wait(self, seconds):
        self.now += seconds
        for key, order in list(self.orders.items()):
            if isinstance(order.effect, Later) and order.due <= self.now:
                del self.orders[key]
                self.send(order.effect.input, self._ordered_by.get(key, "work"))

    @property
    def desk(self):
        return self.states["work"].desk

    @property
    def thread(self):
        return self.desk.threads["t"]

    @property
    def run(self):
        return self.thread.runs[0]

    def titles(self, stream="work"):
        return [self.read(card.content.title) for card in self.states[stream].desk.cards.values()]

    def read(self, words):
        return words if isinstance(words, str) else self.texts.bodies[words.digest]

    def replayed(self):
        states = {name: initial_state(each) for name, each in self.processes.items()}
        for stream, fact in self.log:
            states[stream] = evolve(self.processes[stream], states[stream], fact)
        return states
