"""The simulated service, which does effects and can crash between any two steps.

An effect handler is a generator. Each `yield` is a wait, for GitHub or for that many seconds,
during which anything can happen. Its return value is the effect's result.
"""

from dataclasses import replace

from kernel.outcomes import RunEnded
from kernel.retries import EffectFailed
from kernel.timers import Later, TimerDue
from kernel.turn import Message

AFTER_A_LOSS = 10


class Unreachable(Exception):
    """Thrown into a handler at a `yield`. A write before that `yield` has happened."""


class Postponed(Exception):
    """Raised by a handler before a write that has to wait. The effect starts anew at `until`."""

    def __init__(self, until):
        self.until = until


def hand_back(later):
    yield 0
    return later.input


def only_show(effect):
    """The handler of effects that have no result, and on which no promise depends."""
    yield


class Service:
    def __init__(self, world):
        self.performers, self.up, self.started = {Later: hand_back}, True, world.now
        self._world, self._store, self._lanes = world, world.store, {}
        self._outage_ends = 0
        self._room_from = {"ordinary": 0, "merge": 0}

    def take_up_effects(self):
        due = [row for row in self._startable() if row.due <= self._world.now]
        for row in sorted(due, key=lambda row: row.due):
            if (lane := (row.stream, row.effect.lane)) not in self._lanes:
                handler = self.performers.get(type(row.effect), only_show)
                self._lanes[lane] = work = handler(row.effect)
                self._world.after(0, self._go_on, lane, work, row, replace(row))

    def next_due(self):
        return min((row.due for row in self._startable()), default=float("inf"))

    def crash(self):
        if self.up:
            self.up, self._lanes = False, {}
            self._world.after(self._world.pick(0.5, 2, 8, 120), self.start)

    def start(self):
        self.up, self.started = True, self._world.now
        self._store.reload()

    def lose_github(self):
        if self._world.now > self._outage_ends + 3600:
            self._outage_ends = self._world.now + self._world.pick(5, 60, 600, 7200)

    def use_up_writes(self):
        """Ordinary writes have to wait, and at times merges too, though not for as long."""
        world, seconds = self._world, self._world.within(60, 60, 600, 3000)
        self._room_from["ordinary"] = world.now + seconds
        self._room_from["merge"] = world.now + world.pick(0, world.within(seconds))
        world.trace(world.now, "writes wait until", self._room_from)

    def require_room(self, rank="ordinary"):
        if self._world.now < self._room_from[rank]:
            self._world.counts[f"writes postponed: {rank}"] += 1
            raise Postponed(self._room_from[rank])

    def _startable(self):
        rows = self._store.rows.values() if self.up else ()
        return (row for row in rows if (row.stream, row.effect.lane) not in self._lanes)

    def _go_on(self, lane, work, row, claim, requesting=False):
        world = self._world
        if self._lanes.get(lane) is not work:
            return
        if not self._store.holds(row) and world.chance(0.7):  # An interruption may come late.
            del self._lanes[lane]
            return
        try:
            fails = requesting and (world.now < self._outage_ends or world.mishap("error"))
            wait = work.throw(Unreachable()) if fails else next(work)
        except StopIteration as end:
            self._finish(lane, row, claim, end.value)
        except Postponed as postponed:
            del self._lanes[lane]
            row.due = postponed.until
        except Unreachable:
            self._finish(lane, row, claim, EffectFailed(claim.effect, claim.attempt, "No answer."))
        else:
            seconds = self._latency() if wait is None else wait
            world.after(seconds, self._go_on, lane, work, row, claim, wait is None)

    def _latency(self):
        return self._world.random.uniform(0.02, 15 if self._world.mishap("slow") else 0.4)

    def _finish(self, lane, row, claim, result):
        world = self._world
        if world.mishap("lost"):  # Its row is still there, so the effect is done again.
            world.after(AFTER_A_LOSS, self._lanes.pop, lane)
            return
        del self._lanes[lane]
        self._store.settle(row, claim, result, world.now)
        if isinstance(result, RunEnded | TimerDue) and world.mishap("doubled"):
            world.after(world.pick(0, 30, 400), world.submit, Message(row.stream, result))
