"""A rule's request: when it is made, whether it still stands, and which head it covers."""

from dataclasses import replace
from typing import assert_never

from kernel.budgets import DAY
from kernel.records import Time
from kernel.turn import Turn
from pipeline.delivery.authority import Withdrawn
from pipeline.delivery.auto.conditions import Holds, Undecided, Unmet, judge_rule, lists
from pipeline.delivery.auto.observer import rules_of
from pipeline.delivery.auto.records import AutoState, Preview, RuleApplied, RulesPassedOver
from pipeline.delivery.effects import Observe
from pipeline.delivery.facts import Bound, Request
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Waiting, code, count
from pipeline.settings import AutoRule, BadSettings

SECONDS_A_RULE_MAY_GO_UNSEEN = 3600
"""A rule covers nothing from longer before autoloop first saw it, whatever git's history says.

An owner's `.github` may have had the rule for long before the App was let in to read it.
"""
_SECONDS_BETWEEN_LOOKS = 10


def new_request(turn: Turn[Deliveries], observation: PullObservation) -> Request | None:
    """Return the request of the first rule that holds. If none does, record why."""
    item, state, reasons = observation.item, turn.own.auto, []
    for rule in rules_of(observation) if observation.pull.open else ():
        match verdict := _judge_start(state, rule, observation):
            case Undecided():
                turn.order(Observe(item), _SECONDS_BETWEEN_LOOKS)
                continue
            case Unmet(reason=reason):
                pass
            case Holds():
                if (free_at := _next_free(state, rule, item.number)) <= turn.now:
                    applied = RuleApplied(
                        rule=rule.name, number=item.number, at=turn.now, conditions=rule
                    )
                    turn.record(item, applied)
                    return _request(rule, observation)
                turn.order(Observe(item, noticed_at=free_at), free_at - turn.now)
                started = count(rule.per_day or 0, "pull request")
                reason = f"it has started {started} in 24 hours. This one's turn comes later"
            case _:
                assert_never(verdict)
        if _is_expected(rule, observation):
            reasons.append(f"The rule {code(rule.name)} doesn't deliver it, since {reason}.")
    if reasons and " ".join(reasons) != observation.passed_over:
        turn.record(item, RulesPassedOver(item, " ".join(reasons)))
    return None


def preview(observation: PullObservation) -> Preview:
    """Say what the rules would do in shadow mode, where no rule is off, new, or at its limit."""
    reasons, again_at = [], None
    for rule in rules_of(observation):
        match verdict := judge_rule(rule, observation):
            case Holds():
                return Preview(f"The rule {code(rule.name)} would ask for its delivery.", rule.name)
            case Undecided(until=until):
                again_at = min(until, observation.at + _SECONDS_BETWEEN_LOOKS)
            case Unmet(reason=reason):
                if _is_expected(rule, observation):
                    reasons.append(f"The rule {code(rule.name)} would leave it, since {reason}.")
            case _:
                assert_never(verdict)
    return Preview(" ".join(reasons), again_at=again_at)


def withdrawal(
    state: AutoState, observation: PullObservation, delivery: Delivery
) -> Withdrawn | None:
    """Return why the rule's request no longer stands. Any other request gets None."""
    name = delivery.request.rule
    if name is None or isinstance(observation.settings, BadSettings):
        return None  # Invalid settings block the delivery, whoever has asked.
    verdict = _judge_again(state, name, observation)
    if not isinstance(verdict, Unmet):
        return None
    return Withdrawn(
        f"The rule {code(name)} no longer delivers it, since {verdict.reason}. "
        f"To deliver it anyway, add the label {code(observation.label)}."
    )


def follow(
    state: AutoState, observation: PullObservation, delivery: Delivery, bound: Bound, now: Time
) -> Bound | Waiting:
    """Return a `Bound` for the present head if the rule holds. Call `withdrawal` first."""
    assert delivery.request.rule
    verdict = _judge_again(state, delivery.request.rule, observation)
    if not isinstance(verdict, Holds):
        assert isinstance(verdict, Undecided), "A rule that is not met has withdrawn its request."
        again_at = min(delivery.soon(now), verdict.until)
        return Waiting(verdict.reason, on="pusher", again_at=again_at)
    last = verdict.pushes[0]
    if last.after == bound.head:
        return bound
    is_ours = last.by == observation.me
    is_repair = is_ours and delivery.repairs.made(last, bound.base)
    return replace(
        bound,
        head=last.after,
        at=now,
        pushed_at=last.at,
        pushed_by=last.by,
        update=is_ours and not is_repair and last.before == bound.head,
        repaired=is_repair,
        rule=delivery.request.rule,
    )


def _judge_again(
    state: AutoState, name: str, observation: PullObservation
) -> Holds | Unmet | Undecided:
    rule = next((rule for rule in rules_of(observation) if rule.name == name), None)
    if rule is None:
        return Unmet("the settings no longer have that rule")
    if off := state.off.get(name):
        return Unmet(f"its delivery of #{off.number} went wrong, and it is switched off")
    if off := state.inherited_off(rule):
        return Unmet(f"it is like the rule that was switched off when #{off.number} went wrong")
    return judge_rule(rule, observation)


def _judge_start(
    state: AutoState, rule: AutoRule, observation: PullObservation
) -> Holds | Unmet | Undecided:
    verdict = _judge_again(state, rule.name, observation)
    if isinstance(verdict, Holds):
        assert observation.evidence
        known = state.known.get(rule.name)
        earliest = (known.seen_at if known else observation.at) - SECONDS_A_RULE_MAY_GO_UNSEEN
        if rule.name not in observation.evidence.in_time or verdict.since < earliest:
            last = "approval" if rule.approved else "last push"
            return Unmet(f"the {last} is from before the rule was in force")
    return verdict


def _next_free(state: AutoState, rule: AutoRule, number: int) -> Time:
    """Return when the rule may start another pull request. One that starts again counts once."""
    others = [each.at for each in state.applied if each.rule == rule.name and each.number != number]
    if rule.per_day is None or len(others) < rule.per_day:
        return 0
    return others[-rule.per_day] + DAY


def _is_expected(rule: AutoRule, observation: PullObservation) -> bool:
    """Say whether somebody may wonder why the rule doesn't deliver this pull request."""
    if rule.authors:
        return lists(rule, observation.pull.author)
    return observation.evidence is not None and bool(observation.evidence.approvals)


def _request(rule: AutoRule, observation: PullObservation) -> Request:
    # No event that the rule has judged may seem to come after its request, and so withdraw it.
    at = max(
        int(observation.at),
        observation.time_of("closed", "labeled", "unlabeled"),
        observation.time_of("base_ref_changed") + 1,
    )
    return Request(
        by=observation.me,
        at=at,
        label=observation.label,
        sha=observation.pull.head,
        base=observation.pull.base,
        rule=rule.name,
    )
