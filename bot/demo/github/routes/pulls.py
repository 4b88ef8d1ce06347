"""Pull requests and their reviews."""

from bot.demo.github import diffs, merging
from bot.demo.github.messages import Json, Refusal, Response, invalid
from bot.demo.github.pulls import PullRequest
from bot.demo.github.reviews import Review
from bot.demo.github.routes.call import Call, one
from bot.demo.github.routes.code import MOST_COMMITS, commit_json, plain
from bot.demo.github.routes.issues import apply_edits
from bot.demo.github.routes.table import route

REVIEW_STATES = {
    "APPROVE": "APPROVED",
    "REQUEST_CHANGES": "CHANGES_REQUESTED",
    "COMMENT": "COMMENTED",
}


@route("GET ~/pulls", "pull_requests")
def list_pulls(call: Call) -> Response:
    head = call.query.get("head", "")  # GitHub ignores a `head` filter that names no owner.
    pulls = [
        pull
        for pull in call.repo.pull_requests
        if call.query.get("state", "open") in ("all", pull.state)
        and call.wants(base=pull.base)
        and (":" not in head or head == f"{pull.head_repo.owner}:{pull.branch}")
    ]
    direction = "desc" if call.query.get("sort", "created") == "created" else "asc"
    return call.page(call.ordered(pulls, direction), PullRequest.json)


@route("GET ~/pulls/{number}", "pull_requests|contents")
def get_pull(call: Call) -> Response | Json:
    pull = call.pull
    if call.accepts("diff"):
        return plain(diffs.unified(call.repo.git, pull.fork_point, pull.head_sha))
    computed: Json = {}
    if pull.unknown_reads:
        pull.unknown_reads -= 1
    elif pull.state == "open":
        state = merging.mergeable_state(pull)
        computed = {"mergeable": state != "dirty", "mergeable_state": state}
    files = [change.json() for change in pull.changes()]
    computed |= {key: sum(file[key] for file in files) for key in ("additions", "deletions")}
    computed |= {"changed_files": len(files), "commits": len(pull.commits())}
    return pull.full_json() | computed


@route("POST ~/pulls", "pull_requests")
def create_pull(call: Call) -> Response:
    repo, base = call.repo, call.required("base")
    branch = call.required("head").removeprefix(f"{repo.owner}:")
    if branch not in repo.branches or base not in repo.branches:
        raise invalid("PullRequest", "head or base is not a branch", "invalid")
    for other in repo.pull_requests:
        if (other.state, other.head_repo, other.branch, other.base) == ("open", repo, branch, base):
            message = f"A pull request already exists for {repo.owner}:{branch}."
            raise invalid("PullRequest", message)
    if repo.git.contains(repo.branches[base], repo.branches[branch]):
        raise invalid("PullRequest", f"No commits between {base} and {branch}")
    if call.body.get("draft") and repo.private and repo.free_plan:
        raise invalid("PullRequest", "Draft pull requests are not supported in this repository.")
    pull = repo.open_pull_request(
        by=call.by,
        title=call.required("title"),
        body=call.body.get("body"),
        branch=branch,
        base=base,
        draft=call.body.get("draft", False),
    )
    return Response(201, pull.full_json())


@route("PATCH ~/pulls/{number}", "pull_requests")
def update_pull(call: Call) -> Json:
    pull = call.pull
    if (base := call.body.get("base", pull.base)) != pull.base:
        pull.change_base(base, by=call.by)
    apply_edits(call)
    return pull.full_json()


@route("GET ~/pulls/{number}/commits", "pull_requests")
def list_commits(call: Call) -> Response:
    return call.page(
        call.pull.commits()[:MOST_COMMITS], lambda commit: commit_json(call.repo, commit)
    )


@route("GET ~/pulls/{number}/files", "pull_requests")
def list_files(call: Call) -> Response:
    return call.page(call.pull.changes()[:3000], diffs.Change.json)


@route("GET ~/pulls/{number}/reviews", "pull_requests")
def list_reviews(call: Call) -> Response:
    return call.page(call.pull.reviews, Review.json)


@route("POST ~/pulls/{number}/reviews", "pull_requests")
def create_review(call: Call) -> Json:
    pull, comments = call.pull, call.body.get("comments", [])
    if not (state := REVIEW_STATES.get(call.required("event"))):
        raise Refusal(422, f"Invalid request. The event is none of {', '.join(REVIEW_STATES)}.")
    body = call.body.get("body", "") if comments or state == "APPROVED" else call.required("body")
    sha = call.repo.resolve(call.body.get("commit_id", pull.head_sha))
    return Review(pull, call.by, state, body, sha, comments).json()


@route("GET ~/pulls/{number}/comments", "pull_requests")
def list_line_comments(call: Call) -> Response:
    return call.page([comment for review in call.pull.reviews for comment in review.comments], dict)


@route("GET ~/pulls/{number}/reviews/{id}/comments", "pull_requests")
def list_comments_of_review(call: Call) -> Response:
    return call.page(
        one(review for review in call.pull.reviews if review.id == call.id).comments, dict
    )


@route("POST ~/pulls/{number}/comments/{id}/replies", "pull_requests")
def reply_to_line_comment(call: Call) -> Response:
    """Only the first comment of a thread takes replies."""
    threads = (thread for review in call.pull.reviews for thread in review.threads)
    thread = one(thread for thread in threads if thread.comments[0]["id"] == call.id)
    return Response(201, thread.reply(call.required("body"), by=call.by))
