"""`Depends-On` lines in a description, which hold a merge until other changes are live.

A dependency is named as `owner/repo#12`, in lower case. The delivery remembers each that it has
seen since its request, because the author can edit the description and need not be a writer.
"""

import re
from collections.abc import Collection, Iterable, Sequence
from typing import Literal, assert_never

from kernel.records import Record, Time
from pipeline.comments.quoting import Place, read_lines
from pipeline.delivery.facts import DependenciesRemoved
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Blocked, Verdict, Waiting

MOST_DEPENDENCIES = 20
UNREADABLE = "?"
"""Stands in for the names of a line that can't be read, so that such a line holds the merge too."""

_SECONDS_WHILE_SETTLING = 10
_GO_ON_BY_THEMSELVES = ("open", "unproven", "settling", "hidden")
_LINE = re.compile(r"\s*(?:[-+*] +(?:\[[ x]\] +)?)?[*_]*depends-on[*_ ]*:[*_]*(.*)", re.DOTALL)
_MARKDOWN_LINK = re.compile(r"\[[^\[\]]*\]\(([^()\s]*)\)")
_REPOSITORY = r"[a-z0-9_-]{1,100}/(?!\.\.?[/#])[a-z0-9_.-]{1,100}"
_NUMBER = r"([1-9][0-9]{0,8})"
_NOTHING = ("", "-", "none", "nothing", "n/a")

Standing = Literal[
    "met",
    "open",
    "unproven",
    "settling",
    "hidden",
    "closed",
    "failed",
    "taken_back",
    "missing",
    "foreign",
    "unreadable",
]
"""`settling` is live, but not yet for long enough. `hidden` is whatever a public pull request may
not learn more of: a change in a private repository, or in one that doesn't exist."""


class Dependency(Record):
    """What was observed of one change that a pull request depends on."""

    name: str
    standing: Standing
    cycle: tuple[str, ...] = ()
    """The pull requests that wait for each other, if it leads to any. The first is also last."""
    is_described: bool = True
    """False if the description no longer names it."""


def read_names(description: str, repository: str, host: str) -> tuple[str, ...]:
    """Return the dependencies that a description names, outside quotes, code and HTML comments.

    `#12` means a pull request of `repository`, and a link must lead to `host`.
    """
    if "depends-on" not in description.lower():
        return ()
    names = []
    for line in read_lines(description):
        found = _LINE.fullmatch(line.words.lower())
        if found and line.place in (Place.PROSE, Place.UNDER_QUOTE):
            names += _names_in(found[1], repository.lower(), host.lower())
    unique = tuple(dict.fromkeys(names))
    return unique if len(unique) <= MOST_DEPENDENCIES else (UNREADABLE,)


def _names_in(text: str, repository: str, host: str) -> list[str]:
    """Read the rest of a line. Words may follow the first name, as in "#12 (the new API)"."""
    if text.strip().rstrip(".") in _NOTHING:
        return []
    names = []
    for word in re.findall(r"[^\s,;<>`()]+", _MARKDOWN_LINK.sub(r" \1 ", text)):
        word = word.rstrip(".")
        link = rf"https?://(?:www\.)?{re.escape(host)}/({_REPOSITORY})/pull/{_NUMBER}(?:[/?#].*)?"
        if found := re.fullmatch(rf"({_REPOSITORY})?#{_NUMBER}", word) or re.fullmatch(link, word):
            names.append(f"{found[1] or repository}#{found[2]}")
        elif "#" in word or "://" in word:
            names.append(UNREADABLE)
    return names or [UNREADABLE]


def still_required(
    described: Sequence[str],
    bound: Sequence[str],
    removals: Iterable[DependenciesRemoved],
    writers: Collection[str],
    author: str,
) -> tuple[str, ...]:
    """Return what holds the merge: the described dependencies, and those that no writer removed.

    `removals` are the edits since the request, oldest first. If none explains why a name is gone,
    its webhook was lost. Then the author is the one person who could have done it without write
    access.
    """
    removed_by = {name: removal.by for removal in removals for name in removal.names}
    kept = [name for name in (*bound, *removed_by) if removed_by.get(name, author) not in writers]
    return tuple(dict.fromkeys((*described, *kept)))


def standing_of(delivery: Delivery) -> Standing:
    """Say how far a merged pull request's delivery has come, for one that depends on it.

    Nobody waits for a target with `holds_line: false` once another has proven the change.
    """
    if delivery.ended or delivery.failure:
        return "met" if delivery.status == "delivered" else "failed"
    targets = delivery.targets.values()
    is_proven = any(progress.done and progress.proven for progress in targets)
    is_awaited = any(progress.holds_line and not progress.done for progress in targets)
    return "met" if is_proven and not is_awaited else "unproven"


def judge_dependencies(dependencies: Iterable[Dependency], now: Time) -> Verdict | None:
    """Return a block if any dependency causes one, else a wait, or None if all are met."""
    verdicts = [verdict for each in dependencies if (verdict := _judge(each, now))]
    return min(verdicts, key=lambda verdict: not isinstance(verdict, Blocked), default=None)


def _judge(dependency: Dependency, now: Time) -> Verdict | None:
    cause = _describe(dependency.name, dependency.standing)
    if dependency.cycle:
        cause = f"These pull requests wait for each other: {' → '.join(dependency.cycle)}."
    if cause is None:
        return None
    is_blocked = bool(dependency.cycle) or dependency.standing not in _GO_ON_BY_THEMSELVES
    if not dependency.is_described:
        cause += (
            " That `Depends-On` line is gone, but only somebody with write access can drop it, "
            "by asking for the delivery again."
        )
    elif is_blocked:
        cause += " Somebody with write access can remove that `Depends-On` line."
    if is_blocked:
        return Blocked(cause, on="dependency")
    again_at = now + _SECONDS_WHILE_SETTLING if dependency.standing == "settling" else None
    return Waiting(cause, on="dependency", again_at=again_at)


def _describe(name: str, standing: Standing) -> str | None:
    """Say why a dependency holds the merge, or return None if it is met."""
    depends = f"It depends on {name}"
    match standing:
        case "met":
            return None
        case "open":
            return f"{depends}, which is not merged yet."
        case "unproven" | "settling":
            return f"{depends}, which is merged, but not live yet."
        case "hidden":
            return f"{depends}, and waits for it."
        case "closed":
            return f"{depends}, which was closed without being merged."
        case "failed":
            return f"{depends}, whose delivery has failed."
        case "taken_back":
            return f"{depends}, which was reverted or rolled back."
        case "missing":
            return f"{depends}, and there is no such pull request."
        case "foreign":
            return f"{depends}, which is outside this installation of the App."
        case "unreadable":
            return (
                "A `Depends-On` line can't be read. It must name pull requests as `OWNER/REPO#12` "
                f"or by their links, and there may be at most {MOST_DEPENDENCIES}."
            )
        case _:
            assert_never(standing)
