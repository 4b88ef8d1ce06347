"""Posts the reply to a review's comment: in its thread, or for a review's body as a comment."""

import asyncio

from bot.context.context import Context
from bot.github import models
from bot.github.client import GitHub
from bot.github.defuse import defuse
from bot.github.own_comments import has_marker, keep_comment, marked
from kernel.text import Read, TextBuffer
from pipeline.mission.replies import PostReviewReply


class LineComment(models.IssueComment):
    path: str = ""
    line: int | None = None
    in_reply_to_id: models.Id | None = None


async def post_reply(
    context: Context, github: GitHub, effect: PostReviewReply, texts: TextBuffer
) -> None:
    api, number = github.repo(effect.pull.repo), effect.pull.number
    body = await asyncio.to_thread(reply_text, effect, context.store.text)
    if not effect.remark.on_line:
        await keep_comment(api, number, effect.key, f"@{effect.remark.by} On your review: {body}")
        return
    path, login = f"/pulls/{number}/comments", await github.login()
    comments = await api.pages(path, LineComment)
    if any(each.user.login == login and has_marker(each.body, effect.key) for each in comments):
        return
    # A comment that was deleted needs no reply.
    if comment := next((each for each in comments if each.id == effect.remark.id), None):
        # GitHub takes replies only to the first comment of a thread.
        first = comment.in_reply_to_id or comment.id
        await api.write("POST", f"{path}/{first}/replies", {"body": marked(body, effect.key)})


def reply_text(effect: PostReviewReply, read: Read) -> str:
    """Word the reply. It claims a change only if one was pushed, whatever the agent says."""
    reply = effect.reply
    pushed = f"pushed {effect.sha[:7]}" if effect.sha else "changed no file"
    if reply is None:
        lead = f"The agent {pushed}, and did not answer this point by itself. It concluded:"
    elif reply.declined:
        lead = "The agent declined this:"
    elif effect.sha:
        lead = f"The agent acted on this in {effect.sha[:7]}:"
    else:
        lead = "The agent changed no file. It says:"
    return f"{lead}\n\n{defuse(read(reply.text if reply else effect.conclusion), 2000)}"
