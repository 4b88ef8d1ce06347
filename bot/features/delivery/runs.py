"""Prepares the reviewing agent's run, and posts its findings on the pull request."""

import asyncio

from bot.agents.changes import show_change
from bot.agents.preparation import Preparation
from bot.context.context import Context
from bot.features.delivery.review_memory import recall
from bot.features.delivery.review_messages import finding_text, review_body
from bot.features.delivery.review_task import LONGEST_DIFF, Proposal, review_task, with_guides
from bot.features.pull_requests.checkouts import code_of
from bot.features.pull_requests.drafts import named
from bot.github import models
from bot.github.client import GitHub
from bot.github.errors import Denied
from bot.github.own_comments import has_marker, marked
from kernel.state import Thread
from kernel.text import Read, TextBuffer
from pipeline.delivery.effects import PostReview
from pipeline.delivery.facts import Reviewed
from pipeline.delivery.findings import finding_id
from pipeline.delivery.review import ReviewBrief

_NOT_SHOWN = (
    "**The reviewer was not shown all that changes in {paths}.** The diff that it gets leaves out "
    "binary files, the contents of submodules and of Git LFS, and the largest files of a very long "
    "change. Check those yourself."
)


async def prepare(
    context: Context, github: GitHub, brief: ReviewBrief, thread: Thread
) -> Preparation:
    api, number = github.repo(brief.item.repo), brief.item.number
    code, pull = await asyncio.gather(
        code_of(context, api), api.get(f"/pulls/{number}", models.PullRequest)
    )
    await code.mirror.fetch_pull(number, brief.head)
    worktree = await code.checkout(thread.name, brief.head)
    change = await show_change(worktree, brief.base_sha, brief.head, LONGEST_DIFF)
    proposal = Proposal(
        repository=api.repo.name,
        number=number,
        author=pull.user.login,
        title=pull.title,
        body=pull.body or "",
        branch=pull.head.ref,
        base=pull.base.ref,
        head=brief.head,
    )
    instructions = await code.instructions(await code.default_head(), change.paths)
    return review_task(
        proposal,
        worktree,
        change,
        instructions=with_guides(instructions, brief.settings, change.paths),
        memory=await recall(context.store, api, code.mirror, brief, proposal.author, change.paths),
        is_rewrite=thread.runs[0].unreadable is not None,
    )


async def post_review(
    context: Context, github: GitHub, effect: PostReview, texts: TextBuffer
) -> None:
    """Post the review, unless an earlier attempt has. Blocking findings go on their lines."""
    api, reviewed = github.repo(effect.item.repo), effect.reviewed
    path, app_login = f"/pulls/{effect.item.number}/reviews", await github.login()
    posted = await api.pages(path, models.Review)
    if any(
        review.user.login == app_login and has_marker(review.body, effect.key) for review in posted
    ):
        return
    lines: dict[str, frozenset[int]] = {}
    if reviewed.review.blocks:
        mirror = (await code_of(context, api)).mirror
        lines = await mirror.changed_lines(effect.base_sha, reviewed.head)

    async def post(lines: dict[str, frozenset[int]]) -> None:
        body = await asyncio.to_thread(_review, reviewed, effect.key, lines, context.store.text)
        await api.write("POST", path, body)

    try:
        await post(lines)
    except Denied as refusal:
        # GitHub's diff can differ from git's, and one line outside it fails the whole review.
        if refusal.status != 422 or not lines:
            raise
        await post({})


def _review(
    reviewed: Reviewed, marker: str, lines: dict[str, frozenset[int]], read: Read
) -> dict[str, object]:
    """Build the request's body. `lines` has, for each path, the lines that can take a comment."""
    comments, rest = [], []
    for index, finding in enumerate(reviewed.review.findings):
        path = read(finding.path or "").removeprefix("./")
        if finding.blocking and finding.line in lines.get(path, ()):
            text = finding_text(finding, read, id=finding_id(reviewed.run, index))
            comments.append({"path": path, "line": finding.line, "side": "RIGHT", "body": text})
        else:
            rest.append(finding)
    parts = review_body(reviewed, rest, read).split("\n\n", 1)
    if not_shown := [read(path) for path in reviewed.review.not_shown]:
        # The note on unread files goes above the findings, since the end of a long review is cut.
        parts.insert(1, _NOT_SHOWN.format(paths=named(not_shown)))
    body = marked("\n\n".join(parts), marker)
    return {"commit_id": reviewed.head, "event": "COMMENT", "body": body, "comments": comments}
