"""The objects that a query selects from, and the ways to find one.

Each is a dictionary by GraphQL's field names. A field that takes arguments, or leads back to its
parent, is a function, which graphql-core calls with the request's info and those arguments.
A `Refusal` that one raises becomes an entry in the answer's `errors`.
"""

from bot.demo.github import rules
from bot.demo.github.clock import stamp
from bot.demo.github.graphql.reviews import (
    actor_node,
    connection,
    text_fields,
    thread_node,
    written_nodes,
)
from bot.demo.github.messages import Json, Refusal
from bot.demo.github.pulls import PullRequest
from bot.demo.github.repository import Repo
from bot.demo.github.review_threads import ReviewThread
from bot.demo.github.reviews import Review
from bot.demo.github.routes.call import Call
from bot.demo.github.routes.table import FORBIDDEN


def require(call: Call, level: str, *permissions: str) -> None:
    """Refuse unless the token holds every one of these permissions."""
    if not all(call.token.may(name, level) for name in permissions):
        raise Refusal(403, FORBIDDEN)


def unknown_node(node_id: str) -> Refusal:
    return Refusal(404, f"Could not resolve to a node with the global id of '{node_id}'")


def visible_pulls(call: Call) -> list[PullRequest]:
    repos = (repo for repo in call.world.repos.values() if call.token.covers(repo.id))
    return [pull for repo in repos for pull in repo.pull_requests]


def find_pull(call: Call, node_id: str) -> PullRequest:
    for pull in visible_pulls(call):
        if pull.node_id == node_id:
            return pull
    raise unknown_node(node_id)


def find_thread(call: Call, node_id: str) -> ReviewThread:
    for thread in (thread for pull in visible_pulls(call) for thread in _threads(pull)):
        if thread.node_id == node_id:
            return thread
    raise unknown_node(node_id)


def _threads(pull: PullRequest) -> list[ReviewThread]:
    return [thread for review in pull.reviews for thread in review.threads]


def find_in_reviews(call: Call, node_id: str) -> tuple[Review, Json]:
    """Return the node of a review or of a comment on a line, with the review that holds it."""
    for review in (review for pull in visible_pulls(call) for review in pull.reviews):
        for node in written_nodes(review):
            if node["id"] == node_id:
                return review, node
    raise unknown_node(node_id)


def _plain_comment_node(call: Call, node_id: str) -> Json:
    for comment in (comment for pull in visible_pulls(call) for comment in pull.comments):
        if comment.json()["node_id"] == node_id:
            text = text_fields(comment.body, comment.last_edit)
            return {"__typename": "IssueComment", "id": node_id, **text}
    raise unknown_node(node_id)


def find_repo(call: Call, full_name: str) -> Repo:
    repo = call.world.find(full_name)
    if not repo or not call.token.covers(repo.id):
        raise Refusal(404, f"Could not resolve to a Repository with the name '{full_name}'.")
    return repo


def query_root(call: Call) -> Json:
    def node(_info: object, id: str) -> Json:
        require(call, "read", "pull_requests")
        if id.startswith("PR_"):
            return pull_node(find_pull(call, id))
        if id.startswith("IC_"):
            return _plain_comment_node(call, id)
        return find_in_reviews(call, id)[1]

    def repository(_info: object, owner: str, name: str) -> Json:
        return _repository_node(call, find_repo(call, f"{owner}/{name}"))

    return {"node": node, "repository": repository}


def _repository_node(call: Call, repo: Repo) -> Json:
    def issue(_info: object, number: int) -> Json:
        require(call, "read", "issues")
        found = repo.issues.get(number)
        if not found or isinstance(found, PullRequest):  # Only REST counts pull requests as issues.
            raise Refusal(404, f"Could not resolve to an Issue with the number of {number}.")
        return {"lastEditedAt": stamp(found.body_edited_at)}

    def pull_request(_info: object, number: int) -> Json:
        require(call, "read", "pull_requests")
        found = repo.issues.get(number)
        if not isinstance(found, PullRequest):
            raise Refusal(404, f"Could not resolve to a PullRequest with the number of {number}.")
        return pull_node(found)

    return {"issue": issue, "pullRequest": pull_request}


def pull_node(pull: PullRequest) -> Json:
    return {
        "__typename": "PullRequest",
        "id": pull.node_id,
        "author": actor_node(pull.by),
        "baseRefName": pull.base,
        "body": pull.body or "",
        "headRefOid": pull.head_sha,
        "isDraft": pull.draft,
        "isInMergeQueue": pull.queue_entry is not None,
        "isMergeQueueEnabled": rules.has_queue(pull),
        "merged": pull.merged,
        "mergeQueueEntry": queue_entry_node(pull) if pull.queue_entry else None,
        "reviewThreads": connection(_threads(pull), thread_node),
        "userContentEdits": connection(pull.body_edits, _edit_node),
    }


def _edit_node(edit: tuple[str, int]) -> Json:
    by, at = edit
    return {"editor": actor_node(by), "editedAt": stamp(at)}


def queue_entry_node(pull: PullRequest) -> Json:
    return {"id": f"MQE_{pull.pull_id}", "pullRequest": lambda _: pull_node(pull)}
