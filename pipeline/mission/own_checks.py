"""A mission answers red CI on the pull request that it opened, with a round of repair.

The checks are read whenever the mission comes to wait for review, when a webhook tells of them,
and again while they are still running. Once the pull request has a delivery, that asks for the
repairs instead, and takes over one that is under way. Both count the same rounds
(`pipeline.repair_rounds`).
"""

from dataclasses import replace

from kernel.records import Effect, Input, Time
from kernel.turn import Turn
from pipeline.delivery.facts import Push
from pipeline.delivery.verdicts import count
from pipeline.mission import facts, repairing
from pipeline.mission.state import Mission, Missions
from pipeline.places import Item
from pipeline.repair_rounds import Rounds, RoundsReset, RoundStarted, person_who_pushed
from pipeline.repairs import Causes, FailedCheck, StartRepair
from pipeline.settings import FixSettings, RepairSettings

SECONDS_BETWEEN_READS = 120


class ChecksChanged(Input, tag="mission.checks_changed"):
    """A check has ended on this pull request, or somebody has pushed to it."""

    number: int


class ReadChecks(Effect, tag="mission.read_checks"):
    """Read the checks. There is no result unless they are running, or are for a repair to mend."""

    attempts = 8

    pull: Item
    since: Time
    """When the wait for the checks began."""
    repaired: str
    """The commit that has had its repair already."""

    @property
    def key(self) -> str:
        return "checks"


class ChecksRunning(Input, tag="mission.checks_running"):
    since: Time
    timeout: float


class ChecksRed(Input, tag="mission.checks_red"):
    """All checks have ended, and some have failed that don't fail on the base."""

    pull: Item
    branch: str
    head: str
    checks: tuple[FailedCheck, ...]
    settings: RepairSettings
    fix: FixSettings
    reviewed: bool
    rounds: Rounds
    pushes: tuple[Push, ...]


ChecksNews = ChecksChanged | ChecksRunning | ChecksRed


def read_checks(turn: Turn[Missions], mission: Mission, since: Time, after: float = 0) -> None:
    """Order a read of the checks, if the mission could answer a failure now."""
    if mission.pull and _awaits_checks(turn, mission):
        turn.order(ReadChecks(mission.pull, since=since, repaired=mission.repaired), after)


def take_news(turn: Turn[Missions], mission: Mission, news: ChecksNews) -> None:
    if isinstance(news, ChecksRed):
        _answer(turn, mission, news)
    elif isinstance(news, ChecksRunning):
        if turn.now < news.since + news.timeout:
            read_checks(turn, mission, news.since, SECONDS_BETWEEN_READS)
    elif mission.pull and mission.pull.number == news.number:
        read_checks(turn, mission, turn.now)


def _awaits_checks(turn: Turn[Missions], mission: Mission) -> bool:
    """Say whether the mission waits for review. A halted one goes on only when a person says so."""
    waits = mission.phase == "review" and not mission.is_guest
    return waits and repairing.is_idle(mission, turn.desk)


def _answer(turn: Turn[Missions], mission: Mission, red: ChecksRed) -> None:
    """Begin a repair, or halt if the pull request has no round left."""
    is_ours = mission.pull is not None and mission.pull.number == red.pull.number
    if not (is_ours and _awaits_checks(turn, mission)) or red.head == mission.repaired:
        return
    used = red.rounds.used
    if person := person_who_pushed(red.rounds, red.pushes):
        turn.record(red.pull, RoundsReset(person, turn.now))
        used = 0
    if used >= red.settings.rounds:
        reason = f"Its checks fail, and repairs have stopped after {count(used, 'round')}."
        turn.record(mission.topic, facts.MissionStopped(reason))
        return
    turn.record(red.pull, RoundStarted(round=used + 1, at=turn.now, head=red.head))
    request = StartRepair(
        pull=red.pull,
        branch=red.branch,
        head=red.head,
        by=mission.latest.by,
        causes=Causes(checks=red.checks),
        settings=replace(red.fix, agent=red.settings.agent),
        round=used + 1,
        rounds=red.settings.rounds,
        approve=red.settings.approve,
        reviewed=red.reviewed,
        by_mission=True,
    )
    repairing.start(turn, request)
