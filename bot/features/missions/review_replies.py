"""Posts the reply to a review's comment: in its thread, or for a review's body as a comment."""

import asyncio

from bot.context.context import Context
from bot.github.client import GitHub
from bot.github.defuse import defuse
from bot.github.line_comments import reply_in_thread
from bot.github.own_comments import keep_comment
from kernel.text import Read, TextBuffer
from pipeline.mission.replies import PostReviewReply


async def post_reply(
    context: Context, github: GitHub, effect: PostReviewReply, texts: TextBuffer
) -> None:
    api, number = github.repo(effect.pull.repo), effect.pull.number
    body = await asyncio.to_thread(reply_text, effect, context.store.text)
    if effect.remark.on_line and effect.remark.id:
        await reply_in_thread(api, number, effect.remark.id, effect.key, body)
    else:
        await keep_comment(api, number, effect.key, f"@{effect.remark.by} On your review: {body}")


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
