"""Collects what a reviewer is told of a pull request's earlier review, with people's replies."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.features.delivery.conversations import is_resolution
from bot.features.delivery.review_messages import finding_of
from bot.github import models
from bot.github.line_comments import LineComment
from bot.github.repo_api import RepoApi
from bot.store.store import Store
from bot.workspace.git import GitError, readable
from bot.workspace.mirror import Mirror
from kernel.text import Words
from pipeline.delivery.facts import Overridden
from pipeline.delivery.findings import (
    REVIEW_TAGS,
    FindingReply,
    Recalled,
    handed_on,
    may_override,
    overrides_of,
    reviews_in,
)
from pipeline.delivery.review import ReviewBrief

_FINDING_ID = re.compile(r"\bR[0-9]+-[0-9]+\b")


@dataclass(frozen=True)
class Memory:
    findings: Sequence[Recalled]
    changed_files: Sequence[str]
    """The pull request's files that differ from what the earlier review saw."""

    @property
    def data(self) -> dict[str, object]:
        """The keys that the memory adds to the data file."""
        return {
            "earlier_findings": [_described(recalled) for recalled in self.findings],
            "changed_since_review": self.changed_files,
        }


async def recall(
    store: Store, api: RepoApi, mirror: Mirror, brief: ReviewBrief, author: str, paths: list[str]
) -> Memory | None:
    """Return the memory for this review, or None if it is the pull request's first."""
    tags = (*REVIEW_TAGS, Overridden.tag)
    entries = await asyncio.to_thread(store.history, brief.item.subject, tags)
    history = [entry.fact for entry in entries]
    if not (reviews := list(reviews_in(history))):
        return None
    findings = handed_on(reviews[-1])
    said: dict[str, list[tuple[str, Words]]] = defaultdict(list)
    if findings:
        for finding, comment in await _read_replies(api, brief.item.number):
            said[finding].append((comment.user.login, comment.body))
    for earlier in findings:
        said[earlier.id] += ((fact.by, fact.reason) for fact in overrides_of(earlier.id, history))
    people = sorted({login for earlier in findings for login, _ in said[earlier.id]})
    may_settle = {
        login: may_override(login, author, brief.settings) and await api.can_write(login)
        for login in people
    }
    recalled = [
        Recalled(
            earlier,
            tuple(
                FindingReply(by=login, text=text, may_settle=may_settle[login])
                for login, text in said[earlier.id]
            ),
        )
        for earlier in findings
    ]
    return Memory(recalled, await _changed(mirror, reviews[-1].head, brief.head, paths))


async def _read_replies(api: RepoApi, number: int) -> list[tuple[str, models.IssueComment]]:
    """Return each reply with the id of the finding that it is about."""
    on_lines, plain = await asyncio.gather(
        api.pages(f"/pulls/{number}/comments", LineComment),
        api.pages(f"/issues/{number}/comments", models.IssueComment),
    )
    app_login = await api.github.login()
    replies = [*_in_threads(on_lines, app_login), *_naming_a_finding(plain, app_login)]
    return sorted(replies, key=lambda reply: reply[1].created_at)


def _in_threads(
    comments: Sequence[LineComment], app_login: str
) -> Iterator[tuple[str, models.IssueComment]]:
    ours = {comment.id: comment for comment in comments if comment.user.login == app_login}
    for comment in comments:
        first = ours.get(comment.in_reply_to_id or 0)
        is_news = not (comment.id in ours and is_resolution(comment.body))
        if first and is_news and (finding := finding_of(first.body)):
            yield finding, comment


def _naming_a_finding(
    comments: Sequence[models.IssueComment], app_login: str
) -> Iterator[tuple[str, models.IssueComment]]:
    """Yield each person's comment that names a finding's id, together with that id.

    A finding in a review's body has no thread, so such a comment is the only way to reply to it.
    """
    for comment in comments:
        if comment.user.login != app_login:
            yield from ((finding, comment) for finding in set(_FINDING_ID.findall(comment.body)))


async def _changed(mirror: Mirror, earlier_head: str, head: str, paths: list[str]) -> list[str]:
    try:
        names = await mirror.git.names(
            "diff", "--name-only", "--no-renames", "-z", earlier_head, head
        )
    except GitError:  # After a forced push, the mirror may lack the commit that was reviewed.
        return paths
    return sorted(set(map(readable, names)) & set(paths))


def _described(recalled: Recalled) -> dict[str, object]:
    earlier, finding = recalled.earlier, recalled.earlier.finding
    return {
        "id": earlier.id,
        "path": finding.path,
        "line": finding.line,
        "blocking": finding.blocking,
        "state": earlier.state or "open",
        "text": finding.text,
        "replies": [
            {"by": reply.by, "may_settle": reply.may_settle, "text": reply.text}
            for reply in recalled.replies
        ],
    }
