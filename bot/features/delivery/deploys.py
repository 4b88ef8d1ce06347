"""Reads deploys, which are either GitHub deployments or the runs of a workflow."""

import re
from collections.abc import AsyncIterator, Collection

from bot.errors import Failure
from bot.features.delivery.checks import ActionsRun
from bot.features.delivery.deploy_runs import runs_of, with_jobs
from bot.features.delivery.workflow_files import read_workflow_file
from bot.github.errors import Refused
from bot.github.models import ApiModel, Id, Moment, Sha
from bot.github.repo_api import RepoApi
from kernel.records import Time
from pipeline.delivery.deploy_observation import (
    Deploy,
    Deployment,
    DeployRun,
    DeployState,
    WorkflowFile,
)
from pipeline.delivery.deploy_outcome import outcome_of, shipped_at
from pipeline.delivery.verdicts import code, safe_link
from pipeline.settings import ByEnvironment, ByWorkflow

State = DeployState

_LATEST = 30
_STATE_BY_STATUS: dict[str, DeployState] = {
    "success": "success",
    "failure": "failure",
    "error": "failure",
    "waiting": "approval",
    "inactive": "skipped",
}
_MAY_HAVE_SHIPPED = ("success", "unclear", "unattributed")
_RUN_PAGE = re.compile(r"/actions/runs/([0-9]{1,18})(?:/job/([0-9]{1,18}))?")


class NoSuchWorkflow(Failure):
    """The repository has no workflow of the name that the settings give."""


class _Deployment(ApiModel):
    id: Id
    sha: Sha
    environment: str = ""
    created_at: Moment


class _Status(ApiModel):
    id: Id
    state: str
    log_url: str | None = None
    target_url: str | None = None


def deploys(
    api: RepoApi, settings: ByEnvironment | ByWorkflow, branch: str, since: Time = 0
) -> AsyncIterator[Deploy]:
    """Yield the latest deploys that began after `since`, newest first. Each costs some requests.

    Their states are as GitHub reports them. `outcome_of` judges whether one really deployed.
    """
    if isinstance(settings, ByEnvironment):
        return _deployments(api, settings.environment, since)
    return _runs(api, _file_name(settings), branch, since)


async def latest_deployed(
    api: RepoApi, settings: ByEnvironment | ByWorkflow, branch: str
) -> str | None:
    """Return the commit of the latest deploy that has succeeded, unless that can't be told."""
    latest: Deploy | None = None
    latest_at: Time = 0
    listed: set[str] = set()
    try:
        async for deploy in deploys(api, settings, branch):
            # One commit's deployments are listed together, at the place of the newest of them.
            is_in_order = isinstance(settings, ByWorkflow) or deploy.sha not in listed
            listed.add(deploy.sha)
            if is_in_order and deploy.at < latest_at:
                break
            at = shipped_at(deploy, settings)
            if at >= latest_at and outcome_of(deploy, settings).state in _MAY_HAVE_SHIPPED:
                latest, latest_at = deploy, at
                if is_in_order and at >= deploy.at:
                    break
    except NoSuchWorkflow:
        return None
    return latest.sha if latest and outcome_of(latest, settings).state == "success" else None


async def runs_without_deployment(
    api: RepoApi, environment: str, branch: str, since: Time, known: Collection[int]
) -> AsyncIterator[Deploy]:
    """Yield the runs with the same workflow and trigger as the environment's last deploy.

    A run whose tests fail, or whose deploy job is skipped, creates no deployment, so it has to be
    found this way. Runs whose ids are in `known` are left out.
    """
    latest = await anext(_deployments(api, environment, 0), None)
    if latest is None or latest.run is None or latest.run.ref != branch:
        return
    try:
        async for deploy in _runs(api, latest.run.workflow, branch, since):
            run = deploy.run
            if run and run.id not in known and (run.event, run.ref) == (latest.run.event, branch):
                yield deploy
    except NoSuchWorkflow:  # The workflow has been renamed or deleted since.
        return


async def runs_beside(api: RepoApi, run: DeployRun, environment: str) -> list[Deploy]:
    """Return the runs of other workflows that may also deploy this commit to the environment.

    They were started by the same event as `run`, declare the environment, and have not succeeded.
    They may not have created a deployment yet.
    """
    found = []
    # A filtered list can lag, so this filters the plain one.
    for listed in await api.pages("/actions/runs", ActionsRun, "workflow_runs", most=100):
        same_trigger = (listed.head_sha, listed.event) == (run.sha, run.event)
        if not same_trigger or listed.id == run.id or listed.state == "success":
            continue
        other = await with_jobs(api, listed)
        declared = other.file.jobs if other.file else ()
        if any(job.environment.casefold() == environment.casefold() for job in declared):
            link = safe_link(listed.html_url)
            found.append(
                Deploy(
                    id=f"{other.id}/{other.attempt}",
                    sha=other.sha,
                    state=other.state,
                    link=link,
                    run=other,
                )
            )
    return found


async def read_target(
    api: RepoApi, target: ByEnvironment | ByWorkflow, branch: str
) -> tuple[WorkflowFile | None, tuple[str, ...]]:
    """Read what helps to explain a deploy that doesn't start.

    For a workflow, that is its file. For an environment that has no deployment yet, it is the names
    of the environments that have some.
    """
    if isinstance(target, ByWorkflow):
        return await read_workflow_file(api, _file_name(target), branch), ()
    if await api.pages("/deployments", _Deployment, most=_LATEST, environment=target.environment):
        return None, ()
    deployments = await api.pages("/deployments", _Deployment, most=100)
    return None, tuple(sorted({deployment.environment for deployment in deployments}))


def _file_name(target: ByWorkflow) -> str:
    return target.workflow.rpartition("/")[2]


async def _deployments(api: RepoApi, environment: str, since: Time) -> AsyncIterator[Deploy]:
    """Yield the environment's deploys. All deployments that one run created count as one deploy."""
    listed = await api.pages("/deployments", _Deployment, most=_LATEST, environment=environment)
    recent = [deployment for deployment in listed if deployment.created_at >= since]
    for sha in dict.fromkeys(deployment.sha for deployment in recent):
        deployments = [
            await _with_status(api, deployment) for deployment in recent if deployment.sha == sha
        ]
        for run_id in dict.fromkeys(deployment.run for deployment in deployments):
            group = tuple(deployment for deployment in deployments if deployment.run == run_id)
            run = await api.find(f"/actions/runs/{run_id}", ActionsRun) if run_id else None
            if run is None:
                # These deployments were made by another service, or by a run in another repository.
                for deployment in group:
                    yield Deploy(
                        id=deployment.id,
                        sha=sha,
                        state=deployment.state,
                        link=deployment.link,
                        at=deployment.at,
                    )
            else:
                yield Deploy(
                    id=f"{run.id}/{run.run_attempt}",
                    sha=sha,
                    state=group[0].state,
                    link=group[0].link,
                    run=await with_jobs(api, run),
                    deployments=group,
                    at=group[0].at,
                )


async def _with_status(api: RepoApi, deployment: _Deployment) -> Deployment:
    statuses = await api.pages(f"/deployments/{deployment.id}/statuses", _Status, most=100)
    statuses.sort(key=lambda status: status.id)
    links = " ".join(status.log_url or status.target_url or "" for status in reversed(statuses))
    page = _RUN_PAGE.search(links)
    # A later deployment sets this one to `inactive`, which says nothing of how it went.
    ended = [status for status in statuses if status.state != "inactive"]
    if ended and _STATE_BY_STATUS.get(ended[-1].state) in ("success", "failure"):
        statuses = ended
    last = statuses[-1] if statuses else _Status(id=0, state="pending")
    return Deployment(
        id=f"{deployment.id}/{last.id}",
        state=_STATE_BY_STATUS.get(last.state, "pending"),
        link=safe_link(last.log_url),
        run=int(page[1]) if page else None,
        job=int(page[2]) if page and page[2] else None,
        at=deployment.created_at,
    )


async def _runs(api: RepoApi, workflow: str, branch: str, since: Time) -> AsyncIterator[Deploy]:
    runs = runs_of(api, workflow, branch, since)
    for _ in range(_LATEST):
        try:
            listed = await anext(runs, None)
        except Refused as refusal:
            if refusal.status == 404:
                raise NoSuchWorkflow(f"There is no workflow {code(workflow)}.") from None
            raise
        if listed is None:
            return
        run = await with_jobs(api, listed)
        yield Deploy(
            id=f"{run.id}/{run.attempt}",
            sha=run.sha,
            state=run.state,
            link=safe_link(listed.html_url),
            sure=run.event != "workflow_run",
            at=listed.run_started_at or listed.created_at,
            run=run,
        )
