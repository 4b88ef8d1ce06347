"""Adds up deliveries into the figures of a report, in constant memory."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from pipeline.delivery.outcome import Outcome


class Durations:
    """Counts durations by their first three digits, which keeps a percentile within 0.5%."""

    def __init__(self) -> None:
        self._counts: Counter[int] = Counter()

    def add(self, seconds: float) -> None:
        self._counts[round(float(f"{seconds:.3g}"))] += 1

    def percentile(self, percent: int) -> int | None:
        """Return the shortest duration that at least this share of all stayed within."""
        total, counted = self._counts.total(), 0
        for seconds in sorted(self._counts):
            counted += self._counts[seconds]
            if counted * 100 >= total * percent:
                return seconds
        return None


@dataclass
class Tally:
    statuses: Counter[str] = field(default_factory=Counter)
    proven_live: int = 0
    taken_back: int = 0
    failures: int = 0
    needed_nobody: int = 0
    lead_times: Durations = field(default_factory=Durations)
    restore_times: Durations = field(default_factory=Durations)
    flaky_checks: int = 0
    runs: int = 0
    unpriced_runs: int = 0
    usd: float | None = None

    def add(
        self, *, status: str, live: bool, taken_back: bool, seconds: float, outcome: Outcome
    ) -> None:
        """Count one finished delivery. `seconds` is the time from its request to its end."""
        self.statuses[status] += 1
        self.proven_live += live
        self.taken_back += taken_back
        self.failures += outcome.failed
        if outcome.seconds_to_restore is not None:
            self.restore_times.add(outcome.seconds_to_restore)
        if status == "delivered":
            self.lead_times.add(seconds)
            self.needed_nobody += outcome.needed_nobody

    def view(self, *, with_cost: bool) -> dict[str, Any]:
        """Return the figures. One that nothing was measured for is None, and never zero."""
        delivered, failed = self.statuses["delivered"], self.statuses["failed"]
        cost = {
            "runs": self.runs,
            "usd": None if self.runs and self.usd is None else round(self.usd or 0, 4),
            "runs_of_unknown_cost": self.unpriced_runs,
        }
        return {
            "delivered": delivered,
            "proven_live": self.proven_live,
            "failed": failed,
            "withdrawn": self.statuses["withdrawn"],
            "taken_back": self.taken_back,
            "lead_time_median_seconds": self.lead_times.percentile(50),
            "lead_time_p90_seconds": self.lead_times.percentile(90),
            "failure_rate": _share(self.failures, delivered + failed),
            "time_to_restore_median_seconds": self.restore_times.percentile(50),
            "needed_nobody": _share(self.needed_nobody, delivered),
            "flaky_checks": self.flaky_checks,
            **(cost if with_cost else dict.fromkeys(cost)),
        }


def _share(part: int, whole: int) -> float | None:
    return round(part / whole, 4) if whole else None
