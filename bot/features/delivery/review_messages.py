"""Words a review as it is posted on the pull request."""

import re
from collections.abc import Iterable, Sequence

from bot.features.comments.messages import block, line
from kernel.text import Read
from pipeline.delivery.facts import EarlierFinding, Finding, Reviewed
from pipeline.delivery.findings import finding_id
from pipeline.delivery.verdicts import code, commit

_LONGEST_FINDING = 21_000
_HEADING = re.compile(r"\*\*Blocking\*\* \(`(R[0-9]+-[0-9]+)`\)")


def review_body(reviewed: Reviewed, findings: Iterable[Finding], read: Read) -> str:
    """Word the body of a review. `findings` are those that are not posted as line comments."""
    review = reviewed.review
    verdict = "blocks" if review.blocks else "passes"
    parts = [
        f"**{code(reviewed.agent)} {verdict} {commit(reviewed.head)}** (R{reviewed.run}). "
        + line(reviewed.conclusion, read),
        block(review.summary, read) if review.summary else "",
        _earlier_states(review.earlier),
    ]
    for earlier in review.earlier:
        if earlier.blocks and earlier.state == "open":
            finding = earlier.finding
            parts.append(finding_text(finding, read, _place(finding, read), earlier.id))
    ids = {
        finding: finding_id(reviewed.run, index) for index, finding in enumerate(review.findings)
    }
    for finding in sorted(findings, key=lambda finding: not finding.blocking):
        parts.append(finding_text(finding, read, _place(finding, read), ids.get(finding)))
    return "\n\n".join(filter(None, parts))


def finding_text(finding: Finding, read: Read, place: str = "", id: str | None = None) -> str:
    kind = "Blocking" if finding.blocking else "Suggestion"
    name = f" (`{id}`)" if id else ""
    return f"**{kind}**{place}{name}\n\n{block(finding.text, read, _LONGEST_FINDING)}"


def finding_of(body: str) -> str | None:
    """Return the id of the finding that autoloop's comment on a line reports."""
    return found[1] if (found := _HEADING.match(body)) else None


def _place(finding: Finding, read: Read) -> str:
    at = f":{finding.line}" if finding.line else ""
    return f" at {code(read(finding.path) + at, 200)}" if finding.path else ""


def _earlier_states(earlier: Sequence[EarlierFinding]) -> str:
    headings = {"fixed": "Fixed", "settled": "Settled by a reply", "open": "Still open"}
    return " ".join(
        f"{heading}: {', '.join(ids)}."
        for state, heading in headings.items()
        if (ids := [f"`{each.id}`" for each in earlier if each.state == state])
    )
