"""The outcome of one deploy: whether it shipped its commit.

No single green record proves a deploy. A run is green although its deploy job was skipped. Actions
makes a deployment for every job that names an environment, so the first may succeed long before
the last fails, and it records a cancelled job as a failure. So wherever a run is behind a deploy,
the run and its jobs decide. The deployments of any other service are taken at their word.
"""

import re
from collections.abc import Sequence
from typing import Literal

from kernel.records import Record, Time
from pipeline.delivery import deploy_jobs
from pipeline.delivery.deploy_observation import Deploy, Deployment, DeployRun, Job
from pipeline.delivery.verdicts import code, names
from pipeline.settings import ByEnvironment, ByWorkflow

State = Literal[
    "pending", "approval", "success", "failure", "skipped", "unclear", "unattributed", "unmerged"
]
"""`unclear`: it may or may not have deployed, and another setting would tell.
`unattributed`: it deployed, but GitHub doesn't record which commit.
`unmerged`: it ran for work that was not merged yet, so it counts neither way."""

# A run with one of these events is filed under the branch's tip, whatever it checks out.
_FILED_UNDER_THE_TIP = ("workflow_run", "pull_request_target", "issue_comment")
# The jobs of runs with these events often name an environment only for its secrets, as `terraform
# plan` does.
_BEFORE_THE_MERGE = ("pull_request", "merge_group")
# A name that sounds like a deploy is only ever a reason for doubt, never for passing.
_SOUNDS_LIKE_A_DEPLOY = re.compile("deploy|publish|release|ship", re.IGNORECASE)


class Outcome(Record):
    state: State
    cause: str = ""
    """Whole sentences that explain the state, if it needs that."""


def outcome_of(deploy: Deploy, target: ByEnvironment | ByWorkflow) -> Outcome:
    run = deploy.run
    if run and run.event in _BEFORE_THE_MERGE and run.sha == deploy.sha:
        return Outcome("unmerged")
    if not deploy.related:
        return Outcome(
            "unclear",
            "It is of a commit that shares no history with this branch, as on `gh-pages`. Have "
            "`deliver.deploy` name the workflow that builds that commit, or set `deliver.live`.",
        )
    if run is None:
        outcome = Outcome(deploy.state)
    elif isinstance(target, ByEnvironment):
        outcome = _of_environment(run, deploy.deployments, target.environment)
    elif target.job:
        outcome = _of_job(run, target.job)
    else:
        outcome = _of_whole_run(run)
    if outcome.state != "success":
        return outcome
    # A deployment of another commit than the run's was made on purpose for that commit.
    if run and run.event in _FILED_UNDER_THE_TIP and run.sha == deploy.sha:
        return Outcome("unattributed", f"{code(run.event)} started it.")
    return outcome if deploy.sure else Outcome("unattributed")


def shipped_at(deploy: Deploy, target: ByEnvironment | ByWorkflow) -> Time:
    """Return when the deploy began to ship its commit.

    "Re-run failed jobs" lists the jobs that had passed once more, with the times of their old run.
    """
    if deploy.run and isinstance(target, ByWorkflow) and target.job:
        jobs = deploy_jobs.jobs_named(deploy.run, target.job)
        return max((job.started_at for job in jobs), default=0) or deploy.at
    return deploy.at


def _of_whole_run(run: DeployRun) -> Outcome:
    if run.state != "success":
        return _of_unsuccessful_run(run)
    missing = _without_success(run, run.jobs)
    if missing and not any(job.state == "success" for job in run.jobs):
        return Outcome("skipped", _trouble(missing))
    return _unclear(run, missing) if missing else Outcome("success")


def _of_unsuccessful_run(run: DeployRun) -> Outcome:
    """Return the outcome of a workflow run that has not succeeded.

    If jobs were cancelled and none failed, the deploy counts as skipped and not as failed, since
    such a run has usually made way for a newer one.
    """
    states = {job.state for job in run.jobs}
    cancelled = run.finished and "cancelled" in states and "failure" not in states
    return Outcome("skipped" if cancelled else run.state, _trouble(run.jobs))


def _of_job(run: DeployRun, name: str) -> Outcome:
    """Return the outcome of the named job, unless a later job rolls it back or still may."""
    outcome = _of_job_alone(run, name)
    if outcome.state != "success":
        return outcome
    rollbacks = [deploy_jobs.jobs_named(run, key) for key in deploy_jobs.rollbacks_of(run, name)]
    if ran := [job for jobs in rollbacks for job in jobs if job.state != "skipped"]:
        return Outcome("failure", f"The job {_names(ran)} was started to roll it back.")
    return outcome if run.finished or all(rollbacks) else Outcome("pending")


def _of_job_alone(run: DeployRun, name: str) -> Outcome:
    jobs = deploy_jobs.jobs_named(run, name)
    states = {job.state for job in jobs}
    if "failure" in states:
        return Outcome("failure", _trouble(jobs))
    if states == {"success"} and deploy_jobs.all_listed(run, name):
        return Outcome("success")
    if not run.finished:
        awaited = "approval" in states or (run.state == "approval" and "pending" not in states)
        return Outcome("approval" if awaited else "pending")
    skipped = _without_success(run, jobs)
    if "success" in states and states <= {"success", "skipped"} and not skipped:
        return Outcome("success")
    if run.state != "success" and "cancelled" not in states:
        return _of_unsuccessful_run(run)
    if not jobs:
        listed = f" Its jobs are {_names(run.jobs)}." if run.jobs else ""
        return Outcome("unclear", f"It has no job {code(name)}.{listed} Correct `deliver.deploy`.")
    if "success" in states and "cancelled" not in states:
        return _unclear(run, skipped)
    return Outcome("skipped", _trouble(jobs) or f"The job {_names(jobs)} was skipped.")


def _of_environment(run: DeployRun, deployments: Sequence[Deployment], environment: str) -> Outcome:
    here, recorded = environment.casefold(), {each.job for each in deployments}

    def is_for_another_environment(job: Job) -> bool:
        named = deploy_jobs.environments_of(run, job)
        # Of two jobs with one name, the one that ran for this environment has a deployment.
        ran_elsewhere = job.state != "skipped" and job.id not in recorded
        return "" not in named and (here not in named or (len(named) > 1 and ran_elsewhere))

    jobs = [job for job in run.jobs if not is_for_another_environment(job)]
    others = {job.state for job in run.jobs if job not in jobs}
    states = {job.state for job in jobs}
    if any(job.state == "failure" and job.id in recorded for job in jobs):
        return Outcome("failure", _trouble(jobs))
    if not run.finished:
        only_others_wait = "approval" in others and not states & {"pending", "approval"}
        if not (only_others_wait and deployments and _all_listed_for(run, here)):
            return Outcome(run.state)
    elif run.state != "success":
        cancelled = "cancelled" in states and "failure" not in states
        ours = states & {"failure", "cancelled"} or not others & {"failure", "cancelled"}
        if ours or not deployments:
            return Outcome("skipped" if cancelled else run.state, _trouble(run.jobs))

    reported = {each.state for each in _current(run, deployments)}
    for state in ("failure", "approval", "pending"):
        if state in reported:
            return Outcome(state)
    if "success" not in reported:
        return Outcome("skipped", "Its run ended without a deployment to that environment.")
    a_deploy_ran = any(job.state == "success" and _sounds_like_a_deploy(job) for job in jobs)
    if run.event == "schedule" and not a_deploy_ran:
        return _unclear(run, [], "A schedule started its run, which may be a backup or a report.")
    missing = [
        job
        for job in _without_success(run, jobs)
        if here in deploy_jobs.environments_of(run, job)
        or (_sounds_like_a_deploy(job) and not a_deploy_ran)
    ]
    return _unclear(run, missing) if missing else Outcome("success")


def _current(run: DeployRun, deployments: Sequence[Deployment]) -> list[Deployment]:
    """Leave out the deployments that failed in an earlier attempt of the run."""
    if run.attempt == 1:
        return list(deployments)
    latest = {job.id for job in run.jobs}
    return [
        each
        for position, each in enumerate(deployments)
        if each.state == "success" or each.job in latest or (each.job is None and position == 0)
    ]


def _all_listed_for(run: DeployRun, environment: str) -> bool:
    """Say whether every job that may name the environment has been listed."""
    listed = [each for job in run.jobs for each in deploy_jobs.declarations(run, job)]
    return run.file is not None and not any(
        each.environment.casefold() == environment or "${{" in each.environment or each.reusable
        for each in run.file.jobs
        if each not in listed
    )


def _without_success(run: DeployRun, jobs: Sequence[Job]) -> list[Job]:
    """Return the jobs that ended without success, except those that only run after a failure.

    A run is green although a job with `continue-on-error` failed.
    """
    return [
        job
        for job in jobs
        if job.state in ("failure", "cancelled")
        or (job.state == "skipped" and not deploy_jobs.runs_only_after_trouble(run, job))
    ]


def _sounds_like_a_deploy(job: Job) -> bool:
    return bool(_SOUNDS_LIKE_A_DEPLOY.search(job.name.rpartition(" / ")[2]))


def _unclear(run: DeployRun, missing: Sequence[Job], cause: str = "") -> Outcome:
    cause = cause or _trouble(missing) or f"Its run skipped {_names(missing)}."
    setting = code(f"{{workflow: {run.workflow}, job: NAME}}", 200)
    return Outcome(
        "unclear",
        f"{cause} To name the job that deploys, "
        f"set `deliver.deploy` to {setting} in `.github/autoloop.yml`.",
    )


def _trouble(jobs: Sequence[Job]) -> str:
    for state, words in (("failure", "failed"), ("cancelled", "was cancelled")):
        if found := [job for job in jobs if job.state == state]:
            return f"The job {_names(found)} {words}."
    return ""


def _names(jobs: Sequence[Job]) -> str:
    return names([job.name for job in jobs])
