"""Makes the drill's own branches and pull requests, and removes them again."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from bot.admin.drill.outcomes import NotTried
from bot.errors import Failure
from bot.github import models
from bot.github.reader import parse
from bot.github.repo_api import RepoApi
from bot.runtime.effects import Postponed
from bot.workspace import merges
from bot.workspace.git import GitError
from bot.workspace.mirror import Mirror
from kernel.records import Time

_BODY = "`autoloop drill` opened this to try the installation, and closes it again."


@dataclass(kw_only=True)
class Scratch:
    api: RepoApi
    repository: models.Repository
    mirror: Mirror
    """A mirror in `folder`, whose token may push."""
    folder: Path
    start: str
    """The default branch's commit, from which every branch of the drill starts."""
    prefix: str
    """Every branch of the drill has this at the start of its name, and no other branch does."""
    began: Time
    branches: set[str] = field(default_factory=set)

    async def commit(self, parent: str, files: Mapping[str, str]) -> str:
        with self.mirror.git.on(self.folder) as git:
            await git.run("read-tree", parent)
            for path, content in files.items():
                blob = await git.text("hash-object", "-w", "--stdin", stdin=content.encode())
                await git.run("update-index", "--add", "--cacheinfo", f"100644,{blob},{path}")
            return await merges.commit(git, await git.text("write-tree"), parent, "Try autoloop")

    async def change(self, parent: str, name: str) -> str:
        """Return a new commit that adds one small file."""
        return await self.commit(parent, {self.path_of(name): f"This is {name}.\n"})

    def path_of(self, name: str) -> str:
        return f"{self.prefix}{name}.txt"

    def branch(self, name: str) -> str:
        """Return the whole name of a branch, and note it for the clean-up."""
        self.branches.add(self.prefix + name)
        return self.prefix + name

    async def push(self, sha: str, name: str) -> str:
        try:
            await self.mirror.push(sha, self.branch(name))
        except GitError as error:
            raise NotTried(f"The drill can't push its branch. {error}") from None
        return self.branch(name)

    async def open(self, name: str, base: str | None = None) -> models.PullRequest:
        """Open a pull request with one commit, into `base` or else into a base of its own."""
        base = base or await self.push(self.start, f"{name}-base")
        head = await self.push(await self.change(self.start, name), name)
        body = {"title": f"Drill: {name}", "body": _BODY, "head": head, "base": base}
        opened = await self.api.write("POST", "/pulls", body)
        pull: models.PullRequest = parse(opened, models.PullRequest)
        return pull

    async def read(self, pull: models.PullRequest) -> models.PullRequest:
        return await self.api.get(f"/pulls/{pull.number}", models.PullRequest)

    async def clean_up(self) -> list[str]:
        """Close the pull requests and delete the branches. Return what had to be left, and why."""
        left = []
        for branch in sorted(self.branches):
            try:
                await self._remove(branch)
            except (Failure, Postponed) as error:
                left.append(f"{branch} ({str(error) or 'the rate limit is used up'})")
        return left

    async def _remove(self, branch: str) -> None:
        # The list is read from GitHub, since a pull request may exist although its answer was lost.
        owner = self.repository.full_name.partition("/")[0]
        for pull in await self.api.pages("/pulls", models.PullRequest, head=f"{owner}:{branch}"):
            await self.api.write("PATCH", f"/pulls/{pull.number}", {"state": "closed"})
        if await self.api.find(f"/git/ref/heads/{branch}", models.ApiModel):
            git, url = await self.mirror.online(self.mirror.git)
            await git.run("push", "--", url, f":refs/heads/{branch}")
