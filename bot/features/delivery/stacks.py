"""Reads whether a pull request is stacked on another, and which patch its merge would apply."""

from dataclasses import replace

from cachetools import LRUCache

from bot.context.context import Context
from bot.github import models
from bot.github.repo_api import RepoApi
from bot.workspace import diffs
from bot.workspace.git import Git
from bot.workspace.mirror import Mirror
from pipeline.delivery.observation import BasePull, StackView
from pipeline.delivery.state import Delivery

_MOST_READ = 10
_PATCHES_REMEMBERED = 4096


class _ListedPull(models.PullRequest):
    closed_at: models.Moment | None = None


def has_members_below(pull: models.PullRequest) -> bool:
    """Say whether merging this member of one of GitHub's own stacks would take others along."""
    if pull.stack is None:
        return False
    return pull.stack.base.ref != pull.base.ref if pull.stack.base else pull.stack.position > 1


async def read_base_pull(
    api: RepoApi, repository: models.Repository, pull: models.PullRequest, protected: bool
) -> BasePull | None:
    """Return the pull request that proposes the base branch: an open one, or else the newest.

    A protected base is a lasting branch, such as `develop`, whatever is proposed from it.
    """
    lasting = protected or pull.base.ref == repository.default_branch
    if lasting and not has_members_below(pull):
        return None
    head = f"{api.repo.name.partition('/')[0]}:{pull.base.ref}"
    listed = await api.pages("/pulls", _ListedPull, most=_MOST_READ, head=head, state="all")
    # The filter names only the owner, who may also have a fork with such a branch.
    ours = [other for other in listed if other.head.repo and other.head.repo.id == repository.id]
    found = max(ours, key=lambda other: (other.state == "open", other.number), default=None)
    return _as_base_pull(found) if found else None


class StackObserver:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._patches: LRUCache[tuple[str, str], str | None] = LRUCache(_PATCHES_REMEMBERED)

    async def observe(
        self,
        api: RepoApi,
        repository: models.Repository,
        pull: models.PullRequest,
        base_sha: str,
        base_pull: BasePull | None,
        delivery: Delivery,
    ) -> StackView | None:
        """Return None, at no cost, for a pull request that neither is stacked nor has just been."""
        if not delivery.request.label:
            return None  # In shadow mode nobody has asked for a patch, so no code is fetched.
        merge_sha = None
        if base_pull and base_pull.closed_at is None and delivery.stack is None:
            below = base_pull
        elif delivery.stack:
            found = await api.get(f"/pulls/{delivery.stack.below}", _ListedPull)
            below = _as_base_pull(found)
            merge_sha = found.merge_commit_sha if below.merged else None
        else:
            return None
        mirror, head = self._context.mirrors.of(api.remote(repository)), pull.head.sha
        if merge_sha or (base_sha, head) not in self._patches:
            await mirror.fetch_pull(pull.number, head)
            await mirror.ensure(base_sha, merge_sha or base_sha)
        has_merge = merge_sha is not None and await _contains(mirror.git, head, merge_sha)
        patch = await self._patch(mirror, base_sha, head)
        view = StackView(below=below, patch=patch, has_merge_below=has_merge)
        if delivery.stack and any(repair.made(head) for repair in delivery.repairs.all):
            earlier = await self._patch(mirror, base_sha, delivery.stack.asked_for.head)
            return replace(view, patch_before_repair=earlier)
        return view

    async def _patch(self, mirror: Mirror, base_sha: str, head: str) -> str | None:
        if (ends := (base_sha, head)) not in self._patches:
            await mirror.ensure(*ends)
            self._patches[ends] = await _identify_patch(mirror, *ends)
        return self._patches[ends]


async def _identify_patch(mirror: Mirror, base_sha: str, head: str) -> str | None:
    """Identify what a merge would change on the base, or return None if it has conflicts.

    The pull request's own diff won't do: after a squash of the one below, it shows that one's too.
    """
    tree, is_clean = await mirror.merged_tree(base_sha, head)
    return await diffs.identity(mirror.git, base_sha, tree) if is_clean else None


async def _contains(git: Git, later: str, earlier: str) -> bool:
    return (await git.run("merge-base", "--is-ancestor", earlier, later, ok=(0, 1))).code == 0


def _as_base_pull(found: _ListedPull) -> BasePull:
    return BasePull(
        number=found.number,
        base=found.base.ref,
        closed_at=None if found.state == "open" else found.closed_at,
        merged=found.merged_at is not None,
    )
