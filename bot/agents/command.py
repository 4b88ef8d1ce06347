"""The adapter for any other program. Its standard output is taken as the last message."""

import os
import re
import shlex
import sys
from pathlib import Path

from bot.agents.credentials import logged_in
from bot.agents.gate import gate
from bot.agents.protocol import Guarding, Reply, Trouble
from bot.agents.stage import KIT, LONGEST_MESSAGE, Stage, refuse_beyond
from bot.guard.answers import GUARD_VARIABLE
from bot.settings.rules_schema import AgentSettings

_PLACEHOLDER = re.compile(r"\{(prompt|context|cwd|model|effort)\}")


class Command:
    resumes = False
    guarding: Guarding = "promised"

    def warnings(self, agent: AgentSettings) -> list[str]:
        if agent.access != "read":
            return []
        return [
            "A `command` agent can't be held to reading tools. With `read` access its worktree "
            "is read-only, but it can still read its own key and use the network, unless "
            "`modelProxy` and `network` prevent that."
        ]

    async def converse(self, stage: Stage) -> Reply:
        assignment, output = stage.assignment, bytearray()

        def take(lines: bytes) -> None:
            output.extend(lines)
            refuse_beyond(LONGEST_MESSAGE, len(output), "output")

        env = {}
        if assignment.instructions:
            env["AUTOLOOP_INSTRUCTIONS"] = str(
                stage.give(KIT / "AGENTS.md", assignment.instructions)
            )
        async with gate(stage) as socket:
            with logged_in(stage.agent, assignment.home):
                env |= _provide_guard_command(stage, socket)
                code = await stage.run(command_line(stage), env, "", take)

        if code:
            trouble = stage.failure(f"The agent exited with code {code}")
            return Reply(output.decode(errors="replace"), trouble=trouble)
        try:
            return Reply(output.decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            cause = f"The agent's output is not valid UTF-8, from byte {error.start}."
            return Reply(trouble=Trouble("failed", cause))


def _provide_guard_command(stage: Stage, socket: Path) -> dict[str, str]:
    """Make `autoloop guard` work in the sandbox, however autoloop was installed.

    Return the environment variables that the agent needs for it.
    """
    if stage.guard is None:
        return {}
    stage.needs([sys.executable])
    launcher = f'#!/bin/sh\nexec {shlex.quote(sys.executable)} -I -m bot.cli "$@"\n'
    program = stage.give(KIT / "bin" / "autoloop", launcher)
    program.chmod(0o700)
    search_path = os.pathsep.join([str(program.parent), stage.search_path])
    return {"PATH": search_path, GUARD_VARIABLE: str(socket)}


def command_line(stage: Stage) -> list[str]:
    """Return the agent's `command` with its placeholders filled in.

    They are replaced in one pass, so a value that looks like a placeholder stays as it is.
    """
    agent, assignment = stage.agent, stage.assignment
    values = {
        "prompt": assignment.prompt,
        "context": str(assignment.context),
        "cwd": str(assignment.cwd),
        "model": agent.model or "",
        "effort": agent.effort or "",
    }
    words = [*map(os.path.expanduser, agent.command[:1]), *agent.command[1:]]
    return [_PLACEHOLDER.sub(lambda found: values[found[1]], word) for word in words]
