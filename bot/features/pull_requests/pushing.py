"""Pushing autoloop's own commits to a branch, signed where the repository requires that.

An App has no signing key, but GitHub signs a commit that an App makes through the API. So the
commits first go, by git, to a ref that is no branch, where no rule applies and no CI starts.
The API then copies each commit from the tree that is already there, and git pushes the copies.
That costs one write a commit, whatever its size, and keeps modes, links and submodules.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass

from bot.features.pull_requests.checkouts import Code
from bot.github import models
from bot.github.errors import Denied
from bot.github.protection import read_branch
from bot.github.reader import parse
from bot.github.transport import ApiRequest, Grant
from bot.runtime.effects import PermanentError
from bot.workspace.git import GitError
from bot.workspace.mirror import BranchMoved, Mirror

WORKFLOWS = ".github/workflows/"

Announce = Callable[[str], Awaitable[None]]
"""A callback that gets the id of a commit which replaces the proposed one, before it is pushed."""


class WorkflowsRefused(GitError):
    """GitHub sees a changed workflow in the push, and the token lacks that permission."""


class _Verification(models.ApiModel):
    verified: bool
    reason: str = ""


class _NewCommit(models.ApiModel):
    sha: models.Sha
    verification: _Verification


@dataclass(frozen=True)
class _Commit:
    sha: str
    tree: str
    message: str
    merged: tuple[str, ...]
    """The parents after the first."""


@dataclass(frozen=True)
class Destination:
    """A branch that autoloop pushes to, whose pull request goes into `base`."""

    code: Code
    branch: str
    base: str
    workflows: bool = False
    """Whether the token may change workflows. It never may for an agent's work."""
    announce: Announce | None = None

    @property
    def _mirror(self) -> Mirror:
        remote = self.code.api.remote(self.code.repository, push=True, workflows=self.workflows)
        return self.code.service.mirrors.of(remote)

    async def tip(self) -> str | None:
        """Fetch the branch's latest commit. Return None if GitHub has no such branch."""
        found = await self.code.api.find(f"/git/ref/heads/{self.branch}", models.ApiModel)
        return None if found is None else await self.code.mirror.fetch_branch(self.branch)

    async def push(self, since: str, sha: str, expected: str | None = None) -> dict[str, str]:
        """Push the commits after `since`, and return the ids of their signed copies, if any.

        It is safe to repeat. `expected` is a commit that may be replaced. Raises `BranchMoved`
        or `WorkflowsRefused`.
        """
        try:
            if since != sha and await self._base_requires_signatures():
                return await self._push_signed(since, sha, expected)
            return await self._push_unsigned_if_allowed(since, sha, expected)
        except GitError as error:
            if "`workflows` permission" in str(error):
                raise WorkflowsRefused(str(error)) from None
            raise

    async def _base_requires_signatures(self) -> bool:
        try:
            base = await read_branch(self.code.api, self.code.repository, self.base)
        except Denied:  # Reading branch protection needs a permission that a push does not.
            return False
        return base.protection.signatures

    async def _push_unsigned_if_allowed(
        self, since: str, sha: str, expected: str | None
    ) -> dict[str, str]:
        try:
            await self._mirror.push(sha, self.branch, expected)
        except GitError as error:
            # A rule can cover the new branch itself, and GitHub shows a branch's protection only
            # once it exists. A long list of unsigned commits can push the rule's name out of view.
            if "verified signatures" in str(error) or "rule violations" in str(error):
                return await self._push_signed(since, sha, expected)
            raise
        return {}

    async def _push_signed(self, since: str, sha: str, expected: str | None) -> dict[str, str]:
        originals = await self._commits(since, sha)
        tip = await self.tip()
        pushed = await self._commits(since, tip) if tip else []
        if [commit.tree for commit in pushed] == [commit.tree for commit in originals]:
            # An earlier attempt has already made the signed copies.
            copies = [commit.sha for commit in pushed]
        elif tip in (None, since, expected):
            copies = await self._sign(since, originals)
        else:
            raise BranchMoved(f"Somebody else has changed {self.branch}, so nothing was pushed.")
        head = copies[-1] if copies else sha
        if self.announce:
            await self.announce(head)
        await self._mirror.push(head, self.branch, expected)
        return {original.sha: copy for original, copy in zip(originals, copies, strict=True)}

    async def _sign(self, since: str, originals: list[_Commit]) -> list[str]:
        ref, copies = f"signing/{self.branch}", [since]
        await self._mirror.set_hidden_ref(ref, originals[-1].sha)
        try:
            for original in originals:
                copies.append(await self._signed_copy(original, parent=copies[-1]))
            await self._mirror.ensure(copies[-1])
        finally:
            with suppress(GitError):
                # A leftover ref does no harm, and the next attempt replaces it.
                await self._mirror.set_hidden_ref(ref, None)
        return copies[1:]

    async def _signed_copy(self, original: _Commit, parent: str) -> str:
        api = self.code.api
        # GitHub signs only if the request names no author and no committer.
        body = {
            "message": original.message,
            "tree": original.tree,
            "parents": [parent, *original.merged],
        }
        request = ApiRequest("POST", f"/repos/{api.repo.name}/git/commits", body=body)
        # `RepoApi.write` would use a token with all of the App's permissions.
        grant = Grant(api.repo.installation, api.repo.id, "write", self.workflows)
        copy: _NewCommit = parse(await api.github.send(request, grant), _NewCommit)
        if not copy.verification.verified:
            raise PermanentError(
                "The repository requires signed commits, and GitHub did not sign autoloop's "
                f"({copy.verification.reason}), so no branch was changed. On GitHub Enterprise "
                "Server, ask an administrator to turn on web commit signing."
            )
        return copy.sha

    async def _commits(self, since: str, sha: str) -> list[_Commit]:
        """Return the commits after `since`, oldest first, without those that they merge in."""
        mirror = self.code.mirror
        await mirror.ensure(since, sha)
        options = ("-z", "--reverse", "--first-parent", "--format=%H %T %P%n%B")
        commits = []
        for entry in await mirror.git.names("log", *options, f"{since}..{sha}"):
            ids, _, message = entry.partition("\n")
            commit, tree, *parents = ids.split()
            commits.append(
                _Commit(sha=commit, tree=tree, message=message, merged=tuple(parents[1:]))
            )
        return commits


async def workflows_changed(mirror: Mirror, old: str, new: str) -> list[str]:
    """Return the workflow files that differ between two commits."""
    return [path for path in await mirror.changed_paths(old, new) if path.startswith(WORKFLOWS)]
