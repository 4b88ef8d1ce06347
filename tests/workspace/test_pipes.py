"""What an agent leaves in a worktree can't make git wait, or take git's place."""

import asyncio
import os

import pytest

from bot.workspace.checkpoints import checkpoint


@pytest.mark.parametrize("name", [".gitignore", "new/.gitattributes", "new/.git/HEAD"])
async def test_a_named_pipe_that_git_would_read(origin, mirror, worktrees, name):
    worktree = await worktrees.checkout("key", mirror, origin.head)
    pipe = worktree.path / name
    for folder in (pipe.parent, worktree.path / "new"):
        folder.mkdir(parents=True, exist_ok=True)
    pipe.unlink(missing_ok=True)
    os.mkfifo(pipe)
    (worktree.path / "new/work").write_text("work")

    async with asyncio.timeout(30):
        saved = await checkpoint(worktree, "Work", lambda path: False)

    assert await mirror.git.text("show", f"{saved.sha}:new/work") == "work"


async def test_a_relative_folder_on_the_path_finds_no_git(origin, mirror, worktrees, monkeypatch):
    worktree = await worktrees.checkout("key", mirror, origin.head)
    (worktree.path / "git").write_text("#!/bin/sh\nexit 9")
    (worktree.path / "git").chmod(0o755)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")

    saved = await checkpoint(worktree, "Work", lambda path: False)

    assert saved.sha != origin.head
