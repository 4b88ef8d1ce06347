"""The truth about freezes and a red base, and about who has made a pull request urgent."""

from pipeline import commands
from pipeline.delivery import effects, facts
from pipeline.delivery.check_observation import Check
from pipeline.delivery.observation import Freeze, PullEvent
from tests.simulation.delivery.github import Grant
from tests.simulation.world import Part


class Holds(Part):
    def __init__(self, world):
        super().__init__(world)
        self._github, self._talk = world.github, world.conversation
        self._frozen_until = self._red_until = 0
        self.priorities = {}  # By number, the event that added the priority label.
        self._commands = {}  # By number, the urgent commands. Any of them may be the one in force.

    @property
    def freeze(self):
        until = self._frozen_until
        return Freeze("Stocktaking", until, "later") if self.world.now < until else None

    def red_checks(self, base):
        is_red = base == "main" and self.world.now < self._red_until
        return (Check("e2e", "failure"),) if is_red else ()

    def is_urgent(self, pull):
        label = self.priorities.get(pull.number)
        asked = [*self._commands.get(pull.number, ()), *([label] if label else ())]
        return any(each.by in self._talk.writers for each in asked)

    def lets_pass(self, pull):
        is_held = self.freeze or self.red_checks(pull.base)
        return not is_held or self.is_urgent(pull) or bool(pull.reverts)

    def begin_freeze(self):
        self._frozen_until = self.world.now + self.world.within(60, 600)
        self.world.trace(self.world.now, "a freeze begins", self.freeze)

    def break_main(self):
        self.world.trace(self.world.now, "main is red")
        self._red_until = self.world.now + (seconds := self.world.within(60, 600))
        mended = effects.CommitChecked(self._github.branches["main"][-1], finished=True)
        self.world.after(seconds, self._github.tell, mended)

    def hurry(self, pull=None):
        """Somebody asks for an urgent delivery, or adds or removes the priority label."""
        world, by = self.world, self._talk.somebody()
        pull = pull or world.pick(None, *self._github.open_pulls)
        if pull is None or world.healed or world.now < pull.touched_at + 1:
            return
        pull.touched_at = world.now
        if world.chance(0.3):
            said = self._talk.comment(pull.item, by, commands.DeliverCommand(pull.head, True))
            pull.grants.append(Grant(by, world.now, pull.base, {pull.head}, said.id))
            self._commands.setdefault(pull.number, []).append(said)
            return
        self._toggle_label(pull, by)
        if world.chance(0.5):  # It was a mistake.
            world.after(1 + world.within(10), self._toggle_label, pull, by)

    def _toggle_label(self, pull, by):
        world = self.world
        world.trace(world.now, f"{by} changes the priority label of #{pull.number}")
        if self.priorities.pop(pull.number, None) is None:
            self.priorities[pull.number] = PullEvent(0, "labeled", by, int(world.now))
        self._github.tell(effects.Woken(pull.number))


class BusyHolds(Holds):
    """Only one mix has these acts, since they leave fewer merges for the other promises."""

    acts = ("begin_freeze", "break_main", "hurry", "hurry", "hurry")

    def witness(self, input, turn):
        """People hurry what waits in line, and a freeze comes just as an urgency is taken back."""
        world = self.world
        for entry in turn.entries:
            match entry.fact:
                case facts.Judged(number=number, steps=steps) if steps.merge.on == "line":
                    if world.trouble(0.5):
                        world.after(1, self.hurry, self._github.pulls[number])
                case facts.Prioritised(number=number) if world.trouble(0.3):
                    world.after(0, self._take_back, self._github.pulls[number])

    def _take_back(self, pull):
        if pull.number in self.priorities:
            self._toggle_label(pull, "maria")
            self.begin_freeze()
