"""A mission's backend is where its code comes from and its result goes: GitHub, or a folder."""

from pathlib import Path
from typing import Protocol

from bot.context.context import Context
from bot.features.missions.folder_backend import FolderBackend
from bot.features.missions.github_backend import GitHubBackend
from bot.features.missions.pull_backend import PullBackend
from bot.features.pull_requests.checkouts import code_of
from bot.github import models
from bot.runtime.effects import PermanentError
from bot.workspace.local import LocalCheckout
from bot.workspace.mirror import Mirror
from bot.workspace.worktrees import Worktree
from kernel.text import TextBuffer
from pipeline.mission.state import Folder, Ground, Mission
from pipeline.mission.steps import AnyResult, MissionEnded


class Backend(Protocol):
    @property
    def mirror(self) -> Mirror: ...

    async def checkout(self, key: str, sha: str) -> Worktree:
        """Make a clean worktree of this commit, replacing any worktree with the same key."""

    async def trunk(self) -> str:
        """Return the trusted commit: the source of agents' instructions, and the diff's base."""

    async def ground(self, texts: TextBuffer) -> Ground:
        """Read the commit that the mission starts from, and what people have written."""

    async def over(self) -> MissionEnded | None:
        """Return `MissionEnded` if the issue or pull request was closed, and otherwise None."""

    async def why_no_push(self) -> str | None:
        """Return why the mission may not push to its pull request's branch, or None if it may."""

    async def base_tip(self) -> str | None:
        """Return the latest commit of the pull request's base, or None if there is no such."""

    async def catch_up(self) -> tuple[str, str]:
        """Return the mission's `base` and `head`, after taking in what people have committed."""

    async def publish(self) -> AnyResult:
        """Hand over the mission's head commit."""

    async def undo(self, checkpoint: int) -> AnyResult:
        """Take back the work after a checkpoint. Undoing to checkpoint 0 ends the mission."""


async def backend_of(context: Context, mission: Mission) -> Backend:
    if isinstance(mission.topic, Folder):
        return FolderBackend(
            context, mission, await LocalCheckout.find(context.mirrors, Path(mission.topic.path))
        )
    if context.github is None:
        raise PermanentError("This work needs the GitHub App, which is not set up.")
    code = await code_of(context, context.github.repo(mission.topic.repo))
    if mission.is_guest:
        pull = await code.api.get(f"/pulls/{mission.topic.number}", models.PullRequest)
        return PullBackend(context, mission, mission.topic, code, pull)
    return GitHubBackend(context, mission, mission.topic, code)
