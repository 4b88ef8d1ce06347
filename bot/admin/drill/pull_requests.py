"""Trials of checks, reviews, updates and merges, each on a pull request of its own."""

import time

from bot.admin.drill.outcomes import Differed, NotTried, eventually, expect, expect_refusal
from bot.admin.drill.scratch import Scratch
from bot.features.delivery import conversations, merge_queue
from bot.features.delivery.checks import check_runs
from bot.features.delivery.pushes import read_pushes, updates_among
from bot.github import models
from bot.github.protection import read_branch
from kernel.text import TextBuffer
from pipeline.delivery.conversations import Conversation, ResolveConversations
from pipeline.places import Item

CHECK = "autoloop drill"
SECONDS_FOR_REQUIRED_CHECKS = 300


async def checks(scratch: Scratch) -> None:
    """A check's latest attempt is listed, with the App that reported it."""
    sha = await scratch.change(scratch.start, "checks")
    await scratch.push(sha, "checks")
    for conclusion in ("success", "failure"):
        body = {"name": CHECK, "head_sha": sha, "status": "completed", "conclusion": conclusion}
        await scratch.api.write("POST", "/check-runs", body)

    async def is_listed() -> bool:
        runs = [run for run in await check_runs(scratch.api, sha) if run.name == CHECK]
        latest = max(runs, key=lambda run: run.id, default=None)
        app_id = scratch.api.github.app_id
        return bool(latest and latest.state == "failure" and latest.app and latest.app.id == app_id)

    await eventually(is_listed, Differed("The failure that followed a success is not the latest."))


async def review_threads(scratch: Scratch) -> None:
    """A review's comment on a line opens a thread, which the App can resolve."""
    api, pull = scratch.api, await scratch.open("review")
    comment = {"path": scratch.path_of("review"), "line": 1, "side": "RIGHT", "body": "A remark."}
    review = {"event": "COMMENT", "commit_id": pull.head.sha, "body": "A review."}
    await api.write("POST", f"/pulls/{pull.number}/reviews", review | {"comments": [comment]})

    async def find_threads() -> list[Conversation]:
        threads = await conversations.read_unresolved(api, pull.number)
        return [thread for thread in threads if thread.ours]

    threads = await eventually(find_threads, Differed("No thread of the App's can be read."))
    order = ResolveConversations(
        item=Item(api.repo, pull.number), ids=(threads[0].id,), reason="This is a drill."
    )
    expect(await conversations.resolve(api.github, order, TextBuffer()), "It can't be resolved.")

    async def is_resolved() -> bool:
        return not await find_threads()

    await eventually(is_resolved, Differed("The thread stays unresolved."))


async def update(scratch: Scratch) -> None:
    """A branch is updated only at the expected head, by a merge commit that counts as the App's."""
    api, pull = scratch.api, await scratch.open("update")
    await scratch.push(await scratch.change(scratch.start, "meanwhile"), "update-base")
    path = f"/pulls/{pull.number}/update-branch"
    stale = api.write("PUT", path, {"expected_head_sha": scratch.start})
    await expect_refusal(stale, 422, "GitHub took an update that expected another head.")
    await api.write("PUT", path, {"expected_head_sha": pull.head.sha})
    login = await api.github.login()

    async def find_update() -> tuple[str, ...]:
        pushes = await read_pushes(api, pull.head)
        ours = (push for push in pushes if (push.before, push.by) == (pull.head.sha, login))
        return await updates_among(api, ours)

    await eventually(find_update, Differed("The log shows no merge commit pushed by the App."))


async def pinned_merge(scratch: Scratch) -> None:
    """A merge happens only at the pinned head, and GitHub says which commit it made."""
    api, pull = scratch.api, await scratch.open("merge")
    methods = (await read_branch(api, scratch.repository, pull.base.ref)).protection.methods
    if not methods:
        raise NotTried("The repository allows no method of merging.")

    async def is_mergeable() -> bool | None:
        return (await scratch.read(pull)).mergeable

    await eventually(is_mergeable, Differed("GitHub never calls the pull request mergeable."))
    path, body = f"/pulls/{pull.number}/merge", {"merge_method": methods[0]}
    stale = api.write("PUT", path, body | {"sha": scratch.start})
    await expect_refusal(stale, 409, "GitHub merged although the request named another head.")
    await api.write("PUT", path, body | {"sha": pull.head.sha})

    async def find_merged() -> models.PullRequest | None:
        latest = await scratch.read(pull)
        return latest if latest.merged_at else None

    merged = await eventually(find_merged, Differed("The pull request never shows as merged."))
    tip = await scratch.mirror.fetch_branch(pull.base.ref)
    expect(merged.merge_commit_sha == tip, "`merge_commit_sha` is not the base's new commit.")
    by = merged.merged_by.login if merged.merged_by else "nobody"
    expect(by == await api.github.login(), f"GitHub says that {by} merged it.")


async def queue(scratch: Scratch) -> None:
    """The App enters the merge queue only at the pinned head, and can leave it."""
    api, base = scratch.api, scratch.repository.default_branch
    rules = (await read_branch(api, scratch.repository, base)).protection
    if not rules.queue:
        raise NotTried("The default branch has no merge queue.")
    if not rules.checks:
        raise NotTried("The queue requires no check, so it could merge before the drill has left.")
    pull = await scratch.open("queue", base)

    async def may_merge() -> bool:
        return (await scratch.read(pull)).mergeable_state in ("clean", "unstable", "has_hooks")

    unmet = NotTried("The drill's pull request did not get its required checks and approvals.")
    await eventually(may_merge, unmet, SECONDS_FOR_REQUIRED_CHECKS)
    try:
        stale = merge_queue.enqueue(api, pull, scratch.start, time.time() + 60)
        await expect_refusal(stale, 422, "GitHub queued it although another head was named.")
        await merge_queue.enqueue(api, pull, pull.head.sha, time.time() + 60)
    finally:
        await merge_queue.dequeue(api, pull.number)
