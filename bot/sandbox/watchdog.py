"""Stops a program that passes one of its `ResourceLimits`, with everything that it started.

Where the service has a cgroup to give, the kernel bounds memory and processes, and the watchdog
only reads whether it had to. Elsewhere the watchdog measures both a few times a second, so a
program can be past a limit for a moment. Disk space is always measured, since a cgroup doesn't
bound it. On Linux the program is also the kernel's first choice when the machine runs out of
memory, so that the service is not.
"""

import asyncio
import os
import re
import resource
import shutil
import sys
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import psutil

from bot.sandbox import cgroups, usage
from bot.sandbox.resources import Resource, ResourceLimits

_INTERVAL = 0.25
_SECONDS_BETWEEN_WALKS = 60
_REST_PER_SECOND_WORKED = 10
_CLOCK_TICK = 0.02
"""Files are stamped by a clock that is up to one tick behind ours."""

_Measure = Callable[[ResourceLimits, Sequence[psutil.Process]], Resource | None]


class Watchdog:
    """Watches one program. With no limits it does nothing."""

    def __init__(
        self, limits: ResourceLimits | None, folders: Sequence[Path], cgroup: cgroups.Cgroup | None
    ) -> None:
        self._limits, self._folders, self._cgroup = limits, folders, cgroup
        self._started = time.time() - _CLOCK_TICK
        self._used_at_start = usage.space_used(folders)
        self._walked = time.monotonic()
        self._tasks: list[asyncio.Task[None]] = []
        self._exceeded: Resource | None = None

    def outer_command(self) -> list[str]:
        """Return the words to put before the warden's, so that all below it is bounded at birth."""
        if self._limits is None or sys.platform != "linux":
            return []
        join = 'echo $$ >"$0" || exit 126; ' if self._cgroup else ""
        script = f'{join}{{ echo 1000 >/proc/self/oom_score_adj; }} 2>/dev/null; exec "$@"'
        return ["/bin/sh", "-c", script, str(self._cgroup.entrance) if self._cgroup else "sh"]

    def inner_command(self) -> list[str]:
        """Return the words to put before the program's, inside the sandbox.

        Processes can multiply faster than they are measured, so the kernel refuses more than twice
        the limit. Before Linux 5.14 it would count all of the user's, and not only the sandbox's.
        """
        prlimit = shutil.which("prlimit", path=os.defpath)
        version = tuple(map(int, re.findall(r"\d+", os.uname().release)[:2]))
        if self._limits is None or self._cgroup or prlimit is None or version < (5, 14):
            return []
        most, inherited = 2 * self._limits.processes, resource.getrlimit(resource.RLIMIT_NPROC)[0]
        return [] if 0 <= inherited <= most else [prlimit, f"--nproc={most}", "--"]

    def follow(self, warden: int) -> None:
        """Start watching the descendants of the warden with this process id."""
        if self._limits is None:
            return
        with suppress(psutil.NoSuchProcess):
            process = psutil.Process(warden)
            # Walking a large tree must not delay the measuring of memory.
            for measure in (self._memory_or_processes, self._disk):
                self._tasks.append(asyncio.create_task(self._watch(process, measure)))

    async def finish(self) -> None:
        """Raise `LimitExceeded` if the program has passed a limit."""
        if self._limits is None:
            return
        exceeded = self._exceeded or (self._cgroup.exceeded() if self._cgroup else None)
        if exceeded := exceeded or await asyncio.to_thread(self._disk, self._limits, []):
            raise self._limits.error(exceeded)

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    async def _watch(self, warden: psutil.Process, measure: _Measure) -> None:
        def look() -> float:
            assert self._limits
            began = time.thread_time()
            processes = usage.descendants(warden)
            # The other measure runs in another thread, so finding nothing must not write anything.
            if exceeded := measure(self._limits, processes):
                self._exceeded = exceeded
            # The warden sees its child end, and kills whatever has been started since.
            for process in processes if self._exceeded else ():
                with suppress(psutil.Error):
                    process.kill()
            return time.thread_time() - began

        worked = 0.0
        while not self._exceeded:
            await asyncio.sleep(max(_INTERVAL, worked * _REST_PER_SECOND_WORKED))
            worked = await asyncio.to_thread(look)

    def _memory_or_processes(
        self, limits: ResourceLimits, processes: Sequence[psutil.Process]
    ) -> Resource | None:
        if self._cgroup:
            return self._cgroup.exceeded()
        if usage.threads(processes) > limits.processes:
            return "processes"
        left = limits.memory - usage.files_in_memory(processes)
        return "memory" if usage.uses_more_memory(processes, left) else None

    def _disk(self, limits: ResourceLimits, processes: Sequence[psutil.Process]) -> Resource | None:
        left = limits.disk - usage.files_in_memory(processes)
        growth = usage.space_used(self._folders) - self._used_at_start
        # Walking the folders is slow. It is seldom done while the whole disk has changed little.
        is_due = time.monotonic() - self._walked > _SECONDS_BETWEEN_WALKS
        if abs(growth) <= left / 2 and not is_due:
            return None
        written = usage.written_since(self._started, self._folders, processes)
        self._walked = time.monotonic()
        size = written.size if written.complete else max(written.size, growth)
        return "disk" if size > left else None


@asynccontextmanager
async def watching(
    limits: ResourceLimits | None, folders: Sequence[Path]
) -> AsyncIterator[Watchdog]:
    """Yield a watchdog for a program that writes in these folders, and ends within the block.

    If it has passed a limit, `LimitExceeded` is raised in place of the error that its sudden end
    may have caused.
    """
    async with AsyncExitStack() as stack:
        cgroup = None
        if limits and (parent := cgroups.parent_for_programs()):
            cgroup = await stack.enter_async_context(cgroups.child_of(parent))
            cgroup.limit(limits)
        watchdog = Watchdog(limits, folders, cgroup)
        stack.callback(watchdog.cancel)
        try:
            yield watchdog
        except Exception:
            await watchdog.finish()
            raise
        await watchdog.finish()
