"""The sentences that `autoloop why` shows for a mission's facts."""

from collections import Counter
from collections.abc import Iterator
from typing import assert_never

from kernel.records import Fact
from kernel.text import Read
from pipeline.mission import facts, steps
from pipeline.mission.state import Verification


def related(fact: Fact) -> Iterator[str]:
    """Yield the other subject whose facts belong to the same story."""
    if isinstance(fact, facts.Linked):
        yield fact.other


def narrate(fact: Fact, read: Read) -> str | None:
    """Return a fact's sentence. It is empty if the fact isn't shown, and None if it isn't ours."""
    if isinstance(fact, steps.AnyResult):
        return _result(fact, read)
    match fact:
        case facts.MissionStarted(request=request):
            return f"{request.by} started a mission, for {request.settings.agent}."
        case facts.WorkRequested(request=request):
            return f"{request.by} asked for another round."
        case facts.RequestIgnored(by=by, reason=reason):
            return f"Nothing started for {by}. {reason}"
        case facts.MissionRetried(by=by):
            return f"{by} told the mission to go on."
        case facts.ModeSwitched(unattended=unattended, by=by):
            return f"{by} switched unattended mode {'on' if unattended else 'off'}."
        case facts.UndoAsked(checkpoint=number, by=by):
            what = f"go back to checkpoint {number}" if number else "take back the whole task"
            return f"{by} asked to {what}."
        case facts.Entered(phase="halted", reason=reason):
            return f"The mission halted. {read(reason)}"
        case facts.RoundBegun(round=round):
            return f"Round {round} began."
        case facts.RoundCut(reason=reason):
            return f"No more rounds. {reason}"
        case facts.GuardReported(run=run, refusals=refusals) if refusals:
            return f"The guard refused R{run}: {', '.join(f'`{read(r.action)}`' for r in refusals)}"
        case facts.Entered() | facts.GuardReported() | facts.MissionStopped() | facts.Linked():
            return ""
        case _:
            return _about_pull_request(fact, read)


def _about_pull_request(fact: Fact, read: Read) -> str | None:
    match fact:
        case facts.RepairBegun(request=request):
            return f"{request.settings.agent} began to repair {request.head[:7]}."
        case facts.RepairClosed(outcome=outcome, reason=reason) if outcome != "pushed":
            return f"The repair ended with no push. {read(reason)}"
        case facts.RepairClosed() | facts.RepairCutShort() | facts.RepliesOrdered():
            return ""
        case _:
            return None  # The fact is another feature's.


def _result(fact: steps.AnyResult, read: Read) -> str:
    match fact:
        case steps.Prepared(merge=merge) if merge:
            return f"The work takes in the base branch, at {merge.sha[:7]}."
        case steps.Prepared(ground=ground) if ground:
            return f"It starts from {ground.start[:7]}."
        case steps.Verified(verification=verification):
            return f"Verified {verification.sha[:7]}: {_tally(verification)}."
        case steps.Ran(card=card, output=output):
            first_line = read(output).partition("\n")[0]
            return f"Ran the command of Q{card}. {first_line}"
        case steps.Published(sha=sha, pull=pull) if pull:
            return f"Pushed {sha[:7]} to the pull request #{pull.number}."
        case steps.Published():
            return "Applied the change to the working copy, with no commit."
        case steps.Overtaken():
            return (
                "Somebody else had changed the branch, or the default branch's workflows, "
                "so the work is carried over onto their commits."
            )
        case steps.Undone(checkpoint=number):
            return f"Went back to checkpoint {number}."
        case steps.MissionEnded(reason=reason):
            return f"The mission ended. {reason}"
        case steps.Prepared() | steps.StepFailed():
            return ""
        case _:
            assert_never(fact)


def _tally(verification: Verification) -> str:
    counts = Counter(result.outcome for result in verification.results)
    tally = f"{counts['met']} of {counts.total()} criteria met"
    if counts["unverified"]:
        tally += f", {counts['unverified']} not checked by a command"
    if commands := verification.commands:
        passed = sum(each.result.outcome == "met" for each in commands)
        tally += f", {passed} of the repository's {len(commands)} checks passed"
    return tally
