"""Checks what an agent's sandbox lets it reach, and whether that can be enforced here."""

from collections.abc import AsyncIterator
from pathlib import Path

from bot.admin.doctor.findings import Diagnosis
from bot.agents.codex_sandbox import inner_sandbox_problem
from bot.agents.model_proxy.vendors import USUAL_VENDOR, VENDORS
from bot.agents.network import (
    NOT_ENFORCED,
    listed_network,
    why_reading_stays_open,
)
from bot.errors import Failure
from bot.sandbox.commands import run_command
from bot.sandbox.network.allowlist import Allowlist, Destination
from bot.sandbox.network.outbound import Outbound
from bot.settings.network import Entry, entries_of
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings
from bot.workspace.removal import scratch_folder

_SECONDS = 60
_CLOSE_IT = "A `network` list would close it."


def what_it_reaches(operator: OperatorSettings, agent: AgentSettings) -> str:
    """Return a sentence on whether the agent's network is open."""
    if operator.sandbox == "none":
        return "Its network is open, since there is no sandbox."
    if isinstance(agent.network, tuple):
        hosts = f" and {', '.join(agent.network)}" if agent.network else ""
        return f"It reaches only its model{', its MCP servers' if agent.mcp else ''}{hosts}."
    if listed_network(agent, "read", operator) is not None:
        if agent.access == "read":
            return f"Its network is closed, but open for a mission's set-up and checks. {_CLOSE_IT}"
        return f"Its network is open, except in reading tasks. {_CLOSE_IT}"
    if agent.network is None and (reason := why_reading_stays_open(agent, operator)):
        return f"Its network is open, also in reading tasks, since {reason}. {_CLOSE_IT}"
    return f"Its network is open. {_CLOSE_IT}"


async def confinement(
    operator: OperatorSettings, name: str, agent: AgentSettings
) -> AsyncIterator[Diagnosis]:
    """Yield what is wrong with the agent's network, and with Codex's own sandbox."""
    listed = listed_network(agent, "read", operator)
    if operator.sandbox == "none" and isinstance(agent.network, tuple):
        yield Diagnosis("agents", "warning", f"{name}: {NOT_ENFORCED}")
    for entry in entries_of(listed or ()):
        if _misses_the_hosts_loopback(entry):
            text = (
                "The sandbox has a loopback of its own. For a server on this machine's, `network` "
                f"needs its address and port, as in `127.0.0.1:{entry.port or 5432}`."
            )
            yield Diagnosis("agents", "warning", f"{name}: {text}")
    if agent.use in USUAL_VENDOR:
        api = Destination.of(VENDORS[USUAL_VENDOR[agent.use]].root)
        if Allowlist(listed or ()).admits(api):
            text = (
                f"Its model needs no entry, so take {api.host} out of `network`. Listed, it lets "
                "the agent use somebody else's key there, and with that the vendor's web tools."
            )
            yield Diagnosis("agents", "warning", f"{name}: {text}")
    try:
        if listed is not None and operator.sandbox != "none":
            await _start_closed_sandbox(operator, listed)
        if agent.use == "codex" and (problem := await inner_sandbox_problem(operator)):
            yield Diagnosis("agents", "warning", f"{name}: Its reading tasks fail. {problem}")
    except Failure as error:
        yield Diagnosis("agents", "failed", f"{name}: {error}")


def _misses_the_hosts_loopback(entry: Entry) -> bool:
    if isinstance(entry.host, str):
        return entry.host == "localhost"
    return entry.host.is_loopback and entry.port is None


async def _start_closed_sandbox(operator: OperatorSettings, listed: tuple[str, ...]) -> None:
    with scratch_folder() as folder:
        outbound = Outbound(Allowlist(listed))
        await run_command(":", operator, cwd=Path(folder), timeout=_SECONDS, outbound=outbound)
