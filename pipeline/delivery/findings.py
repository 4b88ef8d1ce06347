"""The review's memory: what became of the findings of a pull request's earlier reviews.

Each review hands on its own findings, and the earlier ones that are not fixed. The next reviewer is
shown those with the replies to them, and says of each whether it is fixed, open or settled. Its
word is taken for `fixed`, which it can see in the code. `settled` also needs a reply by somebody
who may override the review. A blocking finding that is neither still blocks.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from kernel.fields import Fields
from kernel.records import Effect, Fact, Record
from kernel.text import Words
from pipeline.delivery.facts import (
    EarlierFinding,
    FindingState,
    Overridden,
    Reviewed,
    ReviewedOnRequest,
    ReviewKept,
)
from pipeline.places import Item
from pipeline.settings import ReviewSettings

REVIEW_TAGS = (Reviewed.tag, ReviewKept.tag, ReviewedOnRequest.tag)
"""The tags of the facts that `reviews_in` reads."""

_STATES: tuple[FindingState, ...] = ("fixed", "settled", "open")
"""What a reviewer can say of a finding, from the most lenient to the strictest."""
_MOST_ANSWERS = 10_000
_MOST_HARMLESS = 100
"""How many findings that don't block are handed on. One that blocks is never forgotten."""


class FindingReply(Record):
    by: str
    text: Words
    may_settle: bool


class Recalled(Record):
    """An earlier finding as the next reviewer is shown it."""

    earlier: EarlierFinding
    replies: tuple[FindingReply, ...] = ()


class ResolveFixed(Effect, tag="delivery.resolve_fixed"):
    """Resolve the conversations that these findings started, since a review found them fixed."""

    attempts = 3

    item: Item
    findings: tuple[str, ...]
    run: int
    head: str

    @property
    def key(self) -> str:
        return f"fixed/{self.run}"

    @property
    def lane(self) -> str:
        """Use the lane of the other effect that resolves, so that no thread gets two replies."""
        return f"pull/{self.item.number}"


def finding_id(run: int, index: int) -> str:
    """Name a finding by the run that reported it and its place there, as in `R12-1`."""
    return f"R{run}-{index + 1}"


def may_override(login: str, author: str, settings: ReviewSettings) -> bool:
    """Say whether somebody who has write access may override the review of `author`'s change."""
    return settings.override == "writers" or login.casefold() != author.casefold()


def reviews_in(history: Iterable[Fact]) -> Iterator[Reviewed]:
    """Yield the reviews among a pull request's facts, each time that one came into force."""
    for fact in history:
        if isinstance(fact, Reviewed):
            yield fact
        elif isinstance(fact, ReviewKept | ReviewedOnRequest):
            yield fact.reviewed


def handed_on(reviewed: Reviewed) -> list[EarlierFinding]:
    """Return the findings that the review after this one is to be shown, oldest first."""
    review = reviewed.review
    findings = [each for each in review.earlier if each.state != "fixed"]
    findings += (
        EarlierFinding(id=finding_id(reviewed.run, index), finding=finding)
        for index, finding in enumerate(review.findings)
    )
    harmless = [each.id for each in findings if not each.blocks]
    forgotten = set(harmless[:-_MOST_HARMLESS])
    return [each for each in findings if each.id not in forgotten]


def overrides_of(finding: str, history: Sequence[Fact]) -> list[Overridden]:
    """Return the overrides of the reviews in which the finding with this id blocked."""
    overrides = [fact for fact in history if isinstance(fact, Overridden)]
    return [
        override
        for override in overrides
        if any(
            earlier.id == finding and earlier.blocks
            for reviewed in reviews_in(history)
            if reviewed.diff == override.diff
            for earlier in handed_on(reviewed)
        )
    ]


def read_earlier(
    review: Fields, recalled: Sequence[Recalled], blocks: bool
) -> tuple[EarlierFinding, ...]:
    """Read from a receipt what became of each earlier finding, or raise `Invalid`.

    A receipt without `earlier` comes from a reviewer that has no memory, so its own verdict and
    findings decide. `blocks` is that decision: a pass closes the earlier findings, and a block
    leaves them for the next review to judge.
    """
    if "earlier" not in review:
        return tuple(
            each.earlier if each.earlier.state == "settled" else replace(each.earlier, state=None)
            for each in recalled
            if blocks or not each.earlier.finding.blocking or each.earlier.state == "settled"
        )
    said: dict[str, FindingState] = {}
    for answer in review.parts("earlier", _MOST_ANSWERS):
        name, state = str(answer.raw("id")).strip().upper(), answer.word("state", _STATES)
        said[name] = max(state, said.get(name, state), key=_STATES.index)
    return tuple(
        replace(each.earlier, state=_state(each, said.get(each.earlier.id))) for each in recalled
    )


def _state(recalled: Recalled, said: FindingState | None) -> FindingState:
    was_settled = recalled.earlier.state == "settled"
    if said is None:
        return "settled" if was_settled else "open"
    if said == "settled" and not (was_settled or any(r.may_settle for r in recalled.replies)):
        return "open"
    return said
