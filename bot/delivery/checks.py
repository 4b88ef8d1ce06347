"""Reading what CI says of a commit: check runs, commit statuses and workflow runs."""

import asyncio

from bot.github.repo_api import RepoApi
from bot.github.shapes import App, Id, Moment, Numbered, Sha, Shape
from pipeline.delivery.effects import CHECK_NAME
from pipeline.delivery.observation import Check, WorkflowRun
from pipeline.delivery.verdicts import safe_link


class Progressing(Shape):
    id: Id
    status: str | None = None
    conclusion: str | None = None
    html_url: str | None = None

    @property
    def state(self) -> str:
        if self.status == "action_required":
            return self.status
        return (self.conclusion or "unknown") if self.status == "completed" else "pending"


class CheckRun(Progressing):
    name: str
    app: App | None = None
    check_suite: Numbered | None = None
    started_at: Moment | None = None
    completed_at: Moment | None = None

    def is_ours(self, app_id: int) -> bool:
        return self.name == CHECK_NAME and self.app is not None and self.app.id == app_id


class Run(Progressing):
    """Of a workflow."""

    name: str | None = None
    path: str = ""
    workflow_id: Id
    event: str
    head_sha: Sha
    head_branch: str | None = None
    check_suite_id: Id | None = None
    run_attempt: int = 1
    created_at: Moment
    run_started_at: Moment | None = None


class _Status(Shape):
    id: Id
    context: str
    state: str
    target_url: str | None = None
    updated_at: Moment


async def check_runs(api: RepoApi, sha: str) -> list[CheckRun]:
    return await api.pages(f"/commits/{sha}/check-runs", CheckRun, "check_runs")


async def read_checks(api: RepoApi, sha: str) -> tuple[tuple[Check, ...], tuple[WorkflowRun, ...]]:
    runs, statuses, workflows = await asyncio.gather(
        check_runs(api, sha),
        api.pages(f"/commits/{sha}/status", _Status, "statuses"),
        api.pages("/actions/runs", Run, "workflow_runs", head_sha=sha),
    )
    app_id = api.github.app_id
    checks = [_of_run(run, app_id) for run in runs if not run.is_ours(app_id)]
    return (*checks, *map(_of_status, statuses)), tuple(map(_of_workflow, workflows))


def _of_run(run: CheckRun, app_id: int) -> Check:
    return Check(
        run.name,
        run.state,
        run.id,
        app=run.app.id if run.app else 0,
        suite=run.check_suite.id if run.check_suite else None,
        at=run.completed_at or run.started_at or 0,
        link=safe_link(run.html_url),
        ours=run.app is not None and run.app.id == app_id,
    )


def _of_status(status: _Status) -> Check:
    link = safe_link(status.target_url)
    return Check(status.context, status.state, status.id, at=status.updated_at, link=link)


def _of_workflow(run: Run) -> WorkflowRun:
    return WorkflowRun(
        run.name or run.path,
        run.state,
        run.id,
        identity=f"{run.workflow_id} {run.event} {run.head_branch}",
        suite=run.check_suite_id,
        attempt=run.run_attempt,
        started_at=run.run_started_at or run.created_at,
        link=safe_link(run.html_url),
    )
