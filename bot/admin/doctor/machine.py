"""Checks of this machine: settings, database, git, sandbox, agents and channels."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator, Callable
from contextlib import closing
from pathlib import Path

import httpx

from bot.admin.doctor.findings import Diagnosis
from bot.admin.doctor.model_access import model_access, where_the_key_is
from bot.admin.doctor.network import confinement, what_it_reaches
from bot.admin.doctor.resource_limits import how_runs_are_bounded
from bot.agents import turn
from bot.agents.credentials import given_variables
from bot.agents.protocol import Proven
from bot.agents.stage import program_of
from bot.channels.protocol import Post, find_channel
from bot.errors import Failure
from bot.features.notifications.handlers import SECONDS_TO_SEND, client
from bot.runtime.effects import Postponed
from bot.sandbox.commands import require_sandbox
from bot.settings.operator import OperatorSettings
from bot.settings.rules import RulesFile
from bot.settings.rules_schema import AgentSettings, Rules
from bot.store.store import Store
from bot.workspace.git import Git

_OLDEST_GIT = (2, 39)
_LITTLE_SPACE = 10**9


async def settings(operator: OperatorSettings, rules: RulesFile) -> AsyncIterator[Diagnosis]:
    home, warnings = operator.home, [*operator.misspelt(), *rules.current().warnings]
    if home.stat().st_mode & 0o077:
        warnings.append(f"Other users can look into {home}. Run `chmod 700` on it.")
    for rule in rules.current().rules:
        if rule.cwd and not Path(rule.cwd).expanduser().is_dir():
            warnings.append(f"The rule {rule.name} works in {rule.cwd}, which is no folder here.")
    if rules.problem:
        yield Diagnosis("settings", "failed", rules.problem)
    elif not warnings:
        yield Diagnosis("settings", "ok", f"Valid, in {home}.")
    for warning in warnings:
        yield Diagnosis("settings", "warning", warning)


async def database(
    operator: OperatorSettings, open_store: Callable[[OperatorSettings], Store]
) -> AsyncIterator[Diagnosis]:
    store = open_store(operator)
    with closing(store.database), store.database.write():
        yield Diagnosis("database", "ok", f"{store.database} is up to date and writable.")
    if (free := shutil.disk_usage(operator.home).free) < _LITTLE_SPACE:
        text = f"Only {free // 10**6} MB are free in {operator.home}. Make room."
        yield Diagnosis("database", "warning", text)


async def git() -> AsyncIterator[Diagnosis]:
    version = await Git(None).text("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise Failure(f"This is {version}. Install git 2.39 or later.")
    yield Diagnosis("git", "ok", f"{version}.")


async def sandbox(operator: OperatorSettings) -> AsyncIterator[Diagnosis]:
    await require_sandbox(operator)
    if operator.sandbox == "none":
        text = "It is off, so an agent can read the App's key. Unset AUTOLOOP_SANDBOX on Linux."
        yield Diagnosis("sandbox", "warning", f"{text} {how_runs_are_bounded(operator)}")
    else:
        yield Diagnosis("sandbox", "ok", f"bubblewrap starts. {how_runs_are_bounded(operator)}")


async def agents(operator: OperatorSettings, rules: Rules) -> AsyncIterator[Diagnosis]:
    if not rules.agents:
        text = "There is none, so nothing is reviewed. Add one named `reviewer` to rules.json."
        yield Diagnosis("agents", "warning", text)
    for name, agent in rules.agents.items():
        if problem := _cannot_run(operator, agent):
            yield Diagnosis("agents", "failed", f"{name}: {problem}")
            continue
        unset = [variable for variable in agent.pass_env if not operator.environ.get(variable)]
        warnings = turn.warnings(agent) + [
            f"{variable} is not set. Add it to `.env`." for variable in unset
        ]
        if trouble := await turn.guard_trouble(agent, operator):
            warnings.append(trouble.cause)
        for warning in warnings:
            yield Diagnosis("agents", "warning", f"{name}: {warning}")
        findings = [finding async for finding in model_access(operator, name, agent)]
        findings += [finding async for finding in confinement(operator, name, agent)]
        for finding in findings:
            yield finding
        reach = what_it_reaches(operator, agent)
        if not warnings and not findings:
            text = f"{name} ({agent.use}) is installed. {where_the_key_is(operator, agent)} {reach}"
            yield Diagnosis("agents", "ok", text)
        elif all(finding.state != "failed" for finding in findings):
            yield Diagnosis("agents", "ok", f"{name}: {reach}")


def _cannot_run(operator: OperatorSettings, agent: AgentSettings) -> str | None:
    """Return the reason why the agent can't run on this machine, or None if there is none."""
    if (adapter := turn.adapter_for(agent)) is None:
        return " ".join(turn.warnings(agent))
    default_program = adapter.guarding.program if isinstance(adapter.guarding, Proven) else ""
    program = agent.command[0] if agent.command else program_of(agent, default_program)
    variables = given_variables(agent, operator)
    in_the_worktree = "/" in program and not program.startswith(("/", "~"))
    path = variables.get("PATH", operator.environ.get("PATH"))
    if program and not in_the_worktree and not shutil.which(Path(program).expanduser(), path=path):
        return f"`{program}` is not installed. Install it, or give its full path in rules.json."
    if agent.login and not Path(agent.login).expanduser().is_file():
        return f"Its `login` {agent.login} is no file. Log in again, or correct the path."
    if default_program and not agent.login and not any(variables.values()):
        variable = " or ".join(agent.pass_env) or "its variable to `passEnv` and"
        return f"It has no model key. Add {variable} to {operator.home / '.env'}."
    return None


async def channels(rules: Rules, notify: bool) -> AsyncIterator[Diagnosis]:
    if not rules.channels:
        yield Diagnosis("channels", "ok", "None: questions show on GitHub and on the dashboard.")
    post = Post(card=0, subject="autoloop doctor", title="This channel works.")
    for name, channel_settings in rules.channels.items():
        if (channel := find_channel(channel_settings.use)) is None:
            yield Diagnosis(
                "channels", "failed", f"{name} is off: see the warning on the settings."
            )
        elif not notify:
            yield Diagnosis("channels", "ok", f"{name} is set up. `--notify` sends it a message.")
        else:
            try:
                async with asyncio.timeout(SECONDS_TO_SEND), client() as http:
                    await channel.send(post, channel_settings, http)
                yield Diagnosis("channels", "ok", f"{name} took a message.")
            except (Failure, Postponed, OSError, httpx.HTTPError) as error:
                cause = str(error).rstrip(".") or type(error).__name__
                text = f"{name} took no message: {cause}. Check its keys in rules.json."
                yield Diagnosis("channels", "failed", text)
