"""The sentences in which `autoloop why` tells the facts about targets."""

from typing import assert_never

from pipeline.delivery.targets import facts
from pipeline.delivery.verdicts import code, commit
from pipeline.settings import DEFAULT_TARGET


def narrate_target(fact: facts.AnyFact) -> str:
    match fact:
        case facts.TakenBack(reason=reason):
            return f"Taken back. {reason}"
        case facts.Restored():
            return f"It runs{_on(fact.target)} again, in {commit(fact.commit)}."
        case facts.RunningChanged():
            return f"{commit(fact.commit)} is {fact.evidence}{_on(fact.target)}."
        case facts.AlertHeard(alert=alert):
            return f"The alert {code(alert.subject)} from {code(alert.source)} is firing."
        case facts.Proven(shipped=shipped) if fact.target != DEFAULT_TARGET:
            return f"It runs{_on(fact.target)}, in {commit(shipped.commit)}."
        case (
            facts.LinesFound()
            | facts.Progressed()
            | facts.Proven()
            | facts.TargetConfigured()
            | facts.TargetRemoved()
            | facts.TargetProbed()
            | facts.TargetChecked()
            | facts.TargetWatched()
        ):
            # These facts get no sentence, because the steps' verdicts already report them.
            return ""
        case _:
            assert_never(fact)


def _on(name: str) -> str:
    return "" if name == DEFAULT_TARGET else f" on {code(name)}"
