"""Opens a session with an ACP agent, using only what its answer to `initialize` offers."""

import asyncio
from collections.abc import Mapping

from acp import RequestError
from acp.connection import Connection

from bot.agents.errors import AgentError
from bot.agents.protocol import Trouble
from bot.agents.stage import Event, Stage

LOGIN_NEEDED = -32000
_SIGN_IN_SECONDS = 30
"""A method that takes longer is waiting for a person, as a login in a browser does."""


async def open_session(
    agent: Connection, stage: Stage, offer: Event, servers: list[Event]
) -> Event:
    """Create or resume the turn's session, and return the agent's answer with its `sessionId`.

    `offer` is the answer to `initialize`. An agent that asks for a login is signed in once.
    """
    capabilities = offer.get("agentCapabilities") or {}
    _require_transports(capabilities, servers)
    try:
        return await _open(agent, stage, capabilities, servers)
    except RequestError as error:
        if error.code != LOGIN_NEEDED or not await _sign_in(agent, stage, offer):
            raise
    return await _open(agent, stage, capabilities, servers)


async def _open(
    agent: Connection, stage: Stage, capabilities: Event, servers: list[Event]
) -> Event:
    session, resume = stage.assignment.session, _resume_method(capabilities)
    place = {"cwd": str(stage.assignment.cwd), "mcpServers": servers}
    if not session:
        created: Event = await agent.send_request("session/new", place)
        stage.session = str(created["sessionId"]) if resume else None
        return created
    gone = AgentError(Trouble("session_gone", "The agent can't resume the session."))
    if resume is None:
        raise gone
    try:
        resumed = await agent.send_request(resume, {**place, "sessionId": session})
    except RequestError as error:
        if error.code == LOGIN_NEEDED:
            raise
        raise gone from error
    stage.session = session
    return {**(resumed or {}), "sessionId": session}


def _resume_method(capabilities: Event) -> str | None:
    if (capabilities.get("sessionCapabilities") or {}).get("resume") is not None:
        return "session/resume"
    return "session/load" if capabilities.get("loadSession") else None


def _require_transports(capabilities: Event, servers: list[Event]) -> None:
    """Every agent can start an MCP server, but reaching one over HTTP is optional."""
    remote = ", ".join(f"`{server['name']}`" for server in servers if "url" in server)
    if remote and not (capabilities.get("mcpCapabilities") or {}).get("http"):
        cause = (
            f"The ACP agent can't reach an MCP server by `url`. In its `mcp`, give {remote} a "
            "`command` instead."
        )
        raise AgentError(Trouble("setup", cause))


async def _sign_in(agent: Connection, stage: Stage, offer: Event) -> bool:
    """Send `authenticate`, and return whether the agent accepted it."""
    method = _sign_in_method(offer.get("authMethods") or [], stage.variables)
    if method is None:
        return False
    try:
        async with asyncio.timeout(_SIGN_IN_SECONDS):
            await agent.send_request("authenticate", {"methodId": method})
    except (RequestError, TimeoutError):
        return False
    return True


def _sign_in_method(methods: list[Event], variables: Mapping[str, str]) -> str | None:
    """Choose the method that is likeliest to need no person. The protocol doesn't mark those."""
    usable = [str(method["id"]) for method in methods if method.get("type") != "terminal"]
    named_by_variable = [name for name in usable if name.upper().replace("-", "_") in variables]
    with_key = [name for name in usable if "key" in name.lower()]
    return next(iter(named_by_variable or with_key or usable), None)
