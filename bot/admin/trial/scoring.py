"""Compares a reviewer's verdicts with the labels of the sample pull requests."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from bot.admin.trial.samples import Sample
from kernel.text import Read
from pipeline.delivery.facts import Finding, Review

NEARBY_LINES = 5

Grade = Literal["caught", "blocked elsewhere", "missed", "passed", "blocked wrongly", "no verdict"]


@dataclass(frozen=True, kw_only=True)
class Score:
    sample: Sample
    grade: Grade
    said: str
    """The finding or the conclusion that the grade rests on, or why there is no verdict."""
    usd: float | None
    """None if a turn reported no cost."""


def grade(sample: Sample, review: Review, read: Read) -> tuple[Grade, Finding | None]:
    """Return the grade, and the finding that it rests on.

    A fault counts as caught only if a blocking finding is at its place. Otherwise a reviewer that
    blocks everything would catch every fault.
    """
    first = next(iter(review.blocking_findings), None)
    if sample.fault is None:
        return ("blocked wrongly", first) if review.blocks else ("passed", None)
    at_fault = [finding for finding in review.findings if _is_at_fault(sample, finding, read)]
    if blocking := [finding for finding in at_fault if finding.blocking]:
        return "caught", blocking[0]
    return ("blocked elsewhere", first) if review.blocks else ("missed", next(iter(at_fault), None))


def _is_at_fault(sample: Sample, finding: Finding, read: Read) -> bool:
    named = read(finding.path or "").removeprefix("./")
    return finding.line is not None and any(
        named == path and abs(finding.line - line) <= NEARBY_LINES for path, line in sample.places
    )


def summary(scores: Sequence[Score]) -> str:
    grades = Counter(score.grade for score in scores)
    faulty = sum(score.sample.fault is not None for score in scores)
    lines = [
        f"Faults: {grades['caught']} of {faulty} caught, {grades['missed']} missed, "
        f"{grades['blocked elsewhere']} blocked with no finding at the fault.",
        f"Clean pull requests: {grades['passed']} of {len(scores) - faulty} passed, "
        f"{grades['blocked wrongly']} blocked wrongly.",
    ]
    if grades["no verdict"]:
        lines.append(f"No verdict: {grades['no verdict']}. A delivery would have waited for one.")
    return "\n".join([*lines, _cost(scores)])


def _cost(scores: Sequence[Score]) -> str:
    known = [score.usd for score in scores if score.usd is not None]
    if not known:
        return "Cost: unknown, since the agent reported none."
    unknown = len(scores) - len(known)
    rest = f" That of the other {unknown} is unknown." if unknown else ""
    return f"Cost: ${sum(known):.2f} for {len(known)} reviews.{rest}"
