"""The step `checks`: every check on the head has passed, and no further one is to come."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from kernel.records import Time
from pipeline.delivery.check_attempts import has_failed, jobs_of, latest_attempts
from pipeline.delivery.check_names import covers, is_ignored, nearest
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.effects import CHECK_NAME
from pipeline.delivery.facts import Bound
from pipeline.delivery.observation import BeforeMerge, Protection, PullObservation, Required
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

_REMEDY = "Re-run it or push a fix; delivery goes on by itself."
_SECONDS_FOR_A_RUN_TO_START = 10
"""The least time to wait before a check is reported as missing, however short `settle` is."""
_SECONDS_ALONE = 20
"""A check that has been the only one running for this long may be waiting for ours."""


def judge_checks(
    observation: PullObservation,
    before: BeforeMerge,
    delivery: Delivery,
    bound: Bound,
    settings: DeliverSettings,
) -> Verdict:
    head, ready_at = commit(bound.head), observation.time_of("ready_for_review")
    all_runs, attempts = latest_attempts(before.workflows, before.checks)
    # GitHub doesn't say why a check was skipped, so any skip during the draft may be due to it.
    for_draft = [
        check
        for check in attempts
        if check.state == "skipped" and ready_at > 0 and check.at <= ready_at
    ]
    reported = [check for check in attempts if check not in for_draft]
    runs, checks = not_ignored(all_runs, reported, before.protection, settings)
    if failed := [check for check in checks if has_failed(check.state)]:
        reason = f"{names([check.name for check in failed])} failed on {head}. {_REMEDY}"
        return Blocked(reason, failed[0].link, on="failed_check")
    if stuck := next(_stuck(runs, reported, head), None):
        return stuck

    began = max(
        bound.pushed_at,
        observation.pull.opened_at,
        observation.time_of("ready_for_review", "reopened"),
    )
    running, missing = _running(checks, runs), _missing(checks, before.protection, settings)
    evidence = [check for check in checks if not check.ours]
    # A check that will never report blocks as soon as CI has had time to start it.
    lacks_all = not (evidence or running or missing or settings.checks_optional)
    never_coming = _skipped_for_draft(for_draft, missing, lacks_all, before.workflows, head)
    if never_coming is None and not running:
        never_coming = _misnamed(missing, reported, before.protection, settings, head)
    told_at = began + max(settings.settle, _SECONDS_FOR_A_RUN_TO_START)
    if never_coming and observation.at >= told_at:
        return never_coming

    if running or missing:
        since = max(began, delivery.since)
        verdict = _waiting(
            dict.fromkeys(missing, since) | running, since, head, settings, observation.at
        )
        if isinstance(verdict, Blocked):
            return verdict
        verdict = replace(verdict, watched=_watched(checks))
        if not running and (hint := _reported_instead(missing, reported)):
            verdict = replace(verdict, reason=f"{verdict.reason} {hint}", on="")
        if len(running) == 1:
            alone_since = max(since, *running.values(), *(check.at for check in checks))
            verdict = _last_check(verdict, alone_since, before.protection, observation.at)
        return _no_later_than(verdict, told_at) if never_coming else verdict
    settled_at = told_at if never_coming else began + settings.settle
    if observation.at < settled_at:
        reason = f"Waiting a moment for checks to show up on {head}."
        return Waiting(reason, on="progress", again_at=settled_at)
    return _passed(evidence, head, settings)


def not_ignored(
    all_runs: Sequence[WorkflowRun],
    reported: Sequence[Check],
    protection: Protection,
    settings: DeliverSettings,
) -> tuple[list[WorkflowRun], list[Check]]:
    """Return the workflow runs and the checks that `ignore_checks` leaves to be judged."""
    runs = [run for run in all_runs if not matches_list(run.name, settings.ignore_checks)]
    ignored_suites = {run.suite for run in all_runs if run not in runs} - {None}
    checks = [
        check
        for check in reported
        if _is_required(check, protection, settings)
        or not (is_ignored(check.name, settings.ignore_checks) or check.suite in ignored_suites)
    ]
    return runs, checks


def requires_our_check(protection: Protection) -> bool:
    return any(required.name == CHECK_NAME for required in protection.checks)


def _is_required(check: Check, protection: Protection, settings: DeliverSettings) -> bool:
    """Say whether a check is required, and so can't be ignored.

    One part of a required matrix can still be ignored by its name.
    """
    if check.name in settings.checks or any(rule.name == check.name for rule in protection.checks):
        return True
    ignored = is_ignored(check.name, settings.ignore_checks)
    return any(
        covers(name, check.name) and (not ignored or is_ignored(name, settings.ignore_checks))
        for name in settings.checks
    )


def _stuck(runs: Sequence[WorkflowRun], reported: Sequence[Check], head: str) -> Iterator[Blocked]:
    """Yield a `Blocked` verdict for each workflow run that is stuck with no failed job to show.

    Such a run awaits a maintainer's approval, failed to start, or failed although no job did.
    """
    for run in runs:
        explained = any(has_failed(job.state) for job in jobs_of(run, reported))
        workflow = f"The workflow {code(run.name)}"
        if run.state == "action_required":
            yield Blocked(f"{workflow} awaits a maintainer's approval to run on {head}.", run.link)
        elif run.state == "startup_failure":
            yield Blocked(f"{workflow} failed to start on {head}. {_REMEDY}", run.link)
        elif has_failed(run.state) and not explained:
            yield Blocked(f"{workflow} ended as {code(run.state)} on {head}. {_REMEDY}", run.link)


def _running(checks: Sequence[Check], runs: Sequence[WorkflowRun]) -> dict[str, Time]:
    """Return the start time of each check and workflow run that is still running, by name."""
    pending = [check for check in checks if check.state == "pending"]
    running = {check.name: check.at for check in pending}
    for run in runs:  # A job behind `needs:` has no check run yet.
        if run.state == "pending" and not jobs_of(run, pending):
            running[run.name] = run.started_at
    return running


def _missing(
    checks: Sequence[Check], protection: Protection, settings: DeliverSettings
) -> list[str]:
    """Return the required names that have not reported.

    A name in the settings is met by a part of its matrix. One in GitHub's rules must match exactly.
    """
    of_settings = [n for n in settings.checks if not any(covers(n, c.name) for c in checks)]
    of_rules = [rule.name for rule in protection.checks if not _is_met(rule, checks)]
    return [name for name in (*of_settings, *of_rules) if name != CHECK_NAME]


def _is_met(required: Required, checks: Sequence[Check]) -> bool:
    apps = [check.app for check in checks if check.name == required.name]
    return any(required.app is None or app in (None, required.app) for app in apps)


def _skipped_for_draft(
    skipped: Sequence[Check],
    missing: Sequence[str],
    lacks_all: bool,
    workflows: Sequence[WorkflowRun],
    head: str,
) -> Blocked | None:
    """Block if a needed check was skipped during the draft, and no new run of it is coming.

    Leaving draft starts only the workflows that ask for that, which by default none does.
    """
    under_way = {run.workflow for run in workflows if run.state == "pending"}
    to_come = {run.suite for run in workflows if run.workflow in under_way}
    needed = [
        check.name
        for check in skipped
        if check.suite not in to_come
        and (lacks_all or any(covers(n, check.name) or covers(check.name, n) for n in missing))
    ]
    if not needed:
        return None
    return Blocked(
        f"CI skipped {names(needed)} on {head} while this was a draft, and leaving draft started "
        "no new run. Push a commit, even an empty one; delivery goes on by itself. To spare the "
        "next pull request this, add `ready_for_review` to the workflow's `pull_request` types."
    )


def _misnamed(
    missing: Sequence[str],
    reported: Sequence[Check],
    protection: Protection,
    settings: DeliverSettings,
    head: str,
) -> Blocked | None:
    """Block if CI has finished, and has reported a name much like one that is still awaited."""
    known = {*settings.checks, *(required.name for required in protection.checks)}
    others = [check.name for check in reported if not check.ours and check.name not in known]
    for name in missing:
        if alike := nearest(name, others):
            in_settings = name in settings.checks and not any(covers(name, n) for n in others)
            place = "`.github/autoloop.yml`" if in_settings else "the branch's protection"
            return Blocked(
                f"{code(name)} is required, but has not reported on {head}, and nothing is "
                f"running. The nearest that did: {names(alike)}. If the name is wrong, correct it "
                f"in {place}. Delivery goes on by itself, also if it reports after all."
            )
    return None


def _reported_instead(missing: Sequence[str], reported: Sequence[Check]) -> str | None:
    """List what CI did report. Nothing is running, so the awaited name may be wrong."""
    others = [check.name for check in reported if not check.ours and check.name not in missing]
    return f"Nothing is running, and CI has reported {names(others)}." if others else None


def _watched(checks: Sequence[Check]) -> str | None:
    """Choose the newest running check as the one whose pass wakes the delivery.

    All must pass, so this saves an observation for each check that passes before it.
    """
    running = [check for check in checks if check.state == "pending"]
    return code(max(running, key=lambda check: check.id).name) if len(running) > 1 else None


def _waiting(
    awaited: dict[str, Time], since: Time, head: str, settings: DeliverSettings, now: Time
) -> Waiting | Blocked:
    limit = settings.timeouts.checks
    deadlines = {name: max(since, began) + limit for name, began in awaited.items()}
    if late := [name for name, deadline in deadlines.items() if deadline <= now]:
        return Blocked(
            f"{names(late)} did not finish on {head} within {span(limit)}, the limit in "
            "`deliver.timeouts.checks`. If it is stuck, re-run it. "
            "Delivery goes on by itself once it passes."
        )
    reason = f"Waiting for {names(list(awaited))} on {head}."
    return Waiting(reason, on="progress", again_at=min(deadlines.values()))


def _last_check(waiting: Waiting, alone_since: Time, protection: Protection, now: Time) -> Waiting:
    """Handle a lone running check, which may be waiting for all others, autoloop's included.

    autoloop's check then ends as `neutral`. Where autoloop's check is required, `neutral` would let
    GitHub merge, so there the check is not created while the delivery waits.
    """
    if now < alone_since + _SECONDS_ALONE:
        return _no_later_than(waiting, alone_since + _SECONDS_ALONE)
    if requires_our_check(protection):
        advice = f"If it waits for all other checks, have it leave out `{CHECK_NAME}`."
        return replace(waiting, reason=f"{waiting.reason} {advice}")
    return replace(waiting, on="last_check")


def _no_later_than(waiting: Waiting, at: Time) -> Waiting:
    return replace(waiting, again_at=min(at, waiting.again_at or at))


def _passed(checks: Sequence[Check], head: str, settings: DeliverSettings) -> Verdict:
    if not checks and settings.checks_optional:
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
