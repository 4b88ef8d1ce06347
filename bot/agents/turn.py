"""Runs one turn of any agent, from its settings to its reply.

A turn is one start of an agent program: it gets a prompt, works, and exits with a last message.
`take_turn` first checks that the agent may work under the assignment's policy, and that this
version of its program obeys the guard (`proof`). It then builds a `Stage`, through which the
adapter starts the program in the sandbox and records its output. If there is a policy, the examiner
is started in a second sandbox that shows the same files. Before each tool call the program asks the
turn's `Guard`, most programs through a socket (`gate`), and the `Guard` has the examiner judge the
call. The program's model calls pass `model_proxy`, which holds the key and counts what they cost.

When the program exits or times out, everything that it started is stopped. The adapter's `Reply`
then gains the guard's record of held and refused actions, has its secrets scrubbed, and loses any
implausible figure. A failure comes back in `Reply.trouble`, not as an exception.
"""

import asyncio
import logging
import re
from contextlib import AsyncExitStack
from dataclasses import replace
from functools import cache
from importlib.metadata import entry_points
from pkgutil import resolve_name
from typing import TypeVar

from bot.agents.credentials import agent_secrets
from bot.agents.errors import AgentError
from bot.agents.guard import EXAMINER, Guard, policy_for
from bot.agents.logins import sole_use_of_login
from bot.agents.model_proxy.meter import Meter
from bot.agents.model_proxy.stand_in import model_access
from bot.agents.network import NOT_ENFORCED
from bot.agents.proof import unproven
from bot.agents.protocol import Adapter, Assignment, Proven, Reply, Trouble
from bot.agents.stage import Stage
from bot.agents.transcript import Transcript
from bot.sandbox.caches import link_cache
from bot.sandbox.commands import sandbox_problem
from bot.sandbox.process import CannotStart
from bot.sandbox.resources import LimitExceeded
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings

log = logging.getLogger(__name__)

Figure = TypeVar("Figure", int, float)
_LARGEST_FIGURE = 2**31
_SESSION = re.compile(r"(?!-)[ -~]{1,500}")


@cache
def adapters() -> dict[str, str]:
    """Return each installed value of the `use` setting, with its adapter's import path."""
    return {point.name: point.value for point in entry_points(group="autoloop.agents")}


def adapter_for(agent: AgentSettings) -> Adapter | None:
    name = adapters().get(agent.use)
    return resolve_name(name)() if name else None


def can_resume(agent: AgentSettings) -> bool:
    adapter = adapter_for(agent)
    return adapter is not None and adapter.resumes


def warnings(agent: AgentSettings) -> list[str]:
    adapter = adapter_for(agent)
    return adapter.warnings(agent) if adapter else [_unknown(agent)]


def why_not_unattended(agent: AgentSettings) -> str | None:
    """Return why the agent's settings rule out unattended work, or None. No program is started."""
    adapter = adapter_for(agent)
    if adapter is None:
        return _unknown(agent)
    if agent.billing == "subscription":
        return "This agent is billed by subscription, so it always works interactively."
    if adapter.guarding == "impossible":
        return f"autoloop can't refuse the actions of a `{agent.use}` agent."
    if adapter.guarding == "promised" and not agent.guarded:
        return (
            f"autoloop can't make an agent with `use: {agent.use}` ask before it acts. If it "
            'does ask before every action, say so with `"guarded": true` in rules.json.'
        )
    return None


async def guard_trouble(agent: AgentSettings, operator: OperatorSettings) -> Trouble | None:
    """Return why the agent's program can't be guarded, or None.

    A version that this process has not seen yet is given a trial, which takes some seconds.
    """
    adapter = adapter_for(agent)
    if adapter is None or not isinstance(adapter.guarding, Proven):
        return None
    return await unproven(agent, adapter.guarding, operator, _turn)


async def take_turn(
    agent: AgentSettings, assignment: Assignment, operator: OperatorSettings
) -> Reply:
    """Run one turn and return the agent's reply.

    The agent's faults are reported in the reply and never raised. Cancelling the call stops
    everything that the agent started.
    """
    # An agent whose own `access` is `read` was warned about when its settings were read.
    if assignment.access == "read" and agent.access != "read":
        for warning in warnings(agent.model_copy(update={"access": "read"})):
            log.warning("R%d: %s", assignment.run, warning)
    if policy := assignment.policy:
        if policy.mode == "unattended" and (reason := why_not_unattended(agent)):
            return Reply(trouble=Trouble("setup", reason))
        if trouble := await guard_trouble(agent, operator):
            return Reply(trouble=trouble)
    async with sole_use_of_login(agent):
        return await _turn(agent, assignment, operator)


async def _turn(agent: AgentSettings, assignment: Assignment, operator: OperatorSettings) -> Reply:
    """Run the turn without the checks of `take_turn`. The trial of a program uses this too."""
    adapter = adapter_for(agent)
    if adapter is None:
        return Reply(trouble=Trouble("setup", _unknown(agent)))
    scrubber = Scrubber([*operator.secrets(), *agent_secrets(agent, operator)])
    for folder in (assignment.home, assignment.output.parent):
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # An earlier turn may have taken away the permissions of its own home.
    assignment.home.chmod(0o700)

    guard = Guard(policy_for(agent, assignment, assignment.policy)) if assignment.policy else None
    meter = Meter(agent.max_usd, assignment.ledger)
    with assignment.output.open("ab") as file:
        stage = Stage(agent, assignment, operator, Transcript(file, scrubber), scrubber, guard)
        try:
            reply = await _converse(adapter, stage, meter)
        finally:
            _report_network(stage)
            stage.transcript.finish()

    reply = guard.sign(reply, scrubber) if guard else reply
    reply = replace(reply, refused_hosts=tuple(map(scrubber.scrub, stage.refused_hosts)))
    trouble = reply.trouble
    if trouble and stage.errors.startswith("bwrap: "):
        problem = await sandbox_problem(operator)
        trouble = Trouble("setup", problem) if problem else trouble
    reply = replace(reply, session=reply.session or stage.session, trouble=trouble)
    return meter.sign(_checked(reply, scrubber))


def _report_network(stage: Stage) -> None:
    """End the run's output with the hosts that were refused, or say that no list holds."""
    messages = stage.refused_hosts
    if stage.operator.sandbox == "none" and isinstance(stage.agent.network, tuple):
        messages = (NOT_ENFORCED,)
    stage.transcript.add("".join(f"autoloop: {message}\n" for message in messages).encode())


def _checked(reply: Reply, scrubber: Scrubber) -> Reply:
    """Scrub the reply, and drop a malformed session id or an implausible figure.

    The session id goes into the log and into a command line, and the figures go into the budgets.
    """
    session, trouble = reply.session, reply.trouble
    return replace(
        reply,
        message=scrubber.scrub(reply.message),
        session=session if isinstance(session, str) and _SESSION.fullmatch(session) else None,
        tokens_in=_plausible(reply.tokens_in, int),
        tokens_out=_plausible(reply.tokens_out, int),
        usd=_plausible(reply.usd, float),
        trouble=trouble and replace(trouble, cause=scrubber.scrub(trouble.cause)),
    )


def _plausible(figure: object, kind: type[Figure]) -> Figure | None:
    return (
        kind(figure) if isinstance(figure, int | float) and 0 <= figure < _LARGEST_FIGURE else None
    )


async def _converse(adapter: Adapter, stage: Stage, meter: Meter) -> Reply:
    assignment = stage.assignment
    try:
        async with asyncio.timeout(assignment.timeout), AsyncExitStack() as stack:
            await stack.enter_async_context(model_access(stage, meter))
            if assignment.cache:
                link_cache(assignment.cache, assignment.home)
            if stage.guard:
                stage.guard.examiner = await stack.enter_async_context(stage.start_beside(EXAMINER))
            return await adapter.converse(stage)
    except Exception as error:
        return Reply(trouble=_trouble(error, stage))


def _trouble(error: Exception, stage: Stage) -> Trouble:
    """Describe the exception that ended a turn."""
    match error:
        case ExceptionGroup(exceptions=[first, *_]):
            return _trouble(first, stage)
        case AgentError():
            return error.trouble
        case CannotStart():
            return Trouble("setup", str(error))
        case LimitExceeded():
            return Trouble("hopeless", str(error))
        case TimeoutError():
            limit = f"{stage.assignment.timeout / 60:.3g} minutes"
            return Trouble("failed", f"The agent timed out after {limit}, its `timeout`.")
        case _:
            # A program's output may have any shape, and what it leaves in its home any form.
            return Trouble("failed", f"The agent's turn broke off: {error!r:.300}.")


def _unknown(agent: AgentSettings) -> str:
    known = ", ".join(sorted(adapters()))
    return f"No plug-in provides `use: {agent.use}`. Install one, or use one of: {known}."
