"""Opens the pull request that reverts a failed delivery, and the rest of its wave."""

from collections.abc import Sequence

from bot.context.context import Context
from bot.features.delivery.revert_safety import revert_all, why_not_open
from bot.features.pull_requests.checkouts import Code, code_of
from bot.features.pull_requests.drafts import named, pull_request_of
from bot.features.pull_requests.pushing import Destination, workflows_changed
from bot.github import models
from bot.github.client import GitHub
from bot.github.defuse import break_commit_markers, defuse_line
from bot.runtime.effects import PermanentError
from bot.workspace.git import Conflict
from bot.workspace.mirror import BranchMoved
from kernel.text import TextBuffer
from pipeline.delivery.effects import OpenRevert, RevertDeclined, RevertReady
from pipeline.delivery.facts import Merged, Request
from pipeline.places import Item

_LONGEST_TITLE = 256


class _Installation(models.ApiModel):
    permissions: dict[str, str]


async def open_revert(
    context: Context, github: GitHub, effect: OpenRevert, texts: TextBuffer
) -> RevertReady | RevertDeclined:
    api, number, base = github.repo(effect.item.repo), effect.item.number, effect.merged.base
    wave = (effect.merged, *effect.earlier)
    branch = f"autoloop/revert-{number}" + ("" if effect.soak else f"-Q{effect.card}")
    pull = await pull_request_of(api, branch)
    if pull and effect.soak and pull.user.login != await github.login():
        return RevertDeclined(number, f"#{pull.number} is using the branch `{branch}`")
    if pull is None:
        code = await code_of(context, api)
        onto = await code.mirror.fetch_branch(base)
        if effect.soak and (
            cause := await why_not_open(context, api, code.mirror, wave, effect.soak, onto)
        ):
            return RevertDeclined(number, cause)
        try:
            sha = await revert_all(code.mirror, wave, onto)
        except Conflict as conflict:
            raise PermanentError(str(conflict)) from None
        await _push(code, branch, base, onto, sha)
        proposal = _describe(effect, wave) | {"head": branch, "base": base}
        response = await api.write("POST", "/pulls", proposal)
        pull = models.PullRequest.model_validate_json(response.content)
    request = None
    if effect.soak:
        request = Request(
            by=await github.login(),
            at=pull.created_at,
            label=effect.soak.settings.label,
            sha=pull.head.sha,
            base=base,
            reverts=tuple(merged.number for merged in wave),
        )
    return RevertReady(number, Item(api.repo, pull.number), request)


def _describe(effect: OpenRevert, wave: Sequence[Merged]) -> dict[str, str]:
    """Return the revert's title and description."""
    numbers = ", ".join(f"#{merged.number}" for merged in reversed(wave))
    reverts = f"It reverts {', '.join(merged.sha for merged in reversed(wave))}."
    if effect.soak:
        body = (
            f"{numbers} went live, and the service did not stay healthy. {reverts}\n\n"
            "It merges by itself once its checks have passed. "
            "To prevent that, write `/autoloop stop`."
        )
    else:
        asker = break_commit_markers(defuse_line(effect.by, 100))
        body = (
            f"{asker} asked for this after {numbers} failed. {reverts}\n\n"
            "Label it for delivery like any other. It may pass the stopped line."
        )
    return {"title": f"Revert {numbers}"[:_LONGEST_TITLE], "body": body}


async def _push(code: Code, branch: str, base: str, onto: str, sha: str) -> None:
    """Push the revert's commit to its branch.

    A revert holds no agent's work, so it may use the App's permission to change workflows.
    """
    workflows = await workflows_changed(code.mirror, onto, sha)
    if workflows and not await _may_change_workflows(code):
        raise PermanentError(
            f"The revert changes {named(workflows)}, and the App lacks GitHub's Workflows "
            "permission. Use the Revert button on the pull request, or have the App granted it."
        )
    destination = Destination(code, branch, base, workflows=bool(workflows))
    try:
        await destination.push(onto, sha)
    except BranchMoved:  # An earlier attempt pushed the branch, and the base has moved since.
        await destination.push(onto, sha, expected=await destination.tip())


async def _may_change_workflows(code: Code) -> bool:
    path = f"/app/installations/{code.api.repo.installation}"
    installation = await code.api.github.app.get(path, _Installation)
    return installation.permissions.get("workflows") == "write"
