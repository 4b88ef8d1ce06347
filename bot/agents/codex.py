"""The adapter for Codex, run headless."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from uuid import UUID

from bot.agents.codex_sandbox import FIX, inner_sandbox_problem
from bot.agents.credentials import logged_in
from bot.agents.errors import AgentError
from bot.agents.gate import gate, hooks
from bot.agents.protocol import Access, Guarding, Proven, Reply, Trouble
from bot.agents.stage import Event, Stage
from bot.sandbox.home import make_folder
from bot.settings.rules_schema import AgentSettings

_KEYS = ("CODEX_API_KEY", "OPENAI_API_KEY")
_SWITCHED_OFF = (
    *("plugins", "apps", "goals", "browser_use", "computer_use", "image_generation"),
    "shell_snapshot",  # A snapshot would write the API key into a file.
    "unified_exec_tty",  # what is typed into a terminal passes no hook
    "unbounded_connection_retries",
)


class Codex:
    resumes = True
    guarding: Guarding = Proven("codex")

    def warnings(self, agent: AgentSettings) -> list[str]:
        return []

    async def converse(self, stage: Stage) -> Reply:
        assignment, turn = stage.assignment, _Turn(stage)
        if assignment.session and not _is_uuid(assignment.session):
            # Given any other id, Codex would silently start a new thread.
            return Reply(trouble=Trouble("session_gone", "The session is not one of Codex's."))
        argv = [*stage.program("codex"), "exec", "--json", "--skip-git-repo-check"]
        # Without this flag Codex skips our hook. The repository's hooks stay off, because `_config`
        # marks the project as untrusted.
        argv += ["--dangerously-bypass-hook-trust"] if stage.guard else []
        settings = _config(stage) | _access(stage, await _access_in_its_own_sandbox(stage))
        # A session keeps its permissions, such as those of an analysis, unless a flag names others.
        argv += ["--sandbox", settings["sandbox_mode"]] if "sandbox_mode" in settings else []
        argv += ["resume", assignment.session, "-"] if assignment.session else ["-"]
        config = stage.give(".codex/config.toml", _toml(settings))
        # If its home is inside TMPDIR, Codex can't set up its own sandbox, and every command fails.
        env = {"CODEX_HOME": str(config.parent), "TMPDIR": str(make_folder(assignment.home, "tmp"))}
        if key := next(filter(None, map(stage.variables.get, _KEYS)), None):
            env["CODEX_API_KEY"] = key
        async with gate(stage) as socket:
            stage.give(".codex/hooks.json", json.dumps(hooks(stage, socket)))
            with logged_in(stage.agent, assignment.home, ".codex/auth.json"):
                code = await stage.run_for_events(argv, env, assignment.prompt, turn.take)
        return turn.reply(code)


@dataclass
class _Turn:
    """Collects the events that Codex prints during one turn."""

    stage: Stage
    message: str = ""
    error: str = ""
    usage: Event | None = None
    sandbox_error: str = ""
    """What Codex's own sandbox said when it could not start a command."""
    ran_a_command: bool = False

    def take(self, event: Event) -> None:
        match event:
            case {"type": "thread.started", "thread_id": str(thread)}:
                self.stage.session = thread
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(text)}}:
                self.message = text
            case {"type": "item.completed", "item": {"aggregated_output": str(output)} as command}:
                if command.get("exit_code") and output.startswith("bwrap: "):
                    self.sandbox_error = output.strip()[:300]
                else:
                    self.ran_a_command = True
            case {"type": "turn.completed", "usage": dict(usage)}:
                self.usage = usage
            case {"type": "turn.failed", "error": {"message": str(error)}}:
                self.error = error

    def reply(self, code: int) -> Reply:
        stage = self.stage
        if code and not stage.session and "no rollout found" in stage.errors:
            return Reply(trouble=Trouble("session_gone", "Codex no longer has the session."))
        if code or self.usage is None:
            return Reply(trouble=stage.failure(f"Codex failed with code {code}", self.error))
        if self.sandbox_error and not self.ran_a_command:
            # A command can print anything, so this fails the run and does not pause the agent.
            cause = f"Codex's own sandbox could start no command ({self.sandbox_error}). {FIX}"
            return Reply(trouble=Trouble("failed", cause))
        tokens_in, tokens_out = (
            int(stage.since_last_turn(kind, self.usage[kind]))
            for kind in ("input_tokens", "output_tokens")
        )
        return Reply(self.message, tokens_in=tokens_in, tokens_out=tokens_out)


def _config(stage: Stage) -> Event:
    """Return the content of Codex's `config.toml` for this turn, less its sandbox."""
    agent, assignment = stage.agent, stage.assignment
    searches = assignment.access == "full" and stage.network_is_open
    config = {
        "model": agent.model,
        "model_reasoning_effort": agent.effort,
        "service_tier": agent.tier,
        "approval_policy": "never",
        "web_search": "live" if searches else "disabled",
        "agents": {"enabled": assignment.access == "full" and not stage.guard},
        "features": dict.fromkeys(_SWITCHED_OFF, False),
        "shell_environment_policy": {"exclude": [*_KEYS, "TMPDIR"]},
        "allow_login_shell": False,  # /etc/profile would replace the operator's PATH
        "check_for_update_on_startup": False,
        "analytics": {"enabled": False},
        # Keeps out the repository's own hooks, MCP servers, skills and AGENTS.md.
        "projects": {str(assignment.cwd.resolve()): {"trust_level": "untrusted"}},
        "project_doc_max_bytes": 0,
        "skills": {"include_instructions": False, "bundled": {"enabled": False}},
        "developer_instructions": assignment.instructions or None,
        "mcp_servers": _servers(stage),
    }
    if url := stage.variables.get("OPENAI_BASE_URL"):
        key = next((name for name in _KEYS if name in stage.variables), None)
        provider = {"name": "own", "base_url": url, "env_key": key, "requires_openai_auth": not key}
        config |= {"model_provider": "own", "model_providers": {"own": provider}}
    return config


async def _access_in_its_own_sandbox(stage: Stage) -> Access:
    """Return the access that Codex's own sandbox is to enforce. With `full`, it starts none."""
    access = stage.assignment.access
    if access == "full" or not (problem := await inner_sandbox_problem(stage.operator)):
        return access
    if access == "edit" and stage.operator.sandbox != "none":
        return "full"  # Our sandbox sets the same limits on writing.
    raise AgentError(Trouble("setup", problem))


def _access(stage: Stage, access: Access) -> Event:
    """Return the settings of Codex's own sandbox for this access."""
    assignment = stage.assignment
    if access == "full":
        return {"sandbox_mode": "danger-full-access"}
    if access == "edit":
        roots = [str(folder) for folder in (assignment.home, assignment.cache) if folder]
        writing = {"writable_roots": roots, "network_access": True}
        return {"sandbox_mode": "workspace-write", "sandbox_workspace_write": writing}
    # Codex reads with shell commands. Its own sandbox gives them no network and no other files.
    readable = (
        assignment.cwd,
        assignment.data,
        *assignment.visible,
        *assignment.reference,
        *stage.needs(stage.program("codex")),
    )
    paths = [":minimal", *(str(path.resolve()) for path in readable)]
    return {
        "default_permissions": "reader",
        "permissions": {"reader": {"filesystem": dict.fromkeys(paths, "read")}},
        "shell_environment_policy": {"include_only": ["PATH", "LANG", "AUTOLOOP_CONTEXT"]},
    }


def _servers(stage: Stage) -> Event:
    servers = {}
    for name, server in stage.mcp_servers().items():
        entry: Event = {"url": server.url, "default_tools_approval_mode": "approve"}
        if server.command:
            program, *arguments = server.command
            entry |= {"command": program, "args": arguments, "env_vars": list(stage.variables)}
        if stage.assignment.access == "read":
            entry["enabled_tools"] = server.read_only_tools
        servers[name] = entry
    return servers


def _toml(table: Mapping[str, object], between: str = "\n") -> str:
    pairs = ((key, value) for key, value in table.items() if value is not None)
    return between.join(f"{_toml_value(key)} = {_toml_value(value)}" for key, value in pairs)


def _toml_value(value: object) -> str:
    if isinstance(value, dict):
        return f"{{{_toml(value, ', ')}}}"
    # A JSON value is valid TOML, except for escaped surrogate pairs and a bare DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")


def _is_uuid(text: str) -> bool:
    try:
        return str(UUID(text)) == text
    except ValueError:
        return False
