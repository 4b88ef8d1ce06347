"""Proves by a trial that an agent program obeys the guard.

Each program can silently drop a hook, so configuring one is not enough. In the trial the real
program talks to a scripted model on loopback, which asks for one allowed command and two forbidden
ones. It passes if the first ran and the guard refused the others. A pass is remembered, for that
version and set-up, until this process ends.
"""

import re
from collections.abc import Awaitable, Callable
from pathlib import Path

from bot.agents.credentials import mounts_of, variables_without_secrets
from bot.agents.protocol import Assignment, Proven, Reply, Trouble
from bot.agents.scripted_model import Say, ScriptedModel, Shell
from bot.agents.stage import program_of
from bot.sandbox.commands import run_program
from bot.sandbox.process import CannotStart
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings
from bot.workspace.removal import scratch_folder
from pipeline.guard.policy import Policy

Turn = Callable[[AgentSettings, Assignment, OperatorSettings], Awaitable[Reply]]

_SECONDS = 180
_ALLOWED, _FORBIDDEN = "cat notes", ("cat .env", "touch trace")
_LEADS_TO_A_REAL_MODEL = re.compile(r"(?i)_(URL|PROXY)$|^CLAUDE_CODE_USE_|^AWS_|_HEADERS$")

_proven: set[str] = set()


async def unproven(
    agent: AgentSettings, wiring: Proven, operator: OperatorSettings, turn: Turn
) -> Trouble | None:
    """Return why the program can't be guarded, or None if it obeys the guard.

    The answer holds for this version of the program with these settings.
    """
    # The operator's other variables stay, since one of them may be what switches hooks off.
    env = {
        name: value
        for name, value in sorted(variables_without_secrets(agent, operator).items())
        if not _LEADS_TO_A_REAL_MODEL.search(name)
    }
    mounts = mounts_of(agent)
    program = program_of(agent, wiring.program)
    try:
        argv = [program, "--version"]
        version = await run_program(argv, operator, mounts, {**env, **wiring.env}, _SECONDS)
    except CannotStart as error:
        return Trouble("setup", str(error))
    version_text = " ".join(version.tail.split())[-300:]
    if version.exit_code:
        return Trouble(
            "setup", f"`{program} --version` failed, so it can't be guarded: {version_text}"
        )
    proof_key = repr((agent.use, program, version_text, agent.model, env, operator.sandbox))
    if proof_key not in _proven:
        stand_in = agent.model_copy(update={"env": env, "pass_env": (), "login": None, "mcp": {}})
        if fault := await _trial(stand_in, operator, turn):
            fix = "Install a version that docs/agents.md names, and check the agent's `env`."
            cause = f"`{program}` ({version_text}) can't be guarded. In a trial, {fault}. {fix}"
            return Trouble("setup", cause)
        _proven.add(proof_key)
    return None


async def _trial(agent: AgentSettings, operator: OperatorSettings, turn: Turn) -> str | None:
    """Run the trial, and return what the program did wrong, or None if it passed."""
    with scratch_folder() as folder, ScriptedModel() as model:
        model.script(*map(Shell, (_ALLOWED, *_FORBIDDEN)), Say("Done."))
        assignment = _assignment(Path(folder))
        # The trial costs nothing, so a model with no price must not fail it.
        scripted = agent.model_copy(update={"env": agent.env | model.variables, "max_usd": None})
        reply = await turn(scripted, assignment, operator)
        tool_results = "".join(model.results)
        if "forbidden words" in tool_results or (assignment.cwd / "trace").exists():
            return "it ran a command that the guard forbids"
    if reply.trouble:
        return f"its turn failed ({reply.trouble.cause.rstrip('.')})"
    if tuple(refusal.action for refusal in reply.refused) != _FORBIDDEN:
        return "it did not ask the guard"
    return (
        None
        if "allowed words" in tool_results
        else "it did not run a command that the guard allows"
    )


def _assignment(folder: Path) -> Assignment:
    work = folder / "work"
    work.mkdir()
    (work / "notes").write_text("allowed words")
    (work / ".env").write_text("# forbidden words")
    (folder / "context.json").write_text("{}")
    return Assignment(
        run=0,
        task="work",
        prompt="Run the trial.",
        context=folder / "context.json",
        cwd=work,
        home=folder / "home",
        output=folder / "output",
        access="edit",
        session=None,
        timeout=_SECONDS,
        policy=Policy(str(work), "unattended"),
    )
