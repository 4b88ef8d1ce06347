"""How much memory, disk space and how many processes one program may use."""

import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, assert_never

import psutil

from bot.errors import Failure
from bot.settings.rules_schema import AgentSettings
from bot.settings.sizes import spell_size

Resource = Literal["memory", "disk", "processes"]

_SHARE_OF_MEMORY = 0.75
_SHARE_OF_FREE_SPACE = 0.5
_USUAL_PROCESSES = 4096


class LimitExceeded(Failure):
    """A program was stopped because it used more than its limits allow."""


@dataclass(frozen=True)
class ResourceLimits:
    """The limits of a program together with everything that it starts. Sizes are in bytes."""

    memory: int
    disk: int
    """The space of the files that it creates or changes."""
    processes: int
    """Each thread counts as one, as it does for the kernel."""

    @classmethod
    def of(cls, agent: AgentSettings, folder: Path) -> Self:
        """Return the agent's limits, or else shares of the machine and of the folder's disk."""
        free = shutil.disk_usage(next(p for p in (folder, *folder.parents) if p.exists())).free
        return cls(
            memory=agent.max_memory or int(psutil.virtual_memory().total * _SHARE_OF_MEMORY),
            disk=agent.max_disk or int(free * _SHARE_OF_FREE_SPACE),
            processes=agent.max_processes or _USUAL_PROCESSES,
        )

    def error(self, resource: Resource) -> LimitExceeded:
        match resource:
            case "memory":
                what, key = f"used more than {spell_size(self.memory)} of memory", "maxMemory"
            case "disk":
                what, key = f"wrote more than {spell_size(self.disk)} to disk", "maxDisk"
            case "processes":
                what = f"started more than {self.processes} processes and threads"
                key = "maxProcesses"
            case _:
                assert_never(resource)
        return LimitExceeded(
            f"It was stopped, because it {what}. If the work needs that much, ask whoever runs "
            f"autoloop to raise the agent's `{key}` in rules.json."
        )
