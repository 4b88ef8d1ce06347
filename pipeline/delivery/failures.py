"""Which checks have failed on a head, and which of those are the pull request's own doing."""

from kernel.records import Record
from pipeline.delivery.check_attempts import has_failed, jobs_of, latest_attempts
from pipeline.delivery.check_observation import Check, WorkflowRun
from pipeline.delivery.checks import not_ignored
from pipeline.delivery.observation import BeforeMerge
from pipeline.settings import DeliverSettings

FAULTS = ("failure", "timed_out", "error")
"""The states in which a check has found something wrong. A cancelled check has not."""


class Failures(Record):
    """What the checks that count on one head come to."""

    checks: tuple[Check, ...]
    runs: tuple[WorkflowRun, ...]
    on_base: frozenset[str]
    """The names of the failed checks that fail on the base branch too."""

    @property
    def failed(self) -> list[Check]:
        return [check for check in self.checks if has_failed(check.state)]

    @property
    def repairable(self) -> list[Check]:
        """The failed checks that a change to the pull request might mend."""
        faults = (check for check in self.failed if check.state in FAULTS)
        return [check for check in faults if check.name not in self.on_base]

    @property
    def running(self) -> list[str]:
        """The names of the checks, or else of the workflow runs, that have yet to end."""
        checks = [check.name for check in self.checks if check.state == "pending"]
        return checks or [run.name for run in self.runs if run.state == "pending"]

    def failed_in(self, run: WorkflowRun) -> list[Check]:
        return jobs_of(run, self.failed)


def find_failures(before: BeforeMerge, settings: DeliverSettings) -> Failures:
    all_runs, attempts = latest_attempts(before.workflows, before.checks)
    runs, checks = not_ignored(all_runs, attempts, before.protection, settings)
    failed = [check for check in checks if has_failed(check.state)]
    ignored = [check for check in attempts if has_failed(check.state) and check not in failed]
    # A run that has failed only by ignored jobs holds nothing.
    excused = [run for run in runs if has_failed(run.state) and jobs_of(run, ignored)]
    return Failures(
        checks=tuple(checks),
        runs=tuple(
            run for run in all_runs if jobs_of(run, failed) or (run in runs and run not in excused)
        ),
        on_base=frozenset(check.name for check in failed if check.name in before.failing_on_base),
    )
