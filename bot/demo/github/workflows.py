"""A run of a GitHub Actions workflow. Its jobs are the check runs of a suite of its own."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from bot.demo.github.clock import stamp
from bot.demo.github.deployments import Deployment
from bot.demo.github.messages import Json
from bot.demo.github.world import atomic

if TYPE_CHECKING:
    from bot.demo.github.checks import CheckRun, Suite

UNFINISHED = ("queued", "in_progress", "waiting", "requested", "pending")
# A deployment has no state for "cancelled", so Actions records a cancelled job as an error.
_DEPLOYMENT_STATES = {"cancelled": "error", "timed_out": "failure"}


def progress(state: str) -> Json:
    if state in UNFINISHED:
        return {"status": state, "conclusion": None}
    return {"status": "completed", "conclusion": state}


@dataclass
class Job:
    id: int
    check: CheckRun
    attempt: int
    deployment: Deployment | None = None
    log: str | None = ""
    """None once it has expired."""


class WorkflowRun:
    """A workflow run.

    It is `action_required` while a fork awaits approval, and `waiting` while an environment does.
    """

    def __init__(self, suite: Suite, file: str, state: str, event: str, branch: str) -> None:
        self.world, self.suite, self.repo = suite.world, suite, suite.commit.repo
        self.file, self.event, self.branch = file, event, branch
        self.id = self.world.next_id()
        self.workflow_id = self.world.id_of(f"workflow {self.repo.id} {file}")
        self.number = 1 + sum(run.file == file for run in self.repo.workflow_runs)
        self.attempt = 1
        self.jobs: list[Job] = []
        """Of every attempt."""
        self.indexed = True
        """Filtered lists come from a search index, which can lag. False keeps it out of them."""
        self.created_at = self.started_at = self.world.clock.now()
        suite.workflow_run = self
        self.repo.workflow_runs.append(self)
        self.set(state)

    @atomic
    def set(self, state: str) -> None:
        self.state, self.updated_at = state, self.world.clock.now()
        started = "in_progress" if state == "in_progress" else "requested"
        action = started if state in UNFINISHED else "completed"
        payload = {"action": action, "workflow_run": self.json(), "workflow": self.workflow_json()}
        self.world.announce(self.repo, "workflow_run", "github-actions[bot]", payload)
        self.suite.announce_if_completed()

    @atomic
    def job(
        self,
        name: str,
        state: str = "success",
        environment: str | None = None,
        log: str | None = "",
    ) -> CheckRun:
        """Report a job. The run itself ends only by `set`.

        Each job that names an environment makes a deployment of its own, unless it is skipped.
        """
        check = self.suite.report(name, state)
        job = next((job for job in self.jobs if job.check is check), None)
        if job is None:
            job = Job(check.id, check, self.attempt)
            self.jobs.append(job)
        job.log = log
        if environment and job.deployment is None and state != "skipped":
            job.deployment = Deployment(self.repo, self.suite.commit.sha, environment)
            job.deployment.ref, job.deployment.log_url = self.branch, self._job_page(job)
        if job.deployment:
            job.deployment.set(_DEPLOYMENT_STATES.get(state, state))
        return check

    @atomic
    def rerun(self) -> None:
        """Queue another attempt. Until its jobs report, the last attempt's still show.

        If some job did not pass, this is "Re-run failed jobs": the new attempt lists those that
        passed once more, under new ids.
        """
        passed = [job for job in self.latest_jobs() if job.check.state == "success"]
        self.attempt += 1
        if self.state != "success":
            self.jobs += [
                replace(job, id=self.world.next_id(), attempt=self.attempt) for job in passed
            ]
        self.started_at = self.world.clock.now()
        self.set("queued")

    def latest_jobs(self) -> list[Job]:
        return [job for job in self.jobs if job.attempt == self.attempt]

    def _job_page(self, job: Job) -> str:
        return f"{self.repo.html_url}/actions/runs/{self.id}/job/{job.id}"

    def job_json(self, job: Job) -> Json:
        return {
            "id": job.id,
            "run_id": self.id,
            "run_attempt": job.attempt,
            "name": job.check.name,
            "head_sha": self.suite.commit.sha,
            "html_url": self._job_page(job),
            "started_at": stamp(job.check.started_at),
            "completed_at": stamp(job.check.completed_at),
            **progress(job.check.state),
        }

    def workflow_json(self) -> Json:
        return {
            "id": self.workflow_id,
            "name": PurePosixPath(self.file).stem,
            "path": f".github/workflows/{self.file}",
        }

    def _head_repository(self) -> Json:
        pulls = self.repo.pull_requests if self.event == "pull_request" else ()
        repo = next((pull.head_repo for pull in pulls if pull.branch == self.branch), self.repo)
        kept = ("id", "node_id", "name", "full_name", "owner", "private", "fork", "html_url")
        return {key: value for key, value in repo.json().items() if key in kept}

    def json(self) -> Json:
        return self.workflow_json() | {
            "id": self.id,
            "node_id": f"WFR_{self.id}",
            "workflow_id": self.workflow_id,
            "check_suite_id": self.suite.id,
            "head_sha": self.suite.commit.sha,
            "head_branch": self.branch,
            "head_repository": self._head_repository(),
            "event": self.event,
            "run_number": self.number,
            "run_attempt": self.attempt,
            "url": f"{self.repo.url}/actions/runs/{self.id}",
            "html_url": f"{self.repo.html_url}/actions/runs/{self.id}",
            "pull_requests": self.suite.commit.pulls_json(),
            "created_at": stamp(self.created_at),
            "run_started_at": stamp(self.started_at),
            "updated_at": stamp(self.updated_at),
            **progress(self.state),
        }
