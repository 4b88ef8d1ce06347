"""The facts about a delivery's reruns and flaky checks, and the state that they add up to."""

from dataclasses import field, replace
from typing import assert_never

from kernel.records import Record, Time
from pipeline.comments.records import Comment
from pipeline.delivery.facts import DeliveryFact


class CheckOnCommit(Record, tag="delivery.check_on_commit"):
    """One check on one commit, over all its attempts."""

    head: str
    name: str
    app: int | None
    suite: int | None
    """A rerun keeps the suite. A new run, as after an edit of the title, tests something new."""


class ChecksFailed(DeliveryFact, tag="delivery.checks_failed"):
    checks: tuple[CheckOnCommit, ...]


class Flaked(DeliveryFact, tag="delivery.flaked"):
    """A check that had failed has passed on the same commit."""

    check: CheckOnCommit


class RerunRequested(DeliveryFact, tag="delivery.rerun_requested"):
    """A writer asked to retry, so the failed workflow runs of this head are to be re-run."""

    head: str
    by: str
    comment: Comment | None


class RerunRequestEnded(DeliveryFact, tag="delivery.rerun_request_ended"):
    pass


class RerunAsked(DeliveryFact, tag="delivery.rerun_asked"):
    """GitHub is asked to re-run the failed jobs of a workflow run."""

    run: int
    workflow: str
    attempt: int
    """The attempt that failed."""
    check_ids: tuple[int, ...]
    """The failed jobs, which go on showing until those of the next attempt report."""
    at: Time


class RerunRefused(DeliveryFact, tag="delivery.rerun_refused"):
    run: int
    reason: str


RerunFact = ChecksFailed | Flaked | RerunRequested | RerunRequestEnded | RerunAsked | RerunRefused


class Reruns(Record, tag="delivery.reruns"):
    failed: tuple[CheckOnCommit, ...] = ()
    """The checks of the latest failing head that have not passed since."""
    flaky: tuple[CheckOnCommit, ...] = ()
    requested: RerunRequested | None = None
    served: tuple[int, ...] = ()
    """The workflow runs that were re-run since that request, which re-runs each only once."""
    asked: dict[int, RerunAsked] = field(default_factory=dict)
    """The latest rerun of each workflow run, by the run's id."""
    refusals: dict[int, str] = field(default_factory=dict)


def evolve_reruns(reruns: Reruns, fact: RerunFact) -> Reruns:
    match fact:
        case ChecksFailed(checks=checks):
            same_head = (check for check in reruns.failed if check.head == checks[0].head)
            return replace(reruns, failed=(*same_head, *checks))
        case Flaked(check=check):
            failed = tuple(other for other in reruns.failed if other != check)
            return replace(reruns, failed=failed, flaky=(*reruns.flaky, check))
        case RerunRequested():
            return replace(reruns, requested=fact, served=())
        case RerunRequestEnded():
            return replace(reruns, requested=None)
        case RerunAsked(run=run):
            refusals = {other: reason for other, reason in reruns.refusals.items() if other != run}
            asked, served = reruns.asked | {run: fact}, (*reruns.served, run)
            return replace(reruns, asked=asked, served=served, refusals=refusals)
        case RerunRefused(run=run, reason=reason):
            return replace(reruns, refusals=reruns.refusals | {run: reason})
        case _:
            assert_never(fact)
