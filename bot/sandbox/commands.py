"""Runs commands in the sandbox with no model key: a mission's set-up and checks, and a probe."""

import asyncio
import os
import shutil
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from bot.sandbox import project_tools
from bot.sandbox.bubblewrap import View
from bot.sandbox.caches import cache_environment, link_cache
from bot.sandbox.network.namespace import start_with_network
from bot.sandbox.network.outbound import Outbound
from bot.sandbox.process import (
    WITHOUT_SANDBOX,
    CannotStart,
    MissingProgram,
    Sandbox,
    plain_environment,
    with_program,
)
from bot.sandbox.resources import LimitExceeded, ResourceLimits
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.workspace.removal import scratch_folder

TIMED_OUT = 124
KILLED = 137
TAIL_CHARACTERS = 8000
_KEPT_BYTES = 1 << 16  # more than the tail, so that the cut doesn't split a secret before scrubbing


@dataclass(frozen=True)
class Finished:
    exit_code: int
    """The code as a shell gives it, such as 127 for a missing program. It is 124 on a time-out."""
    tail: str
    """The end of standard output and standard error, scrubbed."""


async def run_command(
    command: str | Sequence[str],
    operator: OperatorSettings,
    *,
    cwd: Path,
    timeout: float,
    visible: Sequence[Path] = (),
    mounts: Sequence[Path] = (),
    cache: Path | None = None,
    env: Mapping[str, str] | None = None,
    outbound: Outbound | None = None,
    limits: ResourceLimits | None = None,
) -> Finished:
    """Run a command in the sandbox: a string through a shell, and a list as it is.

    In the shell, the programs that the project in `cwd` has installed come first on the PATH.
    With `outbound`, that is its only way to the network, and its refusals end the output.
    Raises `CannotStart` if the sandbox can't start.
    """
    words = command.split() if isinstance(command, str) else command
    shell = shutil.which("bash", path=os.defpath) or "/bin/sh"  # the guard parses as bash does
    prelude = f"exec 2>&1; {project_tools.check_prelude(cwd)}\n"
    argv = [shell, "-c", prelude + command] if isinstance(command, str) else command
    with scratch_folder() as home:
        environment = plain_environment(Path(home))
        writable = [cwd, Path(home)]
        if cache:
            link_cache(cache, Path(home))
            environment |= cache_environment(cache)
            writable.append(cache)
        environment |= env or {}
        view = View(cwd, writable, visible, mounts)
        # An agent may have written the command, so it can't choose a path to be shown:
        # only a bare name, found on the operator's PATH, brings its installation along.
        if words and "/" not in words[0]:
            with suppress(MissingProgram):
                view = with_program(view, words[:1], environment["PATH"])
        # A shell in between gives a missing program its usual exit code and message.
        argv = ["/bin/sh", "-c", 'exec "$@"', "sh", *argv]
        sandbox = Sandbox.of(operator, limits)
        finished = await _collect(argv, environment, view, sandbox, timeout, outbound)
    if finished.exit_code and finished.tail.startswith("bwrap: "):
        await require_sandbox(operator)
    output = "\n".join([finished.tail, *(outbound.refusals if outbound else ())])
    tail = Scrubber(operator.secrets()).scrub(output)[-TAIL_CHARACTERS:]
    return Finished(finished.exit_code, tail)


async def run_program(
    argv: Sequence[str],
    operator: OperatorSettings,
    mounts: Sequence[Path],
    env: Mapping[str, str],
    timeout: float,
) -> Finished:
    """Runs a program that the operator named, with its installation, in an empty folder.

    Standard error is kept only on a failure: programs warn in words that change from run to run.
    """
    with scratch_folder() as folder:
        home = Path(folder)
        environment = plain_environment(home) | dict(env)
        view = with_program(View(home, [home], mounts=mounts), argv, environment["PATH"])
        argv = ["/bin/sh", "-c", '"$@" 2>errors || { cat errors; exit 1; }', "sh", *argv]
        finished = await _collect(argv, environment, view, Sandbox.of(operator), timeout)
    if finished.exit_code:
        await require_sandbox(operator)
    return finished


async def sandbox_problem(operator: OperatorSettings) -> str | None:
    """Return why the sandbox can't start here, with the fix. None means that it can, or is off."""
    try:
        await require_sandbox(operator)
    except CannotStart as error:
        return str(error)
    return None


async def require_sandbox(operator: OperatorSettings) -> None:
    """Run an empty command in the sandbox, if that is on, and raise `CannotStart` if it fails."""
    sandbox = Sandbox.of(operator)
    if not sandbox.enabled:
        return
    with scratch_folder() as folder:
        view, env = View(Path(folder)), plain_environment(Path(folder))
        probe = await _collect(["/bin/sh", "-c", ":"], env, view, sandbox, timeout=60)
    if probe.exit_code:
        raise CannotStart(
            f"The sandbox can't start ({probe.tail.strip()[-300:]}). Allow unprivileged user "
            "namespaces: on Ubuntu with an AppArmor profile for bwrap, in Docker with "
            "`--security-opt` seccomp=unconfined, apparmor=unconfined and systempaths=unconfined. "
            f"Or set {WITHOUT_SANDBOX}."
        )


async def _collect(
    argv: Sequence[str],
    env: Mapping[str, str],
    view: View,
    sandbox: Sandbox,
    timeout: float,
    outbound: Outbound | None = None,
) -> Finished:
    """Run a program to its end or the time-out, and keep the end of its output, unscrubbed."""
    tail = bytearray()

    async def keep(stream: asyncio.StreamReader) -> None:
        while chunk := await stream.read(_KEPT_BYTES):
            tail.extend(chunk)
            del tail[:-_KEPT_BYTES]

    try:
        async with (
            asyncio.timeout(timeout),
            start_with_network(argv, env, view, sandbox, outbound) as running,
        ):
            running.stdin.close()
            await asyncio.gather(keep(running.stdout), keep(running.stderr))
            code = await running.wait()
    except TimeoutError:
        code = TIMED_OUT
        tail.extend(f"\nStopped after {timeout:g} seconds.".encode())
    except LimitExceeded as error:
        code = KILLED
        tail.extend(f"\n{error}".encode())
    return Finished(code, tail.decode(errors="replace"))
