"""Says whether an agent's work may be pushed to the branch of somebody's pull request."""

from bot.github import models
from bot.github.repo_api import RepoApi, segment


class _Branch(models.ApiModel):
    protected: bool = False


async def why_no_push(
    api: RepoApi, repository: models.Repository, pull: models.PullRequest
) -> str | None:
    """Return why autoloop never pushes to this pull request's branch, or None if it may."""
    branch = pull.head.ref
    if pull.head.repo is None or pull.head.repo.id != repository.id:
        return _refusal("is in a fork")
    if branch == repository.default_branch:
        return _refusal("is the default branch")
    found = await api.find(f"/branches/{segment(branch)}", _Branch)
    if found is None:
        return _refusal("is gone")
    if found.protected:
        return _refusal("is protected")
    above = await api.pages("/pulls", models.PullRequest, most=1, base=branch, state="open")
    return _refusal(f"is the base of #{above[0].number}") if above else None


def _refusal(cause: str) -> str:
    return (
        f"This pull request's branch {cause}, so no agent may push to it. Make the change by hand."
    )
