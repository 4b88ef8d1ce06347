"""The sentences in which `autoloop why` tells the facts about rules."""

from typing import assert_never

from pipeline.delivery.auto import records
from pipeline.delivery.verdicts import code, names


def narrate_auto(fact: records.AutoFact) -> str:
    match fact:
        case records.RulesChanged(rules=rules):
            listed = names([rule.name for rule in rules]) if rules else "none"
            return f"The rules that deliver unasked are now: {listed}."
        case records.RuleApplied():
            return ""  # The request that follows names the rule.
        case records.RulesPassedOver(reason=reason):
            return reason
        case records.RuleSwitchedOff(rule=rule):
            return f"The rule {code(rule)} is switched off until a writer answers."
        case records.RuleKeptOff(rule=rule, by=by):
            return f"{by} keeps the rule {code(rule)} off until its conditions are changed."
        case records.RuleSwitchedOn(rule=rule, by=by):
            return f"{by} switched the rule {code(rule)} on again."
        case _:
            assert_never(fact)
