"""The sentences in which `autoloop why` tells a delivery's reruns and repairs."""

from typing import assert_never

from kernel.text import Read
from pipeline.delivery import repair_state, rerun_state
from pipeline.delivery.verdicts import code, commit
from pipeline.repair_rounds import RoundsReset, RoundStarted

RepairStoryFact = rerun_state.RerunFact | repair_state.RepairFact | RoundStarted | RoundsReset


def narrate_repair(fact: RepairStoryFact, read: Read) -> str:
    match fact:
        case rerun_state.Flaked(check=check):
            return f"{code(check.name)} is flaky: it failed on {commit(check.head)}, then passed."
        case rerun_state.RerunAsked(workflow=workflow):
            return f"GitHub is asked to re-run the failed jobs of {workflow}."
        case rerun_state.RerunRefused(reason=reason):
            return reason
        case repair_state.RepairStarted():
            return (
                f"Round {fact.round} of {fact.rounds}: {code(fact.agent)} is to repair "
                f"{fact.cause} on {commit(fact.head)}."
            )
        case repair_state.RepairAnnounced(sha=sha, approved_by=by):
            return f"The repair is {commit(sha)}. {f'{by} said yes' if by else 'It needed no yes'}."
        case repair_state.RepairCalledOff(reason=reason):
            return f"The repair is called off. {reason}"
        case repair_state.RepairFinished(outcome=outcome, reason=reason):
            return (
                "" if outcome == "pushed" else f"The repair pushed nothing. {read(reason)}".strip()
            )
        case (
            rerun_state.ChecksFailed()
            | rerun_state.RerunRequested()
            | rerun_state.RerunRequestEnded()
            | repair_state.RepairHandedOver()
            | repair_state.RepairUpdated()
            | RoundStarted()
            | RoundsReset()
        ):
            return ""
        case _:
            assert_never(fact)
