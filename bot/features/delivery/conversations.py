"""Reads and resolves a pull request's review conversations, which only GraphQL can do.

A failure here does not hold up the delivery. GitHub enforces its own rule about conversations, and
names that rule when it refuses a merge.
"""

import logging
from typing import Generic, TypeVar

from pydantic import Field, ValidationError

from bot.errors import Failure
from bot.features.delivery.review_messages import finding_of
from bot.github import models
from bot.github.client import GitHub
from bot.github.models import Actor, ApiModel, login_of
from bot.github.own_comments import has_marker, marked
from bot.github.protection import read_branch
from bot.github.repo_api import RepoApi
from kernel.text import TextBuffer
from pipeline.delivery.conversations import Conversation, ResolveConversations
from pipeline.delivery.effects import Woken
from pipeline.delivery.findings import ResolveFixed
from pipeline.delivery.verdicts import commit

log = logging.getLogger(__name__)
Node = TypeVar("Node")

_MARKER = "resolved"
_LIST = """query($owner: String!, $name: String!, $number: Int!, $after: String) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      author { __typename login }
      reviewThreads(first: 100, after: $after) {
        pageInfo { hasNextPage endCursor }
        nodes {
          id
          isResolved
          comments(first: 100) {
            pageInfo { hasNextPage endCursor }
            nodes { author { __typename login } body url }
          }
        }
      }
    }
  }
}"""
_RESOLVE = "mutation($id: ID!) { resolveReviewThread(input: {threadId: $id}) { clientMutationId } }"
_REPLY = """mutation($id: ID!, $body: String!) {
  addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) {
    clientMutationId
  }
}"""


class _PageInfo(ApiModel):
    has_next_page: bool = Field(alias="hasNextPage")
    end_cursor: str | None = Field(alias="endCursor")


class _Page(ApiModel, Generic[Node]):
    info: _PageInfo = Field(alias="pageInfo")
    nodes: tuple[Node, ...]


class _Comment(ApiModel):
    author: Actor | None
    body: str
    url: str


class _Thread(ApiModel):
    id: str
    resolved: bool = Field(alias="isResolved")
    comments: _Page[_Comment]


class _Pull(ApiModel):
    author: Actor | None
    threads: _Page[_Thread] = Field(alias="reviewThreads")


async def read_unresolved(api: RepoApi, number: int) -> tuple[Conversation, ...]:
    """Return the unresolved conversations, or none if they can't be read."""
    owner, _, name = api.repo.name.partition("/")
    app_login, after = await api.github.login(), None
    found: list[Conversation] = []
    while True:
        try:
            data = await api.query(_LIST, owner=owner, name=name, number=number, after=after)
            pull = _Pull.model_validate(data["repository"]["pullRequest"])
        except (Failure, ValidationError) as error:
            log.warning("Can't read the conversations of %s#%s: %s", api.repo.name, number, error)
            return ()
        unresolved = (thread for thread in pull.threads.nodes if not thread.resolved)
        found += (_conversation(thread, app_login, login_of(pull.author)) for thread in unresolved)
        if not pull.threads.info.has_next_page:
            return tuple(found)
        after = pull.threads.info.end_cursor


def _conversation(thread: _Thread, app_login: str, pull_author: str) -> Conversation:
    first, *replies = thread.comments.nodes
    # Anybody may have written the replies that were not read, so such a thread is left to people.
    all_read = not thread.comments.info.has_next_page
    return Conversation(
        id=thread.id,
        link=first.url,
        ours=login_of(first.author) == app_login and all_read,
        joined_by=tuple(
            sorted({login_of(reply.author) for reply in replies} - {app_login, pull_author})
        ),
        reopened=any(
            login_of(comment.author) == app_login and is_resolution(comment.body)
            for comment in replies
        ),
        finding=finding_of(first.body),
    )


def is_resolution(body: str) -> bool:
    """Say whether a comment of autoloop's is the reply with which it resolved a conversation."""
    return has_marker(body, _MARKER)


async def resolve(github: GitHub, effect: ResolveConversations, texts: TextBuffer) -> Woken | None:
    """Resolve the conversations that the effect names, and reply in each with the reason."""
    api, number = github.repo(effect.item.repo), effect.item.number
    reply = f"Resolved, since the review no longer blocks: {effect.reason}"
    # `resolve_fixed` may have resolved some since the observation, and they need no second reply.
    still_open = [each.id for each in await read_unresolved(api, number) if each.id in effect.ids]
    try:
        for thread in still_open:
            await _resolve(api, thread, reply)
    except Failure as error:
        log.warning("Can't resolve a conversation of %s#%s: %s", api.repo.name, number, error)
        return None
    return Woken(number) if still_open else None


async def resolve_fixed(github: GitHub, effect: ResolveFixed, texts: TextBuffer) -> None:
    """Resolve the conversations of the findings that a review found fixed.

    One that somebody has reopened stays open. So does one that somebody has joined, if the base's
    rules want every conversation resolved: that person may count on it to hold the merge.
    """
    api, number = github.repo(effect.item.repo), effect.item.number
    fixed = [
        conversation
        for conversation in await read_unresolved(api, number)
        if conversation.ours
        and conversation.finding in effect.findings
        and not conversation.reopened
    ]
    if any(conversation.joined_by for conversation in fixed):
        pull = await api.get(f"/pulls/{number}", models.PullRequest)
        base = await read_branch(api, await api.describe(), pull.base.ref)
        if base.protection.conversations:
            fixed = [conversation for conversation in fixed if not conversation.joined_by]
    reply = f"Resolved, since the review of {commit(effect.head)} (R{effect.run}) found it fixed."
    for conversation in fixed:
        await _resolve(api, conversation.id, reply)


async def _resolve(api: RepoApi, thread: str, reply: str) -> None:
    await api.mutate(_RESOLVE, id=thread)
    # Reply after resolving. Then an open thread that has this reply must have been reopened by
    # somebody.
    await api.mutate(_REPLY, id=thread, body=marked(reply, _MARKER))
