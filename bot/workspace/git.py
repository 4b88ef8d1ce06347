"""Starts `git` for mirrors, worktrees and local checkouts, with a fixed configuration.

The guard's few questions about a project's files are asked in `bot.guard.repository` instead.
"""

import asyncio
import os
import re
import signal
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.errors import Failure

_SECONDS = 30 * 60
_LARGEST_OUTPUT = 256_000_000
_INHERITED = (
    *("TMPDIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH", "SSL_CERT_FILE", "SSL_CERT_DIR"),
    *("http_proxy", "https_proxy", "HTTPS_PROXY", "no_proxy", "NO_PROXY"),
)
_ENVIRONMENT = {
    "HOME": os.devnull,  # unset, curl would still find the user's .netrc
    "LC_ALL": "C",
    "GIT_ALLOW_PROTOCOL": "https:http:file",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_TERMINAL_PROMPT": "0",
}
_CONFIG = {
    "core.fsmonitor": "false",
    "core.fsync": "committed",  # a commit's id is recorded in the log, which survives a power cut
    "core.hooksPath": os.devnull,
    "core.quotePath": "false",
    "gc.autoDetach": "false",
    "gc.writeCommitGraph": "false",
    "maintenance.auto": "false",
    "merge.directoryRenames": "false",
}

_DAMAGE = re.compile(
    rb"object file \S.* is empty|corrupt|inflate:|unable to unpack|bad object refs/|broken ref"
    rb"|reference broken|invalid sha1 pointer|not a git repository|packed-refs|is too small"
)

NO_DRIVERS = "* -filter !diff !merge\n"
"""For `info/attributes`, which outranks `.gitattributes`. Git's own conversions still apply."""
VERBATIM = "* -text -filter -ident !working-tree-encoding !diff !merge\n"
"""The same with no conversion at all: files are the bytes that were stored."""


class GitError(Failure):
    """Git could not do it. The message holds the cause and never a token."""


class Conflict(GitError):
    """Two changes collide, and a person must choose. Trying again won't help."""


@dataclass(frozen=True)
class Output:
    code: int
    data: bytes
    truncated: bool
    complaint: str
    reports_damage: bool = False
    """Whether git complained of an object, a pack or a ref that it can't read."""


@dataclass(frozen=True)
class Git:
    """How to run git on one repository."""

    directory: Path | None
    """The git directory. With None, git looks for one from `tree`."""
    tree: Path | None = None
    env: Mapping[str, str] = field(default_factory=dict)
    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    secrets: tuple[str, ...] = field(default=(), repr=False)
    locks: tuple[int, ...] = ()
    """Descriptors of locks.

    Git inherits them, so that a lock holds even if git outlives the service.
    """
    reads_user_config: bool = False
    """Lets git read the user's configuration. Set it only for `git config`, which runs nothing."""
    damage_flag: Path | None = None
    """A file that is created when git complains of damage in the repository."""

    async def text(self, *args: str, stdin: bytes = b"") -> str:
        return (await self.data(*args, stdin=stdin)).decode(errors="replace").strip()

    async def names(self, *args: str) -> list[str]:
        """Run a command that is given `-z`, and return the entries of its output."""
        return [os.fsdecode(name) for name in (await self.data(*args)).split(b"\0")[:-1]]

    async def data(self, *args: str, stdin: bytes = b"") -> bytes:
        output = await self.run(*args, stdin=stdin)
        if output.truncated:
            raise GitError(f"git {args[0]} gave more than {_LARGEST_OUTPUT // 10**6} MB.")
        return output.data

    async def run(
        self, *args: str, stdin: bytes = b"", ok: Iterable[int] = (0,), limit: int = _LARGEST_OUTPUT
    ) -> Output:
        """Run git, and stop it after `limit` bytes of output.

        An exit code outside `ok` raises `GitError`.
        """
        process = await self._start(args)
        try:
            async with asyncio.timeout(_SECONDS):
                data, errors, _ = await asyncio.gather(
                    _head(process, limit + 1), _tail(process), _feed(process, stdin)
                )
                code = await process.wait()
        except TimeoutError:
            raise GitError(f"git {args[0]} took more than {_SECONDS // 60} minutes.") from None
        finally:
            _kill(process)
            await process.wait()
        complaint = self.scrubbed(errors.decode(errors="replace"))
        output = Output(
            code=code,
            data=data[:limit],
            truncated=len(data) > limit,
            complaint=complaint,
            reports_damage=bool(_DAMAGE.search(errors)),
        )
        if output.reports_damage and self.damage_flag:
            self.damage_flag.touch()
        if code not in ok and not output.truncated:
            raise GitError(f"git {args[0]} failed: {output.complaint or f'exit code {code}'}")
        return output

    @contextmanager
    def on(self, tree: Path) -> Iterator["Git"]:
        """Yield a `Git` for the files in `tree`, with a new, empty index.

        Any `.git` there is ignored.
        """
        with TemporaryDirectory(prefix="autoloop-index-") as scratch:
            yield replace(self, tree=tree, env={**self.env, "GIT_INDEX_FILE": f"{scratch}/index"})

    @property
    def index(self) -> Path:
        return Path(self.env["GIT_INDEX_FILE"])

    async def _start(self, args: tuple[str, ...]) -> asyncio.subprocess.Process:
        try:
            return await asyncio.create_subprocess_exec(
                "git",
                *args,
                cwd=self.tree or "/",
                env=self._environment(),
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
                stderr=asyncio.subprocess.PIPE,
                pass_fds=self.locks,
                start_new_session=True,
            )
        except OSError as error:
            raise GitError(f"git can't start: {error}. autoloop needs git 2.39 or later.") from None

    def _environment(self) -> dict[str, str]:
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | _ENVIRONMENT
        env["PATH"] = absolute_search_path()
        if self.reads_user_config:
            del env["GIT_CONFIG_GLOBAL"]
        if self.directory:
            env["GIT_DIR"] = str(self.directory)
            if self.tree:
                env["GIT_WORK_TREE"] = str(self.tree)
        # Unlike `-c`, the environment isn't shown to other users of the machine.
        config = {**_CONFIG, **self.config}
        for number, (key, value) in enumerate(config.items()):
            env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
        return {**env, "GIT_CONFIG_COUNT": str(len(config)), **self.env}

    def scrubbed(self, text: str) -> str:
        """Return what git or a server said, on one short line and with no secret in it."""
        for secret in self.secrets:
            text = text.replace(secret, "***")
        lines = (line for line in text.splitlines() if not line.startswith("hint:"))
        return " ".join(" ".join(lines).split())[-600:]


def absolute_search_path() -> str:
    """Return the PATH without its relative folders, which in a worktree would be an agent's."""
    return os.pathsep.join(folder for folder in os.get_exec_path() if folder.startswith("/"))


def commit_id(sha: str) -> str:
    """Return `sha` if it is a full commit id, so that no branch name or option passes for one."""
    if not re.fullmatch(r"[0-9a-f]{40}", sha):
        raise GitError(f"{sha[:60]!r} is not a full commit id.")
    return sha


def nul_separated(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def readable(path: str) -> str:
    """Return a file's name as valid text.

    Names need not be UTF-8, but JSON and the store need it.
    """
    return os.fsencode(path).decode(errors="replace")


async def _feed(process: asyncio.subprocess.Process, data: bytes) -> None:
    assert process.stdin
    # If git has left early, its exit code says why. uvloop reports that as a RuntimeError.
    with suppress(ConnectionError, RuntimeError):
        process.stdin.write(data)
        await process.stdin.drain()
    process.stdin.close()


async def _head(process: asyncio.subprocess.Process, size: int) -> bytes:
    assert process.stdout
    data = bytearray()
    while chunk := await process.stdout.read(1 << 16):
        data += chunk
        if len(data) >= size:
            _kill(process)
    return bytes(data)


async def _tail(process: asyncio.subprocess.Process) -> bytes:
    assert process.stderr
    data = b""
    while chunk := await process.stderr.read(1 << 16):
        data = (data + chunk)[-(1 << 16) :]
    return data


def _kill(process: asyncio.subprocess.Process) -> None:
    if process.returncode is None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
