"""Finds a `/autoloop stop` whose webhook is lost or late, by reading the comments.

A removed label shows in the pull request itself, but a stop shows nowhere else.
"""

from bot.github.comments import comments_since
from bot.github.repo_api import RepoApi
from kernel.text import TextBuffer
from pipeline.commands import StopCommand, parse_commands
from pipeline.delivery.facts import StopNoted
from pipeline.delivery.state import Delivery


async def read_stop(api: RepoApi, delivery: Delivery, texts: TextBuffer) -> StopNoted | None:
    """Return a writer's stop that was posted after the request, or at any time if a rule asked.

    Unlike for other commands, an edited comment counts too: its earlier text can't be read, and a
    stop that was not meant costs only a new label.
    """
    request = delivery.request
    for posted in await comments_since(api, delivery.number, 0 if request.rule else request.at):
        is_later = request.precedes(posted.id, posted.at)
        is_stop = is_later and StopCommand() in parse_commands(posted.body, texts)
        if is_stop and await api.can_write(posted.user.login):
            return StopNoted(by=posted.user.login, at=posted.at, comment=posted.id)
    return None
