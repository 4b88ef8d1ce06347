"""The jobs of a workflow run, their logs, and re-running those that failed."""

from bot.demo.github.clock import stamp
from bot.demo.github.messages import Refusal, Response
from bot.demo.github.routes.call import Call, one
from bot.demo.github.routes.table import route
from bot.demo.github.workflows import UNFINISHED, WorkflowRun

SECONDS_TO_RERUN = 30 * 24 * 3600


def _run(call: Call) -> WorkflowRun:
    return one(run for run in call.repo.workflow_runs if run.id == call.id)


@route("GET ~/actions/runs/{id}/jobs", "actions")
def list_jobs(call: Call) -> Response:
    run = _run(call)
    jobs = run.jobs if call.query.get("filter") == "all" else run.latest_jobs()
    return call.page(jobs, run.job_json, "jobs")


@route("POST ~/actions/runs/{id}/rerun-failed-jobs", "actions")
def rerun_failed_jobs(call: Call) -> Response:
    run = _run(call)
    if run.state in UNFINISHED:
        raise Refusal(403, "This workflow is already running")
    if call.world.clock.now() > run.created_at + SECONDS_TO_RERUN:
        raise Refusal(
            403, "Unable to retry this workflow run because it was created over a month ago"
        )
    if run.state in ("success", "startup_failure"):
        raise Refusal(403, "This workflow run cannot be retried")
    run.rerun()
    return Response(201, {})


@route("GET ~/actions/jobs/{id}/logs", "actions")
def download_job_log(call: Call) -> Response:
    """Redirect to the log, which starts with a byte order mark and has a time on each line."""
    job = one(job for run in call.repo.workflow_runs for job in run.jobs if job.id == call.id)
    if job.log is None:
        raise Refusal(410, "Server Error")
    time = f"{stamp(job.check.started_at)}".replace("Z", ".0000000Z")
    log = "".join(f"{time} {line}\n" for line in job.log.splitlines()).encode("utf-8-sig")
    return Response(302, None, {"Location": call.world.log_storage.address_of(log)})
