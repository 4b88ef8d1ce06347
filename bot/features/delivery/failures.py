"""The reads that follow a failed check: whether it fails on the base too, and what it printed."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from bot.features.delivery.checks import read_checks
from bot.features.delivery.parents import BASE_COMMITS_READ, read_parent
from bot.github.client import GitHub
from bot.github.job_logs import read_logs
from bot.github.repo_api import RepoApi
from kernel.text import TextBuffer
from pipeline.delivery.check_attempts import latest_attempts
from pipeline.delivery.check_observation import Check
from pipeline.delivery.failures import FAULTS, find_failures
from pipeline.delivery.observation import BeforeMerge
from pipeline.delivery.repair_messages import FetchLogs, LogsFetched
from pipeline.repairs import FailedCheck
from pipeline.settings import DeliverSettings


async def compare_with_base(
    api: RepoApi, before: BeforeMerge, settings: DeliverSettings
) -> BeforeMerge:
    """Fill in `failing_on_base`. Nothing is read unless a check has failed."""
    failed = {check.name for check in find_failures(before, settings).failed}
    return replace(before, failing_on_base=await _failing_on(api, before.base_sha, failed))


async def fetch_logs(github: GitHub, effect: FetchLogs, texts: TextBuffer) -> LogsFetched:
    api = github.repo(effect.start.pull.repo)
    return LogsFetched(effect.start, await describe_failures(api, effect.checks, texts))


async def describe_failures(
    api: RepoApi, checks: Sequence[Check], texts: TextBuffer
) -> tuple[FailedCheck, ...]:
    """Return the failed checks with their logs, as a repair gets them."""
    return tuple(
        FailedCheck(name=texts.put(check.name), log=texts.put(log))
        for check, log in zip(checks, await read_logs(api, checks), strict=True)
    )


async def _failing_on(api: RepoApi, tip: str, names: Collection[str]) -> tuple[str, ...]:
    """Return those of the checks whose latest result on the branch is a failure.

    Just after a merge the tip has no results yet, so the commits before it are asked in turn.
    """
    unknown, failing, sha = set(names), set[str](), tip
    for _ in range(BASE_COMMITS_READ):
        if not unknown:
            break
        checks, workflows = await read_checks(api, sha)
        _, latest = latest_attempts(workflows, checks)
        failing |= unknown & {check.name for check in latest if check.state in FAULTS}
        unknown -= failing | {check.name for check in latest if check.state == "success"}
        if unknown:
            if (parent := await read_parent(api, sha)) is None:
                break
            sha = parent
    return tuple(sorted(failing))
