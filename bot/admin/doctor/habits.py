"""Finds out which checks and deploys a repository has, and suggests an `autoloop.yml` to match."""

import asyncio
import re
from dataclasses import dataclass

import yaml

from bot.features.delivery.checks import ActionsRun, read_checks
from bot.github import models
from bot.github.models import ApiModel
from bot.github.repo_api import RepoApi
from pipeline.delivery.observation import Protection
from pipeline.settings import ByEnvironment, ByWorkflow, DeliverSettings

_PULL_REQUESTS_READ = 3
_DEPLOYMENTS_READ = 50
_LASTING = re.compile(r"\b(prod(uction)?|live|stag(e|ing))\b", re.IGNORECASE)
_PATHS = "  # A target that only some changes reach needs `paths`, such as paths: [api/**]\n"
_LIVE = '  # live: {url: "https://example.com/version", field: commit}\n'


class _Deployment(ApiModel):
    environment: str
    ref: str = ""


@dataclass(frozen=True)
class Habits:
    checks: frozenset[str]
    """The checks that reported on any recent pull request, or else on the default branch."""
    always: frozenset[str]
    """The checks that reported on all those pull requests. Others may depend on what changed."""
    deploy: ByEnvironment | ByWorkflow | None
    environments: tuple[str, ...] = ()
    """The environments whose names say that they last, as a preview's doesn't."""


async def read_habits(api: RepoApi, branch: str, head: str) -> Habits:
    pulls = await api.pages("/pulls", models.PullRequest, most=_PULL_REQUESTS_READ, state="all")
    reports = await asyncio.gather(*(_check_names(api, pull.head.sha) for pull in pulls))
    reported = [names for names in reports if names]
    checks = frozenset().union(*reported) or await _check_names(api, head)
    always = checks.intersection(*reported) if reported else frozenset()
    deployments = await api.pages("/deployments", _Deployment, most=_DEPLOYMENTS_READ)
    names = {deployment.environment for deployment in deployments}
    return Habits(
        checks=checks,
        always=always,
        deploy=await _deploy(api, branch, deployments),
        environments=tuple(
            sorted(name for name in names if _LASTING.search(name.replace("_", "-")))
        ),
    )


async def _check_names(api: RepoApi, sha: str) -> frozenset[str]:
    checks, _ = await read_checks(api, sha)
    return frozenset(check.name for check in checks if check.app != api.github.app_id)


async def _deploy(
    api: RepoApi, branch: str, deployments: list[_Deployment]
) -> ByEnvironment | ByWorkflow | None:
    for deployment in deployments:
        # A deployment of `gh-pages` is of a built commit, which contains no merge.
        pages = deployment.environment == "github-pages" and deployment.ref != "gh-pages"
        if pages or re.match("prod|live$", deployment.environment, re.IGNORECASE):
            return ByEnvironment(deployment.environment)
    # A list that is filtered by branch can be stale, and has no run that a release started.
    for run in await api.pages("/actions/runs", ActionsRun, "workflow_runs", most=100):
        file = run.path.rpartition("/")[2]
        on_branch = run.head_branch == branch and run.event in ("push", "workflow_run")
        if (on_branch or run.event == "release") and "deploy" in f"{file} {run.name}".lower():
            return ByWorkflow(file)
    return None


def suggest(habits: Habits, settings: DeliverSettings, protection: Protection) -> str | None:
    """Return YAML with the keys that the repository's settings lack, or None if they lack none."""
    keys: dict[str, object] = {}
    if not (settings.checks or settings.checks_optional or protection.checks):
        if habits.always:
            keys["checks"] = sorted(habits.always)
        elif not habits.checks:
            keys["checks"] = "none"
    comment = _LIVE if habits.deploy and not settings.live and not settings.targets else ""
    if len(habits.environments) > 1 and not settings.all_targets:
        keys["targets"] = {
            _target_name(name): {"deploy": {"environment": name}} for name in habits.environments
        }
        comment = _PATHS
    elif habits.deploy and not settings.deploy and not settings.targets:
        keys["deploy"] = {key: value for key, value in vars(habits.deploy).items() if value}
    if not keys:
        return None
    return yaml.safe_dump({"deliver": keys}, allow_unicode=True, width=1000) + comment


def _target_name(environment: str) -> str:
    return "-".join(re.findall(r"\w+", environment.lower()))[:50]
