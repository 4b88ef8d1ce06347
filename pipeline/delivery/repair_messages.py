"""The delivery's half of the conversation with the mission that repairs. See `pipeline.repairs`."""

from dataclasses import replace

from kernel.records import Effect, Input
from kernel.turn import Turn
from pipeline.delivery.check_observation import Check
from pipeline.delivery.progress import observe_again
from pipeline.delivery.repair_state import (
    RepairAnnounced,
    RepairCalledOff,
    RepairFinished,
    RepairHandedOver,
    RepairStarted,
    RepairUpdated,
)
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import code
from pipeline.repairs import (
    CancelRepair,
    FailedCheck,
    RepairEnded,
    RepairProgressed,
    RepairPushing,
    RepairReport,
    StartRepair,
    always_needs_a_yes,
    send_to_mission,
)


class FetchLogs(Effect, tag="delivery.fetch_logs"):
    """Fetch the logs of the failed checks, which the repair gets along with `start`."""

    attempts = 8

    start: StartRepair
    checks: tuple[Check, ...]

    @property
    def key(self) -> str:
        return _logs_key(self.start.pull.number)


class LogsFetched(Input, tag="delivery.logs_fetched"):
    start: StartRepair
    checks: tuple[FailedCheck, ...]


def _logs_key(number: int) -> str:
    return f"logs/{number}"


def hand_over(turn: Turn[Deliveries], start: StartRepair, checks: tuple[Check, ...]) -> None:
    """Give the repair to the mission, once the logs of the failed checks are there."""
    if checks:
        turn.order(FetchLogs(start, checks))
    else:
        take_logs(turn, LogsFetched(start, ()))


def take_logs(turn: Turn[Deliveries], fetched: LogsFetched) -> None:
    start = fetched.start
    if delivery := _repairing(turn.own, start.pull.number, start.head, handed_over=False):
        turn.record(delivery.item, RepairHandedOver(delivery.number))
        send_to_mission(turn, replace(start, causes=replace(start.causes, checks=fetched.checks)))


def take_failed_fetch(turn: Turn[Deliveries], start: StartRepair, error: str) -> None:
    if delivery := _repairing(turn.own, start.pull.number, start.head, handed_over=False):
        reason = f"The logs could not be fetched: {code(error, 400)}."
        finished = RepairFinished(delivery.number, outcome="failed", at=turn.now, reason=reason)
        turn.record(delivery.item, finished)
        observe_again(turn, delivery)


def take_report(turn: Turn[Deliveries], report: RepairReport) -> None:
    if isinstance(report, RepairPushing) and report.unasked:
        _take_over(turn, report.unasked)
    delivery = _repairing(turn.own, report.number, report.head, handed_over=True)
    if delivery is None:
        return
    number = delivery.number
    if isinstance(report, RepairProgressed):
        repair = delivery.repairs.all[-1]
        if (repair.usd, repair.question, repair.hold) == (report.usd, report.question, report.hold):
            return
        updated = RepairUpdated(
            number=number, usd=report.usd, question=report.question, hold=report.hold, at=turn.now
        )
        turn.record(delivery.item, updated)
    elif isinstance(report, RepairPushing):
        announced = RepairAnnounced(number, report.sha, approved_by=report.approved_by, at=turn.now)
        turn.record(delivery.item, announced)
    elif isinstance(report, RepairEnded):
        finished = RepairFinished(
            number=number,
            outcome=report.outcome,
            at=turn.now,
            sha=report.sha,
            reason=report.reason,
            usd=report.usd,
            conclusion=report.conclusion,
        )
        turn.record(delivery.item, finished)
    observe_again(turn, delivery)


def _take_over(turn: Turn[Deliveries], start: StartRepair) -> None:
    """Adopt a repair that a mission began for the requested head, before there was a delivery.

    Otherwise its push would withdraw the request. It is held to the same rules as any repair.
    """
    number = start.pull.number
    delivery = turn.own.by_number.get(number)
    bound = delivery.bound if delivery and not delivery.merged else None
    if not (delivery and bound and bound.head == start.head):
        return
    if (current := delivery.repairs.current) and current.handed_over:
        return
    call_off(turn, delivery, "A repair of this commit was under way already.")
    started = RepairStarted(
        number=number,
        head=start.head,
        branch=start.branch,
        base=bound.base,
        agent=start.settings.agent,
        round=start.round,
        rounds=start.rounds,
        cause="the failure of its checks",
        at=turn.now,
        needs_a_yes=always_needs_a_yes(start.approve, start.settings),
    )
    turn.record(delivery.item, started)
    turn.record(delivery.item, RepairHandedOver(number))


def call_off(turn: Turn[Deliveries], delivery: Delivery, reason: str) -> None:
    """Drop the repair that is under way, if there is one. The delivery may be closed already."""
    repair = delivery.repairs.current
    if repair is None or repair.called_off:
        return
    if repair.handed_over:
        started = repair.started
        cancel = CancelRepair(
            delivery.item, branch=started.branch, head=started.head, reason=reason
        )
        send_to_mission(turn, cancel)
    else:
        turn.cancel(_logs_key(delivery.number))
    if delivery.number in turn.own.by_number:
        turn.record(delivery.item, RepairCalledOff(delivery.number, reason))
        if not repair.handed_over:
            turn.record(delivery.item, RepairFinished(delivery.number, "cancelled", turn.now))


def _repairing(state: Deliveries, number: int, head: str, handed_over: bool) -> Delivery | None:
    """Return the delivery if its repair of this head is under way, at the stage that is given."""
    delivery = state.by_number.get(number)
    repair = delivery.repairs.current if delivery else None
    if repair and repair.started.head == head and repair.handed_over == handed_over:
        return delivery
    return None
