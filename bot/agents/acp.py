"""The adapter for any agent that speaks the Agent Client Protocol (ACP).

ACP is JSON-RPC over the program's standard input and output. We send `initialize`, create or resume
a session, set the model and the effort if the agent offers them, and send the prompt. While it
works, the agent streams updates (pieces of its message, tool calls, cost) and asks for permission
to use tools. The turn's `access` and the guard answer those requests. The response to the prompt
ends the turn.
"""

import asyncio
import json
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from bot.agents.acp_session import LOGIN_NEEDED, open_session
from bot.agents.command import command_line
from bot.agents.credentials import logged_in
from bot.agents.protocol import Guarding, Reply, Trouble
from bot.agents.read_access import may_read
from bot.agents.stage import LONGEST_MESSAGE, Event, Stage, events, refuse_beyond
from bot.agents.tool_calls import acp_call
from bot.sandbox.process import Running
from bot.settings.rules_schema import AgentSettings
from pipeline.guard.policy import Allow

_READING_KINDS = ("read", "search", "think")
_NO_COMMAND = 'An `acp` agent needs a `command`, such as ["opencode", "acp"].'


class Acp:
    resumes = True
    guarding: Guarding = "promised"

    def warnings(self, agent: AgentSettings) -> list[str]:
        found = [] if agent.command or agent.program else [_NO_COMMAND]
        if agent.access == "read":
            found.append(
                "An `acp` agent decides for itself when to ask, so it can't be held to reading "
                "tools. With `read` access its worktree is read-only and all else that it asks "
                "for is refused, but it may still read its own key and use the network, unless "
                "`modelProxy` and `network` prevent that."
            )
        return found

    async def converse(self, stage: Stage) -> Reply:
        argv = command_line(stage) or (stage.program("") if stage.agent.program else [])
        if not argv:
            return Reply(trouble=Trouble("setup", _NO_COMMAND))
        client = _Client(stage, _servers(stage))
        try:
            with logged_in(stage.agent, stage.assignment.home):
                return await client.talk_to(argv)
        except* RequestError as errors:
            trouble = _refusal(stage, errors.exceptions[0])
        except* ConnectionError:
            trouble = stage.failure("The ACP agent ended before it answered")
        return Reply(trouble=trouble)


@dataclass
class _Client:
    """Our side of the connection during one turn."""

    stage: Stage
    servers: list[Event]
    message: bytearray = field(default_factory=bytearray)
    calls: dict[str, Event] = field(default_factory=dict)
    usd: float | None = None

    async def talk_to(self, argv: list[str]) -> Reply:
        async with self.stage.start(argv, {}) as running, asyncio.TaskGroup() as group:
            wire = _Wire(running, self._messages(running))
            agent = Connection(self._answer, wire, listening=False)
            listening = group.create_task(agent.main_loop())
            errors = group.create_task(self.stage.keep_errors(running.stderr))
            try:
                return await self._turn(agent)
            finally:
                # Closing the agent's input lets it save the session. The wait lets us read its last
                # error output.
                await agent.close()
                await asyncio.wait([listening, errors], timeout=2)
                listening.cancel()
                errors.cancel()

    async def _turn(self, agent: Connection) -> Reply:
        stage = self.stage
        hello = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
        offer = await agent.send_request("initialize", hello)
        opened = await open_session(agent, stage, offer, self.servers)
        session = {"sessionId": opened["sessionId"]}
        choices = {"model": stage.agent.model, "thought_level": stage.agent.effort}
        for category, value in choices.items():
            offered = {o.get("category"): o["id"] for o in opened.get("configOptions") or ()}
            if value and category in offered:
                choice = {**session, "configId": offered[category], "value": value}
                opened = await agent.send_request("session/set_config_option", choice) or opened

        # Loading a session replays its earlier messages.
        self.message.clear()
        prompt = [{"type": "text", "text": stage.prompt_with_instructions}]
        result = await agent.send_request("session/prompt", {**session, "prompt": prompt})
        usage, reason = result.get("usage") or {}, result.get("stopReason")
        usd = None if self.usd is None else stage.since_last_turn("usd", self.usd)
        reply = Reply(
            self.message.decode(), None, usage.get("inputTokens"), usage.get("outputTokens"), usd
        )
        if reason == "end_turn":
            return reply
        return replace(
            reply, trouble=Trouble("failed", f"The agent stopped early: {reason!s:.50}.")
        )

    async def _messages(self, running: Running) -> AsyncIterator[Event]:
        """Yield the agent's messages, except for session updates.

        Those are applied here, in order, so that none can be handled after the turn's result.
        """
        async for lines in self.stage.lines(running.stdout):
            for message in events(lines):
                if message.get("method") == "session/update":
                    self._update(message["params"]["update"])
                else:
                    yield message
                    await asyncio.sleep(0)

    def _update(self, update: Event) -> None:
        match update:
            case {"sessionUpdate": "agent_message_chunk", "content": {"text": str(text)}}:
                self.message += text.encode(errors="replace")
                refuse_beyond(LONGEST_MESSAGE, len(self.message), "output")
            case {"sessionUpdate": "tool_call" | "tool_call_update" as kind}:
                self.calls.setdefault(update["toolCallId"], {}).update(_filled_fields(update))
                if kind == "tool_call":
                    # Text that came before a tool call is not the last message.
                    self.message.clear()
            case {"sessionUpdate": "usage_update", "cost": {"currency": "USD", "amount": amount}}:
                self.usd = float(amount)

    def _asked_about(self, request: Event) -> Event:
        """Return all that is known of the tool call that a permission request is about.

        A call's details arrive in several updates, and the request itself may contain none of them.
        """
        announced, asked = self.calls.get(request["toolCallId"], {}), _filled_fields(request)
        # To open a file elsewhere, opencode asks for its whole folder, with the kind `other`.
        return asked | announced if asked.get("kind") == "other" else announced | asked

    async def _answer(self, method: str, params: Any, is_notification: bool) -> Event | None:
        """Answer a request from the agent. Only requests for permission are supported."""
        if is_notification:
            return None
        if method != "session/request_permission":
            raise RequestError.method_not_found(method)
        call = self._asked_about(params["toolCall"])
        allowed = self._has_access(call) and await self._passes_guard(call)
        option_kind = "allow_once" if allowed else "reject_once"
        for option in params["options"]:
            if option["kind"] == option_kind:
                return {"outcome": {"outcome": "selected", "optionId": option["optionId"]}}
        return {"outcome": {"outcome": "cancelled"}}

    async def _passes_guard(self, call: Event) -> bool:
        stage, tool_input = self.stage, call.get("rawInput")
        if stage.guard is None:
            return True
        folder = (
            (tool_input.get("workdir") or tool_input.get("cwd"))
            if isinstance(tool_input, dict)
            else None
        )
        cwd = stage.assignment.cwd / (folder or "")
        return isinstance(await stage.guard.judge(acp_call(call, stage.agent.mcp), str(cwd)), Allow)

    def _has_access(self, call: Event) -> bool:
        assignment = self.stage.assignment
        if assignment.access == "read":
            paths = [location["path"] for location in call.get("locations", ())]
            return call.get("kind") in _READING_KINDS and all(
                may_read(assignment, p) for p in paths
            )
        return assignment.access == "full" or call.get("kind") != "fetch"


@dataclass
class _Wire:
    """The transport that the `acp` library expects, over the program's pipes."""

    running: Running
    incoming: AsyncIterator[Event]

    async def send(self, message: Event) -> None:
        if self.running.stdin.is_closing():
            raise ConnectionError
        self.running.send(json.dumps(message).encode() + b"\n")

    async def receive(self) -> Event | None:
        return await anext(self.incoming, None)

    async def close(self) -> None:
        self.running.stdin.close()


def _filled_fields(part: Event) -> Event:
    return {key: value for key, value in part.items() if value}


def _servers(stage: Stage) -> list[Event]:
    if stage.assignment.access == "read":
        # ACP has no way to offer only some of a server's tools.
        return []
    return [
        {"name": name, "type": "http", "url": server.url, "headers": []}
        if server.url
        else {"name": name, "command": server.command[0], "args": server.command[1:], "env": []}
        for name, server in stage.mcp_servers().items()
    ]


def _refusal(stage: Stage, error: Exception) -> Trouble:
    assert isinstance(error, RequestError)
    detail = f"{error} {json.dumps(error.data) if error.data else ''}"
    return stage.failure(
        "The ACP agent failed", detail, 401 if error.code == LOGIN_NEEDED else None
    )
