"""Decides what an agent's sandbox may reach, from the agent's settings and the task."""

from collections.abc import Mapping
from contextlib import suppress

from bot.agents.credentials import given_variables
from bot.agents.model_hosts import may_need_metadata_service, model_urls
from bot.agents.outbound import outbound_variables
from bot.agents.protocol import Access
from bot.sandbox.network.allowlist import Allowlist, Destination
from bot.sandbox.network.outbound import Outbound
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings

NOT_ENFORCED = (
    "`network` is not enforced, since AUTOLOOP_SANDBOX is none: the agent can reach all that this "
    "machine can."
)
_CLOSED_WHEN_READING = ("claude", "codex", "dsh")


def listed_network(
    agent: AgentSettings, access: Access, operator: OperatorSettings
) -> tuple[str, ...] | None:
    """Return the list that holds for a task with this access, or None if its network is open."""
    if agent.network is not None:
        return None if agent.network == "open" else agent.network
    if access != "read" or agent.use not in _CLOSED_WHEN_READING:
        return None
    return None if why_reading_stays_open(agent, operator) else ()


def why_reading_stays_open(agent: AgentSettings, operator: OperatorSettings) -> str | None:
    """Return why reading tasks can't be closed by default: they need hosts that we can't know."""
    for name, server in agent.mcp.items():
        if server.command and server.read_only_tools:
            return f"its MCP server {name} runs in the sandbox, and may call any host"
    if may_need_metadata_service(agent, given_variables(agent, operator)):
        return "it has no key for its cloud, and may get one from the metadata service"
    return None


def outbound_of_turn(
    agent: AgentSettings,
    access: Access,
    operator: OperatorSettings,
    variables: Mapping[str, str],
) -> Outbound | None:
    """Return the way out for an agent program that gets these variables, or None if it is open."""
    listed = listed_network(agent, access, operator)
    if listed is None:
        return None
    servers = [
        server for server in agent.mcp.values() if server.read_only_tools or access != "read"
    ]
    services = []
    for url in (*model_urls(agent, variables), *(server.url for server in servers if server.url)):
        with suppress(ValueError):  # The program reports an address that makes no sense.
            services.append(Destination.of(url))
    return Outbound(Allowlist(listed, tuple(services)), outbound_variables(agent, operator))


def outbound_of_commands(agent: AgentSettings, operator: OperatorSettings) -> Outbound | None:
    """Return the way out for `setup` and checks, which reach neither the model nor MCP servers."""
    listed = listed_network(agent, "edit", operator)
    if listed is None:
        return None
    return Outbound(Allowlist(listed), outbound_variables(agent, operator))
