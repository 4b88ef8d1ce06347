"""When something is tried again, and when that stops."""

from typing import Any

from kernel.facts import EffectAbandoned
from kernel.operator import tell
from kernel.records import Effect, Input
from kernel.state import Notice
from kernel.turn import Turn

RUN_DELAYS = (5 * 60, 10 * 60, 20 * 60, 40 * 60, 60 * 60)
FAILURES_TO_WARN = 3
FAILURES_TO_STOP = 10
LONGEST_EFFECT_DELAY = 15 * 60
ATTEMPTS_TO_WARN = 12
"""About half an hour, for an effect that is tried for a whole day."""


class EffectFailed(Input, tag="effect.failed"):
    effect: Effect
    attempt: int
    error: str
    final: bool = False
    """Trying again can't help."""
    expected: bool = False
    """A person caused it on purpose, as by uninstalling the App, so nobody is alarmed."""


def run_delay(failures: int) -> int:
    return RUN_DELAYS[min(failures, len(RUN_DELAYS)) - 1]


def try_again(turn: Turn[Any], failed: EffectFailed) -> bool:
    """Order the effect again after 1, 2, 4, … seconds, or give up and tell the operator."""
    effect = failed.effect
    if not failed.final and failed.attempt < effect.attempts:
        delay = min(2 ** (failed.attempt - 1), LONGEST_EFFECT_DELAY)
        turn.order(effect, after=delay, attempt=failed.attempt + 1)
        if (failed.attempt, effect.attempts) == (ATTEMPTS_TO_WARN, Effect.attempts):
            notice = Notice(f"Still trying {effect.tag} in {turn.stream}", failed.error, alarm=True)
            tell(turn, notice, once_a_day=f"{turn.stream}/{effect.tag}/trying")
        return True
    if not failed.expected:
        turn.record(None, EffectAbandoned(effect.tag, failed.error))
        notice = Notice(f"Gave up on {effect.tag} in {turn.stream}", failed.error, alarm=True)
        tell(turn, notice, once_a_day=f"{turn.stream}/{effect.tag}")
    return False
