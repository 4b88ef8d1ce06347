"""Reads the workflow runs that may have deployed, with their jobs."""

from collections.abc import AsyncIterator

from bot.features.delivery.ancestry import tagged_commit
from bot.features.delivery.checks import ActionsRun, Progressing
from bot.features.delivery.workflow_files import read_workflow_file
from bot.github.models import Moment
from bot.github.reader import PAGE
from bot.github.repo_api import RepoApi, segment
from kernel.records import Time
from pipeline.delivery.deploy_observation import DeployRun, Job, JobState

MOST_RUNS = 1000
# A fork's branch may be named like ours, and its pull request's runs deploy nothing.
_NOT_DEPLOYS = ("pull_request", "pull_request_target", "merge_group")
_STATE_BY_CONCLUSION: dict[str, JobState] = {
    "pending": "pending",
    "success": "success",
    "action_required": "approval",
    "skipped": "skipped",
    "cancelled": "cancelled",
    "neutral": "skipped",
    "stale": "skipped",
}


class _Job(Progressing):
    name: str
    started_at: Moment | None = None


async def runs_of(
    api: RepoApi, workflow: str, branch: str, since: Time
) -> AsyncIterator[ActionsRun]:
    """Yield the workflow's runs on the branch or on a tag, newest first."""
    tags: dict[str, str | None] = {}
    async for run in _listed_runs(api, workflow, since):
        ref = run.head_branch
        if ref is None or run.event in _NOT_DEPLOYS:
            continue
        # A run on a tag has the tag's name as its branch, and nothing says that it is a tag.
        if ref != branch and ref not in tags:
            tags[ref] = await tagged_commit(api, ref)
        if ref == branch or tags[ref] == run.head_sha:
            yield run


async def _listed_runs(api: RepoApi, workflow: str, since: Time) -> AsyncIterator[ActionsRun]:
    """Yield the workflow's runs that were created at `since` or later.

    GitHub serves a filtered list from a search index that can lag for days, so the filter is here.
    """
    path = f"/actions/workflows/{segment(workflow)}/runs"
    pages = MOST_RUNS // PAGE if since else 1
    for page in range(1, pages + 1):
        runs = await api.pages(path, ActionsRun, "workflow_runs", most=PAGE, page=page)
        # Re-running an old run is a common way to roll back, and leaves its place in the list.
        for run in sorted(runs, key=lambda run: -(run.run_started_at or run.created_at)):
            if run.created_at >= since:
                yield run
        if len(runs) < PAGE or runs[-1].created_at < since:
            return


async def with_jobs(api: RepoApi, run: ActionsRun) -> DeployRun:
    """Return the run with the jobs of its latest attempt, and what its workflow file declares."""
    jobs = await api.pages(f"/actions/runs/{run.id}/jobs", _Job, "jobs")
    workflow, state = run.path.partition("@")[0].rpartition("/")[2], _state(run)
    return DeployRun(
        id=run.id,
        workflow=workflow,
        sha=run.head_sha,
        state="skipped" if state == "cancelled" else state,
        event=run.event,
        ref=run.head_branch or "",
        attempt=run.run_attempt,
        jobs=tuple(Job(job.id, job.name, _state(job), job.started_at or 0) for job in jobs),
        file=await read_workflow_file(api, workflow, run.head_sha) if workflow else None,
    )


def _state(progress: Progressing) -> JobState:
    if progress.status == "waiting":
        return "approval"
    return _STATE_BY_CONCLUSION.get(progress.state, "failure")
