"""One run of the simulation: a seed, a clock, and an agenda of what happens next."""

import heapq
from collections import Counter
from functools import partial
from itertools import count
from random import Random

from tests.simulation.promises import Promise, require
from tests.simulation.service import Service
from tests.simulation.store import Store

START = 1_900_000_000.0
MISHAPS = {"error": 0.05, "slow": 0.05, "lost": 0.1, "doubled": 0.2, "late": 0.3, "crash": 0.02}
"""The highest chance of each mishap. A seed gets a random share of that chance, or none."""

SECONDS_TO_HEAL = 4 * 3600
MOST_STEPS_TO_HEAL = 100_000


class Part:
    """A piece of the world. It keeps the truth about itself, and checks the product against it."""

    acts = ()
    """The names of the methods that stand for what people do. They are called at random."""

    def __init__(self, world):
        self.world = world

    def before_step(self):
        pass

    def after_step(self):
        pass

    def witness(self, input, turn):
        """Take note of a turn. The product has stored its input, and so has acknowledged it."""

    def heal(self):
        pass

    def check_rest(self):
        pass


class World:
    def __init__(self, seed, parts, trace=None):
        self.random, self.now, self.steps, self.healed = Random(seed), START, 0, False
        self.counts, self.trace = Counter(), trace or (lambda *_: None)
        self._agenda, self._order = [], count()
        self._odds = {name: most * self.pick(0, 0.1, 0.3, 1) for name, most in MISHAPS.items()}
        self.store = Store(self._witness)
        self.service, self.parts = Service(self), []
        for name, kind in parts.items():
            self.parts.append(part := kind(self))
            setattr(self, name, part)
        # Each seed leaves some acts out, so that the others get further.
        acts = [getattr(part, name) for part in self.parts for name in part.acts]
        acts += [self.jump_clock, self.service.lose_github, self.service.use_up_writes]
        self._acts = [act for act in acts for _ in range(self.pick(0, 1, 1, 3))] or acts
        self._pace = self.pick(5, 20, 60, 200)
        self.after(0, self._meddle)

    def run(self, steps):
        """Take that many steps with mishaps, and then run without any until all comes to rest."""
        while self.steps < steps:
            self._step()
        if self.chance(0.5):  # After a last outage, no webhook comes to the rescue.
            self.service.lose_github()
        self.healed, end = True, self.now + SECONDS_TO_HEAL
        self.trace(self.now, "the world is healed")
        for part in self.parts:
            self.after(0, part.heal)
        self.after(SECONDS_TO_HEAL, lambda: None)
        while self.now < end:
            self._step()
            require(self.steps < steps + MOST_STEPS_TO_HEAL, Promise.REST, "it spins")
        for part in self.parts:
            part.check_rest()
        self.store.verify()

    def after(self, seconds, action, *arguments):
        entry = self.now + seconds, next(self._order), partial(action, *arguments)
        heapq.heappush(self._agenda, entry)

    def pick(self, *options):
        return self.random.choice(options)

    def chance(self, odds):
        return self.random.random() < odds

    def within(self, *limits):
        return self.random.uniform(0, self.pick(*limits))

    def trouble(self, odds):
        return not self.healed and self.chance(odds)

    def mishap(self, name):
        happens = self.trouble(self._odds[name])
        self.counts[f"mishap: {name}"] += happens
        return happens

    def submit(self, message):
        """Give the service an input, and return whether it was acknowledged."""
        if self.service.up:
            self.store.apply(message, self.now)
        return self.service.up

    def webhook(self, message):
        """Deliver a message as a webhook, which may be lost, doubled, late or out of order."""
        for _ in range(0 if self.mishap("lost") else 1 + self.mishap("doubled")):
            delay = self.within(3, 30, 300) if self.mishap("late") else self.within(0.5)
            self.after(delay, self.submit, message)

    def jump_clock(self):
        self.now += self.pick(15, 15, 600, 600, 4000, 90_000)

    def _meddle(self):
        if not self.healed:
            self.after(self.random.expovariate(1 / self._pace), self._meddle)
            self.pick(*self._acts)()

    def _step(self):
        self.steps += 1
        self.now = max(self.now, min(self._agenda[0][0], self.service.next_due()))
        for part in self.parts:
            part.before_step()
        if self._agenda[0][0] <= self.now:
            heapq.heappop(self._agenda)[-1]()
        if self.service.up and self.mishap("crash"):
            self.trace(self.now, "the service crashes")
            self.service.crash()
        for part in self.parts:
            part.after_step()
        self.service.take_up_effects()

    def _witness(self, input, turn):
        self.trace(self.now, f"{turn.stream} takes", input)
        for entry in turn.entries:
            self.trace(self.now, "    fact", entry.fact)
            self.counts[entry.fact.tag] += 1
        for part in self.parts:
            part.witness(input, turn)
