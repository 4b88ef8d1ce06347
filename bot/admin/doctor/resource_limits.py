"""Says how the memory, disk space and processes of a run are bounded on this machine."""

from bot.sandbox.cgroups import cgroup_of_service
from bot.settings.operator import OperatorSettings


def how_runs_are_bounded(operator: OperatorSettings) -> str:
    if cgroup := cgroup_of_service():
        text = f"The cgroup {cgroup} bounds a run's memory and processes, and disk use is measured."
    else:
        text = (
            "The service has no cgroup, so a run's memory, disk use and processes are measured, "
            "and can pass a limit for a moment. The unit of `autoloop service` gives it one, with "
            "systemd 251 or later."
        )
    if operator.sandbox == "none":
        text += " Files outside a run's own folders are not counted."
    return text
