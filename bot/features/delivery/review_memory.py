"""Collects what a reviewer is told of a pull request's earlier review, with people's replies."""

import asyncio
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from bot.features.delivery.conversations import is_resolution
from bot.features.delivery.review_messages import finding_of
from bot.github import models
from bot.github.comments import is_authors_own
from bot.github.line_comments import LineComment
from bot.github.repo_api import RepoApi
from bot.store.store import Store
from bot.workspace.git import GitError, readable
from bot.workspace.mirror import Mirror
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


@dataclass(frozen=True)
class _Reply:
    finding: str
    comment: models.IssueComment
    thread: models.IssueComment | None = None
    """The first comment of its thread, whose text says which finding that is."""

    async def is_authentic(self, api: RepoApi) -> bool:
        """Say whether the reply and the finding above it are as their own authors left them."""
        if self.thread and not await is_authors_own(api, self.thread):
            return False
        return await is_authors_own(api, self.comment)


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
    replies = await _read_replies(api, brief.item.number) if findings else []
    ids = {earlier.id for earlier in findings}
    people = {reply.comment.user.login for reply in replies if reply.finding in ids}
    people |= {fact.by for fact in history if isinstance(fact, Overridden)}
    may_settle = {
        login: may_override(login, author, brief.settings) and await api.can_write(login)
        for login in sorted(people)
    }
    recalled = []
    for earlier in findings:
        said = []
        for reply in (each for each in replies if each.finding == earlier.id):
            by = reply.comment.user.login
            counts = may_settle[by] and await reply.is_authentic(api)
            said.append(FindingReply(by=by, text=reply.comment.body, may_settle=counts))
        for override in overrides_of(earlier.id, history):
            counts = may_settle[override.by]
            said.append(FindingReply(by=override.by, text=override.reason, may_settle=counts))
        recalled.append(Recalled(earlier, tuple(said)))
    return Memory(recalled, await _changed(mirror, reviews[-1].head, brief.head, paths))


async def _read_replies(api: RepoApi, number: int) -> list[_Reply]:
    """Return the replies to all findings, oldest first."""
    on_lines, plain = await asyncio.gather(
        api.pages(f"/pulls/{number}/comments", LineComment),
        api.pages(f"/issues/{number}/comments", models.IssueComment),
    )
    app_login = await api.github.login()
    replies = [*_in_threads(on_lines, app_login), *_naming_a_finding(plain, app_login)]
    return sorted(replies, key=lambda reply: reply.comment.created_at)


def _in_threads(comments: Sequence[LineComment], app_login: str) -> Iterator[_Reply]:
    ours = {comment.id: comment for comment in comments if comment.user.login == app_login}
    for comment in comments:
        first = ours.get(comment.in_reply_to_id or 0)
        is_news = not (comment.id in ours and is_resolution(comment.body))
        if first and is_news and (finding := finding_of(first.body)):
            yield _Reply(finding, comment, thread=first)


def _naming_a_finding(comments: Sequence[models.IssueComment], app_login: str) -> Iterator[_Reply]:
    """Yield each person's comment that names a finding's id, once for each id.

    A finding in a review's body has no thread, so such a comment is the only way to reply to it.
    """
    for comment in comments:
        if comment.user.login != app_login:
            yield from (_Reply(name, comment) for name in set(_FINDING_ID.findall(comment.body)))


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
