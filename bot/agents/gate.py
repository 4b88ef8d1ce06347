"""The gate: a socket in the sandbox at which a program asks before each tool call.

The service listens on it and decides, outside the sandbox. A connection carries one line of JSON
each way: `{tool_name, tool_input, cwd}`, then `{verdict, reason}`. The program must treat any
verdict but `allow`, and a missing answer, as a refusal.
"""

import json
import shlex
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from importlib.resources import files
from pathlib import Path
from socket import AF_UNIX, create_server
from tempfile import TemporaryDirectory

from bot.agents.json_size import refuse_too_many_values
from bot.agents.stage import KIT, LONGEST_MESSAGE, Event, Stage
from bot.agents.tool_calls import named_call
from bot.guard.answers import to_answer
from bot.sandbox.network.serving import serving
from bot.sandbox.network.streams import Stream
from pipeline.guard.policy import Allow, Refuse, Verdict

_HOOK_SECONDS = 120
_CALLS_AT_ONCE = 4
"""The guard judges one call at a time, so more would only wait in the service's memory."""
_BACKLOG = 1024


@asynccontextmanager
async def gate(
    stage: Stage, adapter_refusal: Callable[[Event], str | None] = lambda call: None
) -> AsyncIterator[Path]:
    """Listen at the gate during the block, and yield the socket's path.

    A call has to pass the adapter's check, which returns a reason to refuse or None, and then the
    guard if the turn has one.
    """

    async def answer(stream: Stream) -> None:
        try:
            line = await stream.reader.readline()
            refuse_too_many_values(line)
            call = json.loads(line)
            refusal = adapter_refusal(call)
            verdict = Refuse(refusal) if refusal else await _judge(stage, call)
        except Exception as error:  # a model may give a tool's arguments any shape
            verdict = Refuse(f"Refused, since the guard can't read this call: {error!r:.200}.")
        await stream.write(json.dumps(to_answer(verdict)).encode() + b"\n")

    # The socket is not in the agent's home, because its path may have only about 100 bytes.
    with TemporaryDirectory(prefix="autoloop-") as folder:
        path = Path(folder, "gate")
        stage.show(path.parent)
        with create_server(str(path), family=AF_UNIX, backlog=_BACKLOG) as server:
            async with serving(
                server, answer, at_once=_CALLS_AT_ONCE, longest_line=LONGEST_MESSAGE
            ):
                yield path


def hooks(stage: Stage, socket: Path, yes: str = "") -> Event:
    """Return the settings that make Claude Code or Codex ask at the gate, if the turn has a guard.

    `yes` is what the hook prints when a call is allowed.
    """
    if stage.guard is None:
        return {"hooks": {}}
    script = stage.give(KIT / "hook.py", (files(__package__) / "hook.py").read_text())
    argv = [sys.executable, "-I", "-S", str(script), str(socket), yes]
    stage.needs(argv[:1])
    # Exit code 2 with a message blocks. Some versions run the tool after any other failure.
    command = f"{shlex.join(argv)} || {{ echo '(autoloop guard)' >&2; exit 2; }}"
    hook = {"type": "command", "command": command, "timeout": _HOOK_SECONDS, "onFailure": "block"}
    return {"hooks": {"PreToolUse": [{"matcher": ".*", "hooks": [hook]}]}}


async def _judge(stage: Stage, call: Event) -> Verdict:
    if stage.guard is None:
        return Allow("This run has no guard.")
    tool_input = call["tool_input"]
    cwd = Path(stage.assignment.cwd, call.get("cwd") or "", tool_input.get("workdir") or "")
    actions = named_call(call["tool_name"], tool_input, stage.agent.mcp)
    return await stage.guard.judge(actions, str(cwd))
