"""Commits what an agent left in a worktree, and goes back to such a commit.

Call these between an agent's turns, not during one. Ignored files and the insides of submodules
are neither committed nor reset.
"""

import os
from dataclasses import dataclass

from bot.workspace import index, merges
from bot.workspace.git import readable
from bot.workspace.index import Protected
from bot.workspace.worktrees import Worktree


@dataclass(frozen=True)
class SavedCheckpoint:
    sha: str
    """The commit. It is the previous one if nothing has changed, so a repeat commits nothing."""
    left_out: tuple[str, ...]
    """Changed but not committed: protected paths, links to them, and nested repositories."""


async def checkpoint(worktree: Worktree, message: str, protected: Protected) -> SavedCheckpoint:
    """Commit the worktree's files, except the protected ones, and make that commit its head."""
    async with worktree.locked() as git:
        sha = worktree.head
        new_paths = await index.untracked(git)
        nested = {path for path in new_paths if path.endswith("/")}
        changes = await index.survey(git, sha, set(new_paths) - nested)
        left_out = await index.store(git, sha, changes, protected)
        tree = await git.text("write-tree")
        if tree != await git.text("rev-parse", f"{sha}^{{tree}}"):
            sha = await merges.commit(git, tree, sha, message)
        stored = {change.path for change in changes} - set(left_out)
        await index.convert(git, stored, worktree.path.parent / "converted")
        await worktree.move_head(git, sha)
        return SavedCheckpoint(sha, tuple(map(readable, sorted({*left_out, *nested}))))


async def changed_since_checkpoint(worktree: Worktree) -> list[str]:
    """Return the latest checkpoint's files that are changed or gone. New files are not listed."""
    async with worktree.locked() as git:
        await index.remove_pipes(git)
        return [readable(change.path) for change in await index.survey(git, worktree.head, ())]


async def changed_in_submodules(worktree: Worktree) -> list[str]:
    """Return the files of submodules that differ from their pinned commits, or are new."""
    paths = []
    for submodule in worktree.submodules:
        place = worktree.path / submodule.path
        if os.path.realpath(place) != str(place) or not place.is_dir():
            continue  # Whatever has replaced the submodule's folder is part of the checkpoint.
        with submodule.git.on(place) as git:
            await git.run("read-tree", submodule.sha)
            # Importing a module makes `__pycache__`, which not every project ignores.
            new = [path for path in await index.untracked(git) if "__pycache__/" not in path]
            changed = [change.path for change in await index.survey(git, submodule.sha, ())]
        paths += [readable(f"{submodule.path}/{path}") for path in (*changed, *new)]
    for path in worktree.missing_submodules:
        place = worktree.path / path
        if os.path.realpath(place) == str(place) and place.is_dir():
            paths += [readable(f"{path}/{entry.name}") for entry in sorted(place.iterdir())]
    return paths


async def reset(worktree: Worktree, sha: str) -> None:
    """Make the files those of `sha`: new ones are removed, and deleted ones come back."""
    await worktree.mirror.ensure(sha)
    async with worktree.locked() as git:
        new_paths = [path for path in await index.untracked(git) if not path.endswith("/")]
        await index.survey(git, worktree.head, new_paths)
        await git.run("read-tree", "--reset", "-u", sha)
        # What is left was hidden by an ignore rule that has just gone, or is a nested repository.
        await git.run("clean", "-ffdq")
        await worktree.move_head(git, sha)
