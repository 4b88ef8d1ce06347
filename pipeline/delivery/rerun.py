"""Re-running the failed jobs of a workflow run, and noticing the checks that are flaky.

A rerun never makes a step pass. It only turns the checks' `Blocked` into `Waiting` for as long as
another attempt is to come. How often a commit was re-run is read from GitHub's attempt numbers, so
neither a restart nor a new request gives it more attempts.
"""

from dataclasses import replace

from kernel.records import Input, Time
from kernel.turn import Turn
from pipeline.comments.records import Comment, PostReply
from pipeline.delivery.check_attempts import has_failed
from pipeline.delivery.check_names import is_ignored
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.effects import OnPull
from pipeline.delivery.failures import FAULTS, Failures
from pipeline.delivery.observation import OpenPhase
from pipeline.delivery.progress import observe_again
from pipeline.delivery.rerun_state import (
    CheckOnCommit,
    ChecksFailed,
    Flaked,
    RerunAsked,
    RerunRefused,
    RerunRequested,
    RerunRequestEnded,
    Reruns,
)
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Blocked, Verdict, Waiting, code, commit, names
from pipeline.settings import RerunSettings

SECONDS_TO_START = 300
"""For so long after a rerun was asked for, its old failure is taken for GitHub's delay."""
_RERUNNABLE = ("failure", "timed_out", "cancelled")
_NOT_CI = ("workflow_dispatch", "repository_dispatch", "schedule", "release", "deployment")
"""A run that one of these events started may deploy or migrate, so only a person re-runs it."""


class Rerun(OnPull, tag="delivery.rerun"):
    """Re-run the failed jobs, unless the workflow run is past `attempt` already."""

    attempts = 5

    run: int
    attempt: int
    reply_to: Comment | None = None
    """The comment that asked for it, which gets an answer if GitHub refuses."""

    @property
    def key(self) -> str:
        return f"rerun/{self.run}"


class RerunFailed(Input, tag="delivery.rerun_failed"):
    rerun: Rerun
    reason: str


def request_rerun(
    turn: Turn[Deliveries], delivery: Delivery, by: str, comment: Comment | None
) -> None:
    """Have the next observation re-run whatever has failed, as part of a person's retry."""
    if delivery.bound and not delivery.merged:
        requested = RerunRequested(
            delivery.number, head=delivery.bound.head, by=by, comment=comment
        )
        turn.record(delivery.item, requested)


def take_refusal(turn: Turn[Deliveries], rerun: Rerun, reason: str) -> None:
    if rerun.reply_to:
        turn.order(PostReply(rerun.reply_to, reason))
    if delivery := turn.own.by_number.get(rerun.item.number):
        turn.record(delivery.item, RerunRefused(delivery.number, rerun.run, reason))
        observe_again(turn, delivery)


def note_flaky_checks(
    turn: Turn[Deliveries], delivery: Delivery, head: str, failures: Failures
) -> None:
    """Remember the checks that fail on this head, and record those that pass after all."""
    states = {_on_commit(check, head): check.state for check in failures.checks if not check.ours}
    known = {*delivery.reruns.failed, *delivery.reruns.flaky}
    if new := [check for check, state in states.items() if state in FAULTS and check not in known]:
        turn.record(delivery.item, ChecksFailed(delivery.number, tuple(new)))
    for check in delivery.reruns.failed:
        if states.get(check) == "success":
            turn.record(delivery.item, Flaked(delivery.number, check))


def _on_commit(check: Check, head: str) -> CheckOnCommit:
    name = code(check.name, 200).strip("`")
    return CheckOnCommit(head=head, name=name, app=check.app, suite=check.suite)


def start_reruns(
    turn: Turn[Deliveries], delivery: Delivery, head: str, phase: OpenPhase, failures: Failures
) -> None:
    """Ask GitHub to re-run each ended workflow run that the settings or a person want re-run."""
    request = delivery.reruns.requested
    is_requested = request is not None and request.head == head
    comment = request.comment if request and is_requested else None
    failed_runs = [run for run in failures.runs if _has_failure(run, failures)]
    for run in failed_runs:
        if run.state == "pending" or _is_starting(run, failures, delivery.reruns, turn.now):
            continue
        is_owed = is_requested and run.id not in delivery.reruns.served
        if is_owed or _is_due(run, failures, delivery, phase):
            _ask(turn, delivery, run, failures, comment)
    if request and not (is_requested and any(run.state == "pending" for run in failed_runs)):
        turn.record(delivery.item, RerunRequestEnded(delivery.number))
        if comment and (reason := _why_no_rerun(failures)):
            turn.order(PostReply(comment, reason))


def _ask(
    turn: Turn[Deliveries],
    delivery: Delivery,
    run: WorkflowRun,
    failures: Failures,
    comment: Comment | None,
) -> None:
    asked = RerunAsked(
        number=delivery.number,
        run=run.id,
        workflow=code(run.name),
        attempt=run.attempt,
        check_ids=tuple(check.id for check in failures.failed_in(run)),
        at=turn.now,
    )
    turn.record(delivery.item, asked)
    turn.order(Rerun(item=delivery.item, run=run.id, attempt=run.attempt, reply_to=comment))


def _why_no_rerun(failures: Failures) -> str | None:
    """Explain the failures that a retry can't re-run, if there are any."""
    suites = {run.suite for run in failures.runs} - {None}
    sentences = []
    if outside := [check.name for check in failures.failed if check.suite not in suites]:
        sentences.append(
            f"autoloop can't re-run {names(outside)}, since it can re-run only jobs of GitHub "
            "Actions. Re-run that in the service that reports it."
        )
    for run in failures.runs:
        if run.state == "action_required":
            sentences.append(f"The workflow {code(run.name)} has yet to run. Approve it on GitHub.")
        elif run.state == "startup_failure":
            sentences.append(
                f"The workflow {code(run.name)} failed to start, so it has no job to re-run. "
                "Correct its file and push."
            )
    return " ".join(sentences) or None


def judge_reruns(
    checks: Verdict, delivery: Delivery, head: str, phase: OpenPhase, failures: Failures, now: Time
) -> Verdict:
    """Return the verdict on the checks, given what is being re-run and what can't be."""
    if not isinstance(checks, Blocked):
        return checks
    deadlines = {run: _awaited_until(run, failures, delivery, phase) for run in failures.runs}
    awaited = {run: deadline for run, deadline in deadlines.items() if now < deadline}
    jobs = [check for run in awaited for check in failures.failed_in(run)]
    other_runs = [run for run in failures.runs if has_failed(run.state) and run not in awaited]
    if awaited and not other_runs and all(check in jobs for check in failures.failed):
        failed = names([check.name for check in jobs] or [run.name for run in awaited])
        has_begun = any(run.id in delivery.reruns.asked for run in awaited)
        what = "It is being re-run." if has_begun else "It is re-run once its workflow has ended."
        reason = f"{failed} failed on {commit(head)}. {what}"
        return Waiting(reason, checks.link, on="rerun", again_at=min(awaited.values()))
    reason = checks.reason
    if failures.on_base:
        reason = _explain_base(reason, failures, head, delivery.base or "")
    notes = dict.fromkeys(_why_not_started(run, delivery.reruns) for run in other_runs)
    return replace(checks, reason=" ".join(filter(None, (reason, *notes))))


def _explain_base(reason: str, failures: Failures, head: str, base: str) -> str:
    explanation = (
        f"{names(list(failures.on_base))} failed on {commit(head)}, and fails on {code(base)} too, "
        f"so it is neither re-run nor repaired. Fix {code(base)} first, then update this branch."
    )
    only_base = all(check.name in failures.on_base for check in failures.failed)
    return explanation if only_base else f"{reason} {explanation}"


def _why_not_started(run: WorkflowRun, reruns: Reruns) -> str:
    asked = reruns.asked.get(run.id)
    if asked is None:
        return ""
    if run.attempt > asked.attempt:
        return f"The workflow {code(run.name)} was re-run, and failed again."
    return reruns.refusals.get(run.id, f"GitHub did not start the rerun of {code(run.name)}.")


def _awaited_until(
    run: WorkflowRun, failures: Failures, delivery: Delivery, phase: OpenPhase
) -> Time:
    """Return until when another attempt of this workflow run is waited for, or 0 if none is."""
    if asked := _unanswered(run, failures, delivery.reruns):
        return asked.at + SECONDS_TO_START
    is_wanted = delivery.reruns.requested or _is_due(run, failures, delivery, phase)
    if is_wanted and run.state == "pending" and failures.failed_in(run):
        # GitHub re-runs only a workflow run that has ended.
        return max(run.started_at, delivery.since) + phase.settings.timeouts.checks
    return 0


def _unanswered(run: WorkflowRun, failures: Failures, reruns: Reruns) -> RerunAsked | None:
    """Return the run's rerun, if the failure from before it is all that GitHub shows."""
    asked, failed = reruns.asked.get(run.id), failures.failed_in(run)
    if asked is None or run.id in reruns.refusals:
        return None
    only_old_jobs = bool(failed) and all(check.id in asked.check_ids for check in failed)
    return asked if run.attempt <= asked.attempt or only_old_jobs else None


def _is_starting(run: WorkflowRun, failures: Failures, reruns: Reruns, now: Time) -> bool:
    asked = _unanswered(run, failures, reruns)
    return asked is not None and now < asked.at + SECONDS_TO_START


def _has_failure(run: WorkflowRun, failures: Failures) -> bool:
    """Say whether the run has a failure that a rerun might clear, now or once it has ended."""
    return run.state in _RERUNNABLE or (run.state == "pending" and bool(failures.failed_in(run)))


def _is_due(run: WorkflowRun, failures: Failures, delivery: Delivery, phase: OpenPhase) -> bool:
    """Say whether `deliver.rerun` calls for another attempt of this failed run."""
    settings, asked = phase.settings.rerun, delivery.reruns.asked.get(run.id)
    if settings is None or (asked and asked.attempt >= run.attempt) or delivery.repairs.current:
        return False
    if run.event in _NOT_CI:
        return False
    failed = [check.name for check in failures.failed_in(run)]
    if failures.on_base.intersection(failed) or not _is_listed(run, failed, settings):
        return False
    same_workflow = (other for other in phase.before.workflows if other.identity == run.identity)
    return sum(other.attempt - 1 for other in same_workflow) < settings.times


def _is_listed(run: WorkflowRun, failed: list[str], settings: RerunSettings) -> bool:
    """Say whether the globs name the workflow or a failed job. They read like `ignore_checks`."""
    return any(is_ignored(name, settings.checks) for name in (*failed, run.name))
