"""What a delivery does by itself about a blocked step: first a rerun, and then a repair."""

from kernel.records import Input
from kernel.retries import EffectFailed
from kernel.turn import Turn
from pipeline.delivery import repair, repair_messages, rerun, stacks
from pipeline.delivery.facts import Bound
from pipeline.delivery.failures import find_failures
from pipeline.delivery.observation import OpenPhase, PullObservation
from pipeline.delivery.state import Deliveries
from pipeline.delivery.verdicts import Steps, code
from pipeline.repairs import RepairReport


def clear_obstacles(
    turn: Turn[Deliveries],
    bound: Bound,
    observation: PullObservation,
    phase: OpenPhase,
    steps: Steps,
) -> Steps:
    """Start the reruns and the repair that are due. Return the judge's verdicts, amended for them.

    No verdict is amended to a pass.
    """
    number, head = bound.number, bound.head
    failures = find_failures(phase.before, phase.settings)
    rerun.note_flaky_checks(turn, turn.own.by_number[number], head, failures)
    rerun.start_reruns(turn, turn.own.by_number[number], head, phase, failures)
    delivery = turn.own.by_number[number]
    checks = rerun.judge_reruns(steps.checks, delivery, head, phase, failures, turn.now)
    situation = repair.Situation(
        delivery=delivery,
        bound=bound,
        observation=observation,
        phase=phase,
        failures=failures,
        steps=steps.with_verdict("checks", checks),
    )
    steps = repair.consider_repair(turn, situation)
    if unreviewed := repair.find_unreviewed_repair(situation):
        return steps.with_verdict("merge", unreviewed)
    return steps


def take_result(turn: Turn[Deliveries], input: Input) -> bool:
    """Handle what has come of a rerun, a repair or a stack's move. Return False for others."""
    match input:
        case rerun.RerunFailed(rerun=effect, reason=reason):
            rerun.take_refusal(turn, effect, reason)
        case EffectFailed(effect=rerun.Rerun() as effect, error=error):
            rerun.take_refusal(turn, effect, f"The rerun failed: {code(error, 400)}.")
        case repair_messages.LogsFetched():
            repair_messages.take_logs(turn, input)
        case EffectFailed(effect=repair_messages.FetchLogs(start=start)):
            repair_messages.take_failed_fetch(turn, start, input.error)
        case stacks.RestackEnded():
            stacks.take_result(turn, input)
        case RepairReport():
            repair_messages.take_report(turn, input)
        case _:
            return False
    return True
