"""The truth about stacks: who is below whom, what a merge would apply, and GitHub's moves."""

from dataclasses import dataclass, field, replace

from pipeline.delivery.observation import BasePull, StackView
from pipeline.delivery.repair_state import RepairStarted
from pipeline.delivery.stack_state import Stacked
from pipeline.delivery.stacks import Restack, RestackEnded
from tests.simulation.conversation import ME, STRANGER, TEAM
from tests.simulation.delivery.github import STREAM, Pull
from tests.simulation.promises import Promise, require
from tests.simulation.world import Part

MOST_OPEN = 6


@dataclass
class Layer:
    """An upper member of a stack."""

    pull: Pull
    below: Pull
    branch: str
    """The branch of the one below."""
    native: bool
    """Whether it is one of GitHub's own stacks."""
    with_merge_below: set = field(default_factory=set)
    """The heads that contain the merge of the one below."""
    dropped: int = 0
    """How often the one below has lost a commit that this one still carries."""
    dropped_at: float = 0
    pushes_before: int = 0


class Stacks(Part):
    def __init__(self, world):
        super().__init__(world)
        self._github = world.github
        self.layers = {}  # By number.
        world.service.performers[Restack] = self._restack

    def view(self, pull, shown, delivery):
        layer = self.layers.get(pull.number)
        if not (delivery.stack or self.is_open_branch(shown.base)):
            return None
        view = StackView(
            below=self._github.base_pulls[layer.branch],
            patch=self._patch_of(layer, shown.head),
            has_merge_below=shown.head in layer.with_merge_below,
        )
        if delivery.stack and any(repair.made(shown.head) for repair in delivery.repairs.all):
            self.world.counts["repaired members of stacks observed"] += 1
            earlier = self._patch_of(layer, delivery.stack.asked_for.head)
            return replace(view, patch_before_repair=earlier)
        return view

    def is_native(self, pull):
        return pull.number in self.layers and self.layers[pull.number].native

    def is_open_branch(self, branch):
        below = self._github.base_pulls.get(branch)
        return below is not None and below.closed_at is None

    def has_patch_of(self, pull, grant):
        """Say whether the patch is the one that was granted, or that a writer has pushed since."""
        layer = self.layers.get(pull.number)
        if layer is None or grant.at >= layer.dropped_at:
            return True
        later = pull.pushes[: len(pull.pushes) - layer.pushes_before]
        return any(push.by in (*TEAM, *self.world.conversation.writers) for push in later)

    def stack_up(self):
        world, github = self.world, self._github
        below = world.pick(None, *(pull for pull in github.open_pulls if not pull.fork))
        if below is None or len(github.open_pulls) >= MOST_OPEN:
            return
        branch = f"branch-{below.number}"
        if branch not in github.branches:
            pull = github.open_pull(world.pick(STRANGER, *TEAM, *TEAM))
            pull.base, github.branches[branch] = branch, [below.head]
            native = not pull.fork and world.chance(0.4)
            self.layers[pull.number] = Layer(pull, below, branch, native)
            world.after(2, github.label, pull, "maria")
            pull.touched_at = world.now + 2
            if world.chance(0.3):
                world.after(world.within(20), self._drop, self.layers[pull.number])
            if world.chance(0.6):  # Few deliveries get as far as the merge in a troubled world.
                world.after(10 + world.within(30), self._merge_by_hand, below)

    def drop_from_below(self):
        """The branch below is rewritten, or its merge reverted, after the patch was noted."""
        layers = (each for each in self.layers.values() if each.pull.open)
        if layer := self.world.pick(None, *layers):
            self._drop(layer)

    def after_step(self):
        for layer in self.layers.values():
            below, known = layer.below, self._github.base_pulls.get(layer.branch)
            if known and known.merged:
                continue
            closed_at = None if below.open else (known and known.closed_at) or self.world.now
            merged = below.merge_sha is not None
            self._github.base_pulls[layer.branch] = BasePull(
                below.number, below.base, closed_at, merged
            )
            if merged:
                self._follow_merge(layer)

    def _patch_of(self, layer, head):
        return None if layer.pull.conflict else f"{self._github.diffs[head]}+{layer.dropped}"

    def _merge_by_hand(self, pull):
        if pull.open and not self._github.base_pulls.get(pull.base):
            self._github.merge(pull, "maria")

    def _drop(self, layer):
        pull = layer.pull
        delivery = self.world.store.state(STREAM).own.by_number.get(pull.number)
        if not (delivery and delivery.stack and delivery.head == pull.head):
            return
        is_noted = all(grant.at < delivery.request.at + 1 for grant in pull.grants)
        if is_noted and pull.head not in layer.with_merge_below:
            self.world.trace(self.world.now, f"the one below #{pull.number} loses a commit")
            layer.dropped, layer.dropped_at = layer.dropped + 1, self.world.now
            layer.pushes_before = len(pull.pushes)

    def _follow_merge(self, layer):
        """GitHub moves and rebases its own stacks, and moves another if it deletes the branch."""
        world, by = self.world, layer.below.merged_by
        if layer.native or world.chance(0.3):
            world.after(world.within(5), self._move, layer, "automatic_base_change_succeeded", by)
        if layer.native and not world.trouble(0.1):
            world.after(world.within(5, 30), self._take_in_merge, layer, by)

    def _move(self, layer, kind, by):
        pull, base = layer.pull, layer.below.base
        if pull.open and pull.base == layer.branch:
            moved = [replace(each, base=base) for each in pull.grants if each.base == pull.base]
            pull.base, pull.grants = base, pull.grants + moved
            self._github.note(pull, kind, by)

    def _take_in_merge(self, layer, by):
        if layer.pull.open:
            self._github.push(layer.pull, by, update=True)
            layer.with_merge_below.add(layer.pull.head)

    def _restack(self, effect):
        layer = self.layers[effect.item.number]
        pull = layer.pull
        yield
        if (pull.open, pull.head, pull.base) != (True, effect.head, effect.base):
            return RestackEnded(effect)
        self.world.service.require_room()
        if self.world.trouble(0.25):
            return RestackEnded(effect, "GitHub answered 422.")
        if effect.action == "retarget":
            self._move(layer, "base_ref_changed", ME)
        else:
            if self.world.trouble(0.3):
                self._drop(layer)
            self._take_in_merge(layer, ME)
            self.world.host.updates.add(pull.head)
        yield
        return RestackEnded(effect)


class BusyStacks(Stacks):
    acts = ("stack_up", "stack_up", "drop_from_below")


class StacksUnderRepair(Stacks):
    """The one below waits for the repair of the one above, and may lose a commit meanwhile."""

    acts = ()

    def __init__(self, world):
        super().__init__(world)
        world.after(5, self._keep_stacking)

    def witness(self, input, turn):
        world = self.world
        for entry in turn.entries:
            match fact := entry.fact:
                case RepairStarted() if layer := self.layers.get(fact.number):
                    if world.trouble(0.4):
                        world.after(0, self._drop, layer)
                    world.after(world.within(200), self._merge_by_hand, layer.below)
                case Stacked():
                    self._check_patch(self.layers[fact.number], fact)

    def _check_patch(self, layer, stacked):
        """Merges are rare, so a wrong patch is caught as soon as a request covers it."""
        pull = layer.pull
        if pull.grants and stacked.patch == self._patch_of(layer, stacked.head):
            is_asked_for = any(self.has_patch_of(pull, grant) for grant in pull.grants)
            require(is_asked_for, Promise.AUTHORISED, f"the patch of #{pull.number}")

    def _keep_stacking(self):
        if not self.world.healed:
            self.world.after(self.world.within(100), self._keep_stacking)
            self.stack_up()
