"""The two mutations that REST lacks. A query is matched, not parsed: its selection is ignored."""

import re

from bot.demo.github.messages import Json
from bot.demo.github.routes.call import Call
from bot.demo.github.routes.table import FORBIDDEN, route

ID_FIELDS = {"dequeuePullRequest": "id", "markPullRequestReadyForReview": "pullRequestId"}


def _failure(kind: str, message: str) -> Json:
    return {"data": None, "errors": [{"type": kind, "message": message}]}


def _argument(query: str, variables: Json, field: str) -> object:
    if whole := re.search(r"\(\s*input\s*:\s*\$(\w+)", query):
        return variables.get(whole[1], {}).get(field)
    if inline := re.search(rf'[{{,\s]{field}\s*:\s*(?:\$(\w+)|"([^"]*)")', query):
        return inline[2] or variables.get(inline[1])
    return None


@route("POST /graphql", "token")
def mutate(call: Call) -> Json:
    query = call.required("query")
    name = next((name for name in ID_FIELDS if re.search(rf"\b{name}\s*\(", query)), None)
    if not name:
        return _failure("UNSUPPORTED", f"The simulator knows only {' and '.join(ID_FIELDS)}")
    node = _argument(query, call.body.get("variables") or {}, ID_FIELDS[name])
    repos = (repo for repo in call.world.repos.values() if call.token.covers(repo.id))
    pull = next((p for repo in repos for p in repo.pull_requests if p.node_id == node), None)
    if not pull:
        return _failure("NOT_FOUND", f"Could not resolve to a node with the global id of '{node}'")
    if not call.token.may("pull_requests", "write"):
        return _failure("FORBIDDEN", FORBIDDEN)
    if name == "markPullRequestReadyForReview":
        pull.mark_ready(by=call.by)
        result: Json = {"pullRequest": {"id": node, "isDraft": False}}
    elif pull.queue_entry:
        pull.queue_entry.throw_out("MANUAL", by=call.by)
        result = {"mergeQueueEntry": {"id": f"MQE_{pull.pull_id}"}}
    else:
        return _failure("UNPROCESSABLE", "The pull request is not in the merge queue")
    return {"data": {name: result | {"clientMutationId": None}}}
