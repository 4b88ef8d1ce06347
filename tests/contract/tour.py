"""A busy day on the simulator, which calls every route and sends every kind of webhook."""

import json

from tests.demo.github.client import Client

READS = """
    ~  ~/activity?ref=main  ~/collaborators/maintainer/permission  ~/branches/main
    ~/branches/main/protection  ~/rules/branches/main  ~/contents/app.py  ~/contents/
    ~/commits/main  ~/compare/v1...main  ~/git/ref/tags/v1  ~/git/tags/{tag}
    ~/git/matching-refs/heads/ma
    ~/commits/{head}/pulls  ~/commits/{head}/check-runs?filter=all  ~/commits/{head}/check-suites
    ~/commits/{head}/status  ~/commits/{head}/statuses  ~/check-runs/{check}
    ~/actions/runs?head_sha={head}  ~/actions/runs/{run}  ~/actions/workflows/ci.yml/runs
    ~/actions/runs/{run}/jobs  ~/rulesets/{ruleset}  /users/autoloop[bot]
    ~/deployments  ~/deployments/{deployment}/statuses
    ~/pulls?state=all  ~/pulls/1  ~/pulls/2  ~/pulls/3  ~/pulls/4  ~/pulls/1/merge  ~/pulls/1/files
    ~/pulls/1/commits  ~/pulls/1/reviews  ~/pulls/1/comments  ~/pulls/1/reviews/{review}/comments
    ~/pulls/1/merge-async/{uuid}
    ~/issues?state=all  ~/issues/1  ~/issues/1/labels  ~/issues/1/events  ~/issues/events
    ~/issues/1/timeline  ~/issues/2/events  ~/issues/2/timeline  ~/issues/5/events
    ~/issues/5/timeline  ~/issues/1/comments  ~/issues/comments  ~/issues/comments/{comment}
    ~/issues/1/reactions  ~/issues/comments/{comment}/reactions  ~/labels  ~/labels/deliver
    /search/issues?q=shop  /installation/repositories  /rate_limit
"""
READS_AS_APP = """
    /app  /app/installations  /app/installations/{installation}  ~/installation
    /orgs/acme/installation  /users/acme/installation
    /app/hook/config  /app/hook/deliveries  /app/hook/deliveries/1
"""


def tour(github):
    shop = github.create_repo("acme/shop", {"app.py": "price = 1\n"}, writers=["maintainer"])
    shop.tag("v1", annotated=True)
    api = Client(github)

    def ask(line, body=None, by=api):
        answer = by(line, body).raise_for_status()
        return answer.json() if answer.content else None

    ids = {"tag": shop.git.find("v1"), "installation": shop.installation.id}
    ids |= _deliver(shop, ask)
    _work_on_branches(shop, ask)
    _discuss(shop, ask)
    _rerun(shop, api)
    ids["ruleset"] = shop.rules[-1].id
    github.webhooks.wait()
    for path in READS.format(**ids).split():
        ask(f"GET {path}")
    for path in READS_AS_APP.format(**ids).split():
        ask(f"GET {path}", by=api.as_app)
    narrowly = {"repositories": ["shop"], "permissions": {"contents": "read"}}
    ask(f"POST /app/installations/{ids['installation']}/access_tokens", narrowly, by=api.as_app)
    ask("POST /app/hook/deliveries/1/attempts", by=api.as_app)
    ask("PATCH /app/hook/config", {"secret": "another"}, by=api.as_app)
    ask("DELETE /installation/token")
    _sign_in(github, api, ids["installation"])
    _move_away(github, shop)
    _register(api)
    api.http.close()


def _mutate(ask, name, **given):
    input_type = f"{name[0].upper()}{name[1:]}Input"
    query = f"mutation($input: {input_type}!) {{ {name}(input: $input) {{ clientMutationId }} }}"
    assert "errors" not in ask("POST /graphql", {"query": query, "variables": {"input": given}})


def _deliver(shop, ask):
    shop.protect(checks=["test"], checks_app="github-actions", strict=True, approvals=1)
    shop.protect(checks=["lint"], resolve_threads=True, merge_queue=True)
    pull = shop.open_pull_request(by="author", files={"app.py": "price = 2\n"}, draft=True)
    _mutate(ask, "markPullRequestReadyForReview", pullRequestId=pull.node_id)
    pull.label("deliver", by="maintainer")
    own = {"name": "autoloop/deliver", "head_sha": pull.head_sha, "status": "in_progress"}
    check = ask("POST ~/check-runs", own)["id"]
    output = {"title": "Reviewed", "summary": "Fine."}
    ask(f"PATCH ~/check-runs/{check}", {"conclusion": "success", "output": output})
    pull.head.runs()[0].rerequest(by="maintainer")
    run = pull.workflow(state="queued")
    run.set("in_progress")
    run.job("test")
    run.set("success")
    pull.status("lint")
    finding = {"path": "app.py", "line": 1, "body": "Dear."}
    review = ask("POST ~/pulls/1/reviews", {"event": "REQUEST_CHANGES", "comments": [finding]})
    [thread] = pull.reviews[0].threads
    ask(f"POST ~/pulls/1/comments/{thread.comments[0]['id']}/replies", {"body": "Mended."})
    _mutate(ask, "addReaction", subjectId=thread.comments[0]["node_id"], content="EYES")
    _mutate(ask, "resolveReviewThread", threadId=thread.node_id)
    ask(f"POST ~/pulls/comments/{thread.comments[0]['id']}/reactions", {"content": "+1"})
    thread.unresolve(by="maintainer")
    _mutate(
        ask,
        "addPullRequestReviewThreadReply",
        pullRequestReviewThreadId=thread.node_id,
        body="Cheap.",
    )
    pull.reviews[0].resolve_threads(by="author")
    pull.reviews[0].dismiss(by="maintainer")
    pull.review(by="maintainer")
    pull.enqueue(by="maintainer").throw_out()
    pull.slow_async_merge = True
    uuid = ask("PUT ~/pulls/1/merge-async", {"sha": pull.head_sha})["details"]["uuid"]
    pull.enqueue(by="maintainer")
    _mutate(ask, "dequeuePullRequest", id=pull.node_id)
    _mutate(ask, "enqueuePullRequest", pullRequestId=pull.node_id, expectedHeadOid=pull.head_sha)
    pull.queue_entry.commit.workflow(event="merge_group").job("test")
    pull.queue_entry.commit.status("lint")
    deployment = shop.deploy(pull.queue_entry.merge(), "waiting")
    deployment.set("success")
    shop.rules.clear()
    comment = ask("POST ~/issues/1/comments", {"body": "Merged."})["id"]
    ask(f"PATCH ~/issues/comments/{comment}", {"body": "Live."})
    ask(f"POST ~/issues/comments/{comment}/reactions", {"content": "rocket"})
    ask("POST ~/issues/1/reactions", {"content": "eyes"})
    ids = {"head": pull.head_sha, "check": check, "run": run.id, "review": review["id"]}
    return ids | {"uuid": uuid, "deployment": deployment.id, "comment": comment}


def _work_on_branches(shop, ask):
    tree = shop.git.find("main^{tree}")
    ask("POST ~/git/commits", {"message": "Signed", "tree": tree, "parents": [shop.head]})
    shop.commit(branch="fix")
    ask("POST ~/pulls", {"title": "Fix", "head": "fix", "base": "main"})
    pull = shop.issues[2]
    pull.force_push()
    pull.convert_to_draft()
    pull.mark_ready()
    pull.label("fix", by="maintainer")
    pull.unlabel("fix", by="maintainer")
    shop.branch("release")
    ask("PATCH ~/pulls/2", {"title": "Mend", "base": "release", "state": "closed"})
    pull.reopen(by="maintainer")
    shop.commit(branch="release")
    ask("PUT ~/pulls/2/update-branch", {"expected_head_sha": pull.head_sha})
    ask("PUT ~/pulls/2/merge", {"sha": pull.head_sha, "merge_method": "squash"})
    shop.delete_branch("fix")
    shop.open_pull_request(by="outsider", fork=True).head_repo.delete()
    shop.stack(shop.open_pull_request(by="author"))
    shop.protect(checks=["test"], checks_app="github-actions", strict=True, approvals=1)
    shop.protect(checks=["lint"], resolve_threads=True, merge_queue=True)


def _discuss(shop, ask):
    ask("POST ~/labels", {"name": "area/shop", "color": "00ff00"})
    ask("POST ~/issues", {"title": "The shop is slow", "labels": ["area/shop"]})
    ask("POST ~/issues/5/labels", {"labels": ["bug"]})
    ask("DELETE ~/issues/5/labels/area%2Fshop")
    ask("PATCH ~/issues/5", {"title": "The shop is down", "body": "Really.", "state": "closed"})
    shop.issues[5].reopen(by="reporter")
    ask(f"DELETE ~/issues/comments/{shop.issues[5].comment('Oops', by='reporter').id}")


def _rerun(shop, api):
    run = shop.at(shop.head).workflow("e2e.yml")
    job = run.job("e2e", "failure", log="Timed out.")
    run.set("failure")
    assert api(f"GET ~/actions/jobs/{job.id}/logs").status_code == 302
    api(f"POST ~/actions/runs/{run.id}/rerun-failed-jobs").raise_for_status()


def _move_away(github, shop):
    github.create_repo("acme/blog").delete()
    shop.rename("store")
    github.suspend("acme")
    github.unsuspend("acme")
    shop.transfer("globex")
    github.uninstall("acme")
    github.webhooks.wait()


def _sign_in(github, api, installation):
    client = {"client_id": github.app.client_id, "redirect_uri": "https://example.com/back"}
    github.app.callback_urls.append(client["redirect_uri"])
    back = api.http.get("/login/oauth/authorize", params=client | {"login": "maintainer"})
    form = client | {"client_secret": github.app.client_secret, **back.next_request.url.params}
    token = api.http.post("/login/oauth/access_token", data=form).json()["access_token"]
    for path in ("", "/installations", f"/installations/{installation}/repositories"):
        api(f"GET /user{path}", token=token).raise_for_status()


def _register(api):
    form = {"manifest": json.dumps({"name": "autoloop", "url": "https://example.com"})}
    api.http.post("/settings/apps/new", data=form)
    page = api.http.post("/organizations/acme/settings/apps/new", data=form)
    code = page.next_request.url.params["code"]
    api.http.post(f"/app-manifests/{code}/conversions").raise_for_status()
