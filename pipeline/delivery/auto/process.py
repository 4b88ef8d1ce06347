"""Keeping up with a repository's rules, and switching one off when its delivery goes wrong."""

from typing import assert_never

from kernel import cards
from kernel.facts import CardAnswered
from kernel.records import Fact, Time
from kernel.state import Question
from kernel.turn import Turn
from pipeline.delivery.auto import records
from pipeline.delivery.auto.conditions import lists
from pipeline.delivery.auto.requests import SECONDS_A_RULE_MAY_GO_UNSEEN
from pipeline.delivery.effects import Observe, advance_key
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.progress import observe_again
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.facts import TakenBack
from pipeline.delivery.verdicts import code
from pipeline.places import Item
from pipeline.settings import BadSettings, Settings

OPTIONS = ("Switch it on again", "Keep it off until its conditions are changed")


def decide(turn: Turn[Deliveries], input: records.AutoInput) -> None:
    match input:
        case records.SettingsChanged(repo=repo):
            turn.order(records.ReadRules(repo))
        case records.Proposed():
            _take_proposal(turn, input)
        case records.RulesRead():
            _take_settings(turn, input.settings, input.at)
            for proposal in input.proposals:
                _take_proposal(turn, proposal)
        case _:
            assert_never(input)


def note_rules(turn: Turn[Deliveries], observation: PullObservation) -> None:
    """Take the rules from an observation, since the webhook about their change may be lost."""
    if _take_settings(turn, observation.settings, observation.at) and turn.own.auto.known:
        turn.order(records.ReadRules(observation.item.repo))


def _take_settings(turn: Turn[Deliveries], settings: Settings | BadSettings, at: Time) -> bool:
    """Record the rules in settings that were read at that time, and return whether they are new."""
    if isinstance(settings, BadSettings) or at < turn.own.auto.changed_at:
        return False
    rules = settings.deliver.auto if settings.mode == "on" else ()
    if rules == turn.own.auto.rules:
        return False
    turn.record(None, records.RulesChanged(rules, at))
    _judge_anew(turn)
    return True


def note_failure(turn: Turn[Deliveries], old: Delivery | None, new: Delivery) -> None:
    """Switch off the rule of a delivery that has just failed.

    `react` would come too late: a failure that stops no line has left the state by then.
    """
    if new.status == "failed" and not (old and old.ended):
        _switch_off(turn, new.request.rule, new.item, f"has failed. {new.reason}")


def react(turn: Turn[Deliveries], fact: Fact) -> None:
    match fact:
        case TakenBack(item=item):
            _switch_off(turn, _rule_behind(turn.own, item), item, f"is taken back. {fact.reason}")
        case CardAnswered(card=card) if isinstance(card.purpose, records.RuleQuestion):
            assert isinstance(card.topic, Item)
            if fact.answer.choice == 0:
                turn.record(card.topic, records.RuleSwitchedOn(card.purpose.rule, fact.answer.by))
                turn.order(records.ReadRules(card.topic.repo))
            else:
                turn.record(card.topic, records.RuleKeptOff(card.purpose.rule, fact.answer.by))
        case _:
            pass  # No other fact concerns the rules.


def _take_proposal(turn: Turn[Deliveries], proposal: records.Proposed) -> None:
    """Observe the pull request, if any rule could hold for it."""
    for known in turn.own.auto.known.values():
        rule = known.rule
        if (
            proposal.changed_at >= known.seen_at - SECONDS_A_RULE_MAY_GO_UNSEEN
            and (not rule.authors or lists(rule, proposal.author))
            and (not rule.approved or proposal.may_be_approved)
        ):
            turn.order(Observe(proposal.item, noticed_at=turn.now))
            return


def _judge_anew(turn: Turn[Deliveries]) -> None:
    """Call off the merges that were decided by a rule, and observe them again."""
    for delivery in turn.own.by_number.values():
        if delivery.request.rule and not delivery.merged:
            turn.cancel(advance_key(delivery.item))
            observe_again(turn, delivery)


def _rule_behind(state: Deliveries, item: Item) -> str | None:
    shipped = (change for target in state.targets.values() for change in target.recent)
    return next((each.merged.rule for each in shipped if each.item.number == item.number), None)


def _switch_off(turn: Turn[Deliveries], rule: str | None, item: Item, what: str) -> None:
    if rule is None or rule in turn.own.auto.off:
        return
    turn.record(item, records.RuleSwitchedOff(rule, item))
    _judge_anew(turn)
    text = (
        f"It asked for the delivery of {item.title}, which {what}\n\n"
        "It delivers nothing until it is switched on again, and then takes up the pull requests "
        "that have waited. Make sure first that none of them brings the same fault. "
        "Renaming or editing it doesn't switch it on. The label works as usual meanwhile."
    )
    title = f"The rule {code(rule)} of {item.repo.name} is switched off. What now?"
    question = Question(title, text, OPTIONS, approval=True)
    cards.open_card(turn, item, question, purpose=records.RuleQuestion(rule))
