"""The `Stage`, through which an adapter runs its program in the sandbox and records the output."""

import asyncio
import json
import os
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bot.agents.credentials import given_variables, mounts_of
from bot.agents.errors import AgentError, diagnose, diagnose_log
from bot.agents.guard import Guard
from bot.agents.network import listed_network, outbound_of_turn
from bot.agents.protocol import Assignment, Trouble
from bot.agents.transcript import Transcript
from bot.sandbox import home, project_tools
from bot.sandbox.bubblewrap import View
from bot.sandbox.caches import cache_environment
from bot.sandbox.network.namespace import start_with_network
from bot.sandbox.network.outbound import Outbound
from bot.sandbox.process import Running, Sandbox, plain_environment, start, with_program
from bot.sandbox.resources import ResourceLimits
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings, McpServer

MOST_OUTPUT = 128 << 20
LONGEST_MESSAGE = 16 << 20
KIT = Path(".autoloop")
"""The folder in the agent's home that holds our files for it. The agent can't write there."""

_KEPT_ERRORS = 1 << 16
_CANNOT_EXECUTE = (126, 127)

Event = dict[str, Any]


@dataclass
class Stage:
    """All that an adapter needs for one turn.

    The adapter says what to run, and the stage decides which files and variables the program gets.
    Call `give`, `show` and `needs` before starting the program.
    """

    agent: AgentSettings
    assignment: Assignment
    operator: OperatorSettings
    transcript: Transcript
    scrubber: Scrubber
    guard: Guard | None = None
    """The guard that must be asked before every tool call, if the turn has one."""
    session: str | None = None
    """The session's id. The adapter sets it as soon as it is known, so that a time-out keeps it."""
    _readable: list[Path] = field(default_factory=list)
    _errors: bytes = b""
    _printed: int = 0
    usd_limit: float | None = None
    """The dollars at which a program that knows its own cost is to stop, if it is up to it."""
    _outbounds: list[Outbound] = field(default_factory=list)

    @property
    def errors(self) -> str:
        """The end of the program's standard error."""
        return self._errors.decode(errors="replace")

    @property
    def variables(self) -> dict[str, str]:
        return given_variables(self.agent, self.operator)

    @property
    def network_is_open(self) -> bool:
        """Whether the agent's settings leave this turn the host's network."""
        return listed_network(self.agent, self.assignment.access, self.operator) is None

    @property
    def refused_hosts(self) -> tuple[str, ...]:
        """A message for each host that the sandbox has refused to the agent program."""
        return tuple(message for outbound in self._outbounds for message in outbound.refusals)

    @property
    def search_path(self) -> str:
        return self._environment({})["PATH"]

    def give(self, relative: str | Path, text: str) -> Path:
        """Writes a file in the agent's home that the agent can read but not change."""
        self._readable.append(home.write(self.assignment.home, relative, text))
        return self._readable[-1]

    def program(self, usual_name: str) -> list[str]:
        """Return the start of the command line: the operator's `program`, or the usual name."""
        return [program_of(self.agent, usual_name)]

    def show(self, path: Path) -> None:
        """Make a path visible in the sandbox, read-only."""
        self._readable.append(path)

    def needs(self, argv: Sequence[str]) -> Sequence[Path]:
        """Make visible the installation of a program that the agent program will start.

        Return the paths of that installation.
        """
        assignment = self.assignment
        view = with_program(View(assignment.cwd, [assignment.home]), argv, self.search_path)
        self._readable += view.readable
        return [path for path in view.readable if path.exists()]

    def mcp_servers(self) -> dict[str, McpServer]:
        """Return the MCP servers of this turn.

        With `read` access, a server is included only if it has read-only tools.
        """
        reading = self.assignment.access == "read"
        return {
            name: self._with_start_command(server) if server.command else server
            for name, server in self.agent.mcp.items()
            if server.read_only_tools or not reading
        }

    def _with_start_command(self, server: McpServer) -> McpServer:
        """Return the server with the command line that starts it in the sandbox."""
        assignment = self.assignment
        self.needs(server.command)
        argv = [word.replace("{cwd}", str(assignment.cwd)) for word in server.command]
        if assignment.access == "read":
            # `npx` and `python -m` look in the working directory first, and a stranger may have
            # written the worktree. So the server starts in an empty folder.
            empty = home.make_folder(assignment.home, KIT / "empty")
            argv = ["/bin/sh", "-c", 'cd "$0" && exec "$@"', str(empty), *argv]
        return server.model_copy(update={"command": tuple(argv)})

    def reading_mcp_tools(self) -> list[str]:
        servers = self.agent.mcp.items()
        return [
            f"mcp__{name}__{tool}" for name, server in servers for tool in server.read_only_tools
        ]

    def since_last_turn(self, name: str, total: float) -> float:
        """Return this turn's share of a figure that the program adds up over the whole session."""
        record, before = KIT / f"total-{name}", 0.0
        session, _, figure = home.read(self.assignment.home, record).rpartition(" ")
        if session == self.assignment.session and float(figure) <= total:
            before = float(figure)
        home.write(self.assignment.home, record, f"{self.session} {total}")
        return total - before

    @property
    def prompt_with_instructions(self) -> str:
        """The prompt, followed by the repository's instructions.

        It is for programs that have no other place for them. A resumed session has them already.
        """
        assignment = self.assignment
        if assignment.session or not assignment.instructions:
            return assignment.prompt
        heading = "The repository's instructions for agents:"
        return f"{assignment.prompt}\n\n{heading}\n\n{assignment.instructions}"

    def failure(self, what: str, detail: str | None = None, status: object = None) -> Trouble:
        """Describe a failure, with `detail` or else the program's standard error, scrubbed."""
        resumed = bool(self.assignment.session)
        text = self.scrubber.scrub(detail or self.errors)
        if detail or status:
            return diagnose(what, text, status, resumed)
        return diagnose_log(what, text, resumed)

    def start(
        self, argv: Sequence[str], env: Mapping[str, str]
    ) -> AbstractAsyncContextManager[Running]:
        """Start the agent program in the sandbox, with `env` added to its variables."""
        environment = self._environment(env)
        # The view is made before the project's folders join the PATH, so that only the operator's
        # PATH decides what is visible.
        view = self._view(argv, environment)
        environment |= self._project_tools(argv, environment["PATH"])
        outbound = outbound_of_turn(self.agent, self.assignment.access, self.operator, environment)
        self._outbounds += [outbound] if outbound else []
        sandbox = Sandbox.of(self.operator, ResourceLimits.of(self.agent, self.assignment.cwd))
        return start_with_network(argv, environment, view, sandbox, outbound)

    def start_beside(self, argv: Sequence[str]) -> AbstractAsyncContextManager[Running]:
        """Start one of our own programs, which sees the agent's files but none of its variables."""
        environment = plain_environment(self.assignment.home)
        return start(argv, environment, self._view(argv, environment), Sandbox.of(self.operator))

    async def run(
        self, argv: Sequence[str], env: Mapping[str, str], stdin: str, take: Callable[[bytes], None]
    ) -> int:
        """Run the program to its end, and return its exit code.

        Its standard output is passed to `take` in blocks of whole lines.
        """

        async def listen(stdout: asyncio.StreamReader) -> None:
            async for lines in self.lines(stdout):
                take(lines)

        async with self.start(argv, env) as running, asyncio.TaskGroup() as group:
            group.create_task(listen(running.stdout))
            group.create_task(self.keep_errors(running.stderr))
            running.send(stdin.encode(errors="replace"))
            running.stdin.close()
            code = await running.wait()
        if self.agent.program and code in _CANNOT_EXECUTE:
            cause = self.failure(f"`{self.agent.program}` could not start what it needs").cause
            fix = "The sandbox hides your home and most other folders: list that one in `mounts`."
            raise AgentError(Trouble("setup", f"{cause.rstrip('.')}. {fix}"))
        return code

    async def run_for_events(
        self, argv: Sequence[str], env: Mapping[str, str], stdin: str, take: Callable[[Event], None]
    ) -> int:
        """Like `run`, for a program that prints one JSON object on each line."""

        def take_lines(lines: bytes) -> None:
            for event in events(lines):
                take(event)

        return await self.run(argv, env, stdin, take_lines)

    async def keep_errors(self, stderr: asyncio.StreamReader) -> None:
        async for lines in self.lines(stderr):
            self._errors = (self._errors + lines)[-_KEPT_ERRORS:]

    async def lines(self, stream: asyncio.StreamReader) -> AsyncIterator[bytes]:
        """Yield the stream in blocks of whole lines, and record each in the output file."""
        pending = bytearray()
        while chunk := await stream.read(1 << 16):
            self._printed += len(chunk)
            refuse_beyond(MOST_OUTPUT, self._printed, "output")
            refuse_beyond(LONGEST_MESSAGE, len(pending), "output in one line")
            whole, newline, rest = chunk.rpartition(b"\n")
            if newline:
                lines = bytes(pending + whole + newline)
                pending.clear()
                self.transcript.add(lines)
                yield lines
            pending += rest
        if pending:
            self.transcript.add(bytes(pending) + b"\n")
            yield bytes(pending)

    def _environment(self, adapter_variables: Mapping[str, str]) -> dict[str, str]:
        assignment = self.assignment
        run_variables = {"AUTOLOOP_TASK": assignment.task}
        for prefix in ("AUTOLOOP", "AGENT_AUTOLOOP"):
            run_variables |= {
                f"{prefix}_CONTEXT": str(assignment.context),
                f"{prefix}_RUN": str(assignment.run),
            }
        caches = (
            cache_environment(assignment.cache)
            if assignment.cache and assignment.access != "read"
            else {}
        )
        return (
            plain_environment(assignment.home)
            | caches
            | self.variables
            | run_variables
            | dict(adapter_variables)
        )

    def _project_tools(self, argv: Sequence[str], search_path: str) -> dict[str, str]:
        """Return the variables by which the agent's commands find the programs of `setup`."""
        assignment = self.assignment
        if assignment.cache is None or assignment.access == "read":
            return {}
        if self.agent.use == "command" or Path(argv[0]).name == "bash":
            # Such an agent's commands share one PATH with the agent program itself, so the
            # operator's folders come first.
            return {
                "PATH": os.pathsep.join([search_path, project_tools.search_path(assignment.cwd)])
            }
        startup = self.give(KIT / "bash-startup", project_tools.bash_startup(assignment.cwd))
        # Claude Code restores its own PATH before each command, and reads this file after that.
        return {"CLAUDE_ENV_FILE" if self.agent.use == "claude" else "BASH_ENV": str(startup)}

    def _view(self, argv: Sequence[str], env: Mapping[str, str]) -> View:
        assignment = self.assignment
        work = [assignment.cwd, assignment.cache] if assignment.cache else [assignment.cwd]
        view = View(
            assignment.cwd,
            writable=[assignment.home, *(() if assignment.access == "read" else work)],
            readable=[
                *(assignment.data, *assignment.visible, *assignment.reference, *work),
                *(home.make_folder(assignment.home, KIT), *self._readable),
            ],
            mounts=mounts_of(self.agent),
        )
        return with_program(view, argv, env["PATH"])


def program_of(agent: AgentSettings, usual_name: str) -> str:
    return os.path.expanduser(agent.program or usual_name)  # noqa: PTH111 (keeps "./")


def events(lines: bytes) -> list[Event]:
    """Return the lines that are JSON objects. Programs print banners and warnings in between."""
    found = []
    for line in lines.split(b"\n") if b"{" in lines else ():
        if line.startswith(b"{"):
            with suppress(ValueError, RecursionError):
                found.append(json.loads(line.decode(errors="replace")))
    return found


def refuse_beyond(limit: int, size: int, what: str) -> None:
    """End the turn with an `AgentError` if `size` exceeds `limit`. Both are in bytes."""
    if size > limit:
        cause = f"The agent was stopped after more than {limit >> 20} MiB of {what}."
        raise AgentError(Trouble("failed", cause))
