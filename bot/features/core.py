"""The kernel's own part: the operator's stream, runs and cards."""

from __future__ import annotations

from typing import TYPE_CHECKING

from bot.features import Feature
from bot.reports import kernel_story, overview
from bot.store.indexes import KERNEL_PROJECTIONS
from kernel import operator

if TYPE_CHECKING:
    from bot.runtime.service import Service


def _install(service: Service) -> None:
    from bot.agents.runner import Runner
    from bot.runtime.rules_watch import watch_rules
    from kernel.threads import RunAgent, TidyThread

    runner = Runner(service)
    service.performers.add(RunAgent, runner.run)
    service.performers.add(TidyThread, runner.tidy)
    service.chores.append(watch_rules)


FEATURE = Feature(
    processes={operator.STREAM: operator.OperatorProcess()},
    projections=KERNEL_PROJECTIONS,
    install=_install,
    narrate=kernel_story.narrate,
    overview=overview.kernel_sections,
)
