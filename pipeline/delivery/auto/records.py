"""The state of a repository's rules, with the inputs, the effect and the facts that concern it."""

from dataclasses import field, replace
from typing import assert_never

from kernel.budgets import DAY
from kernel.records import Effect, Fact, Input, Record, Time
from pipeline.places import Item, Repo
from pipeline.settings import AutoRule, BadSettings, Settings


class SettingsChanged(Input, tag="auto.settings_changed"):
    repo: Repo


class Proposed(Input, tag="auto.proposed"):
    """Something has happened on an open pull request that may make a rule hold for it."""

    item: Item
    author: str
    changed_at: Time
    may_be_approved: bool = True


class ReadRules(Effect, tag="auto.read_rules"):
    """Read the settings and, if they have a rule, list the open pull requests."""

    repo: Repo

    @property
    def key(self) -> str:
        return "auto/rules"


class RulesRead(Input, tag="auto.rules_read"):
    settings: Settings | BadSettings
    at: Time
    """When the reading began."""
    proposals: tuple[Proposed, ...] = ()


AutoInput = SettingsChanged | Proposed | RulesRead


class RulesChanged(Fact, tag="auto.rules_changed"):
    """These rules are in force now. A repository that is not on has none."""

    rules: tuple[AutoRule, ...]
    at: Time


class RuleApplied(Fact, tag="auto.applied"):
    """The rule has asked for this pull request's delivery, which counts toward its `per_day`."""

    rule: str
    number: int
    at: Time
    conditions: AutoRule | None = None


class RulesPassedOver(Fact, tag="auto.passed_over"):
    """The rules that concern this pull request don't deliver it."""

    item: Item
    reason: str


class RuleSwitchedOff(Fact, tag="auto.switched_off"):
    """The rule's delivery of this pull request has failed, or was taken back."""

    rule: str
    item: Item


class RuleKeptOff(Fact, tag="auto.kept_off"):
    rule: str
    by: str


class RuleSwitchedOn(Fact, tag="auto.switched_on"):
    rule: str
    by: str


AutoFact = (
    RulesChanged | RuleApplied | RulesPassedOver | RuleSwitchedOff | RuleKeptOff | RuleSwitchedOn
)


class RuleQuestion(Record, tag="auto.question"):
    """Marks a card as the question whether this rule is to be switched on again."""

    rule: str


class Preview(Record, tag="auto.preview"):
    """What the rules would do with a pull request in shadow mode."""

    sentence: str = ""
    rule: str | None = None
    """The rule that holds."""
    again_at: Time | None = field(default=None, compare=False)


class KnownRule(Record, tag="auto.known_rule"):
    rule: AutoRule
    seen_at: Time
    """When autoloop first saw it with these conditions."""


class Off(Record, tag="auto.off"):
    number: int
    """The pull request that went wrong."""
    answered: bool = False
    """Whether a writer has chosen to keep the rule off until its conditions change."""
    kept: AutoRule | None = None
    """The rule as it was at that answer, under whatever name, if the settings had it."""
    also_kept: tuple[AutoRule, ...] = ()
    """Any further copies of the rule that the settings had at that answer. They stay off too."""


class AutoState(Record, tag="auto"):
    known: dict[str, KnownRule] = field(default_factory=dict)
    """A copy of the rules, so that a webhook that concerns none of them costs no request.

    Only the rules in an observation's own settings ever start a delivery.
    """
    changed_at: Time = 0
    applied: tuple[RuleApplied, ...] = ()
    """Those of the last day, oldest first."""
    off: dict[str, Off] = field(default_factory=dict)
    last_applied: dict[str, RuleApplied] = field(default_factory=dict)
    """Each rule's latest request, by the rule's name. Its conditions identify a renamed rule."""

    @property
    def rules(self) -> tuple[AutoRule, ...]:
        return tuple(known.rule for known in self.known.values())

    def inherited_off(self, rule: AutoRule) -> Off | None:
        """Return what keeps this rule off, if it may be a renamed or copied rule that is off."""
        for name, off in self.off.items():
            is_held = not off.answered or self.is_unchanged(name, rule)
            if name != rule.name and is_held and self.stands_for(name, rule):
                return off
        return None

    def stands_for(self, name: str, rule: AutoRule) -> bool:
        """Say whether the rule has this name, or may be that rule renamed or copied.

        Settings don't tell a renamed and edited rule from a new one. So any rule counts that trusts
        the same people, and was added or changed after the last request under that name.
        """
        applied, known = self.last_applied.get(name), self.known.get(rule.name)
        if rule.name == name or not (applied and applied.conditions):
            return rule.name == name
        is_older = known and rule.has_conditions_of(known.rule) and known.seen_at <= applied.at
        is_copy = rule.has_conditions_of(applied.conditions)
        return is_copy or (rule.overlaps(applied.conditions) and not is_older)

    def successors(self, name: str) -> list[AutoRule]:
        """Return today's rules that may be the rule called `name`, renamed or copied.

        If a rule still has that name, it comes first.
        """
        rules = (rule for rule in self.rules if self.stands_for(name, rule))
        return sorted(rules, key=lambda rule: rule.name != name)

    def is_unchanged(self, name: str, rule: AutoRule) -> bool:
        """Say whether `rule` has the conditions for which the rule called `name` is off.

        Those are the conditions of its last request, and any that a writer chose to keep off.
        """
        applied = self.last_applied.get(name)
        went_wrong = rule.has_conditions_of(applied.conditions if applied else None)
        off = self.off[name]
        return went_wrong or any(map(rule.has_conditions_of, (off.kept, *off.also_kept)))


def evolve_auto(state: AutoState, fact: AutoFact) -> AutoState:
    match fact:
        case RulesChanged():
            return _with_rules(state, fact)
        case RuleApplied():
            kept = (
                each
                for each in state.applied
                if each.at > fact.at - DAY and (each.rule, each.number) != (fact.rule, fact.number)
            )
            last = state.last_applied | ({fact.rule: fact} if fact.conditions else {})
            return replace(state, applied=(*kept, fact), last_applied=last)
        case RulesPassedOver():
            return state
        case RuleSwitchedOff(rule=name, item=item):
            return replace(state, off=state.off | {name: Off(item.number)})
        case RuleKeptOff(rule=name):
            rules = tuple(state.successors(name))
            kept_rule = rules[0] if rules else None
            off = replace(state.off[name], answered=True, kept=kept_rule, also_kept=rules[1:])
            return replace(state, off=state.off | {name: off})
        case RuleSwitchedOn(rule=name):
            return replace(state, off={key: off for key, off in state.off.items() if key != name})
        case _:
            assert_never(fact)


def _with_rules(state: AutoState, fact: RulesChanged) -> AutoState:
    known = {}
    for rule in fact.rules:
        old = state.known.get(rule.name)
        is_same = old is not None and rule.has_conditions_of(old.rule)
        known[rule.name] = KnownRule(rule, old.seen_at if old and is_same else fact.at)
    state = replace(state, known=known, changed_at=fact.at)
    off = {name: off for name, off in state.off.items() if not _is_changed_as_asked(state, name)}
    return replace(state, off=off)


def _is_changed_as_asked(state: AutoState, name: str) -> bool:
    """Say whether the rule was kept off until its conditions change, and they now have."""
    rules = state.successors(name)
    is_changed = bool(rules) and not any(state.is_unchanged(name, rule) for rule in rules)
    return state.off[name].answered and is_changed
