"""The backend of a mission on a person's checkout. Only `publish` and `undo` change its files."""

from dataclasses import dataclass, replace

from bot.context.context import Context
from bot.features.missions.hidden_effects import warnings_about
from bot.workspace import merges
from bot.workspace.local import LocalCheckout
from bot.workspace.mirror import Mirror
from bot.workspace.worktrees import Worktree
from kernel.text import TextBuffer
from pipeline.guard.paths import is_protected, needs_approval_to_push
from pipeline.mission.state import Checkpoint, Ground, Mission
from pipeline.mission.steps import AnyResult, MissionEnded, Published, Undone


@dataclass(frozen=True)
class FolderBackend:
    service: Context
    it: Mission
    theirs: LocalCheckout
    """The person's checkout."""

    @property
    def mission(self) -> Mission:
        return self.it

    @property
    def mirror(self) -> Mirror:
        return self.theirs.mirror

    async def checkout(self, key: str, sha: str) -> Worktree:
        return await self.service.worktrees.checkout(key, self.mirror, sha)

    async def trunk(self) -> str:
        return self.mission.start

    async def ground(self, texts: TextBuffer) -> Ground:
        return Ground((await self.theirs.snapshot(is_protected)).sha)

    async def over(self) -> MissionEnded | None:
        return None

    async def why_no_push(self) -> str | None:
        return None

    async def base_tip(self) -> str | None:
        return None

    async def catch_up(self) -> tuple[str, str]:
        """Take in nothing: the person's later edits are merged when the result is applied."""
        return self.mission.base, self.mission.head

    async def publish(self) -> AnyResult:
        await self._change_files(self.mission.head)
        return Published(self.mission.head)

    async def undo(self, checkpoint: int) -> AnyResult:
        mission = self.mission
        kept, base = mission.checkpoints[:checkpoint], mission.base
        head = kept[-1].sha if kept else mission.start
        if applied := tuple(later for later in mission.checkpoints[checkpoint:] if later.published):
            if kept and await self._could_act_unseen(head):
                return await self._propose_undo(checkpoint, head, kept + applied)
            await self._change_files(head)
            base = head
        return Undone(checkpoint, base, head, kept) if kept else MissionEnded("It was taken back.")

    async def _change_files(self, sha: str) -> None:
        """Take the person's files from the mission's base to `sha`, and keep their own edits."""
        record = f"{self.mission.number}-{self.mission.start}"
        old = await self.theirs.with_edits(self.mission.base, record)
        new = await self.theirs.with_edits(sha, record)
        await self.theirs.apply(old, new, record)

    async def _could_act_unseen(self, sha: str) -> bool:
        """Return whether the work up to this commit is of a kind that is applied only on a yes."""
        whole = replace(self.mission, base=self.mission.start)
        paths = await self.mirror.changed_paths(whole.base, sha)
        steers = any(map(needs_approval_to_push, paths))
        return steers or bool(await warnings_about(whole, self.mirror, sha))

    async def _propose_undo(
        self, checkpoint: int, sha: str, earlier: tuple[Checkpoint, ...]
    ) -> Undone:
        """Make a new checkpoint with the files of `sha`, which is then verified and asked about."""
        base, message = self.mission.base, f"Take back what followed checkpoint {checkpoint}"
        head = await merges.commit(self.mirror.git, f"{sha}^{{tree}}", base, message)
        revert = Checkpoint(
            number=len(earlier) + 1,
            round=self.mission.round,
            parent=base,
            sha=head,
            approval_recorded=True,
        )
        return Undone(checkpoint, base=base, head=head, checkpoints=(*earlier, revert))
