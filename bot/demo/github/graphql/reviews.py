"""Reviews, their threads and the threads' comments, as GraphQL shows them."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TypeVar

from bot.demo.github.clock import stamp
from bot.demo.github.messages import Json, Refusal
from bot.demo.github.pulls import PullRequest
from bot.demo.github.review_threads import ReviewThread
from bot.demo.github.reviews import Review

Item = TypeVar("Item")


def connection(items: Sequence[Item], shape: Callable[[Item], Json]) -> Callable[..., Json]:
    """Return the resolver of a field that is paged. A cursor is the number of items before it."""

    def page(_info: object, first: int | None = None, after: str | None = None) -> Json:
        if first is None or not 0 <= first <= 100:
            raise Refusal(422, "A connection needs `first`, which is at most 100.")
        start = int(after or 0)
        shown = items[start : start + first]
        end = start + len(shown)
        return {
            "nodes": [shape(item) for item in shown],
            "pageInfo": {"hasNextPage": end < len(items), "endCursor": str(end) if shown else None},
        }

    return page


def actor_node(login: str) -> Json:
    """Return an account's node. Unlike in REST, a bot's login has no `[bot]` suffix."""
    kind = "Bot" if login.endswith("[bot]") else "User"
    return {"__typename": kind, "login": login.removesuffix("[bot]")}


def text_fields(body: str, last_edit: tuple[str, int] | None) -> Json:
    """Return the fields of GraphQL's `Comment` interface. `last_edit` is a login and a time."""
    if last_edit is None:
        return {"body": body, "editor": None, "lastEditedAt": None}
    by, at = last_edit
    return {"body": body, "editor": actor_node(by), "lastEditedAt": stamp(at)}


def review_node(review: Review) -> Json:
    node_id = f"PRR_{review.id}"
    text = text_fields(review.body, review.last_edits.get(node_id))
    return {"__typename": "PullRequestReview", "id": node_id, **text}


def comment_node(pull: PullRequest, comment: Json) -> Json:
    [review] = (review for review in pull.reviews if review.id == comment["pull_request_review_id"])
    return {
        "__typename": "PullRequestReviewComment",
        "id": comment["node_id"],
        "author": actor_node(comment["user"]["login"]),
        **text_fields(comment["body"], review.last_edits.get(comment["node_id"])),
        "url": comment["html_url"],
    }


def thread_node(thread: ReviewThread) -> Json:
    return {
        "id": thread.node_id,
        "isResolved": thread.resolved,
        "comments": connection(thread.comments, partial(comment_node, thread.pull)),
    }


def written_nodes(review: Review) -> list[Json]:
    """Return the review itself, and each of its comments."""
    return [
        review_node(review),
        *(comment_node(review.pull, comment) for comment in review.comments),
    ]
