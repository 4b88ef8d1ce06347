"""The step `deploy`: the merge commit, or a descendant, was deployed.

Of all the deploys that contain the merge, one success is enough. One that is under way is awaited
before any failure counts. When no deploy will come unless a person acts, the step is blocked.
"""

from dataclasses import replace
from difflib import get_close_matches

from kernel.records import Time
from pipeline.delivery.deploy_jobs import may_have_job
from pipeline.delivery.deploy_observation import AfterMerge, Deploy, WorkflowFile
from pipeline.delivery.deploy_outcome import Outcome, State, outcome_of
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import (
    Blocked,
    Failed,
    Passed,
    Skipped,
    Verdict,
    Waiting,
    code,
    commit,
    names,
    span,
)
from pipeline.settings import ByEnvironment, ByWorkflow, DeliverSettings

Target = ByEnvironment | ByWorkflow

SECONDS_FOR_A_RUN_TO_APPEAR = 300
_NEVER_DEPLOYS = {"workflow_call", "pull_request", "pull_request_target", "merge_group"}


def judge_deploy(
    after: AfterMerge, delivery: Delivery, settings: DeliverSettings, now: Time
) -> Verdict:
    target = settings.deploy
    if target is None:
        return Skipped("autoloop is not set to follow a deploy here.")
    if isinstance(delivery.steps.deploy, Passed):
        return delivery.steps.deploy
    what, newest = _describe(target), _newest_by_state(after, target)

    if "success" in newest:
        deploy, _ = newest["success"]
        return Passed(f"The {what} succeeded for {commit(deploy.sha)}.", deploy.link)
    if problem := after.problem or misconfiguration(target, after.workflow, after.environments):
        return Blocked(
            f"{problem} Ask a maintainer to correct `deliver.deploy` in `.github/autoloop.yml`.",
            on="settings",
        )
    if "approval" in newest:
        link = newest["approval"][0].link
        return Waiting(f"The {what} awaits a reviewer's approval.", link, on="approval")
    # Once this step is skipped in favour of `live`, a newly pending run must not reopen it, or the
    # delivery might never end.
    awaited = "pending" in newest and not isinstance(delivery.steps.deploy, Skipped)
    if not awaited and (verdict := _judge_ended(newest, delivery, settings, what)):
        return verdict

    verdict = _while_waiting(after, newest, what, now - delivery.since)
    limit = settings.timeouts.deploy
    deadline = (
        delivery.since + limit + (now - delivery.approval_since if delivery.approval_since else 0)
    )
    if now >= deadline:
        # Some blocks outlast the time-out. A deploy that may end such a block must not fail as soon
        # as it begins.
        if "pending" in newest and isinstance(delivery.steps.deploy, Blocked):
            return Blocked(verdict.reason, verdict.link, on="settings")
        late = f"Not deployed after {span(limit)}, the limit in `deliver.timeouts.deploy`."
        return Failed(f"{late} {verdict.reason}", verdict.link)
    return replace(verdict, again_at=deadline)


def _judge_ended(
    newest: dict[State, tuple[Deploy, Outcome]],
    delivery: Delivery,
    settings: DeliverSettings,
    what: str,
) -> Verdict | None:
    """Judge by the newest deploy that failed, or whose success is in doubt, if there is one."""
    excused = delivery.failure.deploy if delivery.failure else None
    for state, (deploy, outcome) in newest.items():
        if state == "failure" and excused not in _ids(deploy):
            return Failed(_failure(what, deploy, outcome), deploy.link)
        if state == "unattributed":
            unsure = f"A {what} succeeded, but GitHub doesn't say which commit it deployed."
            proof = "A version endpoint can tell: that is `deliver.live` in `.github/autoloop.yml`."
            return Skipped(_join(unsure, outcome.cause, proof), deploy.link)
        if state == "unclear":
            reason = f"It can't be told whether the {what} shipped this commit. {outcome.cause}"
            if settings.live:  # The version endpoint will show whether the commit shipped.
                return Skipped(reason, deploy.link)
            return Blocked(reason, deploy.link, on="settings")
    return None


def _ids(deploy: Deploy) -> set[str]:
    """A stored failure may name the deploy, or one of the deployments that its run made."""
    return {deploy.id, *(each.id for each in deploy.deployments)}


def _while_waiting(
    after: AfterMerge, newest: dict[State, tuple[Deploy, Outcome]], what: str, waited: float
) -> Waiting | Blocked:
    if "pending" in newest:
        link = newest["pending"][0].link
        return Waiting(f"Waiting for the {what}, which has begun.", link, on="progress")
    if "failure" in newest:  # A person chose to keep waiting.
        deploy, outcome = newest["failure"]
        return Waiting(_failure(what, deploy, outcome), deploy.link)
    if "skipped" in newest:
        deploy, outcome = newest["skipped"]
        reason = _join(
            f"The {what} was skipped or cancelled, so it is not deployed.", outcome.cause
        )
        if deploy.sha != after.tip:
            return Waiting(f"{reason} Waiting for the deploy of a later commit.", deploy.link)
        remedy = (
            "No later commit is on its way, so start a deploy. If such a change needs none, "
            "list its files under `deliver.skip_deploy_paths`."
        )
        return Blocked(f"{reason} {remedy}", deploy.link, on="settings")
    if after.workflow and _starts_at_once(after.workflow) and waited >= SECONDS_FOR_A_RUN_TO_APPEAR:
        return Blocked(
            f"No {what} has started, although a push starts one at once. Its `branches` or `paths` "
            "may leave this change out, or it is disabled. Start it, or list the files that need "
            "no deploy under `deliver.skip_deploy_paths`.",
            on="settings",
        )
    if after.workflow and after.workflow.on_tags:
        return Waiting(f"Waiting for a {what}. A tag or a release starts one.", on="progress")
    return Waiting(f"Waiting for a {what}.", on="progress")


def misconfiguration(
    target: Target, file: WorkflowFile | None, environments: tuple[str, ...]
) -> str | None:
    """Return why no deploy can ever match the setting, if that can be known beforehand."""
    if isinstance(target, ByEnvironment):
        name = target.environment.casefold()
        near = [
            each
            for each in environments
            if each.casefold().startswith(name)
            or get_close_matches(name, [each.casefold()], cutoff=0.85)
        ]
        never = f"Nothing has ever been deployed to {code(target.environment)}."
        return f"{never} There are deploys to {names(near)}." if near else None
    if file is None:
        return None
    workflow = code(target.workflow)
    if file.events and set(file.events) <= _NEVER_DEPLOYS:
        remedy = " Name the workflow that calls it." if "workflow_call" in file.events else ""
        return f"{workflow} starts only on {names(file.events)}, so no run of it counts.{remedy}"
    if target.job and not may_have_job(file, target.job):
        keys = names([job.key for job in file.jobs])
        return f"{workflow} has no job {code(target.job)}. Its jobs are {keys}."
    return None


def failed_deploy(after: AfterMerge, target: Target | None = None) -> str | None:
    """Return the id of the newest deploy that failed."""
    if target is None:
        return next((each.id for each in after.deploys if each.state == "failure"), None)
    newest = _newest_by_state(after, target)
    return newest["failure"][0].id if "failure" in newest else None


def deployed_commit(after: AfterMerge, target: Target | None) -> str | None:
    """Return the commit of the newest deploy that is known to have succeeded."""
    newest = _newest_by_state(after, target) if target else {}
    return newest["success"][0].sha if "success" in newest else None


def _newest_by_state(after: AfterMerge, target: Target) -> dict[State, tuple[Deploy, Outcome]]:
    """Return the newest deploy in each state, newest first."""
    newest: dict[State, tuple[Deploy, Outcome]] = {}
    outcomes = [(deploy, outcome_of(deploy, target)) for deploy in after.deploys]
    for deploy, outcome in outcomes:
        if outcome.state != "success" or not _is_only_a_part(deploy, outcomes):
            newest.setdefault(outcome.state, (deploy, outcome))
    return newest


def _is_only_a_part(deploy: Deploy, outcomes: list[tuple[Deploy, Outcome]]) -> bool:
    """Say whether another workflow that began with this one has yet to do its part of the deploy.

    One push can start a workflow that migrates and another that ships, both for one environment.
    """
    if deploy.run is None:
        return False
    newest: dict[str, bool] = {}
    for other, outcome in outcomes:
        run = other.run
        if run and (other.sha, run.event) == (deploy.sha, deploy.run.event):
            cancelled = outcome.state == "skipped" and any(j.state == "cancelled" for j in run.jobs)
            undone = cancelled or outcome.state in ("pending", "approval", "failure")
            newest.setdefault(run.workflow, undone)
    return any(undone for workflow, undone in newest.items() if workflow != deploy.run.workflow)


def _starts_at_once(file: WorkflowFile) -> bool:
    """Say whether a push to a branch is the only thing that starts the workflow by itself."""
    automatic = set(file.events) - _NEVER_DEPLOYS - {"workflow_dispatch"}
    return automatic == {"push"} and not file.on_tags


def _describe(target: Target) -> str:
    if isinstance(target, ByEnvironment):
        return f"deploy to {code(target.environment)}"
    return f"run of {code(target.workflow)}"


def _failure(what: str, deploy: Deploy, outcome: Outcome) -> str:
    return _join(f"The {what} failed for {commit(deploy.sha)}.", outcome.cause)


def _join(*sentences: str) -> str:
    return " ".join(filter(None, sentences))
