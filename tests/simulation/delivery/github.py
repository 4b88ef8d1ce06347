"""The truth about pull requests, their checks and the merge queue."""

from dataclasses import dataclass, field
from itertools import count

from kernel.turn import Message
from pipeline.delivery import effects
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import Labelled, Protection, PullEvent
from pipeline.delivery.state import Delivery
from pipeline.places import Item, deliveries_stream
from tests.simulation.conversation import ME, REPO, STRANGER, TEAM
from tests.simulation.world import Part

STREAM = deliveries_stream(REPO.id)
NOTHING = "0" * 40


@dataclass
class Grant:
    """Somebody's word that these commits may go into this base."""

    by: str
    at: float
    base: str
    heads: set
    comment: int | None = None


@dataclass(eq=False)
class Pull:
    item: Item
    fork: bool
    opened_at: int
    head: str = NOTHING
    base: str = "main"
    built_on: str = ""
    open: bool = True
    labelled: bool = False
    draft: bool = False
    conflict: bool = False
    opposed: bool = False
    queued: bool = False
    merge_sha: str | None = None
    merged_by: str | None = None
    judged_base: str | None = None
    """The base for which the product last asked for its merge."""
    merged_at: float = 0
    reverts: tuple = ()
    """The pull requests that it was opened to revert."""
    inverse: str | None = None
    """The diff that reverts them exactly."""
    is_automatic: bool = False
    depends_on: "Pull | None" = None
    touched_at: float = 0
    retargeted_at: int = 0
    """When a person last changed its base. That ends every request that was made before."""
    events: list = field(default_factory=list)
    pushes: list = field(default_factory=list)
    grants: list = field(default_factory=list)
    shown: Delivery | None = None
    """What its status comment tells."""

    @property
    def number(self):
        return self.item.number

    @property
    def misplaced(self):
        return self.merged_by == ME and self.base != self.judged_base


class GitHub(Part):
    def __init__(self, world):
        super().__init__(world)
        self._ids, self._flaky = count(1), world.pick(0, 0.1, 0.3)
        self._beat = world.pick(10, 90)
        """Checks end together, so that pull requests race for the line."""
        self.pulls, self.diffs, self.checks = {}, {}, {}
        self.branches = {"main": [self._sha()], "next": [self._sha()]}
        self.undone = {}
        """By commit, the merged pull requests whose change it has lost."""
        self.base_pulls = {}
        """By branch, the pull request that proposed it and has ended."""
        strict, queue = world.pick((False, False), (False, False), (True, False), (False, True))
        self.protection = Protection(strict=strict, queue=queue)

    @property
    def open_pulls(self):
        return [pull for pull in self.pulls.values() if pull.open]

    def contains(self, later, earlier):
        main = self.branches["main"]
        return later in main and earlier in main[: main.index(later) + 1]

    def has_change(self, commit, pull):
        return self.contains(commit, pull.merge_sha) and pull not in self.undone.get(commit, ())

    def is_inverse(self, pull, head):
        """Say whether merging this head would undo the reverted pull requests, and do no more."""
        tip = self.branches["main"][-1]
        is_all_there = all(self.has_change(tip, each) for each in pull.reverts)
        return self.diffs[head] == pull.inverse and is_all_there

    def is_behind(self, pull):
        return self.protection.strict and pull.built_on != self.branches[pull.base][-1]

    def is_green(self, sha):
        return all(state == "success" for state in self.checks[sha].values())

    def tell(self, input):
        self.world.webhook(Message(STREAM, input))

    def note(self, pull, kind, by):
        self.world.trace(self.world.now, f"#{pull.number} is {kind} by {by}")
        pull.events.append(PullEvent(next(self._ids), kind, by, int(self.world.now)))
        if kind != "labeled":
            self.tell(effects.Woken(pull.number))

    def open_pull(self, by):
        item = self.world.conversation.new_item(by, is_pull=True)
        pull = self.pulls[item.number] = Pull(item, by == STRANGER, int(self.world.now))
        self.push(pull, by)
        return pull

    def push(self, pull, by, sha=None, update=False):
        """With `sha`, a force push back to that commit."""
        old, new = pull.head, sha or self._sha()
        self.world.trace(self.world.now, f"{by} pushes {new[:7]} to #{pull.number}")
        pull.pushes.insert(0, push := Push(old, new, by, int(self.world.now)))
        pull.head, pull.built_on, pull.conflict = new, self.branches[pull.base][-1], False
        if by in TEAM or update:
            for grant in pull.grants:
                grant.heads |= {new} if old in grant.heads else set()
        if sha is None:
            self.diffs[new] = self.diffs[old] if update else new
            self.checks[new] = {"test": "absent", "lint": "absent"}
            self.world.after(self.world.within(5, 90), self.run_check, new, "test")
            self.world.after(self.world.within(20), self.run_check, new, "lint")
        self.dequeue(pull, by)
        self.tell(effects.Pushed(pull.number, push))

    def run_check(self, sha, name):
        self._set_check(sha, name, "pending")
        ending = "failure" if self.world.trouble(self._flaky) else "success"
        together = self._beat - self.world.now % self._beat
        self.world.after(together + self.world.within(0.3), self._set_check, sha, name, ending)

    def label(self, pull, by):
        if not pull.labelled:
            pull.labelled = True
            self.note(pull, "labeled", by)
            self.tell(Labelled(pull.item, "deliver", by, pull.head, pull.base, int(self.world.now)))
            pull.grants.append(Grant(by, self.world.now, pull.base, {pull.head}))

    def unlabel(self, pull, by):
        if pull.labelled:
            pull.labelled = False
            self.note(pull, "unlabeled", by)
            pull.grants = pull.grants if by == ME else []

    def refusal(self, pull, head):
        """Nothing else is enforced, so that only the product stands in the way of a bad merge."""
        if pull.head != head:
            return "The head was modified."
        return None if pull.open and not (pull.draft or pull.conflict) else "It is not mergeable."

    def merge(self, pull, by):
        pull.open = pull.queued = False
        undoes = pull.reverts if self.is_inverse(pull, pull.head) else ()
        pull.merge_sha, pull.merged_by = self.commit(pull.base, undoes), by
        pull.merged_at = self.world.now
        self.note(pull, "merged", by)

    def commit(self, branch, undoes=(), redoes=()):
        undone = self.undone.get(self.branches[branch][-1], ())
        self.branches[branch].append(sha := self._sha())
        self.undone[sha] = {*undone, *undoes} - set(redoes)
        self.tell(effects.BranchChanged(branch))
        if branch == "main":
            self.world.after(self.world.within(30), self.world.site.deploy, sha)
        return sha

    def enqueue(self, pull, head):
        if not (pull.queued or self.refusal(pull, head)):
            pull.queued = True
            self.note(pull, "added_to_merge_queue", ME)
            self.world.after(self.world.within(100), self._end_queue, pull, pull.events[-1])

    def dequeue(self, pull, by):
        if pull.queued:
            pull.queued = False
            self.note(pull, "removed_from_merge_queue", by)

    def heal(self):
        for pull in self.open_pulls:
            for name in self.checks[pull.head]:
                self.world.after(200, self._rerun_if_failed, pull.head, name)

    def _rerun_if_failed(self, sha, name):
        if self.checks[sha][name] == "failure":
            self.run_check(sha, name)

    def _end_queue(self, pull, entry):
        latest = next(each for each in reversed(pull.events) if "queue" in each.kind)
        if pull.queued and latest is entry:
            if self.world.trouble(0.2) or self.refusal(pull, pull.head):
                self.dequeue(pull, "github")
            else:
                self.merge(pull, ME)

    def _set_check(self, sha, name, state):
        self.world.trace(self.world.now, f"{name} is {state} on {sha[:7]}")
        self.checks[sha][name] = state
        self.tell(effects.CommitChecked(sha, finished=state != "pending"))

    def _sha(self):
        return f"{next(self._ids):07x}".ljust(40, "f")
