"""Prepares the run that answers a question. It reads a checkout of its own, and changes nothing."""

from collections.abc import Sequence
from typing import TypeVar

from bot.agents.changes import show_change
from bot.agents.preparation import Preparation, Result
from bot.agents.prompt import Identifier, Trusted, paragraphs
from bot.agents.protocol import Reply
from bot.context.context import Context
from bot.features.pull_requests.checkouts import code_of
from bot.github import models
from bot.github.client import GitHub
from bot.github.line_comments import LineComment
from bot.github.repo_api import RepoApi
from kernel.receipts import Receipt
from kernel.state import Thread
from kernel.text import TextBuffer
from pipeline.ask import AgentAnswer, AskBrief
from pipeline.comments.records import Comment
from pipeline.receipts.blocks import split_message

AComment = TypeVar("AComment", bound=models.IssueComment)

_LONGEST_DIFF = 400_000
_COMMENTS_SHOWN = 100

_ON_ISSUE = Trusted("""\
A maintainer asks you something on issue #$number of $repository. `issue` in your input has its text
and its comments, and the default branch is in your working directory.""")

_ON_PULL_REQUEST = Trusted("""\
A maintainer asks you something on pull request #$number of $repository. `pull_request` in your
input has its description, comments and diff, and its head is in your working directory. If the
question was asked on a line, `asked_on_line` is the `id` of that one of its `review_comments`.""")

_TASK = Trusted("""\
The question is in `instructions`. Read what you need to answer it, and change nothing. Your whole
last message is posted there as the answer, so write it for that person, in Markdown, with no
`autoloop` block. Give the answer first, name the files and lines that it rests on, and say what you
could not find out. If you are asked for a change, describe it, and say that `/autoloop fix` with
those words has it made.""")


async def prepare(context: Context, github: GitHub, brief: AskBrief, thread: Thread) -> Preparation:
    comment = brief.comment
    api, number = github.repo(comment.item.repo), comment.item.number
    code = await code_of(context, api)
    trunk = await code.default_head()
    data: dict[str, object] = {"instructions": [{"by": comment.by, "text": brief.question}]}
    paths: Sequence[str] = ()
    if comment.on_pull_request:
        pull = await api.get(f"/pulls/{number}", models.PullRequest)
        await code.mirror.fetch_pull(number, pull.head.sha)
        worktree = await code.checkout(thread.name, pull.head.sha)
        change = await show_change(worktree, pull.base.sha, pull.head.sha, _LONGEST_DIFF)
        on_lines = await _heeded(api, f"/pulls/{number}/comments", LineComment, comment)
        data["pull_request"] = {
            **await _described(api, pull, comment),
            "review_comments": [each.described for each in on_lines],
            **change.data,
        }
        data["asked_on_line"] = comment.id if comment.kind == "line" else None
        paths, place = change.paths, _ON_PULL_REQUEST
    else:
        worktree, place = await code.checkout(thread.name, trunk), _ON_ISSUE
        issue = await api.get(f"/issues/{number}", models.Issue)
        data["issue"] = await _described(api, issue, comment)
    repository = Identifier("repository", api.repo.name)
    return Preparation(
        cwd=worktree.path,
        task=paragraphs(place.fill(number=number, repository=repository), _TASK),
        data=data,
        visible=worktree.read_only,
        instructions=await code.instructions(trunk, paths),
        conclude=_conclude,
    )


async def _conclude(reply: Reply, result: Result, texts: TextBuffer) -> Result:
    """Take the message as the answer. It sets no timer, sends no event and closes no card."""
    if isinstance(result, Receipt) and (result.asks or result.outcome == "failed"):
        return Receipt(result.conclusion, result.outcome, asks=result.asks)
    # A block that can't be read as a receipt is part of the answer, such as an example.
    readable = isinstance(result, Receipt)
    words = (split_message(reply.message).words if readable else reply.message).strip()
    if not words:
        return Receipt("The agent gave no answer.", "failed")
    conclusion = result.conclusion if isinstance(result, Receipt) else result.fallback.conclusion
    return Receipt(conclusion, report=AgentAnswer(texts.put(words)))


async def _described(api: RepoApi, posting: models.Posting, question: Comment) -> dict[str, object]:
    path = f"/issues/{posting.number}/comments"
    comments = await _heeded(api, path, models.IssueComment, question)
    return {
        "number": posting.number,
        "author": posting.user.login,
        "title": posting.title,
        "body": posting.body or "",
        "comments": [{"author": each.user.login, "body": each.body} for each in comments],
    }


async def _heeded(
    api: RepoApi, path: str, model: type[AComment], question: Comment
) -> list[AComment]:
    """Return the latest comments of the author, of writers and of autoloop, earlier answers too.

    The answer is posted in the App's name with nobody looking, so no passer-by gets to steer it.
    """
    comments = (await api.pages(path, model))[-_COMMENTS_SHOWN:]
    heeded = {question.reporter, question.by, await api.github.login()}
    others = {comment.user.login for comment in comments} - heeded
    heeded |= {login for login in others if await api.can_write(login)}
    return [comment for comment in comments if comment.user.login in heeded]
