"""Checks whether each repository could deliver now, by reading it as a delivery would."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from typing import Literal

from bot.admin.doctor.auto import check_auto
from bot.admin.doctor.branch_access import branch_access
from bot.admin.doctor.deploy import check_targets
from bot.admin.doctor.findings import Diagnosis, examine
from bot.admin.doctor.habits import Habits, read_habits, suggest
from bot.admin.doctor.suggestion import build_on, read_settings_file
from bot.features.delivery.before_merge import DEFAULT_REVIEWER
from bot.features.delivery.live.credentials import credentials_of
from bot.features.runs.handlers import agent_problem
from bot.github import models
from bot.github.client import GitHub
from bot.github.installations import Installation, find_place
from bot.github.protection import read_branch
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import PATHS, settings_of
from bot.settings.rules_schema import Rules
from pipeline.delivery.effects import CHECK_NAME
from pipeline.delivery.observation import Protection
from pipeline.places import Repo
from pipeline.settings import BadSettings, DeliverSettings, Settings

COLUMNS = ("settings", "review", "checks", "merge", "deploy", "live")
_REPOSITORIES_AT_ONCE = 8


@dataclass
class RepositoryReadiness:
    """One repository's row in the doctor's table. The checks fill it in as they go."""

    repository: str
    cells: dict[str, str] = field(default_factory=dict)
    """The text for each column. A column is missing if its step is skipped or wasn't checked."""
    findings: list[Diagnosis] = field(default_factory=list)
    suggestion: str | None = None
    """The whole settings file, with what it lacks added."""
    settings_file: str = PATHS[0]

    @property
    def ready(self) -> Literal["yes", "no", "off"]:
        if self.cells.get("settings") in ("off", "archived"):
            return "off"
        return "no" if any(finding.state == "failed" for finding in self.findings) else "yes"


async def check_repositories(
    github: GitHub, rules: Rules, place: str
) -> tuple[Diagnosis, list[RepositoryReadiness]]:
    """Check the repositories of `OWNER` or `OWNER/REPO`, and return a row for each.

    The finding that is returned first says whether the owner's `.github` repository is visible.
    """
    installation, chosen = await find_place(github, place)
    owner, reader = installation.account.login, github.installation(installation.id)
    if await reader.find(f"/repos/{owner}/.github", models.Numbered):
        shared = Diagnosis("inherited", "ok", f"{owner}/.github is visible.")
    else:
        text = f"{owner}/.github is not visible. If it holds shared settings, choose it at "
        shared = Diagnosis("inherited", "warning", text + installation.html_url)
    slots = asyncio.Semaphore(_REPOSITORIES_AT_ONCE)

    async def check(repo: Repo) -> RepositoryReadiness:
        row = RepositoryReadiness(repo.name)
        async with slots:
            findings = _check_repository(github.repo(repo), installation, rules, row)
            row.findings = await examine("github", findings)
        return row

    return shared, await asyncio.gather(*map(check, chosen))


async def _check_repository(
    api: RepoApi, installation: Installation, rules: Rules, row: RepositoryReadiness
) -> AsyncIterator[Diagnosis]:
    """Fill in the row's cells, and yield what would go wrong in a delivery."""
    repository, settings = await asyncio.gather(api.describe(), settings_of(api))
    if repository.archived or settings.mode == "off":
        row.cells["settings"] = "archived" if repository.archived else "off"
        return
    if isinstance(settings, BadSettings):
        row.cells["settings"] = "invalid"
        yield Diagnosis("settings", "failed", settings.problem)
        return
    row.cells["settings"] = "valid" if settings.mode == "on" else settings.mode
    deliver, name = settings.deliver, repository.default_branch
    branch = await read_branch(api, repository, name)
    habits = await read_habits(api, name, branch.sha)
    if suggestion := suggest(habits, deliver, branch.protection):
        row.settings_file, existing = await read_settings_file(api)
        row.suggestion = build_on(existing, suggestion)
    if branch.protected:
        async for obstacle in branch_access(api, name):
            yield obstacle
    for finding in (
        *_agents(settings, rules, row),
        _checks(deliver, branch.protection, habits, row),
        _merge(deliver, branch.protection, row),
        _signatures(branch.protection, name, row.cells["merge"]),
        _workflows(branch.protection, name, installation),
        *await check_targets(api, deliver, name, row.cells, credentials_of(rules, api.repo.name)),
    ):
        if finding:
            yield finding
    async for warning in check_auto(api, deliver, branch.protection):
        yield warning


def _agents(settings: Settings, rules: Rules, row: RepositoryReadiness) -> list[Diagnosis]:
    found, review = [], settings.deliver.review
    if review and (review.agent or DEFAULT_REVIEWER in rules.agents):
        reviewer = row.cells["review"] = review.agent or DEFAULT_REVIEWER
        if problem := agent_problem(rules, reviewer, row.repository):
            found.append(Diagnosis("review", "failed", f"{problem} Mend rules.json or the name."))
    others = [settings.triage.agent] if settings.triage else []
    others += [settings.fix.agent, *settings.fix.cross_check] if settings.fix else []
    others += [settings.deliver.repair.agent] if settings.deliver.repair else []
    problems = (agent_problem(rules, name, row.repository) for name in dict.fromkeys(others))
    return found + [Diagnosis("issues", "warning", problem) for problem in problems if problem]


def _checks(
    settings: DeliverSettings, protection: Protection, habits: Habits, row: RepositoryReadiness
) -> Diagnosis | None:
    named = {*settings.checks, *(check.name for check in protection.checks)} - {CHECK_NAME}
    listed = ", ".join(sorted(named)) if len(named) <= 3 else f"{len(named)} required"
    row.cells["checks"] = listed or ("any" if habits.checks else "none")
    if unreported := sorted(named - habits.checks):
        reported = ", ".join(sorted(habits.checks)) or "none"
        text = f"{', '.join(unreported)} must pass, but hasn't reported lately (seen: {reported})."
        return Diagnosis("checks", "warning", f"{text} Check the spelling.")
    if not (habits.checks or settings.checks_optional):
        text = "No check has reported lately, and a commit with none is blocked."
        return Diagnosis("checks", "failed", f"{text} Add CI, or set `checks: none`.")
    return None


def _merge(
    settings: DeliverSettings, protection: Protection, row: RepositoryReadiness
) -> Diagnosis | None:
    method = settings.merge_method or next(iter(protection.methods), "merge")
    row.cells["merge"] = "queue" if protection.queue else method
    if protection.queue or method in protection.methods:
        return None
    allowed = " or ".join(protection.methods) or "one that you then allow on GitHub"
    text = f"The repository doesn't allow `{method}`. Set `deliver.merge.method` to {allowed}."
    return Diagnosis("merge", "failed", text)


def _signatures(protection: Protection, branch: str, method: str) -> Diagnosis | None:
    if not protection.signatures:
        return None
    rule = f"`{branch}` takes only signed commits"
    if method == "rebase":
        allowed = " or ".join(other for other in protection.methods if other != "rebase")
        fix = f"Set `deliver.merge.method` to {allowed or 'squash, and allow that on GitHub'}."
        return Diagnosis("merge", "failed", f"{rule}, and GitHub can't sign a rebase. {fix}")
    text = (
        f"{rule}. autoloop's own are signed, but a pull request with an unsigned commit is "
        "blocked until its author signs it."
    )
    return Diagnosis("merge", "warning", text)


def _workflows(protection: Protection, branch: str, installation: Installation) -> Diagnosis | None:
    updates_branches = protection.strict and not protection.queue
    if not updates_branches or installation.permissions.get("workflows") == "write":
        return None
    text = (
        f"Pull requests must be up to date with `{branch}`. Once a workflow changes there, the App "
        "can't update any that is waiting. Add `workflows: write` to the App's permissions, "
        f"and accept that at {installation.html_url}"
    )
    return Diagnosis("merge", "warning", text)
