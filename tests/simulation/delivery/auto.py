"""The truth about the rules of `deliver.auto`, and the bots and approvers whom they concern."""

from collections import Counter, defaultdict
from dataclasses import replace

from kernel.cards import AnswerCard
from kernel.facts import CardAnswered, CardOpened
from kernel.turn import Message
from pipeline.commands import StopCommand
from pipeline.comments.records import Commanded
from pipeline.delivery import facts
from pipeline.delivery.auto import records
from pipeline.delivery.auto.evidence import Approval, Description, Evidence
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.targets.facts import TakenBack
from pipeline.settings import AutoRule
from tests.simulation.conversation import ME, REPO, TEAM
from tests.simulation.delivery.github import STREAM
from tests.simulation.promises import Promise, require
from tests.simulation.world import Part

DEPENDABOT, RENOVATE, HELPER = "dependabot[bot]", "renovate[bot]", "helper[bot]"
BUMPS = AutoRule("bumps", authors=("dependabot", "renovate"), updates=("patch", "minor"))
APPROVED = AutoRule("approved", approved=True)
MOST_OPEN, DAY = 7, 24 * 3600


class Auto(Part):
    acts = ("edit_rules", "bump_again", "bump_again", "approve", "approve", "edit_description")
    daily_limits = (None, None, 4)

    def __init__(self, world):
        super().__init__(world)
        self._github, self._talk = world.github, world.conversation
        self._per_day = world.pick(*self.daily_limits)
        self._history = []  # When the rules were set, and to what.
        self._paths, self._steps = {}, {}  # By commit.
        self._descriptions, self._approvals = defaultdict(Description), defaultdict(dict)
        self._approved_at = defaultdict(list)
        self._seen = {}  # By pull request: how much had happened there, and since when.
        self._asked, self._started, self._stopped = {}, [], set()
        self._off = {}  # By name: None, or `_known` at the answer that it is to stay off.
        self._known = 0  # The place in the history of the rules that the product read last.
        self._ever_held = set()  # The auditor asks before each step.
        self._restarts, self._last = Counter(), None
        world.service.performers[records.ReadRules] = self._read_rules
        self.edit_rules()
        world.after(2, self._propose)

    def edit_rules(self):
        pick = self.world.pick
        bumps = replace(BUMPS, only_paths=pick((), ("uv.lock",)), per_day=self._per_day)
        rules = pick((bumps, APPROVED), (bumps, APPROVED), (bumps,), (APPROVED,))
        self.world.trace(self.world.now, "the rules become", rules)
        self._talk.deliver = replace(self._talk.deliver, auto=rules)
        self._history.append((int(self.world.now), rules))
        self._github.tell(records.SettingsChanged(REPO))

    def bump_again(self):
        if pulls := [pull for pull in self._github.open_pulls if self._is_bump(pull)]:
            pull = self.world.pick(*pulls)
            self._push(pull, HELPER if self.world.chance(0.25) else self._author(pull))

    def approve(self, pull=None):
        pull = pull or self.world.pick(None, *self._github.open_pulls)
        if pull and pull.open:
            by, now = self._talk.somebody(), int(self.world.now)
            self.world.trace(self.world.now, f"{by} approves {pull.head[:7]} of #{pull.number}")
            self._approvals[pull.number][by] = Approval(by, pull.head, now)
            self._approved_at[pull.number].append(now)
            self._announce(pull)

    def edit_description(self):
        if pulls := [pull for pull in self._github.open_pulls if self._is_bump(pull)]:
            self._describe(self.world.pick(*pulls), HELPER, "patch")

    def holds(self, pull):
        """Say whether a rule that is on holds for the present head."""
        holding = [rule.name for rule in self._talk.deliver.auto if self._holds(rule, pull)]
        self._ever_held |= {(name, pull.head) for name in holding}
        return bool(holding)

    def evidence(self, pull, shown):
        by_dependabot = self._author(pull) == DEPENDABOT
        is_log_late = self.world.trouble(0.05)
        return Evidence(
            on_default_branch=shown.base == "main",
            changed_at=self._seen[pull.number][1],
            pushes=tuple(pull.pushes[1:] if is_log_late else pull.pushes),
            updates=tuple(p.after for p in pull.pushes if p.after in self.world.host.updates),
            paths=(self._paths[self._github.diffs[shown.head]],),
            approvals=tuple(self._approvals[pull.number].values()),
            description=self._descriptions[pull.number],
            committed=frozenset([self._step(shown.head)] if by_dependabot else ()),
        )

    def rules_at(self, at):
        return next((rules for since, rules in reversed(self._history) if since <= at), ())

    def after_step(self):
        for pull in self._github.open_pulls:
            happened = len(pull.pushes), len(pull.events)
            earlier = self._seen.get(pull.number, ((0, 0), 0))[0]
            if happened != earlier:
                self._seen[pull.number] = happened, self.world.now
                if happened[0] != earlier[0]:
                    self._fill_in(pull)
                if happened[0] != earlier[0] or "label" not in pull.events[-1].kind:
                    self._announce(pull)

    def witness(self, input, turn):
        if turn.stream != STREAM:
            return
        if isinstance(input, Commanded) and isinstance(input.command, StopCommand):
            self._stopped.add(input.comment.item.number)
        for entry in turn.entries:
            match fact := entry.fact:
                case records.RulesPassedOver() | facts.StopAsked():
                    self.world.host.history[int(entry.subject.partition("#")[2])].append(fact)
                case facts.Requested(request=request):
                    self._asked[fact.number] = request.rule
                    if request.rule:
                        self._check_start(self._github.pulls[fact.number], request.rule, input)
                case facts.Bound(head=head) if rule := self._asked[fact.number]:
                    # Merges are rare, so a wrong commit is caught as soon as a request covers it.
                    what = f"{rule} never held for {head[:7]} of #{fact.number}"
                    require((rule, head) in self._ever_held, Promise.AUTHORISED, what)
                case facts.Ended(status="failed") if not self._is_abandoned(input):
                    self._switch_off(fact.number)
                case records.RulesChanged(at=at):
                    self._known = sum(since <= at - 1 for since, _ in self._history[1:])
                case TakenBack():
                    self._switch_off(fact.item.number)
                case CardOpened(card=card) if isinstance(card.purpose, records.RuleQuestion):
                    answer = Message(STREAM, AnswerCard(card.number, "olga", self.world.pick(0, 1)))
                    self.world.after(self.world.within(100, 1000), self.world.submit, answer)
                case CardAnswered(card=card) if isinstance(card.purpose, records.RuleQuestion):
                    self._off[card.purpose.rule] = self._known
                    if fact.answer.choice == 0:
                        del self._off[card.purpose.rule]

    def heal(self):
        self.world.after(9000, self._propose_last)  # The last outage is over by then.

    def check_rest(self):
        is_owed = self._last and self._per_day is None and "bumps" not in self._off
        if is_owed and self.holds(self._last):
            require(self._last.number in self._asked, Promise.REST, "a rule doesn't ask")

    def _author(self, pull):
        return self._talk.places[pull.item][1]

    def _is_bump(self, pull):
        return self._author(pull) in (DEPENDABOT, RENOVATE)

    def _step(self, sha):
        return self._steps[self._github.diffs[sha]]

    def _propose(self):
        world = self.world
        if not world.healed:
            world.after(world.within(150), self._propose)
            if len(self._github.open_pulls) < MOST_OPEN:
                pull = self._github.open_pull(world.pick(DEPENDABOT, RENOVATE, *TEAM))
                if world.chance(0.4):
                    by = self._author(pull) if self._is_bump(pull) else world.pick(*TEAM)
                    world.after(1 + world.within(20), self._push, pull, by)
                if not self._is_bump(pull):
                    world.after(1 + world.within(40), self.approve, pull)

    def _push(self, pull, by):
        if pull.open and not self.world.healed:
            self._github.push(pull, by)

    def _propose_last(self):
        """Polling finds the settings, whose webhook may have been lost. Then a bump comes."""
        self._github.tell(records.SettingsChanged(REPO))
        self._last = self._github.open_pull(DEPENDABOT)

    def _fill_in(self, pull):
        """Decide what a new commit changes. Only its bot changes a version, and says so later."""
        world, diff, push = self.world, self._github.diffs[pull.head], pull.pushes[0]
        if diff not in self._paths:
            is_odd = world.trouble(0.2)
            self._paths[diff] = world.pick("app.py", ".github/ci.yml") if is_odd else "uv.lock"
            if push.by == self._author(pull):
                self._steps[diff] = "major" if world.trouble(0.3) else "patch"
            else:
                self._steps[diff] = self._step(push.before)
        if self._is_bump(pull) and len(pull.pushes) == 1:
            self._descriptions[pull.number] = Description(frozenset([self._step(pull.head)]))
        elif self._is_bump(pull) and push.by != ME:
            delay = world.within(5, 100) if push.by == self._author(pull) else 0
            world.after(delay, self._describe, pull, self._author(pull))

    def _describe(self, pull, by, step=None):
        old, steps = self._descriptions[pull.number], frozenset([step or self._step(pull.head)])
        if steps != old.steps:
            self.world.trace(self.world.now, f"{by} describes #{pull.number} as", set(steps))
            editors = tuple(sorted({*old.editors, by}))
            self._descriptions[pull.number] = Description(steps, editors, int(self.world.now))
            self._announce(pull)

    def _proposal(self, pull):
        changed_at = self._seen.get(pull.number, (None, self.world.now))[1]
        return records.Proposed(pull.item, self._author(pull), changed_at)

    def _announce(self, pull):
        self._github.tell(replace(self._proposal(pull), changed_at=self.world.now))

    def _read_rules(self, effect):
        at = self.world.now
        yield
        settings = self._talk.settings
        yield
        return records.RulesRead(settings, at, tuple(map(self._proposal, self._github.open_pulls)))

    def _holds(self, rule, pull):
        path, author = self._paths.get(self._github.diffs[pull.head]), self._author(pull)
        is_vetoed = pull.number in self._stopped or any(
            event.kind == "unlabeled" and event.by != ME for event in pull.events
        )
        if is_vetoed or self._is_off(rule) or pull.fork or pull.draft or pull.base != "main":
            return False
        if author == ME or path in (None, ".github/ci.yml"):
            return False
        pushers = {push.by for push in pull.pushes if push.after not in self.world.host.updates}
        if rule.approved:
            return pushers <= self._talk.writers and any(
                self._github.diffs[approval.commit] == self._github.diffs[pull.head]
                for by, approval in self._approvals[pull.number].items()
                if by in self._talk.writers - pushers - {author}
                if approval.at >= pull.retargeted_at
            )
        return (
            self._is_bump(pull)
            and pushers <= {author, *self._talk.writers}
            and any(push.by != ME and push.at >= pull.retargeted_at for push in pull.pushes)
            and self._step(pull.head) != "major"
            and (path == "uv.lock" or not rule.only_paths)
        )

    def _is_abandoned(self, input):
        """A delivery that ends because its repository is switched off says nothing of its rule."""
        return isinstance(input, PullObservation) and input.settings.mode == "off"

    def _switch_off(self, number):
        if rule := self._asked.get(number):
            self._off.setdefault(rule, None)

    def _is_off(self, rule):
        """A rule that a writer has kept off is on again once it has had other conditions."""
        if rule.name not in self._off or self._off[rule.name] is None:
            return rule.name in self._off
        since = [rules for _, rules in self._history[self._off[rule.name] :]]
        return all(rule in rules for rules in since)

    def _check_start(self, pull, name, observation):
        [rule] = (rule for rule in observation.settings.deliver.auto if rule.name == name)
        moments = [push.at for push in pull.pushes if push.by != ME and not rule.approved]
        moments += [e.at for e in pull.events if e.kind in ("reopened", "ready_for_review")]
        moments += self._approved_at[pull.number] if rule.approved else ()
        in_time = any(rule in self.rules_at(at) for at in moments)
        require(in_time, Promise.AUTHORISED, f"#{pull.number} is from before the rule {name}")
        now = self.world.now
        self._started.append((now, name, pull.number))
        today = {number for at, by, number in self._started if by == name and at > now - DAY}
        require(len(today) <= (rule.per_day or len(today)), Promise.BUDGET, f"the rule {name}")
        self._restarts[pull.number] += self.world.healed
        require(self._restarts[pull.number] < 5, Promise.REST, f"#{pull.number} starts on and on")


class RationedAuto(Auto):
    """The rule for bumps reaches its limit for a day at once."""

    daily_limits = (1,)


class VetoedAuto(Auto):
    """A writer removes the label that a rule has added, and then the author pushes again."""

    def witness(self, input, turn):
        super().witness(input, turn)
        for entry in turn.entries:
            if isinstance(fact := entry.fact, facts.Requested) and fact.request.rule:
                self.world.after(5, self._veto, self._github.pulls[fact.number])

    def _veto(self, pull):
        world = self.world
        if pull.labelled and not world.healed and world.now >= pull.touched_at + 1:
            pull.touched_at = world.now
            self._github.unlabel(pull, "maria")
            world.after(15, self._push, pull, self._author(pull))
