"""Reads which checks fail on a base branch, for `deliver.hold_on_red`."""

from bot.features.delivery.checks import read_checks
from bot.features.delivery.parents import BASE_COMMITS_READ, read_parent
from bot.github.repo_api import RepoApi
from pipeline.delivery.check_observation import Check
from pipeline.delivery.holds import BaseResults, add_older_commit
from pipeline.delivery.observation import Protection
from pipeline.settings import DeliverSettings


async def read_red_checks(
    api: RepoApi, tip: str, protection: Protection, settings: DeliverSettings
) -> tuple[Check, ...]:
    """Return the checks whose latest result on the branch is a failure.

    A new commit doesn't make the branch green before its own checks have passed.
    """
    if not settings.hold_on_red:
        return ()
    results, sha = BaseResults(), tip
    for _ in range(BASE_COMMITS_READ):
        checks, workflows = await read_checks(api, sha)
        results = add_older_commit(results, checks, workflows, protection, settings)
        if results.is_complete or not (parent := await read_parent(api, sha)):
            break
        sha = parent
    return results.failed
