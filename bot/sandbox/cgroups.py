"""Has the kernel bound a program's memory and processes, in a cgroup (version 2) of its own.

Only a cgroup that systemd has delegated to us is used, since any other has another manager. The
kernel gives controllers only to the children of a cgroup that holds no process itself, so the
service first moves into a child:

    autoloop.service/             delegated to us
        service/                  this process
        run-1a2b3c4d/             holds one program's limits
            program/              holds its processes

The processes lie one level below their limits. A program that mounts its own cgroup, as one with a
user namespace can, then finds no limit there to raise.
"""

import asyncio
import logging
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from bot.sandbox.resources import Resource, ResourceLimits

log = logging.getLogger(__name__)

_HIERARCHY = Path("/sys/fs/cgroup")
_SERVICE = "service"
_CONTROLLERS = ("memory", "pids")
_REMOVAL_ATTEMPTS = 20


@dataclass(frozen=True)
class Cgroup:
    folder: Path

    @property
    def entrance(self) -> Path:
        """The file to which a process writes its id in order to join."""
        return self.folder / "program" / "cgroup.procs"

    def limit(self, limits: ResourceLimits) -> None:
        (self.folder / "pids.max").write_text(str(limits.processes))
        (self.folder / "memory.max").write_text(str(limits.memory))
        (self.folder / "memory.oom.group").write_text("1")
        if (swap := self.folder / "memory.swap.max").exists():  # Some kernels don't count swap.
            swap.write_text("0")

    def exceeded(self) -> Resource | None:
        """Return the resource of which the kernel has refused the program more, if any."""
        if self._count("memory.events", "oom"):
            return "memory"
        return "processes" if self._count("pids.events", "max") else None

    def _count(self, file: str, event: str) -> int:
        counts = dict(line.split() for line in (self.folder / file).read_text().splitlines())
        return int(counts[event])


@asynccontextmanager
async def child_of(parent: Path) -> AsyncIterator[Cgroup]:
    """Yield a new cgroup without limits, and remove it afterwards."""
    cgroup = Cgroup(parent / f"run-{secrets.token_hex(4)}")
    try:
        cgroup.entrance.parent.mkdir(parents=True)
        yield cgroup
    finally:
        # The kernel refuses the removal until the last killed process has finished exiting.
        for _ in range(_REMOVAL_ATTEMPTS):
            with suppress(OSError):
                for folder, _, _ in os.walk(cgroup.folder, topdown=False):
                    Path(folder).rmdir()
                break
            await asyncio.sleep(0.05)


@cache
def parent_for_programs() -> Path | None:
    """Return the cgroup that was delegated to this process, ready for children, or None."""
    parent = _own_cgroup()
    if parent is None or not is_usable(parent):
        return None
    try:
        make_room(parent)
    except OSError as error:
        log.warning("The cgroup %s can't be used (%s), so runs are only measured.", parent, error)
        return None
    return parent


def make_room(parent: Path) -> None:
    """Move the cgroup's processes into a child, and give its children the controllers."""
    (parent / _SERVICE).mkdir(exist_ok=True)
    # A process that was started during the move is found by the next reading.
    for _ in range(3):
        for pid in (parent / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                (parent / _SERVICE / "cgroup.procs").write_text(pid)
    (parent / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in _CONTROLLERS))


def cgroup_of_service() -> Path | None:
    """Return the usable cgroup of this process, or else that of a running `autoloop.service`."""
    user = f"user.slice/user-{os.getuid()}.slice/user@{os.getuid()}.service/app.slice"
    units = [_HIERARCHY / place / "autoloop.service" for place in (user, "system.slice")]
    return next((each for each in (_own_cgroup(), *units) if each and is_usable(each)), None)


def is_usable(cgroup: Path) -> bool:
    """Return whether the cgroup is delegated to this user, with the controllers that we need."""
    try:
        controllers = (cgroup / "cgroup.controllers").read_text().split()
        delegated = os.getxattr(cgroup, "user.delegate") == b"1"  # systemd sets it since 251.
    except OSError:
        return False
    return delegated and set(_CONTROLLERS) <= set(controllers) and os.access(cgroup, os.W_OK)


def _own_cgroup() -> Path | None:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            if line.startswith("0::/"):
                cgroup = _HIERARCHY / line.removeprefix("0::/")
                return cgroup.parent if cgroup.name == _SERVICE else cgroup
    return None
