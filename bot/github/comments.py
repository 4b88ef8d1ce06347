"""Reads what people write on a pull request: plain comments, reviews and line comments.

GitHub keeps the three apart, each with its own routes, webhooks and series of ids. A line comment
always belongs to a review, and others see it only once that review is submitted.
"""

import asyncio
from dataclasses import dataclass
from typing import assert_never

from pydantic import Field

from bot.github import models
from bot.github.errors import Refused
from bot.github.repo_api import RepoApi
from bot.timestamps import iso
from kernel.records import Time
from pipeline.comments.records import Comment, CommentKind

_LAST_EDIT = "query($id: ID!) { node(id: $id) { ... on Comment { lastEditedAt } } }"
_LAST_EDITOR = """query($id: ID!) {
  node(id: $id) { ... on Comment { body lastEditedAt editor { __typename login } } }
}"""
_THUMBS_UP = """mutation($id: ID!) {
  addReaction(input: {subjectId: $id, content: THUMBS_UP}) { clientMutationId }
}"""


class _LastEdit(models.ApiModel):
    at: models.Moment | None = Field(alias="lastEditedAt")


class _LastEditor(_LastEdit):
    body: str
    editor: models.Actor | None


@dataclass(frozen=True)
class Posted:
    """A plain comment, the body of a review, or a line comment."""

    kind: CommentKind
    id: int
    user: models.User
    body: str
    at: Time
    """When others could first see it."""
    edited: bool = False
    """REST tells this only of a plain comment. For the other kinds, call `was_edited`."""
    node_id: str = ""
    drafted_at: Time | None = None
    commit: str | None = None


def from_comment(comment: models.IssueComment) -> Posted:
    return Posted(
        kind="comment",
        id=comment.id,
        user=comment.user,
        body=comment.body,
        at=comment.created_at,
        edited=comment.updated_at > comment.created_at,
    )


def from_review(review: models.Review) -> Posted:
    return Posted(
        kind="review",
        id=review.id,
        user=review.user,
        body=review.body or "",
        at=review.submitted_at or 0,
        node_id=review.node_id,
        commit=review.commit_id,
    )


def from_line_comment(comment: models.IssueComment, submitted_at: Time) -> Posted:
    return Posted(
        kind="line",
        id=comment.id,
        user=comment.user,
        body=comment.body,
        at=submitted_at,
        node_id=comment.node_id,
        drafted_at=comment.created_at,
    )


async def comments_since(api: RepoApi, number: int, since: Time) -> list[Posted]:
    """Return all that was posted on a pull request from that second on, oldest first.

    Older plain comments that were edited since then are included.
    """
    comments, (reviews, on_lines) = await asyncio.gather(
        api.pages(f"/issues/{number}/comments", models.IssueComment, since=iso(since)),
        reviews_since(api, number, since),
    )
    posted = [*map(from_comment, comments), *map(from_review, reviews)]
    posted += (from_line_comment(comment, at) for comment, at in on_lines)
    return sorted(posted, key=lambda text: (text.at, text.id))


async def reviews_since(
    api: RepoApi, number: int, since: Time
) -> tuple[list[models.Review], list[tuple[models.IssueComment, Time]]]:
    """Return the reviews submitted at or after `since`, and their comments on lines of code.

    Each comment is paired with the time at which its review was submitted.
    """
    listed = await api.pages(f"/pulls/{number}/reviews", models.Review)
    times: dict[int | None, Time] = {
        review.id: review.submitted_at
        for review in listed
        if review.submitted_at is not None and review.submitted_at >= int(since)
    }
    reviews = [review for review in listed if review.id in times]
    if all(review.user.is_bot for review in reviews):
        return reviews, []  # A bot gives no commands, and our own review is the usual case.
    comments = await api.pages(f"/pulls/{number}/comments", models.IssueComment)
    on_lines = [
        (comment, times[comment.pull_request_review_id])
        for comment in comments
        if comment.pull_request_review_id in times
    ]
    return reviews, on_lines


async def was_edited(api: RepoApi, comment: Comment) -> bool:
    """Say whether a review or a line comment was edited after others could see it.

    This asks GraphQL. REST gives no time of edit for a review, and a line comment's `updated_at`
    changes even without an edit.
    """
    found = await api.query(_LAST_EDIT, id=comment.node_id)
    edited_at = _LastEdit.model_validate(found["node"]).at
    return edited_at is not None and edited_at > comment.at


async def is_authors_own(api: RepoApi, comment: models.IssueComment) -> bool:
    """Say whether the comment's text, as REST gave it, was last saved by its author.

    Any writer can edit anybody's comment, and REST still names the author (cli/cli#7892). Only
    GraphQL names the editor, and gives none whose account is deleted.
    """
    found = await api.query(_LAST_EDITOR, id=comment.node_id)
    now = _LastEditor.model_validate(found["node"])
    if now.at is None:
        return True
    return now.body == comment.body and models.login_of(now.editor) == comment.user.login


async def give_thumbs_up(api: RepoApi, comment: Comment) -> None:
    match comment.kind:
        case "review":  # REST has no reactions to a review.
            await api.mutate(_THUMBS_UP, id=comment.node_id)
            return
        case "comment":
            path = f"/issues/comments/{comment.id}"
        case "line":
            path = f"/pulls/comments/{comment.id}"
        case _:
            assert_never(comment.kind)
    try:
        await api.write("POST", f"{path}/reactions", {"content": "+1"})
    except Refused as refusal:
        if refusal.status != 404:  # The comment was deleted.
            raise
