"""The adapter for Claude Code, run headless."""

import json
from pathlib import Path

from bot.agents.credentials import logged_in
from bot.agents.gate import gate, hooks
from bot.agents.model_proxy.meter import at_limit
from bot.agents.protocol import Guarding, Proven, Reply, Trouble
from bot.agents.stage import KIT, Event, Stage
from bot.settings.rules_schema import AgentSettings

_READING = ("Read", "Glob", "Grep")
_EDITING = (*_READING, "Edit", "Write", "Bash")
_TOOLS = {"read": _READING, "edit": _EDITING, "full": (*_EDITING, "WebFetch", "WebSearch", "Task")}
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    # Otherwise `@path` in a prompt inlines that file, past every permission check.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
}
_LEAST_USD = 0.0001  # Claude Code refuses a budget of zero.
_YES = {"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}


class Claude:
    resumes = True
    guarding: Guarding = Proven("claude")

    def warnings(self, agent: AgentSettings) -> list[str]:
        return []

    async def converse(self, stage: Stage) -> Reply:
        results: list[Event] = []
        last_blocks: list[Event] = []

        def take(event: Event) -> None:
            if event.get("subtype") == "init":
                stage.session = event["session_id"]
            elif event.get("type") == "assistant" and not event.get("parent_tool_use_id"):
                last_blocks[:] = event["message"]["content"]
            elif event.get("type") == "result":
                results[:] = [_keeping_an_answer(event, last_blocks)]

        assignment = stage.assignment
        if stage.guard:
            # Claude Code saves long tool output in this folder.
            stage.guard.let_read(assignment.home / ".claude/projects")
        async with gate(stage) as socket:
            with logged_in(stage.agent, assignment.home, ".claude/.credentials.json"):
                argv = _command_line(stage, socket)
                code = await stage.run_for_events(argv, _ENVIRONMENT, assignment.prompt, take)
        if not results:
            return Reply(
                trouble=stage.failure(f"Claude Code exited with code {code} and no result")
            )
        return _reply(stage, results[0])


def _command_line(stage: Stage, socket: Path) -> list[str]:
    agent, assignment = stage.agent, stage.assignment
    servers = {
        name: {"type": "http", "url": server.url}
        if server.url
        else {"command": server.command[0], "args": server.command[1:]}
        for name, server in stage.mcp_servers().items()
    }
    # A guarded turn gets no sub-agents: nothing proves that their calls pass the hook.
    tools = [tool for tool in _TOOLS[assignment.access] if not (stage.guard and tool == "Task")]
    if not stage.network_is_open:  # The vendor would do the searching, outside that network.
        tools = [tool for tool in tools if tool != "WebSearch"]
    # Before each fetch, Claude Code would ask Anthropic about the host, which a list keeps out.
    settings = _settings(stage, socket) | {"skipWebFetchPreflight": not stage.network_is_open}
    options = {
        "output-format": "stream-json",
        "permission-mode": "dontAsk",
        "tools": ",".join(tools),
        "settings": stage.give(KIT / "claude.json", json.dumps(settings)),
        "mcp-config": stage.give(KIT / "mcp.json", json.dumps({"mcpServers": servers})),
        "append-system-prompt-file": assignment.instructions
        and stage.give(KIT / "AGENTS.md", assignment.instructions),
        "model": agent.model,
        "effort": agent.effort,
        "resume": assignment.session,
        "max-budget-usd": None if stage.usd_limit is None else max(stage.usd_limit, _LEAST_USD),
    }
    return [
        *stage.program("claude"),
        *("--print", "--verbose"),
        # Keeps out the repository's own hooks, MCP servers, skills and CLAUDE.md.
        *("--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"),
        *(f"--{name}={value}" for name, value in options.items() if value),
    ]


def _settings(stage: Stage, socket: Path) -> Event:
    """Return the content of Claude Code's settings file: its permissions and the guard's hook."""
    assignment, servers = stage.assignment, stage.agent.mcp
    if assignment.access == "read":
        # Claude Code's reading tools reach only the worktree by default. These rules add its input.
        allowed = [
            f"Read(/{assignment.context})",
            *(f"Read(/{folder}/**)" for folder in (assignment.data, *assignment.reference)),
            *stage.reading_mcp_tools(),
        ]
        return {"permissions": {"allow": allowed}} | hooks(stage, socket)
    if stage.guard:
        # No rule allows anything, so without the hook's yes nothing is written.
        return hooks(stage, socket, json.dumps(_YES))
    return {
        "permissions": {
            "allow": [*_TOOLS[assignment.access], *(f"mcp__{name}" for name in servers)]
        }
    }


def _keeping_an_answer(result: Event, last_blocks: list[Event]) -> Event:
    """Return the result, as a success if the call that passed the budget had finished the work.

    Claude Code reports an error even then, and the answer that was paid for would be lost.
    """
    match result.get("subtype"), last_blocks:
        case "error_max_budget_usd", [*_, {"type": "text", "text": str(answer)}]:
            return result | {"subtype": "success", "is_error": False, "result": answer}
        case _:
            return result


def _reply(stage: Stage, result: Event) -> Reply:
    text = result.get("result") or ""
    errors = " ".join(result.get("errors") or ())
    if stage.assignment.session and errors.startswith("No conversation found"):
        return Reply(trouble=Trouble("session_gone", errors))
    # After an HTTP error the subtype is still `success`.
    failed = result.get("is_error") or result.get("subtype") != "success"
    trouble = stage.failure("Claude Code failed", errors or text, result.get("api_error_status"))
    if result.get("subtype") == "error_max_budget_usd":
        trouble = at_limit(stage.usd_limit, stage.agent.max_usd)
    usage, cost = result.get("usage") or {}, result.get("total_cost_usd")
    read = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
    return Reply(
        message="" if failed else text,
        tokens_in=sum(usage.get(kind) or 0 for kind in read) if usage else None,
        tokens_out=usage.get("output_tokens"),
        usd=None if cost is None else stage.since_last_turn("usd", cost),
        trouble=trouble if failed else None,
    )
