"""The sentences in which `autoloop why` tells a delivery's facts."""

from collections.abc import Iterator
from typing import assert_never

from kernel.records import Fact
from kernel.text import Read
from pipeline.delivery import facts
from pipeline.delivery.auto.records import AutoFact
from pipeline.delivery.auto.story import narrate_auto
from pipeline.delivery.repair_story import RepairStoryFact, narrate_repair
from pipeline.delivery.stack_state import StackFact, narrate_stack
from pipeline.delivery.targets.facts import AnyFact
from pipeline.delivery.targets.story import narrate_target
from pipeline.delivery.verdicts import Ahead, Blocked, Failed, code, commit, place_of


def narrate(fact: Fact, read: Read) -> str | None:
    """Return the fact's sentences: "" if it needs none, and None if it is not a delivery's."""
    if isinstance(fact, AnyFact):
        return narrate_target(fact)
    if isinstance(fact, RepairStoryFact):
        return narrate_repair(fact, read)
    if isinstance(fact, AutoFact):
        return narrate_auto(fact)
    if isinstance(fact, StackFact):
        return narrate_stack(fact)
    if isinstance(fact, facts.LabelIgnored):
        return (
            f"{fact.by}'s label starts nothing, since it is from before the repository was "
            "switched on, `deliver.label` named it, or autoloop was restored. "
            "Once it is on, add the label again."
        )
    if isinstance(fact, facts.ReviewedOnRequest):
        reviewed = fact.reviewed
        verdict = "blocked" if reviewed.review.blocks else "passed"
        findings = _about_review(reviewed, read)
        return f"{code(reviewed.agent)} (R{reviewed.run}) {verdict} it. {findings}".rstrip()
    if isinstance(fact, facts.Requested) and fact.request.reverts:
        return "autoloop delivers this revert by itself (`deliver.on_failure`)."
    if isinstance(fact, facts.Requested | facts.BeforeMergeFact):
        return _before_merge(fact, read)
    if isinstance(fact, facts.MergeFact | facts.AfterMergeFact):
        return _from_the_merge_on(fact)
    return (
        "" if isinstance(fact, facts.StopNoted | facts.DependenciesRemoved | facts.Closed) else None
    )


def related(fact: Fact) -> Iterator[str]:
    """Yield the other subjects whose facts belong to this story."""
    if isinstance(fact, facts.RevertOpened):
        yield fact.revert.subject


def _before_merge(fact: facts.Requested | facts.BeforeMergeFact, read: Read) -> str:
    match fact:
        case facts.Requested(is_repeat=True):
            return ""
        case facts.Requested(request=facts.Request(rule=str(rule))):
            return f"The rule {code(rule)} holds, and asked to deliver."
        case facts.Requested(request=request):
            how = f"added the label {code(request.label)}" if request.event else "asked to deliver"
            return f"{request.by} {how}{', urgently' if request.urgent else ''}."
        case facts.Prioritised(by=by, label=label):
            return f"{by} added the label {code(label)}, so it is urgent."
        case facts.PriorityDropped():
            return "The priority label no longer counts."
        case facts.Bound():
            return _about_binding(fact)
        case facts.Moved(item=item):
            return f"The repository is now {item.repo.name}."
        case facts.Judged():
            return " ".join(_changes(fact))
        case facts.Reviewed() | facts.ReviewKept() | facts.Overridden():
            return _about_review(fact, read)
        case facts.StopAsked(by=by):
            return f"{by} asked to stop."
        case facts.PeopleNotified(people=people):
            were = "were" if len(people) > 1 else "was"
            return f"{' and '.join(people)} {were} told that it needs a person."
        case (
            facts.PushHeard()
            | facts.DependenciesBound()
            | facts.Titled()
            | facts.ReviewAsked()
            | facts.LongBlockTold()
        ):
            return ""
        case _:
            assert_never(fact)


def _about_binding(fact: facts.Bound) -> str:
    match fact:
        case facts.Bound(repaired=True):
            return f"The repair pushed {commit(fact.head)}. The request moves to it."
        case facts.Bound(update=True):
            return f"The branch was updated from its base, to {commit(fact.head)}."
        case facts.Bound(pushed_by=str(by), rule=str(rule)):
            return f"{by} pushed {commit(fact.head)}. The rule {code(rule)} holds for it too."
        case facts.Bound(pushed_by=str(by)):
            return f"{by}, who can write, pushed {commit(fact.head)}. The request moves to it."
        case _:
            return f"The request is for {commit(fact.head)}, into {code(fact.base)}."


def _about_review(fact: facts.Reviewed | facts.ReviewKept | facts.Overridden, read: Read) -> str:
    match fact:
        case facts.Reviewed(review=review):
            earlier = [f"{each.id} is {each.state}." for each in review.earlier if each.state]
            findings = [_finding(finding, read) for finding in review.findings]
            return " ".join((*findings[:10], *earlier[:10]))
        case facts.ReviewKept(reviewed=reviewed):
            return f"R{reviewed.run} has reviewed the same diff, so its verdict stands."
        case facts.Overridden(by=by, reason=reason):
            return f"{by} overruled the review: {read(reason)}"
        case _:
            assert_never(fact)


def _from_the_merge_on(fact: facts.MergeFact | facts.AfterMergeFact) -> str:
    match fact:
        case facts.MergeAttemptEnded(refusal=refusal):
            return refusal or ""
        case facts.Retried(by=by):
            return f"{by} had the time-outs start again."
        case facts.Ended(status="failed"):
            return f"Failed. {fact.reason}"
        case facts.Ended(status=status, reason=reason):
            return f"{status.capitalize()}: {reason}"
        case facts.RevertOpened(revert=revert):
            return f"#{revert.number} was opened to revert it."
        case facts.RevertDropped(reason=reason):
            return reason
        case facts.LineReleased(reason=reason):
            return f"The line is released. {reason}"
        case (
            facts.Attempted()
            | facts.RefusalsCleared()
            | facts.TurnEnded()
            | facts.GroupFormed()
            | facts.Merged()
            | facts.Probed()
        ):
            # These facts get no sentence, because the steps' verdicts already report them.
            return ""
        case _:
            assert_never(fact)


def _changes(fact: facts.Judged) -> Iterator[str]:
    for (step, old), (_, new) in zip(fact.before, fact.steps, strict=True):
        only_progress = old.on == new.on == "progress" and step == "checks"
        if new != old and not only_progress and not isinstance(new, Ahead | Failed):
            blocked = isinstance(new, Blocked)
            heading = f"Blocked {place_of(step, new)}" if blocked else step.capitalize()
            yield f"{heading}: {new.reason}"


def _finding(finding: facts.Finding, read: Read) -> str:
    line = f":{finding.line}" if finding.line else ""
    place = f" at {read(finding.path)}{line}" if finding.path else ""
    return f"{'Blocking' if finding.blocking else 'Suggestion'}{place}: {read(finding.text)[:300]}"
