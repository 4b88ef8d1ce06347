"""The step `checks`: every check on the head has passed, and no further one is to come."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kernel.records import Time
from pipeline.delivery.effects import CHECK_NAME
from pipeline.delivery.facts import Bound
from pipeline.delivery.observation import BeforeMerge, Check, Observation, Required, WorkflowRun
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import (
    Blocked,
    Passed,
    Skipped,
    Verdict,
    Waiting,
    code,
    commit,
    count,
    names,
    span,
)
from pipeline.globs import matches_list
from pipeline.settings import DeliverSettings

_PASSING = ("success", "neutral", "skipped")
_MEND = "Re-run it or push a fix; delivery goes on by itself."


def judge_checks(
    seen: Observation,
    before: BeforeMerge,
    delivery: Delivery,
    bound: Bound,
    wanted: DeliverSettings,
) -> Verdict:
    required = [Required(name) for name in wanted.checks] + list(before.protection.checks)
    required = [each for each in required if each.name != CHECK_NAME]
    runs = _latest_runs(before.workflows)
    reported = list(_latest_attempts(before, runs, ready_at=seen.time_of("ready_for_review")))
    ignored = [run for run in runs if matches_list(run.name, wanted.ignore_checks)]
    runs = [run for run in runs if run not in ignored]
    checks = [
        check
        for check in reported
        if any(each.name == check.name for each in required)
        or not (matches_list(check.name, wanted.ignore_checks) or _within(check, ignored))
    ]
    head = commit(bound.head)
    if failed := [check for check in checks if _failed(check.state)]:
        reason = f"{names([check.name for check in failed])} failed on {head}. {_MEND}"
        return Blocked(reason, failed[0].link)
    if stuck := next(_stuck(runs, reported, head), None):
        return stuck

    began = max(bound.pushed_at, seen.pull.opened_at, seen.time_of("ready_for_review", "reopened"))
    if awaited := _awaited(checks, runs, required):
        verdict = _waiting(awaited, max(began, delivery.since), head, wanted, seen.at)
        return replace(verdict, watched=_watched(checks)) if verdict.on == "progress" else verdict
    if seen.at < began + wanted.settle:
        reason = f"Waiting for checks to show up on {head} (`deliver.settle`)."
        return Waiting(reason, on="progress", again_at=began + wanted.settle)
    return _passed([check for check in checks if not check.ours], head, wanted)


def _failed(state: str) -> bool:
    return state != "pending" and state not in _PASSING


def _within(check: Check, runs: Sequence[WorkflowRun]) -> bool:
    return check.suite is not None and any(run.suite == check.suite for run in runs)


def _latest_runs(runs: Sequence[WorkflowRun]) -> list[WorkflowRun]:
    in_order = sorted(runs, key=lambda run: (run.state != "skipped", run.id))
    return list({run.identity: run for run in in_order}.values())


def _latest_attempts(
    before: BeforeMerge, runs: Sequence[WorkflowRun], ready_at: Time
) -> Iterator[Check]:
    """A check is identified by app, workflow and name. A workflow's newer run replaces it too.

    But a skip replaces nothing that ran: a label can start a run in which every job is skipped.
    """
    of_suite = {run.suite: run for run in before.workflows if run.suite is not None}
    latest: dict[tuple[int | None, str | None, str], Check] = {}
    current = set()
    for check in sorted(before.checks, key=lambda check: (check.state != "skipped", check.id)):
        run = of_suite.get(check.suite) if check.suite is not None else None
        # Until a re-run's jobs report, those of the attempt before it still show.
        stale = run and run.state == "pending" and run.attempt > 1 and check.at <= run.started_at
        shown = replace(check, state="pending") if stale and _failed(check.state) else check
        identity = check.app, run.identity if run else None, check.name
        latest[identity] = shown
        if run is None or run in runs:
            current.add(identity)
    latest = {identity: check for identity, check in latest.items() if identity in current}
    # Nothing says why a check was skipped, so any from the time as a draft may be for that.
    return (c for c in latest.values() if not (c.state == "skipped" and 0 < ready_at >= c.at))


def _stuck(runs: Sequence[WorkflowRun], reported: Sequence[Check], head: str) -> Iterator[Blocked]:
    """Workflow runs that went wrong with no failed job to show for it."""
    for run in runs:
        explained = any(_failed(check.state) and _within(check, [run]) for check in reported)
        workflow = f"The workflow {code(run.name)}"
        if run.state == "action_required":
            yield Blocked(f"{workflow} awaits a maintainer's approval to run on {head}.", run.link)
        elif run.state == "startup_failure":
            yield Blocked(f"{workflow} failed to start on {head}. {_MEND}", run.link)
        elif _failed(run.state) and not explained:
            yield Blocked(f"{workflow} ended as {code(run.state)} on {head}. {_MEND}", run.link)


def _awaited(
    checks: Sequence[Check], runs: Sequence[WorkflowRun], required: Sequence[Required]
) -> dict[str, Time]:
    """Each with the time at which it began."""
    pending = [check for check in checks if check.state == "pending"]
    awaited: dict[str, Time] = {check.name: check.at for check in pending}
    for run in runs:  # A job behind `needs:` has no check run yet.
        if run.state == "pending" and not any(_within(check, [run]) for check in pending):
            awaited[run.name] = run.started_at
    for each in required:
        apps = [check.app for check in checks if check.name == each.name]
        if not any(each.app is None or app in (None, each.app) for app in apps):
            awaited.setdefault(each.name, 0)
    return awaited


def _watched(checks: Sequence[Check]) -> str | None:
    """All must pass, so waiting for the newest saves a look for each that passes before it."""
    running = [check for check in checks if check.state == "pending"]
    return code(max(running, key=lambda check: check.id).name) if len(running) > 1 else None


def _waiting(
    awaited: dict[str, Time], since: Time, head: str, wanted: DeliverSettings, now: Time
) -> Verdict:
    limit = wanted.timeouts.checks
    deadlines = {name: max(since, began) + limit for name, began in awaited.items()}
    if late := [name for name, deadline in deadlines.items() if deadline <= now]:
        return Blocked(
            f"{names(late)} did not finish on {head} within {span(limit)} "
            "(`deliver.timeouts.checks`). Delivery goes on by itself once it passes."
        )
    reason = f"Waiting for {names(list(awaited))} on {head}."
    return Waiting(reason, on="progress", again_at=min(deadlines.values()))


def _passed(checks: Sequence[Check], head: str, wanted: DeliverSettings) -> Verdict:
    if not checks and wanted.checks_optional:
        return Skipped(f"No check reported on {head}, which `checks: none` allows.")
    if not checks:
        return Blocked(
            f"No check has reported on {head}. To merge without any, "
            "set `checks: none` under `deliver` in `.github/autoloop.yml`."
        )
    ran = [check.name for check in checks if check.state == "success"]
    sentences = [f"{count(len(ran), 'check')} passed on {head}: {names(ran)}."] if ran else []
    for state in ("skipped", "neutral"):
        if alike := [check.name for check in checks if check.state == state]:
            sentences.append(f"{state.capitalize()}, which GitHub lets pass: {names(alike)}.")
    return Passed(" ".join(sentences))
