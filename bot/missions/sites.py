"""Where a mission's code comes from, and where its result goes."""

from pathlib import Path
from typing import Protocol

from bot.github.checkouts import code_of
from bot.missions.in_folder import InFolder
from bot.missions.on_github import OnGitHub
from bot.runtime.performing import Hopeless
from bot.runtime.service import Service
from bot.workspace.local import LocalCheckout
from bot.workspace.mirror import Mirror
from bot.workspace.worktrees import Worktree
from kernel.text import Shelf
from pipeline.mission.state import Folder, Ground, Mission
from pipeline.mission.steps import Ended, Result


class Site(Protocol):
    @property
    def mirror(self) -> Mirror: ...

    async def checkout(self, key: str, sha: str) -> Worktree: ...

    async def trunk(self) -> str:
        """The trusted commit: it gives the instructions, and the base of the whole change."""

    async def ground(self, shelf: Shelf) -> Ground: ...

    async def over(self) -> Ended | None:
        """Whether people have ended the mission without autoloop hearing of it."""

    async def catch_up(self) -> tuple[str, str]:
        """`base` and `head`, with what people have added since."""

    async def publish(self) -> Result: ...

    async def undo(self, checkpoint: int) -> Result: ...


async def site_of(service: Service, it: Mission) -> Site:
    if isinstance(it.topic, Folder):
        return InFolder(service, it, await LocalCheckout.find(service.mirrors, Path(it.topic.path)))
    if service.github is None:
        raise Hopeless("This work needs the GitHub App, which is not set up.")
    code = await code_of(service, service.github.repo(it.topic.repo))
    return OnGitHub(service, it, it.topic, code)
