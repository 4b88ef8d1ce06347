"""Checks each target's `deploy` and `live` against what they show now, using delivery's judges."""

from dataclasses import replace

from bot.admin.doctor.findings import Diagnosis
from bot.features.delivery.ancestry import observe_version
from bot.features.delivery.deploys import NoSuchWorkflow, deploys, read_target
from bot.features.delivery.live.credentials import Credentials
from bot.github.repo_api import RepoApi
from pipeline.delivery.deploy import Target, misconfiguration
from pipeline.delivery.deploy_outcome import outcome_of
from pipeline.delivery.targets.summary import name_settings
from pipeline.settings import ByEnvironment, DeliverSettings, LiveSettings


async def check_targets(
    api: RepoApi,
    settings: DeliverSettings,
    branch: str,
    cells: dict[str, str],
    credentials: Credentials,
) -> list[Diagnosis]:
    """Fill in the table's columns `deploy` and `live`, and return what is wrong with any target."""
    findings = []
    for target in settings.all_targets:
        results = {}
        if target.deploy:
            results["deploy"] = await check_deploy(api, target.deploy, branch)
        if target.live:
            text, finding = await _check_live(api, target.live, credentials)
            results["live"] = text if target.is_default else f"{target.name}: {text}", finding
        for column, (text, finding) in results.items():
            cells[column] = f"{cells[column]}, {text}" if column in cells else text
            if finding:
                where = "" if target.is_default else f"`{target.name}`: "
                text = where + name_settings(target.name, finding.text)
                findings.append(replace(finding, text=text))
    has_soak = any(target.live and target.live.soak for target in settings.all_targets)
    if settings.on_failure == "revert" and not has_soak:
        text = "`deliver.on_failure: revert` acts only on a failed soak. Set `live.soak`."
        findings.append(Diagnosis("live", "warning", text))
    return findings


async def _check_live(
    api: RepoApi, live: LiveSettings, credentials: Credentials
) -> tuple[str, Diagnosis | None]:
    observation = await observe_version(api, live, credentials=credentials)
    said = f"The endpoint {observation.said}."
    if observation.commit is None:
        text = f"{said} Have it show the running commit, or mend `deliver.live`."
        return "no commit", Diagnosis("live", "failed", text)
    unhealthy = Diagnosis("live", "failed", f"{said} Nothing is proven live while that is so.")
    return observation.commit[:7], unhealthy if observation.bad else None


async def check_deploy(api: RepoApi, target: Target, branch: str) -> tuple[str, Diagnosis | None]:
    """Return the text for the table's deploy column, and a finding if something is wrong."""
    name = target.environment if isinstance(target, ByEnvironment) else target.workflow
    problem = misconfiguration(target, *await read_target(api, target, branch))
    try:
        if problem is None:
            async for deploy in deploys(api, target, branch):
                outcome = outcome_of(deploy, target)
                if outcome.state in ("skipped", "unmerged"):
                    continue
                link = deploy.link or ""
                warning = {
                    "failure": f"The latest deploy failed, and the next may too. {link}",
                    "unclear": f"It can't be told whether the latest run deployed. {outcome.cause}",
                    "unattributed": "GitHub doesn't say which commit the latest run deployed, "
                    "so only `deliver.live` can prove a change.",
                }.get(outcome.state)
                finding = Diagnosis("deploy", "warning", warning) if warning else None
                return f"{name}: {outcome.state}", finding
    except NoSuchWorkflow as error:
        problem = str(error)
    never = f"`{name}` has not deployed yet. Deploy once, or correct `deliver.deploy`."
    text = f"{problem} Correct `deliver.deploy`." if problem else never
    return f"{name}: not seen", Diagnosis("deploy", "failed", text)
