"""The guard's state during one turn: its policy, and the record of what it held back.

The examiner judges each action as if nothing were approved. `Guard` then applies the approvals,
each of which serves once, and records the requests that wait for a person and the actions that were
refused. If the examiner fails to answer, every later action is refused and the turn fails.
"""

import asyncio
import json
import pickle
import sys
from collections.abc import Sequence
from dataclasses import astuple, dataclass, field, replace
from pathlib import Path
from typing import assert_never

from bot.agents.credentials import mounts_of
from bot.agents.examiner import LONGEST_REQUEST
from bot.agents.protocol import Assignment, Refusal, Reply, Trouble
from bot.guard.answers import from_answer
from bot.guard.check import RawAction, ReadPath, RunCommand, SearchPath, WritePath
from bot.sandbox.process import Running
from bot.secrets import Scrubber
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Allow, Ask, McpCall, Policy, Refuse, Unknown, Verdict

EXAMINER = (sys.executable, "-I", "-m", "bot.agents.examiner")
MOST_RECORDED = 50
BROKEN = "The guard stopped working, so it refuses everything."

_NOTED = "A person will be asked. Don't look for another way: go on without it, or end your turn."
_TURNED_AWAY = "Nobody is asked yet. If only your own spelling will do, run exactly that again."


def policy_for(agent: AgentSettings, assignment: Assignment, policy: Policy) -> Policy:
    """Return the policy with the access, readable paths and read-only MCP tools of this turn."""
    reading = assignment.access == "read"
    mounts = () if reading else map(str, mounts_of(agent))
    tools = (
        f"{name}/{tool}" for name, server in agent.mcp.items() for tool in server.read_only_tools
    )
    return replace(
        policy,
        read_only=policy.read_only or reading,
        readable=(*policy.readable, *map(str, (assignment.data, *assignment.reference)), *mounts),
        read_only_tools=(*policy.read_only_tools, *tools),
    )


@dataclass
class Guard:
    policy: Policy
    examiner: Running | None = None
    _pending: dict[str, Ask] = field(default_factory=dict)
    _refused: dict[str, str] = field(default_factory=dict)
    _turned_away: set[str] = field(default_factory=set)
    """Commands that were refused once because a plain command would do the same.

    A person is asked only if the agent tries one again.
    """
    _used: list[str] = field(default_factory=list)
    _broken: bool = False
    # Programs call tools concurrently, and one approval must not serve two calls.
    _one_at_a_time: asyncio.Lock = field(default_factory=asyncio.Lock)

    def let_read(self, path: Path) -> None:
        self.policy = replace(self.policy, readable=(*self.policy.readable, str(path)))

    async def judge(self, actions: Sequence[RawAction], cwd: str) -> Verdict:
        """Return the verdict on one tool call, which performs all of these actions.

        The verdict's reason is written for the agent.
        """
        async with self._one_at_a_time:
            try:
                return await self._judge(actions, cwd)
            except (OSError, ValueError):
                self._broken = True
                return Refuse(BROKEN)

    def sign(self, reply: Reply, scrubber: Scrubber) -> Reply:
        """Add to the reply the pending requests, the refusals and the approvals that were used."""
        scrub = scrubber.scrub
        return replace(
            reply,
            pending=tuple(Ask(*map(scrub, astuple(ask))) for ask in self._pending.values()),
            refused=tuple(Refusal(*map(scrub, pair)) for pair in self._refused.items()),
            approvals_used=tuple(self._used),
            trouble=reply.trouble or (Trouble("failed", BROKEN) if self._broken else None),
        )

    async def _judge(self, actions: Sequence[RawAction], cwd: str) -> Verdict:
        approved, verdict = [], Allow("It runs nothing and opens no file.")
        for action in actions:
            # The examiner is told of no approvals, so its `Ask` shows which approval the action
            # uses up.
            examined = await self._examine(action, cwd)
            match examined:
                case Allow():
                    verdict = examined
                case Ask(_, request) if self._is_approved(request):
                    approved.append(request)
                case Ask(reason, request, instead) if instead and request not in self._turned_away:
                    self._turned_away.add(request)
                    return Refuse(f"{reason} {_TURNED_AWAY}")
                case Ask(reason, request) as ask if len(self._pending) < MOST_RECORDED:
                    self._pending[request] = ask
                    return Ask(f"{reason} {_NOTED}", request)
                case Ask(reason) | Refuse(reason):
                    return self._refuse(action, reason)
                case _:
                    assert_never(examined)
        self._used += dict.fromkeys(approved)
        return Allow("A person approved exactly this.") if approved else verdict

    def _is_approved(self, request: str) -> bool:
        return self.policy.approved.count(request) > self._used.count(request)

    def _refuse(self, action: RawAction, reason: str) -> Refuse:
        if len(self._refused) < MOST_RECORDED:
            self._refused[_in_words(action)[:LONGEST_REQUEST]] = reason
        return Refuse(reason)

    async def _examine(self, action: RawAction, cwd: str) -> Verdict:
        if self.examiner is None or self._broken:
            raise ConnectionError
        return await examine(self.examiner, action, replace(self.policy, approved=()), cwd)


async def examine(examiner: Running, action: RawAction, policy: Policy, cwd: str) -> Verdict:
    """Ask the examiner for a verdict. Raise `OSError` or `ValueError` if it gives none."""
    examiner.send(pickle.dumps((action, policy, cwd)))
    return from_answer(json.loads(await examiner.stdout.readline()))


def _in_words(action: RawAction) -> str:
    """Describe an action for the record of refusals."""
    match action:
        case RunCommand(command):
            return command
        case McpCall(server, tool):
            return f"mcp: {server}/{tool}"
        case Unknown(tool):
            return tool
        case WritePath(path):
            return f"write: {path}"
        case ReadPath(path) | SearchPath(path):
            return f"read: {path}"
        case _:
            assert_never(action)
