"""A mission's worktree after `setup`, and the running of commands in it under the guard."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from textwrap import shorten

from bot.agents.command_runner import CommandRunner
from bot.agents.folders import thread_folder
from bot.context.context import Context
from bot.features.missions.backends import Backend
from bot.features.pull_requests.drafts import fenced
from bot.features.runs.handlers import agent_problem
from bot.invisible import spell_out
from bot.runtime.effects import Cancelled
from bot.sandbox.commands import Finished
from bot.sandbox.process import plain_environment
from bot.sandbox.project_tools import toolchains
from bot.settings.rules_schema import AgentSettings
from bot.workspace import base_merges, checkpoints, leftovers
from bot.workspace.worktrees import CHECKING, SET_UP, Worktree
from pipeline.guard.policy import Ask, Policy, Refuse, Verdict
from pipeline.mission.state import Mission
from pipeline.places import Item

COMMAND_SECONDS = 30 * 60
_SHOWN_OF_A_FAILED_SETUP = 600


def agent_of(context: Context, mission: Mission, name: str) -> AgentSettings:
    """Return an agent's settings. Raises `Cancelled` if it is unknown or may not work here."""
    rules = context.rules.current()
    repository = mission.topic.repo.name if isinstance(mission.topic, Item) else None
    if problem := agent_problem(rules, name, repository):
        raise Cancelled(problem)
    return rules.agents[name]


@dataclass(frozen=True)
class Workspace:
    service: Context
    it: Mission
    worktree: Worktree

    @property
    def context(self) -> Context:
        return self.service

    @property
    def mission(self) -> Mission:
        return self.it

    @property
    def cache(self) -> Path:
        return self.context.operator.home / "caches" / self.worktree.mirror.folder.name

    @property
    def visible(self) -> tuple[Path, ...]:
        """The paths outside the worktree that may be read: git's data, and `setup`'s programs."""
        root = self.worktree.path
        programs = toolchains(self.mission.settings.setup, root, plain_environment(root)["PATH"])
        return (*self.worktree.read_only, *programs)

    def policy(self, approved: tuple[str, ...] = ()) -> Policy:
        mode = "unattended" if self.mission.unattended else self.mission.settings.autonomy
        commands = self.context.rules.current().allow_commands
        return Policy(
            root=str(self.worktree.path),
            mode=mode,
            commands=commands,
            approved=approved,
            verify=self.mission.settings.verify,
        )

    async def run(self, command: str, approved: tuple[str, ...] = ()) -> Finished | Ask | Refuse:
        return await self._command_runner(approved).run(command, COMMAND_SECONDS)

    async def judge(self, command: str) -> Verdict:
        """Return the guard's verdict on a command, without running it."""
        return await self._command_runner(()).judge(command, self.policy())

    async def set_up(self) -> None:
        for command in self.mission.settings.setup:
            result = await self._command_runner(()).set_up(command, COMMAND_SECONDS)
            if not isinstance(result, Finished):
                raise Cancelled(f"`{command}` in `issues.fix.setup` may not run. {result.reason}")
            if result.exit_code:
                raise Cancelled(_failed_setup(command, result))

    async def ensure_set_up(self) -> None:
        """Run `setup`, unless the same commands have run in this worktree for this mission."""
        mark = self.worktree.path.parent / SET_UP
        fingerprint = ascii((self.mission.number, self.mission.settings.setup))
        if not (mark.exists() and mark.read_text() == fingerprint):
            self.forget_set_up()
            # Work that is in no checkpoint yet may include a folder of source such as `src/venv`.
            has_work = self.mission.round_open or self.mission.dirty
            of_the_agent = await leftovers.new_packages(self.worktree) if has_work else []
            async with leftovers.set_aside(self.worktree):
                await self.set_up()
                await leftovers.record_setup(self.worktree, of_the_agent)
            mark.write_text(fingerprint)

    def forget_set_up(self) -> None:
        """Have `setup` run again when the workspace is next opened."""
        (self.worktree.path.parent / SET_UP).unlink(missing_ok=True)

    @asynccontextmanager
    async def checking(self) -> AsyncIterator[list[str]]:
        """Leave only the checkpoint's files for the block, and yield the paths that are set aside.

        If the block is cut short, its mark stays for `clean_up_after_checks`.
        """
        mark = self.worktree.path.parent / CHECKING
        mark.touch()
        await checkpoints.reset(self.worktree, self.worktree.head)
        async with leftovers.set_aside(self.worktree) as aside:
            yield aside
        mark.unlink()

    async def clean_up_after_checks(self) -> None:
        """Take back what interrupted checks have changed, or it would pass for the agent's work."""
        mark = self.worktree.path.parent / CHECKING
        if mark.exists():
            await leftovers.put_back(self.worktree)
            await checkpoints.reset(self.worktree, self.worktree.head)
            mark.unlink()

    def spend(self, card: int) -> bool:
        """Use up a card's approval, and return False if it was used before.

        An effect is repeated after a crash, but an approved command must not be, so a file marks
        it.
        """
        mark = thread_folder(self.context.operator.home, self.mission.stream) / "spent" / f"Q{card}"
        mark.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        try:
            mark.touch(exist_ok=False)
        except FileExistsError:
            return False
        return True

    def _command_runner(self, approved: tuple[str, ...]) -> CommandRunner:
        agent = agent_of(self.context, self.mission, self.mission.settings.agent)
        return CommandRunner(
            agent, self.context.operator, self.policy(approved), self.visible, self.cache
        )


async def open_workspace(context: Context, mission: Mission, backend: Backend) -> Workspace:
    """Return the mission's workspace as it was left, or a new one of `head` if it is gone."""
    found = await context.worktrees.resume(mission.stream, backend.mirror)
    workspace = Workspace(
        context, mission, found or await backend.checkout(mission.stream, mission.head)
    )
    await workspace.clean_up_after_checks()
    await workspace.ensure_set_up()
    if mission.merge and workspace.worktree.head == mission.base:
        # This comes after `setup`, which a conflict in a manifest or a lock file would fail.
        draft = await base_merges.draft(backend.mirror, mission.base, mission.merge.sha)
        await checkpoints.reset(workspace.worktree, draft.sha)
    return workspace


def _failed_setup(command: str, finished: Finished) -> str:
    """Return the error for a failed `setup` command: what to do, then its last lines of output."""
    cause = (
        f"The set-up command `{shorten(command, 150)}` exited with {finished.exit_code}. Correct "
        "`issues.fix.setup` in `.github/autoloop.yml`, or what its output names, and try again."
    )
    output = spell_out(re.sub(r"\r\n?", "\n", finished.tail)).strip()
    if len(output) > _SHOWN_OF_A_FAILED_SETUP:
        end = output[-_SHOWN_OF_A_FAILED_SETUP:]
        output = end.partition("\n")[2] or f"…{end}"
    return f"{cause}\n\n{fenced(output)}" if output else cause
