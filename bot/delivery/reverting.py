"""Opening the pull request that takes a failed delivery back."""

from bot.github import shapes
from bot.github.checkouts import code_of
from bot.github.client import GitHub
from bot.github.defuse import defuse_line
from bot.github.publishing import pull_request_of
from bot.runtime.performing import Hopeless
from bot.runtime.service import Service
from bot.workspace.mirror import BranchMoved, Conflict
from kernel.text import Shelf
from pipeline.delivery.effects import OpenRevert, RevertReady
from pipeline.places import Item


async def open_revert(
    service: Service, github: GitHub, effect: OpenRevert, shelf: Shelf
) -> RevertReady:
    api, number, merged = github.repo(effect.item.repo), effect.item.number, effect.merged
    branch, title = f"autoloop/revert-{number}-Q{effect.card}", f"Revert #{number}"
    pull = await pull_request_of(api, branch)
    if pull is None:
        mirror = (await code_of(service, api, push=True)).mirror
        await mirror.fetch_pull(number, merged.head)
        onto = await mirror.fetch_branch(merged.base)
        message = f"{title}\n\nThis reverts commit {merged.sha}."
        try:
            sha = await mirror.revert(merged.sha, merged.head, onto, message)
        except Conflict as conflict:
            raise Hopeless(str(conflict)) from None
        try:
            await mirror.push(sha, branch)
        except BranchMoved:  # An earlier try pushed it, and the base has moved since.
            await mirror.push(sha, branch, expected=await mirror.fetch_branch(branch))
        body = (
            f"{defuse_line(effect.by, 100)} asked for this after #{number} failed. It reverts "
            f"{merged.sha}.\n\nLabel it for delivery like any other. It may pass the stopped line."
        )
        proposal = {"title": title, "body": body, "head": branch, "base": merged.base}
        response = await api.write("POST", "/pulls", proposal)
        pull = shapes.PullRequest.model_validate_json(response.content)
    return RevertReady(number, Item(api.repo, pull.number))
