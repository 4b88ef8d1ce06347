"""When a rule of `deliver.auto` holds, and what switches one off."""

from dataclasses import replace

import pytest

from kernel.cards import AnswerCard
from kernel.loop import decide, initial_state
from kernel.turn import Turn, TurnContext
from pipeline.delivery.auto import process, records, requests
from pipeline.delivery.auto.conditions import Holds, Undecided, judge_rule
from pipeline.delivery.auto.evidence import Approval, Description, Evidence
from pipeline.delivery.facts import Merged, Push
from pipeline.delivery.observation import PullEvent
from pipeline.delivery.process import DeliveryProcess
from pipeline.delivery.state import Deliveries
from pipeline.delivery.targets.facts import TakenBack
from pipeline.delivery.targets.state import Shipped, Target
from pipeline.settings import AutoRule, DeliverSettings, Settings, TargetSettings
from tests.pipeline.delivery.builders import HEAD, ITEM, ME, NOW, REPO, a_pull, an_observation

BOT, NOTHING, OLD = "renovate[bot]", "0" * 40, "d" * 40
BUMPS = AutoRule("bumps", authors=("renovate",), updates=("patch",), only_paths=("*.lock",))
APPROVED = AutoRule("docs", approved=True)
PATCH = frozenset(["patch"])
PROCESS = DeliveryProcess()


def observed(rule, pull=(), events=(), then=None, **evidence):
    """Observe a pull request that was opened at 100. `then` is who pushed its head, and when."""
    pull = a_pull(**{"author": BOT if rule.authors else "ann", "opened_at": 100} | dict(pull))
    pushes = (Push(NOTHING, HEAD, pull.author, 99),)
    if then:
        pushes = (Push(OLD, HEAD, *then), Push(NOTHING, OLD, pull.author, 99))
    plain = Evidence(
        on_default_branch=True,
        pushes=pushes,
        paths=("uv.lock",),
        description=Description(PATCH),
        approvals=(Approval("bob", HEAD, 300),),
        writers=("ann", "bob"),
    )
    return an_observation(pull=pull, events=events, evidence=replace(plain, **evidence))


def verdict(rule, *more, **case):
    found = judge_rule(rule, observed(rule, *more, **case))
    return {Holds: "holds", Undecided: "undecided"}.get(type(found)) or found.reason


def event(kind, by, at=200):
    return {"events": (PullEvent(1, kind, by, at),)}


def approved(by, commit=HEAD, at=300):
    return {"approvals": (Approval(by, commit, at),)}


RESTORED = (
    Push(NOTHING, HEAD, "ann", 400),
    Push(HEAD, NOTHING, "ann", 300),
    Push(NOTHING, HEAD, "helper[bot]", 99),
)
REUSED = (Push(NOTHING, HEAD, BOT, 99), Push(OLD, NOTHING, ME, 50), Push(NOTHING, OLD, "x", 9))
DROPPED = "e" * 40
BACK_TO_AN_UPDATE = (
    Push(DROPPED, HEAD, "ann", 400),
    Push(HEAD, DROPPED, "ann", 250),
    Push(OLD, HEAD, ME, 200),
    Push(NOTHING, OLD, "ann", 99),
)


@pytest.mark.parametrize(
    ("case", "told"),
    [
        ({}, "holds"),
        ({"pull": {"author": "sam"}}, "sam is not among"),
        ({"pull": {"fork": True}}, "fork"),
        ({"pull": {"draft": True}}, "draft"),
        ({"on_default_branch": False}, "not the default branch"),
        ({"paths": ()}, "changes no file"),
        ({"paths": ("uv.lock", "web/uv.lock")}, "`web/uv.lock`, which"),
        ({"paths": (".GitHub/a.lock",)}, "no rule may change"),
        ({"stopped_by": "ann"}, "ann stopped it"),
        (event("unlabeled", "sam"), "sam removed the label"),
        (event("unlabeled", ME), "holds"),
        ({"then": (BOT, 200)}, "holds"),
        ({"then": ("ann", 200)}, "holds"),
        ({"then": ("helper[bot]", 200)}, "helper[bot], who is not"),
        ({"then": (ME, 200)}, "no approved repair"),
        ({"then": (ME, 200), "updates": (HEAD,)}, "holds"),
        ({"then": (ME, 200), "approved_repairs": (HEAD,)}, "holds"),
        ({"then": (ME, 200), "approved_repairs": (OLD,)}, "no approved repair"),
        (event("base_ref_changed", "helper[bot]"), "its base was changed"),
        (event("base_ref_changed", "ann"), "its base was changed"),
        (event("base_ref_changed", BOT), "holds"),
        (event("automatic_base_change_succeeded", BOT), "its base was changed"),
        (event("base_ref_changed", ME) | {"then": (BOT, 300)}, "holds"),
        (event("base_ref_changed", ME) | {"then": (ME, 300), "updates": (HEAD,)}, "its base was"),
        ({"pushes": RESTORED}, "helper[bot], who is not"),
        ({"pushes": REUSED}, "holds"),
        ({"pushes": (), "changed_at": NOW - 5}, "undecided"),
        ({"pushes": (Push(HEAD, OLD, BOT, NOW),)}, "undecided"),
        ({"pushes": (Push(OLD, HEAD, BOT, 200),)}, "doesn't list every push"),
        ({"description": Description()}, "readable version step"),
        ({"committed": frozenset(["minor"])}, "a minor update"),
        ({"description": Description(PATCH, ("ann", BOT))}, "holds"),
        ({"description": Description(PATCH, ("helper[bot]",))}, "has edited"),
        ({"description": Description(PATCH, ("helper[bot]",)), "committed": PATCH}, "holds"),
        (event("renamed", "sam"), "has edited"),
        ({"then": (BOT, NOW - 5)}, "undecided"),
        ({"then": (BOT, NOW - 5), "description": Description(PATCH, (BOT,), NOW - 2)}, "holds"),
        ({"then": (BOT, NOW - 5), "committed": PATCH}, "holds"),
    ],
)
def test_a_rule_by_authors(case, told):
    assert told in verdict(BUMPS, **case)


@pytest.mark.parametrize(
    ("case", "holds"),
    [
        ({}, True),
        ({"approvals": ()}, False),
        (approved("sam"), False),
        (approved("ann"), False),
        (approved("trusted[bot]") | {"writers": ("ann", "trusted[bot]")}, False),
        ({"pull": {"author": ME}}, False),
        ({"then": ("ann", 200)}, True),
        ({"then": ("bob", 200)}, False),
        ({"then": ("ann", 200)} | approved("bob", OLD), False),
        ({"then": ("ann", 400)}, False),  # GitHub has moved the review to the new head.
        ({"then": (ME, 400), "updates": (HEAD,)} | approved("bob", OLD), True),
        ({"then": (ME, 400), "approved_repairs": (HEAD,)} | approved("bob", OLD), False),
        ({"pushes": BACK_TO_AN_UPDATE, "updates": (HEAD,)} | approved("bob", DROPPED), False),
        (event("base_ref_changed", "ann", 400), False),
        (event("base_ref_changed", "ann", 200), True),
    ],
)
def test_a_rule_by_approval(case, holds):
    assert (verdict(APPROVED, **case) == "holds") is holds


def test_a_listed_reader_cannot_propose_somebody_elses_branch():
    pushes = (Push(NOTHING, HEAD, "ann", 99),)
    told = verdict(AutoRule("sam", authors=("sam",)), {"author": "sam"}, pushes=pushes)
    assert "somebody else's branch" in told


class Rules:
    """A repository in which the rule `bumps` has delivered a pull request."""

    def __init__(self, *others):
        merged = Merged(number=1, sha=OLD, head=HEAD, base="main", by=ME, at=1, rule="bumps")
        target = Target(
            REPO, "main", TargetSettings("web"), recent=(Shipped(ITEM, merged, OLD, 2),)
        )
        self.now = NOW
        self.state = replace(initial_state(PROCESS), own=Deliveries(targets={"web": target}))
        self.become(BUMPS, *others)
        turn = self._turn()
        assert requests.new_request(turn, self._observe(BUMPS)).rule == "bumps"
        self.state = turn.state

    def become(self, *rules):
        read = records.RulesRead(Settings(deliver=DeliverSettings(auto=rules)), self.now + 1)
        return self._send(read)

    def roll_back(self):
        turn = self._turn()
        gone = TakenBack(target="web", item=ITEM, how="rolled_back", reason="Gone.", at=self.now)
        process.react(turn, gone)
        self.state = turn.state
        return self

    def answer(self, choice):
        return self._send(AnswerCard(1, "ann", choice))

    def delivers(self, rule):
        return requests.new_request(self._turn(), self._observe(rule)) is not None

    def _observe(self, rule):
        observation = observed(rule, {"opened_at": self.now}, in_time=(rule.name,))
        approvals = (Approval("bob", HEAD, self.now),)
        evidence = replace(observation.evidence, approvals=approvals)
        settings = Settings(deliver=DeliverSettings(auto=(rule,)))
        return replace(observation, settings=settings, evidence=evidence)

    def _turn(self):
        return Turn(PROCESS, self.state, TurnContext("deliveries/1", self.now))

    def _send(self, input):
        self.now += 1
        self.state = decide(PROCESS, self.state, input, TurnContext("deliveries/1", self.now)).state
        return self


SWITCH_ON, KEEP_OFF = 0, 1
NARROWER = replace(BUMPS, only_paths=("uv.lock",))
RENAMED, REWRITTEN = replace(BUMPS, name="deps"), replace(NARROWER, name="deps")
SIBLING = AutoRule("looked-at", authors=("renovate",), approved=True)


@pytest.mark.parametrize("is_edited_first", [False, True])
@pytest.mark.parametrize(
    "rules",
    [
        (NARROWER,),
        (RENAMED,),
        (REWRITTEN,),
        (replace(REWRITTEN, authors=("dependabot", BOT)),),
        (replace(BUMPS, name=SIBLING.name),),
    ],
)
@pytest.mark.parametrize("choice", [SWITCH_ON, KEEP_OFF])
def test_only_an_answer_switches_a_rule_on_however_it_was_edited(rules, is_edited_first, choice):
    repo = Rules(SIBLING)
    if is_edited_first:
        repo.become(*rules).roll_back()
    else:
        repo.roll_back().become().become(*rules)
    assert not repo.delivers(rules[0])

    assert repo.answer(choice).delivers(rules[0]) is (choice == SWITCH_ON)


def test_a_copy_of_a_rule_is_off_with_it_and_other_rules_go_on():
    repo = Rules(SIBLING).roll_back().become(BUMPS, RENAMED, SIBLING, APPROVED)

    assert [repo.delivers(rule) for rule in (RENAMED, SIBLING, APPROVED)] == [False, True, True]


@pytest.mark.parametrize(
    ("rules", "delivers"),
    [
        ((replace(BUMPS, per_day=5),), False),
        ((RENAMED,), False),
        ((RENAMED, NARROWER), False),
        ((NARROWER,), True),
        ((REWRITTEN,), True),
        ((REWRITTEN, BUMPS), True),
    ],
)
@pytest.mark.parametrize("at_the_answer", [(BUMPS,), (RENAMED,), ()])
def test_a_rule_that_is_kept_off_stays_so_until_its_conditions_change(
    at_the_answer, rules, delivers
):
    repo = Rules().roll_back().become(*at_the_answer).answer(KEEP_OFF)

    assert repo.become().become(*rules).delivers(rules[0]) is delivers


def test_keeping_a_rule_off_switches_on_no_part_into_which_it_was_split():
    other = replace(BUMPS, name="web", only_paths=("web/*.lock", "uv.lock"))
    repo = Rules().roll_back().become(NARROWER, other).answer(KEEP_OFF)
    assert [repo.delivers(rule) for rule in (NARROWER, other)] == [False, False]

    other = replace(other, only_paths=("u*.lock",))
    repo.become(NARROWER, other)
    assert [repo.delivers(rule) for rule in (NARROWER, other)] == [False, True]


@pytest.mark.parametrize("first", [(), (replace(BUMPS, only_paths=("u*.lock",)),)])
def test_a_part_that_is_kept_off_stays_so_when_another_is_removed_or_changed(first):
    other = replace(BUMPS, name="web", only_paths=("web/*.lock", "uv.lock"))
    repo = Rules().roll_back().become(NARROWER, other).answer(KEEP_OFF)

    assert not repo.become(*first, other).delivers(other)
