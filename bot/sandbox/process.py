"""Starts a program in the sandbox, and ends it with everything that it started."""

import asyncio
import os
import shutil
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, replace
from importlib.resources import files
from pathlib import Path
from subprocess import PIPE
from tempfile import TemporaryFile
from typing import Self

from bot.errors import Failure
from bot.sandbox import bubblewrap
from bot.sandbox.bubblewrap import View
from bot.sandbox.installations import find_program, installation, script
from bot.sandbox.paths import link_within, real, within
from bot.sandbox.resources import ResourceLimits
from bot.sandbox.watchdog import Watchdog, watching
from bot.settings.environment import find_home
from bot.settings.operator import OperatorSettings

GRACE_SECONDS = 10.0
WITHOUT_SANDBOX = "AUTOLOOP_SANDBOX=none, which lets agents read and change all that this user can"
# The warden starts with every program. As a script, it skips importing `site` and this package.
_WARDEN = (sys.executable, "-I", "-S", str(files(__package__) / "warden.py"))


class CannotStart(Failure):
    """A program or the sandbox can't be started, and a retry won't help until a person acts."""


class MissingProgram(CannotStart):
    pass


@dataclass(frozen=True)
class Sandbox:
    """Whether bubblewrap is used, and what it hides: autoloop's home, key and database."""

    enabled: bool
    hidden: Sequence[Path]
    limits: ResourceLimits | None = None
    """These hold even without bubblewrap. Only our own short programs run with none."""

    @classmethod
    def of(cls, operator: OperatorSettings, limits: ResourceLimits | None = None) -> Self:
        homes = {operator.home, find_home(operator.environ)}  # `try` works in a scratch home
        # The settings files are named too, since they may be links that lead out of the home.
        hidden = [*homes, *(home / name for home in homes for name in (".env", "rules.json"))]
        if key := operator.environ.get("AUTOLOOP_PRIVATE_KEY_PATH", "").strip():
            hidden += [folder / Path(key).expanduser() for folder in (*homes, Path.cwd())]
        database = operator.database_url or operator.environ.get("AUTOLOOP_DATABASE_URL", "")
        if database.startswith("sqlite"):
            file = database.partition(":///")[2].partition("?")[0]
            hidden += [Path(file + end).absolute() for end in ("", "-wal", "-shm") if file]
        return cls(operator.sandbox != "none", hidden, limits=limits)


@dataclass(frozen=True)
class Running:
    """A started program's pipes and exit code."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: asyncio.StreamReader
    _warden: asyncio.subprocess.Process

    def send(self, data: bytes) -> None:
        """Write to the program's input, unless that is closed, in which case uvloop would raise.

        The output of a program that has ended says why it did.
        """
        if not self.stdin.is_closing():
            self.stdin.write(data)

    async def wait(self) -> int:
        return await self._warden.wait()


def plain_environment(home: Path) -> dict[str, str]:
    """Return the only variables that a program gets, unless the operator gives it more."""
    folders = [folder for folder in os.get_exec_path() if folder.startswith("/")]
    return {"PATH": os.pathsep.join(folders), "HOME": str(home), "LANG": "C.UTF-8"}


def with_program(view: View, argv: Sequence[str], search_path: str) -> View:
    """Return the view with the program's installation added, and the script that it is to run."""
    program = find_program(argv[0], search_path, view.cwd)
    if program is None:
        fix = "Install it, or give its full path in rules.json."
        raise MissingProgram(f"The program `{argv[0]}` was not found, or is not executable. {fix}")
    untrusted = _untrusted(view)
    shown = installation(program, search_path, untrusted) | script(argv, untrusted)
    outside = [
        path
        for path in sorted(shown)
        if not (within(path, untrusted) or link_within(path, untrusted))
    ]
    # A program in the worktree may name an interpreter on the PATH, but none that is hidden.
    if within(program, untrusted):
        return replace(view, mounts=[*view.mounts, *outside])
    return replace(view, readable=[*view.readable, *outside])


@asynccontextmanager
async def start(
    argv: Sequence[str], env: Mapping[str, str], view: View, sandbox: Sandbox
) -> AsyncIterator[Running]:
    """Start a program under the warden, and in the sandbox if that is enabled.

    Leaving the block, for whatever reason, sends TERM, then KILL, and waits until everything has
    ended. It raises `LimitExceeded` if the program has passed one of the sandbox's limits.
    """
    if not view.cwd.is_dir():
        raise CannotStart(f"The folder {view.cwd} does not exist. Create it, or correct `cwd`.")
    async with (
        watching(sandbox.limits, view.writable) as watchdog,
        _supervised(argv, env, view, sandbox, watchdog) as running,
    ):
        yield running


@asynccontextmanager
async def _supervised(
    argv: Sequence[str], env: Mapping[str, str], view: View, sandbox: Sandbox, watchdog: Watchdog
) -> AsyncIterator[Running]:
    if sandbox.enabled:
        argv = [*watchdog.inner_command(), *argv]
    watched, lifeline = os.pipe()
    try:
        warden = await _spawn(argv, env, view, sandbox, watched, watchdog.outer_command())
        watchdog.follow(warden.pid)
        assert warden.stdin and warden.stdout and warden.stderr  # noqa: PT018
        try:
            yield Running(warden.stdin, warden.stdout, warden.stderr, warden)
        finally:
            with suppress(BrokenPipeError):
                os.write(lifeline, b"!")
            warden.stdin.close()
            await asyncio.gather(_discard(warden.stdout), _discard(warden.stderr), warden.wait())
    finally:
        os.close(lifeline)


async def _spawn(
    argv: Sequence[str],
    env: Mapping[str, str],
    view: View,
    sandbox: Sandbox,
    lifeline: int,
    before: Sequence[str],
) -> asyncio.subprocess.Process:
    descriptors = [lifeline]
    with ExitStack() as closing:
        closing.callback(os.close, lifeline)

        def hand_over(text: str) -> str:
            descriptors.append(_file_holding(text))
            closing.callback(os.close, descriptors[-1])
            return str(descriptors[-1])

        try:
            # Variables go through a file, since any user of the machine can read a command line.
            if sandbox.enabled:
                _refuse_redirected_mounts(view)
                wrapper = [_bubblewrap(), *bubblewrap.arguments(_pin_git(view), sandbox.hidden)]
                for path, text in bubblewrap.accounts(env["HOME"]).items():
                    wrapper += ["--ro-bind-data", hand_over(text), path]
                options = [word for variable in env.items() for word in ("--setenv", *variable)]
                command = ["wrapped", *wrapper, "--args", hand_over(_nul_ended(options)), "--"]
            else:
                variables = [word for variable in env.items() for word in variable]
                command = [hand_over(_nul_ended([str(view.cwd.absolute()), *variables]))]
            # The warden and bubblewrap run outside the sandbox. With the program's folder and
            # variables, such as LD_LIBRARY_PATH, they would load what an agent has written.
            return await asyncio.create_subprocess_exec(
                *(*before, *_WARDEN, str(lifeline), str(GRACE_SECONDS), *command, *argv),
                stdin=PIPE,
                stdout=PIPE,
                stderr=PIPE,
                cwd="/",
                env={"LANG": "C.UTF-8"},
                pass_fds=descriptors,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            raise CannotStart(f"The program could not be started: {error}.") from error


def _refuse_redirected_mounts(view: View) -> None:
    for mount in view.mounts:
        if link := link_within(mount, _untrusted(view)):
            raise CannotStart(
                f"The mount {mount} leads through the link {link}, which an agent can change. "
                "Name the real folder in `mounts`."
            )


def _untrusted(view: View) -> list[Path]:
    return [real(path) for path in (view.cwd, *view.writable)]


def _pin_git(view: View) -> View:
    """Make `.git` read-only.

    Git runs the hooks and filters that it names, so nothing may be planted there.
    """
    git = view.cwd / ".git"
    return view if git.is_symlink() else replace(view, readable=[*view.readable, git])


def _bubblewrap() -> str:
    if found := shutil.which("bwrap"):
        return str(Path(found).absolute())
    if sys.platform == "linux":
        fix = "Install the package `bubblewrap`, or set"
    else:
        fix = "It exists only for Linux. Run autoloop there, or set"
    raise CannotStart(f"The sandbox needs bubblewrap. {fix} {WITHOUT_SANDBOX}.")


def _nul_ended(words: Sequence[str]) -> str:
    if any("\0" in word for word in words):
        raise ValueError("a variable contains a null byte")
    return "".join(f"{word}\0" for word in words)


def _file_holding(text: str) -> int:
    """Return the descriptor of a nameless file with the text, which may be too long for a pipe."""
    # On Linux it is kept in memory, so that no key reaches the disk and a full disk stops nothing.
    # Older builds of uv's Python lack the call.
    in_memory = getattr(os, "memfd_create", None)
    with os.fdopen(in_memory("launch"), "w+b") if in_memory else TemporaryFile() as file:
        file.write(os.fsencode(text))
        file.seek(0)
        return os.dup(file.fileno())


async def _discard(stream: asyncio.StreamReader) -> None:
    """Drain a stream. A program that is blocked on writing can't finish cleaning up."""
    while await stream.read(1 << 16):
        pass
