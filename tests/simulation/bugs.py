"""Plausible bugs, each an edit to the source of the product. `seeds` says where each is caught."""

import inspect
import textwrap
from collections.abc import Callable
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass

from kernel import budgets, threads, timers
from pipeline import push_approval, repair_rounds
from pipeline.delivery import (
    alarms,
    authority,
    before_merge,
    checks,
    depends_on,
    freshness,
    line,
    live,
    merge,
    obstacles,
    process,
    repair,
    rerun,
    revert_policy,
    review,
    stacks,
    stopped_line,
    urgency,
)
from pipeline.delivery.auto import conditions, requests
from pipeline.delivery.observation import StackView
from pipeline.delivery.targets import gate, soak, take_back
from pipeline.delivery.targets import judge as target_judge
from pipeline.mission import moves
from pipeline.rules import schedules
from pipeline.rules import threads as rules
from tests.simulation.delivery import rare
from tests.simulation.delivery.auto import RationedAuto, VetoedAuto
from tests.simulation.parts import (
    AUTO,
    CORE,
    DELIVERY,
    ISSUES,
    LINE,
    REPAIRS,
    RULES,
    STACKED_REPAIRS,
    STEPS_A_SEED,
    TARGETS,
)
from tests.simulation.promises import Broken, Promise
from tests.simulation.world import World

SEEDS_TO_FIND_A_BUG = 200
QUIET = {"github": rare.GreenGitHub, "people": rare.QuietPeople}


@contextmanager
def edited(function, right, wrong):
    source, names = textwrap.dedent(inspect.getsource(function)), {}
    assert source.count(right) == 1, f"{function.__name__} has changed: edit the bug"
    exec(source.replace(right, wrong), function.__globals__, names)
    code, function.__code__ = function.__code__, names.popitem()[1].__code__
    try:
        yield
    finally:
        function.__code__ = code


@dataclass(frozen=True)
class Bug:
    breaks: Promise | None
    """None for any."""
    parts: dict
    function: Callable
    right: str
    wrong: str
    second_guard: tuple[Callable, str, str] | None = None
    """The edit that takes out another check, which would make the bug harmless."""

    def find_seed(self, first):
        """Return a seed that catches the bug, or None. The search starts at `first` and wraps."""
        seeds = (*range(first, SEEDS_TO_FIND_A_BUG), *range(first))
        second_edit = edited(*self.second_guard) if self.second_guard else nullcontext()
        with edited(self.function, self.right, self.wrong), second_edit:
            return next(filter(self._is_caught, seeds), None)

    def simulate(self, seed):
        World(seed, CORE | self.parts).run(STEPS_A_SEED)

    def _is_caught(self, seed):
        try:
            self.simulate(seed)
        except Broken as broken:
            return self.breaks in (None, broken.promise)
        return False


BUGS = {
    "a stranger's push keeps the request": Bug(
        Promise.AUTHORISED, DELIVERY, authority._trusted, "push.by in observation.writers", "True"
    ),
    "a rule takes anybody's push": Bug(
        Promise.AUTHORISED,
        AUTO,
        conditions._why_not_pushes,
        "push.by not in evidence.writers",
        "False",
    ),
    "a rule's approval outlives a push": Bug(
        Promise.AUTHORISED, AUTO, conditions._approved_at, "push in ours", "True"
    ),
    "whoever pushed may approve for a rule": Bug(
        Promise.AUTHORISED, AUTO, conditions._approved_at, ", *(push.by for push in pushes)", ""
    ),
    "a rule delivers a change to .github": Bug(
        Promise.AUTHORISED, AUTO, conditions._why_not_change, '== ".github"', '== "github"'
    ),
    "a rule believes the description of an earlier commit": Bug(
        Promise.AUTHORISED, AUTO, conditions._doubt_description, "observation.at < until", "False"
    ),
    "a rule puts back a label that was removed": Bug(
        Promise.AUTHORISED,
        AUTO | {"auto": VetoedAuto},
        conditions.why_not_pull,
        '"unlabeled"',
        '"unlabelled"',
    ),
    "a rule goes on after its delivery failed": Bug(
        Promise.AUTHORISED,
        AUTO | QUIET | {"people": rare.PeopleWhoseDeploysFail},
        requests._judge_again,
        "state.off.get(name)",
        "None",
    ),
    "a new rule takes what was open before": Bug(
        Promise.AUTHORISED,
        AUTO,
        requests._judge_start,
        "rule.name not in observation.evidence.in_time",
        "False",
    ),
    "a rule's limit for a day is off by one": Bug(
        Promise.BUDGET,
        AUTO | {"auto": RationedAuto},
        requests._next_free,
        "len(others) <",
        "len(others) <=",
    ),
    "a changed base goes unnoticed": Bug(
        Promise.AUTHORISED,
        DELIVERY | QUIET | {"people": rare.PeopleWhoRetarget},
        authority.withdrawal,
        "_base_was_changed(observation, delivery, bound)",
        "False",
        second_guard=(stacks.follow_base, "delivery.base == pull.base", "True"),
    ),
    "a base that is changed and changed back keeps the request": Bug(
        Promise.AUTHORISED,
        DELIVERY | QUIET | {"people": rare.PeopleWhoRetargetAndBack},
        authority._base_was_changed,
        '== "base_ref_changed"',
        '== "base_changed"',
    ),
    "a rule overlooks a base that was changed and changed back": Bug(
        Promise.AUTHORISED,
        AUTO | QUIET | {"people": rare.PeopleWhoRetargetAndBack},
        conditions.judge_rule,
        "_was_moved_since(observation, pushed_at)",
        "False",
    ),
    "the branch of a closed pull request is a base like any other": Bug(
        Promise.BASE,
        DELIVERY | QUIET | {"people": rare.PeopleOnADeadBranch},
        obstacles._explain_base,
        "below.closed_at is not None",
        "False",
    ),
    "a merge into a base that changed at the last moment is delivered": Bug(
        Promise.BASE, DELIVERY, alarms.went_to_wrong_base, "bound.base != pull.base", "False"
    ),
    "an observation's age counts from its end": Bug(
        None,
        DELIVERY | QUIET | {"host": rare.HostThatIsSlow},
        before_merge._advance,
        "seen_at=observation.at",
        "seen_at=turn.now",
    ),
    "a renewal overlooks the checks": Bug(
        Promise.GREEN,
        DELIVERY | QUIET | {"host": rare.HostThatMissesARerun},
        freshness.fingerprint,
        'base_sha=""',
        'base_sha="", checks=()',
    ),
    "a renewal overlooks the reviews": Bug(
        Promise.UNOPPOSED,
        DELIVERY | QUIET | {"host": rare.HostThatMissesAnObjection},
        freshness.fingerprint,
        'base_sha=""',
        'base_sha="", opinions={}',
    ),
    "a renewal overlooks who may write": Bug(
        Promise.AUTHORISED,
        DELIVERY | QUIET | {"host": rare.HostThatMissesADemotion},
        freshness.fingerprint,
        '"heard": None',
        '"heard": None, "writers": ()',
    ),
    "a renewal takes an observation of any age": Bug(
        Promise.IN_ORDER,
        DELIVERY | QUIET | {"host": rare.HostThatMissesABreakdown},
        freshness.needs_renewal,
        " <= RENEWED_UNTIL",
        "",
    ),
    "a renewal outlasts the look at a target": Bug(
        Promise.IN_ORDER,
        DELIVERY | QUIET | {"host": rare.HostThatIsTooLateOnce},
        before_merge._advance,
        " if is_renewable else None",
        "",
    ),
    "a review outlives its diff": Bug(
        Promise.REVIEWED,
        DELIVERY,
        review.judge_review,
        " and delivery.reviewed.diff == reviewer.diff",
        "",
    ),
    "a required check that never reported passes": Bug(
        Promise.GREEN, DELIVERY, checks._missing, "if name != CHECK_NAME", "if False"
    ),
    "a request for changes is ignored": Bug(
        Promise.UNOPPOSED,
        DELIVERY,
        obstacles.find_objection,
        '"CHANGES_REQUESTED"',
        '"changes_requested"',
    ),
    "a dependency is met at its merge": Bug(
        Promise.DEPENDED,
        DELIVERY | QUIET | {"people": rare.PeopleWhoNameDependencies},
        depends_on.standing_of,
        'else "unproven"',
        'else "met"',
    ),
    "a merge that is under way takes no room in the line": Bug(
        Promise.LINE, DELIVERY | QUIET, line.judge_line, "if other.has_turn]", "if False]"
    ),
    "an open revert lets everything pass the stopped line": Bug(
        Promise.LINE, DELIVERY, line.judge_line, "other.revert == delivery.number", "other.revert"
    ),
    "a branch that is up to date merges without room, like one that is updated": Bug(
        Promise.LINE,
        DELIVERY | QUIET | {"github": rare.StrictGitHub},
        merge._in_line,
        "if observation.pull.behind:",
        "if True:",
    ),
    "a freeze holds nothing": Bug(
        Promise.HELD, LINE | QUIET, merge.judge_merge, "judge_freeze(before.freeze)", "None"
    ),
    "a red base holds only urgent deliveries": Bug(
        Promise.HELD, LINE, merge.judge_merge, "not is_exempt and (red", "is_exempt and (red"
    ),
    "urgency outlasts its label": Bug(
        None,
        LINE | QUIET,
        urgency.follow_priority_label,
        "elif delivery.prioritised:",
        "elif False:",
    ),
    "a stack's patch is not compared": Bug(
        Promise.AUTHORISED, LINE, StackView.applies, " and self.patch == patch", ""
    ),
    "a stack's patch is worked out anew at each observation": Bug(
        Promise.AUTHORISED,
        LINE,
        stacks.follow_head,
        "(stack.asked_for.head != bound.head and not bound.update)",
        "stack.asked_for.patch != view.patch",
    ),
    "a repair brings in what the one below it in a stack has dropped": Bug(
        Promise.AUTHORISED,
        STACKED_REPAIRS,
        stacks._adds_only_the_repair,
        " and stack.asked_for.patch == view.patch_before_repair",
        "",
    ),
    "one good probe is live": Bug(
        Promise.LIVE, DELIVERY, live.steady, "times >= PROBES", "times > 0"
    ),
    "a bad probe doesn't break the row": Bug(
        Promise.LIVE,
        DELIVERY | QUIET,
        live.count_probe,
        "if row and row.commit else",
        "if False else",
    ),
    "a change that was reverted before it ran is live": Bug(
        Promise.RUNNING,
        TARGETS,
        target_judge.judge_target,
        "if after.revert and after.revert.whole:",
        "if False:",
    ),
    "a revert after delivery goes unnoticed": Bug(
        Promise.RUNNING,
        TARGETS,
        take_back.follow_running,
        "reverts.get(number) if reverts else None",
        "None",
    ),
    "a soak ends at its first good probe": Bug(
        Promise.RUNNING, TARGETS, soak.judge_soak, "is_steady and now >= soak.ends_at", "is_steady"
    ),
    "a merge goes onto a target that is bad": Bug(
        Promise.IN_ORDER,
        DELIVERY | QUIET | {"people": rare.PeopleWhoseTargetBreaks},
        gate.judge_trouble,
        "trouble := target.trouble",
        "trouble := None",
    ),
    "a merge doesn't look at its target first": Bug(
        Promise.IN_ORDER,
        DELIVERY | QUIET | {"people": rare.PeopleWhoAskAfterABreakdown},
        gate.judge_check,
        "in guarded_targets(everyone, delivery)",
        "in ()",
    ),
    "a probe that gets no answer counts as bad": Bug(
        Promise.REVERT,
        TARGETS,
        soak.count_in_soak,
        "sighting.commit is None and not sighting.bad",
        "False",
    ),
    "an alert from before the deploy fails the soak": Bug(
        Promise.REVERT, TARGETS, target_judge._judge_health, "alert if is_new else None", "alert"
    ),
    "a revert merges with what was pushed onto it": Bug(
        Promise.REVERT,
        DELIVERY | QUIET | {"people": rare.PeopleWhoAddToReverts},
        revert_policy.why_withdraw,
        "not phase.before.is_inverse",
        "False",
    ),
    "a failed soak is reverted whatever the settings say": Bug(
        Promise.REVERT, TARGETS, stopped_line.fail_wave, 'settings.on_failure == "revert"', "True"
    ),
    "a failing observation is never tried again": Bug(
        Promise.REST,
        DELIVERY | QUIET | {"host": rare.HostThatRecoversLate},
        process._take_failure,
        "case Observe() if delivery:",
        "case Observe() if False:",
    ),
    "any push of an agent keeps the request": Bug(
        Promise.AUTHORISED,
        REPAIRS | {"people": rare.QuietPeople, "repairs": rare.FixesDuringDeliveries},
        authority._trusted,
        "delivery.repairs.made(push, observation.pull.base)",
        "True",
    ),
    "a repair with no yes merges once the review is switched off": Bug(
        Promise.REVIEWED,
        REPAIRS | {"people": rare.PeopleWhoWantReviews, "repairs": rare.RepairsThatLoseTheirReview},
        repair.find_unreviewed_repair,
        "Skipped",
        "Blocked",
    ),
    "a repair that changes a test needs no yes": Bug(
        Promise.CONSENT,
        REPAIRS | {"people": rare.PeopleWhoWantReviews, "repairs": rare.RepairsOfTests},
        push_approval._reasons_for_repair,
        "push.changes_tests",
        "False",
    ),
    "the rounds are off by one": Bug(
        Promise.ROUNDS, REPAIRS, repair._why_no_repair, ">= settings.rounds", "> settings.rounds"
    ),
    "a bot's push starts the rounds again": Bug(
        Promise.ROUNDS, REPAIRS, repair_rounds.is_person, '"[bot]")', '"autoloop[bot]")'
    ),
    "a job is re-run until it passes": Bug(
        Promise.ROUNDS, REPAIRS, rerun._is_due, "other.attempt - 1", "0"
    ),
    "an event joins a run that has begun": Bug(
        Promise.KEPT, RULES, threads._waiting_run, " or runs[-1].active", ""
    ),
    "a second run doesn't wait for the first": Bug(
        Promise.ONE_RUN, RULES, threads._waiting_run, "if runs:", "if False:"
    ),
    "a raised event is no further hop": Bug(
        Promise.HOPS, RULES, rules.RuleProcess.react, "hops=1", "hops=0"
    ),
    "the day's budget is off by one": Bug(
        Promise.BUDGET, RULES, budgets._over_budget, "day.runs + 1 >", "day.runs >"
    ),
    "a new schedule makes up for the past": Bug(
        Promise.SCHEDULE, RULES, schedules.ClockProcess.evolve, "else at for", "else 0 for"
    ),
    "a timer ends without a fact": Bug(
        Promise.REPLAY,
        RULES,
        timers.fire,
        'turn.record(thread.topic, TimerEnded(thread.name, due.timer.key, "fired"))',
        "del thread.timers[due.timer.key]",
    ),
    "leaving unattended mode publishes what was made in it": Bug(
        Promise.CONSENT,
        ISSUES,
        moves._push_of,
        "made_unattended=mission.worked_alone",
        "made_unattended=False",
    ),
}
