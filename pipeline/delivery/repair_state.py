"""The facts about a delivery's repairs, and the state that they add up to."""

from dataclasses import replace
from typing import Literal, assert_never

from kernel.records import Record, Time
from kernel.text import Words
from pipeline.delivery.facts import DeliveryFact, Push
from pipeline.delivery.verdicts import count, names


class RepairStarted(DeliveryFact, tag="delivery.repair_started"):
    head: str
    branch: str
    base: str
    agent: str
    round: int
    rounds: int
    cause: str
    """What is to be repaired, in autoloop's own words."""
    at: Time
    needs_a_yes: bool = True
    """Whether the settings of that time had every repair ask before its push."""


class RepairHandedOver(DeliveryFact, tag="delivery.repair_handed_over"):
    """The logs are fetched, and the mission has the repair."""


class RepairUpdated(DeliveryFact, tag="delivery.repair_updated"):
    usd: float | None
    question: int | None
    hold: str | None = None
    at: Time = 0


class RepairAnnounced(DeliveryFact, tag="delivery.repair_announced"):
    """The mission is about to push this commit. The request will move to it."""

    sha: str
    approved_by: str | None
    at: Time


class RepairCalledOff(DeliveryFact, tag="delivery.repair_called_off"):
    """The mission is told to drop the repair. A push that has begun may still arrive."""

    reason: str


class RepairFinished(DeliveryFact, tag="delivery.repair_finished"):
    outcome: Literal["pushed", "failed", "declined", "overtaken", "cancelled", "busy"]
    at: Time
    sha: str | None = None
    reason: Words = ""
    usd: float | None = None
    conclusion: Words = ""
    """What the agent says that it did, or why it did nothing."""


RepairFact = (
    RepairStarted
    | RepairHandedOver
    | RepairUpdated
    | RepairAnnounced
    | RepairCalledOff
    | RepairFinished
)


class Repair(Record, tag="delivery.repair"):
    started: RepairStarted
    handed_over: bool = False
    usd: float | None = None
    question: int | None = None
    """The card that waits for a person."""
    announced: tuple[RepairAnnounced, ...] = ()
    called_off: str | None = None
    finished: RepairFinished | None = None
    hold: str | None = None
    """Why its agent can't start."""
    held_since: Time = 0

    @property
    def approved_by(self) -> str | None:
        return self.announced[-1].approved_by if self.announced else None

    def made(self, sha: str) -> bool:
        return any(announced.sha == sha for announced in self.announced)


class Repairs(Record, tag="delivery.repairs"):
    all: tuple[Repair, ...] = ()
    """Oldest first. Only the last one can be under way."""

    @property
    def latest(self) -> Repair | None:
        return self.all[-1] if self.all else None

    @property
    def current(self) -> Repair | None:
        """The repair that is under way."""
        return self.latest if self.latest and not self.latest.finished else None

    def made(self, push: Push, base: str) -> bool:
        """Say whether this very push was announced by a repair for this base."""
        return any(
            repair.started.head == push.before
            and repair.started.base == base
            and repair.made(push.after)
            for repair in self.all
        )


def describe_causes(checks: list[str], findings: int | None, conflict: bool) -> str:
    """Word what a repair is for. `findings` is None unless the review blocks."""
    parts = [f"the failure of {names(checks)}"] if checks else []
    if findings is not None:
        parts.append(count(findings, "blocking finding") if findings else "the blocking review")
    if conflict:
        parts.append("the conflict with the base")
    return ", and ".join(parts)


def evolve_repairs(repairs: Repairs, fact: RepairFact) -> Repairs:
    if isinstance(fact, RepairStarted):
        return Repairs((*repairs.all, Repair(fact)))
    *earlier, repair = repairs.all
    match fact:
        case RepairHandedOver():
            repair = replace(repair, handed_over=True)
        case RepairUpdated(usd=usd, question=question, hold=hold):
            held_since = repair.held_since if repair.hold else fact.at
            repair = replace(repair, usd=usd, question=question, hold=hold, held_since=held_since)
        case RepairAnnounced():
            repair = replace(repair, announced=(*repair.announced, fact), question=None)
        case RepairCalledOff(reason=reason):
            repair = replace(repair, called_off=reason)
        case RepairFinished(usd=usd):
            usd = repair.usd if usd is None else usd
            repair = replace(repair, finished=fact, usd=usd, question=None)
        case _:
            assert_never(fact)
    return Repairs((*earlier, repair))
