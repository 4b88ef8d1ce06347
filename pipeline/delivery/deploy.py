"""The step `deploy`: the merge commit, or a descendant, was deployed."""

from kernel.records import Time
from pipeline.delivery.observation import AfterMerge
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
    span,
)
from pipeline.settings import ByEnvironment, DeliverSettings


def judge_deploy(after: AfterMerge, it: Delivery, wanted: DeliverSettings, now: Time) -> Verdict:
    if wanted.deploy is None:
        return Skipped("`deliver.deploy` is not set.")
    if isinstance(it.steps.deploy, Passed):
        return it.steps.deploy
    if after.problem:
        return Blocked(f"{after.problem} See `deliver.deploy`.", on="settings")
    if isinstance(wanted.deploy, ByEnvironment):
        what = f"deploy to {code(wanted.deploy.environment)}"
    else:
        what = f"run of {code(wanted.deploy.workflow)}"
    newest = {each.state: each for each in reversed(after.deploys)}

    if done := newest.get("success"):
        if not done.sure:
            unsure = "but `workflow_run` started it, so GitHub doesn't say which commit it deployed"
            return Skipped(f"A {what} succeeded, {unsure}. See `deliver.live`.", done.link)
        return Passed(f"The {what} succeeded for {commit(done.sha)}.", done.link)
    if held := newest.get("approval"):
        return Waiting(f"The {what} awaits a reviewer's approval.", held.link, on="approval")
    link, excused = None, it.failure.deploy if it.failure else None
    if running := newest.get("pending"):
        state, link = f"Waiting for the {what}, which has begun.", running.link
    elif failed := newest.get("failure"):
        state, link = f"The {what} failed for {commit(failed.sha)}.", failed.link
        if failed.id != excused:
            return Failed(state, link)
    elif skipped := newest.get("skipped"):
        # A cancelled one has often made way for the next commit's, so this keeps waiting.
        state, link = f"The {what} was skipped or cancelled, so it is not deployed.", skipped.link
    else:
        state = f"Waiting for a {what}."

    limit = wanted.timeouts.deploy
    deadline = it.since + limit + (now - it.approval_since if it.approval_since else 0)
    if now >= deadline:
        late = f"Not deployed after {span(limit)} (`deliver.timeouts.deploy`)."
        return Failed(f"{late} {state}", link)
    return Waiting(state, link, "progress" if running or not newest else "", deadline)


def failed_deploy(after: AfterMerge) -> str | None:
    return next((each.id for each in after.deploys if each.state == "failure"), None)
