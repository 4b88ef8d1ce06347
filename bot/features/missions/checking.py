"""Running the criteria's checks, each on the checkpoint's own files and on nothing else.

Ignored files that the agent left are set aside, and what one check changes is taken back before
the next. A check that has changed the checkpoint's files, as `ruff check` does with `fix = true`,
has judged other files than those that will be pushed, so its exit code doesn't count.
"""

import asyncio
from dataclasses import dataclass, field

from bot.features.missions.approvals import hold
from bot.features.missions.workspace import Workspace
from bot.features.pull_requests.drafts import fenced, named
from bot.sandbox.commands import Finished
from bot.workspace import checkpoints
from kernel.text import TextBuffer
from pipeline.guard.policy import Ask
from pipeline.mission.missing_programs import missing_program
from pipeline.mission.state import Checked, CommandResult, Held

SHOWN_IN_A_QUESTION = 7000


@dataclass
class Checks:
    """One run of all of a mission's checks, on the checkpoint that its worktree holds."""

    workspace: Workspace
    texts: TextBuffer
    results: list[Checked] = field(default_factory=list)
    missing_programs: list[str] = field(default_factory=list)
    _asks: dict[str, Ask] = field(default_factory=dict)
    commands: list[CommandResult] = field(default_factory=list)

    async def run(self) -> None:
        """Run the repository's checks and the criteria's, and fill in the results."""
        approved = await self._commands_that_are("allowed")
        read = self.workspace.context.store.text
        async with self.workspace.checking() as aside:
            known: dict[str, Checked] = {}
            for command in self.workspace.mission.settings.verify:
                known[command] = await self._check(command, approved, aside)
                self.commands.append(CommandResult(command, known[command]))
            for criterion in self.workspace.mission.criteria or ():
                if criterion.check is None:
                    self.results.append(Checked("unverified"))
                else:
                    command = await asyncio.to_thread(read, criterion.check)
                    self.results.append(
                        known.get(command) or await self._check(command, approved, aside)
                    )

    async def to_ask_about(self) -> tuple[Held, ...]:
        """Return the checks that need an approval which nobody has been asked for yet.

        The checks are grouped into as few questions as can show them.
        """
        asked = await self._commands_that_are("pending", "declined")
        batches: list[list[Ask]] = []
        for ask in (ask for request, ask in self._asks.items() if request not in asked):
            if batches and len(_explanation([*batches[-1], ask])) <= SHOWN_IN_A_QUESTION:
                batches[-1].append(ask)
            else:
                batches.append([ask])
        return tuple(map(self._hold, batches))

    async def _check(self, command: str, approved: tuple[str, ...], aside: list[str]) -> Checked:
        worktree, put = self.workspace.worktree, self.texts.put
        finished = await self.workspace.run(command, approved)
        if not isinstance(finished, Finished):
            if isinstance(finished, Ask):
                self._asks[finished.request] = finished
            return Checked("unverified", put(finished.reason))
        output, changed = output_of(finished), await checkpoints.changed_since_checkpoint(worktree)
        await checkpoints.reset(worktree, worktree.head)
        if program := missing_program(finished.exit_code, finished.tail):
            self.missing_programs.append(program)
            return Checked("unverified", put(f"`{program}` was not found.\n{output}"))
        if changed:
            cause = f"The check changed {named(changed)}, so it proves nothing about the commit."
            remedy = "Run it before the round ends, and keep what it changes."
            return Checked("unmet", put(f"{cause}\n{remedy}\n{output}"))
        if finished.exit_code:
            return Checked("unmet", put(output + _note_on_leftovers(aside)))
        if inside := await checkpoints.changed_in_submodules(worktree):
            cause = f"It passed with a change in a submodule, which is not pushed: {named(inside)}."
            return Checked("unverified", put(f"{cause}\n{output}"))
        return Checked("met", put(output))

    async def _commands_that_are(self, *statuses: str) -> tuple[str, ...]:
        mission, read = self.workspace.mission, self.workspace.context.store.text
        requests = [
            request
            for status in statuses
            for held in mission.actions_that_are(status, "check").values()
            for request in held.requests
        ]
        return await asyncio.to_thread(lambda: tuple(map(read, requests)))

    def _hold(self, asks: list[Ask]) -> Held:
        if len(asks) == 1:
            return hold(asks[0], self.texts, check=True)
        first, *others = (self.texts.put(ask.request) for ask in asks)
        return Held("check", first, self.texts.put(_explanation(asks)), tuple(others))


def output_of(finished: Finished) -> str:
    return f"Exit code {finished.exit_code}.\n{finished.tail}".strip()


def _explanation(asks: list[Ask]) -> str:
    return "\n\n".join(f"{fenced(ask.request)}\n\n{ask.reason}" for ask in asks)


def _note_on_leftovers(aside: list[str]) -> str:
    paths = [path for path in aside if "cache" not in path]
    note = "\n\nThe check did not see these, since git ignores them and `setup` did not make them"
    return f"{note}: {named(paths)}." if paths else ""
