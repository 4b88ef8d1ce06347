"""Sums up a delivery's verdicts on several targets as its steps `deploy` and `live`."""

import re
from dataclasses import replace

from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import (
    Ahead,
    Blocked,
    Failed,
    Passed,
    Skipped,
    Steps,
    Verdict,
    Waiting,
    code,
)
from pipeline.settings import DEFAULT_TARGET

_WORST_FIRST = (Failed, Blocked, Waiting, Ahead, Passed, Skipped)
_SETTING = re.compile(r"`deliver\.(deploy|live)`")


def sum_up(delivery: Delivery) -> Steps:
    """Return the steps of a delivery that follows at least one target."""
    targets = delivery.targets
    return replace(
        delivery.steps,
        deploy=_worst({name: progress.deploy for name, progress in targets.items()}),
        live=_worst({name: progress.live for name, progress in targets.items()}),
    )


def reason_on(name: str, verdict: Verdict) -> str:
    return name_settings(name, verdict.reason)


def name_settings(name: str, text: str) -> str:
    """Have a text name `deliver.deploy` and `deliver.live` as they are written for this target."""
    return text if name == DEFAULT_TARGET else _SETTING.sub(rf"`deliver.targets.{name}.\1`", text)


def _worst(verdicts: dict[str, Verdict]) -> Verdict:
    if list(verdicts) == [DEFAULT_TARGET]:
        return verdicts[DEFAULT_TARGET]
    kind = min(map(type, verdicts.values()), key=_WORST_FIRST.index)
    worst = {name: verdict for name, verdict in verdicts.items() if isinstance(verdict, kind)}
    if kind is Ahead:
        return Ahead()
    reason = " ".join(f"{code(name)}: {reason_on(name, each)}" for name, each in worst.items())
    # A deploy that awaits approval is not polled for, so it speaks only if all others do too.
    first = min(worst.values(), key=lambda verdict: verdict.on == "approval")
    return replace(first, reason=reason)
