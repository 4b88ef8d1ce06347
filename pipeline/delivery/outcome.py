"""Reads from a finished delivery's facts how it went: whether it failed, and needed a person."""

from collections.abc import Iterable
from dataclasses import dataclass

from kernel.facts import CardAnswered
from kernel.records import Fact, Time
from pipeline.delivery import facts
from pipeline.delivery.rerun_state import RerunRequested
from pipeline.delivery.targets.facts import TakenBack
from pipeline.repair_rounds import is_person

_NEED_A_PERSON = (
    facts.Overridden,
    facts.StopAsked,
    facts.PeopleNotified,
    facts.LongBlockTold,
    RerunRequested,
    CardAnswered,
)
TELLING_FACTS = (
    *_NEED_A_PERSON,
    facts.Requested,
    facts.Retried,
    facts.Bound,
    facts.Attempted,
    facts.Ended,
    facts.LineReleased,
    TakenBack,
)
"""The kinds of fact that `outcome_of` reads. A caller may leave out all others."""


@dataclass(frozen=True, kw_only=True)
class Outcome:
    failed: bool
    """Whether it failed after the merge, or was taken back. A later recovery doesn't undo that."""
    seconds_to_restore: float | None
    """How long the first such trouble lasted. None if there was none, or it has not ended."""
    needed_nobody: bool


def outcome_of(history: Iterable[tuple[Time, Fact]]) -> Outcome:
    """Judge a pull request's facts, which come oldest first, each with its time."""
    requests, asked_to_merge, needed_a_person = 0, False, False
    delivered_at: Time | None = None
    trouble_began: Time | None = None
    trouble_ended: Time | None = None
    for at, fact in history:
        match fact:
            case facts.Requested(is_repeat=False):
                requests += 1
            case facts.Attempted(action="merge" | "enqueue"):
                asked_to_merge = True
            case facts.Ended(status="delivered"):
                delivered_at = at
                if trouble_began is not None and trouble_ended is None:
                    trouble_ended = at
            case facts.Ended(status="failed") if trouble_began is None:
                trouble_began = at
            case facts.LineReleased() if trouble_began is not None and trouble_ended is None:
                trouble_ended = at
            case TakenBack() if trouble_began is None:
                trouble_began, trouble_ended = at if delivered_at is None else delivered_at, at
            case _:
                # What happens before the request is the author's ordinary work.
                needed_a_person = needed_a_person or (requests > 0 and _needs_a_person(fact))
    # A failure that stops no line is released at once, and says nothing about recovery.
    lasted = 0 if trouble_began is None or trouble_ended is None else trouble_ended - trouble_began
    return Outcome(
        failed=trouble_began is not None,
        seconds_to_restore=lasted or None,
        needed_nobody=requests == 1 and asked_to_merge and not needed_a_person,
    )


def _needs_a_person(fact: Fact) -> bool:
    match fact:
        case facts.Retried(by=by):
            return by != "autoloop"
        case facts.Bound(pushed_by=str(by), update=False, repaired=False):
            return is_person(by)
        case _:
            return isinstance(fact, _NEED_A_PERSON)
