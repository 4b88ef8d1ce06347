"""The little that REST lacks. A request is matched, not parsed: its selection is ignored."""

import re

from bot.demo.github.clock import stamp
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
def graphql(call: Call) -> Json:
    query = call.required("query")
    return _last_edit(call) if "lastEditedAt" in query else _mutate(call, query)


def _last_edit(call: Call) -> Json:
    given = call.required("variables")
    name = f"{given['owner']}/{given['name']}"
    repos = (repo for repo in call.world.repos.values() if call.token.covers(repo.id))
    issue = next((r.issues.get(given["number"]) for r in repos if r.full_name == name), None)
    if not issue:
        return _failure("NOT_FOUND", f"Could not resolve to an Issue in {name}")
    return {"data": {"repository": {"issue": {"lastEditedAt": stamp(issue.body_edited_at)}}}}


def _mutate(call: Call, query: str) -> Json:
    name = next((name for name in ID_FIELDS if re.search(rf"\b{name}\s*\(", query)), None)
    if not name:
        return _failure("UNSUPPORTED", f"The simulator's mutations are {' and '.join(ID_FIELDS)}")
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
