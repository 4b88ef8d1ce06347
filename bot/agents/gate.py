"""A socket in the sandbox where a program asks before a tool call. The service decides, outside.

One JSON line each way: `{tool_name, tool_input, cwd}`, then `{verdict, reason}`.
Whoever asks must take any answer but `allow`, or none, as a refusal.
"""

import asyncio
import json
import shlex
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, closing
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

from bot.agents.stage import KIT, LONGEST_MESSAGE, Event, Stage
from bot.agents.tool_calls import named_call
from bot.guard.answers import to_answer
from pipeline.guard.policy import Allow, Refuse, Verdict

_HOOK_SECONDS = 120


@asynccontextmanager
async def gate(
    stage: Stage, own_refusal: Callable[[Event], str | None] = lambda call: None
) -> AsyncIterator[Path]:
    """A call has to pass the adapter's own check, then the guard if the turn has one."""

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                call = json.loads(await reader.readline())
                refusal = own_refusal(call)
                verdict = Refuse(refusal) if refusal else await _judge(stage, call)
            except Exception as error:  # a model may give a tool's arguments any shape
                verdict = Refuse(f"Refused, since the guard can't read this call: {error!r:.200}.")
            writer.write(json.dumps(to_answer(verdict)).encode() + b"\n")

    # Not in the agent's home: a socket's path may have only about 100 bytes.
    with TemporaryDirectory(prefix="autoloop-") as folder:
        path = Path(folder, "gate")
        with closing(await asyncio.start_unix_server(answer, path, limit=LONGEST_MESSAGE)):
            stage.show(path.parent)
            yield path


def hooks(stage: Stage, socket: Path, yes: str = "") -> Event:
    """The settings that make Claude Code or Codex ask at the gate, if the turn has a guard."""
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
    given = call["tool_input"]
    cwd = Path(stage.assignment.cwd, call.get("cwd") or "", given.get("workdir") or "")
    actions = named_call(call["tool_name"], given, stage.agent.mcp)
    return await stage.guard.judge(actions, str(cwd))
