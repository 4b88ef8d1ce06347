"""What holds merges into a whole branch for a while: a freeze, and a base whose checks fail.

A delivery keeps its place in the line under either. An urgent delivery passes both, and so does the
revert of a failed one.
"""

from collections.abc import Sequence

from kernel.records import Record
from pipeline.delivery.check_attempts import latest_attempts
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.checks import not_ignored
from pipeline.delivery.failures import FAULTS
from pipeline.delivery.observation import Freeze, Protection
from pipeline.delivery.verdicts import Blocked, Waiting, code, names
from pipeline.settings import DeliverSettings

_TESTS_A_COMMIT = ("push", "merge_group")
_SAYS_NOTHING_YET = ("pending", "cancelled", "stale")


class BaseResults(Record):
    """What the checks of a branch's latest commits come to, read from the tip backwards."""

    passed: frozenset[str] = frozenset()
    failed: tuple[Check, ...] = ()
    is_complete: bool = False
    """Whether a commit was reached on which every check has ended, so that no older one matters."""


def add_older_commit(
    results: BaseResults,
    checks: Sequence[Check],
    workflows: Sequence[WorkflowRun],
    protection: Protection,
    settings: DeliverSettings,
) -> BaseResults:
    """Take in the checks of the next older commit. A newer result of the same check stands.

    GitHub files a run that a schedule, a comment or Dependabot started under the branch's tip,
    although it doesn't test that commit. Such runs are left out.
    """
    all_runs, attempts = latest_attempts(workflows, checks)
    runs, counted = not_ignored(all_runs, attempts, protection, settings)
    unrelated = {run.suite for run in workflows if run.event not in _TESTS_A_COMMIT} - {None}
    counted = [check for check in counted if check.suite not in unrelated and not check.ours]
    states = [check.state for check in counted]
    states += [run.state for run in runs if run.event in _TESTS_A_COMMIT]
    failed = (check for check in counted if check.state in FAULTS)
    return BaseResults(
        passed=results.passed | {check.name for check in counted if check.state == "success"},
        failed=(*results.failed, *(check for check in failed if check.name not in results.passed)),
        is_complete=bool(states) and not any(state in _SAYS_NOTHING_YET for state in states),
    )


def judge_freeze(freeze: Freeze | None) -> Waiting | None:
    if freeze is None:
        return None
    until = f"until {freeze.ends}" if freeze.ends else "with no end in sight"
    reason = f": {code(freeze.reason, 200)}" if freeze.reason else ""
    return Waiting(
        f"Merges are frozen {until}{reason}. It goes on by itself afterwards. "
        "If it can't wait, write `/autoloop deliver urgent`.",
        on="freeze",
        again_at=freeze.until,
    )


def judge_red_base(failed: Sequence[Check], base: str) -> Blocked | None:
    if not failed:
        return None
    return Blocked(
        f"{code(base)} is red: {names([check.name for check in failed])} failed there. "
        "This goes on by itself once that passes. "
        "If it is the fix, write `/autoloop deliver urgent`.",
        link=failed[0].link,
        on="red_base",
    )
