"""Moves a stacked pull request to the base of the one below, and updates its branch from there."""

from bot.github import models
from bot.github.client import GitHub
from bot.github.errors import Refused
from kernel.text import TextBuffer
from pipeline.delivery.stacks import Restack, RestackEnded
from pipeline.delivery.verdicts import code


async def restack(github: GitHub, effect: Restack, texts: TextBuffer) -> RestackEnded:
    """Send the request, unless the pull request has changed, as it has if this is a repeat."""
    api, path = github.repo(effect.item.repo), f"/pulls/{effect.item.number}"
    pull = await api.get(path, models.PullRequest)
    if (pull.state, pull.head.sha, pull.base.ref) != ("open", effect.head, effect.base):
        return RestackEnded(effect)
    try:
        if effect.action == "retarget":
            await api.write("PATCH", path, {"base": effect.new_base})
        else:
            await api.write("PUT", f"{path}/update-branch", {"expected_head_sha": effect.head})
    except Refused as refusal:
        if refusal.status >= 500:
            raise
        message = code(github.scrub(refusal.message), 300)
        return RestackEnded(effect, f"GitHub answered {refusal.status}: {message}.")
    return RestackEnded(effect)
