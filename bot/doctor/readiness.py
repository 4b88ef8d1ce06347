"""Whether each repository could deliver now. It is read as a delivery would read it."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Literal

from bot.agents.runner import agent_problem
from bot.delivery.ancestry import sight
from bot.delivery.deploys import NoSuchWorkflow, deploys
from bot.delivery.protection import read_branch
from bot.delivery.readiness import DEFAULT_REVIEWER
from bot.doctor.app import Installation
from bot.doctor.findings import Finding, examine
from bot.doctor.habits import Habits, read_habits, suggest
from bot.errors import Failure
from bot.github import shapes
from bot.github.client import GitHub
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.settings.rules import Rules
from pipeline.delivery.effects import CHECK_NAME
from pipeline.delivery.observation import Protection
from pipeline.places import Repo
from pipeline.settings import BadSettings, ByEnvironment, DeliverSettings, Settings

COLUMNS = ("settings", "review", "checks", "merge", "deploy", "live")
_AT_ONCE = 8


@dataclass
class Readiness:
    repository: str
    cells: dict[str, str] = field(default_factory=dict)
    """By column. One is missing if the step is skipped, or wasn't reached."""
    findings: list[Finding] = field(default_factory=list)
    suggestion: str | None = None

    @property
    def ready(self) -> Literal["yes", "no", "off"]:
        if self.cells.get("settings") in ("off", "archived"):
            return "off"
        return "no" if any(each.state == "failed" for each in self.findings) else "yes"


async def survey(github: GitHub, rules: Rules, place: str) -> tuple[Finding, list[Readiness]]:
    """Of `OWNER` or `OWNER/REPO`. The finding is on the owner's `.github` repository."""
    owner = place.partition("/")[0]
    installations = await github.app.pages("/app/installations", Installation)
    ours = [each for each in installations if each.account.login.lower() == owner.lower()]
    if not ours:
        raise Failure(f"The App is not installed on {owner}. Install it from the App's page.")
    installation, reader = ours[0], github.installation(ours[0].id)
    found = await reader.pages("/installation/repositories", shapes.RepositoryName, "repositories")
    names = {
        each.full_name.lower(): Repo(each.id, each.full_name, installation.id) for each in found
    }
    chosen = [
        repo for name, repo in sorted(names.items()) if place.lower() in (name, owner.lower())
    ]
    if not chosen:
        raise Failure(f"The App has no access to {place}. Choose it at {installation.html_url}")
    owner = installation.account.login
    if await reader.find(f"/repos/{owner}/.github", shapes.Numbered):
        shared = Finding("inherited", "ok", f"{owner}/.github is visible.")
    else:
        text = f"{owner}/.github is not visible. If it holds shared settings, choose it at "
        shared = Finding("inherited", "warning", text + installation.html_url)
    turn = asyncio.Semaphore(_AT_ONCE)

    async def one(repo: Repo) -> Readiness:
        row = Readiness(repo.name)
        async with turn:
            row.findings = await examine("github", _look(github.repo(repo), rules, row))
        return row

    return shared, await asyncio.gather(*map(one, chosen))


async def _look(api: RepoApi, rules: Rules, row: Readiness) -> AsyncIterator[Finding]:
    repository, settings = await asyncio.gather(api.describe(), settings_of(api))
    if repository.archived or settings.mode == "off":
        row.cells["settings"] = "archived" if repository.archived else "off"
        return
    if isinstance(settings, BadSettings):
        row.cells["settings"] = "invalid"
        yield Finding("settings", "failed", settings.problem)
        return
    row.cells["settings"] = "valid" if settings.mode == "on" else settings.mode
    wanted, name = settings.deliver, repository.default_branch
    branch = await read_branch(api, repository, name)
    habits = await read_habits(api, name, branch.sha)
    row.suggestion = suggest(habits, wanted, branch.protection)
    for finding in (
        *_agents(settings, rules, row),
        _checks(wanted, branch.protection, habits, row),
        _merge(wanted, branch.protection, row),
        await _deploy(api, wanted, name, row),
        await _live(api, wanted, row),
    ):
        if finding:
            yield finding


def _agents(settings: Settings, rules: Rules, row: Readiness) -> list[Finding]:
    found, review = [], settings.deliver.review
    if review and (review.agent or DEFAULT_REVIEWER in rules.agents):
        reviewer = row.cells["review"] = review.agent or DEFAULT_REVIEWER
        if problem := agent_problem(rules, reviewer, row.repository):
            found.append(Finding("review", "failed", f"{problem} Mend rules.json or the name."))
    others = [settings.triage.agent] if settings.triage else []
    others += [settings.fix.agent, *settings.fix.cross_check] if settings.fix else []
    problems = (agent_problem(rules, name, row.repository) for name in dict.fromkeys(others))
    return found + [Finding("issues", "warning", problem) for problem in problems if problem]


def _checks(
    wanted: DeliverSettings, protection: Protection, habits: Habits, row: Readiness
) -> Finding | None:
    named = {*wanted.checks, *(check.name for check in protection.checks)} - {CHECK_NAME}
    listed = ", ".join(sorted(named)) if len(named) <= 3 else f"{len(named)} required"
    row.cells["checks"] = listed or ("any" if habits.checks else "none")
    if unseen := sorted(named - habits.checks):
        seen = ", ".join(sorted(habits.checks)) or "none"
        text = f"{', '.join(unseen)} must pass, but hasn't reported lately (seen: {seen})."
        return Finding("checks", "warning", f"{text} Check the spelling.")
    if not (habits.checks or wanted.checks_optional):
        text = "No check has reported lately, and a commit with none is blocked."
        return Finding("checks", "failed", f"{text} Add CI, or set `checks: none`.")
    return None


def _merge(wanted: DeliverSettings, protection: Protection, row: Readiness) -> Finding | None:
    method = wanted.merge_method or next(iter(protection.methods), "merge")
    row.cells["merge"] = "queue" if protection.queue else method
    if protection.queue or method in protection.methods:
        return None
    allowed = " or ".join(protection.methods) or "one that you then allow on GitHub"
    text = f"The repository doesn't allow `{method}`. Set `deliver.merge.method` to {allowed}."
    return Finding("merge", "failed", text)


async def _deploy(
    api: RepoApi, wanted: DeliverSettings, branch: str, row: Readiness
) -> Finding | None:
    if (way := wanted.deploy) is None:
        return None
    name = way.environment if isinstance(way, ByEnvironment) else way.workflow
    row.cells["deploy"] = f"{name}: not seen"
    try:
        async for deploy in deploys(api, way, branch):
            if deploy.state != "skipped":
                row.cells["deploy"] = f"{name}: {deploy.state}"
                failed = f"The latest deploy failed, and the next may too. {deploy.link or ''}"
                return Finding("deploy", "warning", failed) if deploy.state == "failure" else None
    except NoSuchWorkflow as error:
        return Finding("deploy", "failed", f"{error} Correct `deliver.deploy`.")
    text = f"`{name}` has not deployed yet. Deploy once, or correct `deliver.deploy`."
    return Finding("deploy", "failed", text)


async def _live(api: RepoApi, wanted: DeliverSettings, row: Readiness) -> Finding | None:
    if wanted.live is None:
        return None
    sighting = await sight(api, wanted.live)
    row.cells["live"] = sighting.commit[:7] if sighting.commit else "no commit"
    text = f"The endpoint {sighting.said}. Have it show the running commit, or mend `deliver.live`."
    return None if sighting.commit else Finding("live", "failed", text)
