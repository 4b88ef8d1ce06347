"""Reading deploys, whether they are deployments or the runs of a workflow."""

from collections.abc import AsyncIterator
from typing import Literal

from bot.delivery.checks import Run
from bot.errors import Failure
from bot.github.errors import Refused
from bot.github.repo_api import RepoApi, segment
from bot.github.shapes import Id, Moment, Sha, Shape
from kernel.records import Time
from pipeline.delivery.observation import Deploy
from pipeline.delivery.verdicts import code, safe_link
from pipeline.settings import ByEnvironment, ByWorkflow

State = Literal["pending", "approval", "success", "failure", "skipped"]

_LATEST = 30
# A fork's branch may be named like ours, and its pull request's runs deploy nothing.
_NOT_DEPLOYS = ("pull_request", "pull_request_target", "merge_group")
_OF_A_STATUS: dict[str, State] = {
    "success": "success",
    "failure": "failure",
    "error": "failure",
    "waiting": "approval",
    "inactive": "skipped",
}
_OF_A_CONCLUSION: dict[str, State] = {
    "pending": "pending",
    "success": "success",
    "action_required": "approval",
    "skipped": "skipped",
    "cancelled": "skipped",
    "neutral": "skipped",
    "stale": "skipped",
}


class NoSuchWorkflow(Failure):
    pass


class _Deployment(Shape):
    id: Id
    sha: Sha
    created_at: Moment


class _Status(Shape):
    id: Id
    state: str
    log_url: str | None = None


def deploys(
    api: RepoApi, wanted: ByEnvironment | ByWorkflow, branch: str, since: Time = 0
) -> AsyncIterator[Deploy]:
    """The latest that began after `since`, newest first. Each may cost a request."""
    if isinstance(wanted, ByEnvironment):
        return _deployments(api, wanted.environment, since)
    return _runs(api, wanted.workflow, branch, since)


async def _deployments(api: RepoApi, environment: str, since: Time) -> AsyncIterator[Deploy]:
    for each in await api.pages("/deployments", _Deployment, most=_LATEST, environment=environment):
        if each.created_at < since:
            continue
        statuses = await api.pages(f"/deployments/{each.id}/statuses", _Status, most=100)
        statuses.sort(key=lambda status: status.id)
        # A later deployment sets this one to `inactive`, which says nothing of how it went.
        ended = [status for status in statuses if status.state != "inactive"]
        if ended and _OF_A_STATUS.get(ended[-1].state) in ("success", "failure"):
            statuses = ended
        last = statuses[-1] if statuses else _Status(id=0, state="pending")
        state = _OF_A_STATUS.get(last.state, "pending")
        yield Deploy(f"{each.id}/{last.id}", each.sha, state, safe_link(last.log_url))


async def _runs(api: RepoApi, workflow: str, branch: str, since: Time) -> AsyncIterator[Deploy]:
    path = f"/actions/workflows/{segment(workflow.rpartition('/')[2])}/runs"
    try:
        runs = await api.pages(path, Run, "workflow_runs", most=_LATEST, branch=branch)
    except Refused as refusal:
        if refusal.status == 404:
            raise NoSuchWorkflow(f"There is no workflow {code(workflow)}.") from None
        raise
    for run in runs:
        if run.created_at >= since and run.event not in _NOT_DEPLOYS:
            state = _OF_A_CONCLUSION.get(run.state, "failure")
            state = "approval" if run.status == "waiting" else state
            link, sure = safe_link(run.html_url), run.event != "workflow_run"
            yield Deploy(f"{run.id}/{run.run_attempt}", run.head_sha, state, link, sure)
