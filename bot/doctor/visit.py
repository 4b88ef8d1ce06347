"""All the checks, in the order in which they are shown."""

from collections.abc import AsyncIterator, Callable
from dataclasses import replace

from bot.agents.credentials import agent_secrets
from bot.doctor import app, machine
from bot.doctor.findings import Finding, examine
from bot.doctor.readiness import Readiness, survey
from bot.github.client import GitHub
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.settings.rules import RulesFile


async def visit(
    operator: OperatorSettings, place: str | None, notify: bool, tell: Callable[[Finding], None]
) -> list[Readiness]:
    """`tell` gets each finding as soon as it is made."""
    file, rows = RulesFile(operator), []
    rules = file.current()
    of_agents = (agent_secrets(agent, operator) for agent in rules.agents.values())
    scrub = Scrubber(operator.secrets().union(rules.secrets(), *of_agents)).scrub

    async def run(check: str, looks: AsyncIterator[Finding]) -> None:
        for finding in await examine(check, looks):
            tell(replace(finding, text=scrub(finding.text)))

    async def repositories(github: GitHub, place: str) -> AsyncIterator[Finding]:
        shared, found = await survey(github, rules, place)
        rows.extend(found)
        yield shared

    await run("settings", machine.settings(operator, file))
    await run("database", machine.database(operator))
    await run("git", machine.git())
    await run("sandbox", machine.sandbox(operator))
    await run("agents", machine.agents(operator, rules))
    await run("channels", machine.channels(rules, notify))
    if operator.app_id is None:
        text = "There is no App, so the GitHub side is off. `autoloop init` registers one."
        tell(Finding("key", "failed" if place else "warning", text))
        return rows
    github = GitHub(operator, scrub)
    async with github.connected():
        await run("clock", app.clock(operator))
        await run("key", app.registration(github))
        if place:
            await run("access", repositories(github, place))
    return rows
