"""Whatever is planted in a worktree, a checkout or the user's home, the host doesn't run it."""

import shutil
from unittest.mock import AsyncMock

import pytest

from bot.workspace.checkpoints import checkpoint, reset
from bot.workspace.leaks import find_leaks
from bot.workspace.local import LocalCheckout

HOOKS = ("pre-commit", "pre-push", "post-checkout", "post-index-change", "reference-transaction")
SETTINGS = (
    *("core.fsmonitor", "core.alternateRefsCommand", "core.sshCommand", "credential.helper"),
    *("filter.trap.clean", "filter.trap.smudge", "merge.trap.driver", "gpg.program"),
    *("diff.external", "diff.trap.textconv", "uploadpack.packObjectsHook"),
)
ATTRIBUTES = {".gitattributes": "* filter=trap diff=trap merge=trap\n"}


def unprotected(path):
    return False


class Trap:
    """A program that only notes that it was run."""

    def __init__(self, folder):
        self.hooks, self.note = folder / "hooks", folder / "sprung"
        self.hooks.mkdir(parents=True)
        for name in HOOKS:
            (self.hooks / name).write_text(f'#!/bin/sh\necho "$0 $*" >> {self.note}\nexit 1\n')
            (self.hooks / name).chmod(0o755)

    def plant(self, config):
        with config.open("a") as file:
            for setting in SETTINGS:
                *section, key = setting.split(".")
                file.write(f"[{'.'.join(section)}]\n{key} = {self.hooks / HOOKS[0]}\n")
            file.write(f"[core]\nhooksPath = {self.hooks}\n[commit]\ngpgSign = true\n")

    def plant_repository(self, repo):
        """A repository with a changed file, which plain git would pass through the filter."""
        repo.path.mkdir(exist_ok=True)
        repo.git("init")
        repo.commit({"file": "a", **ATTRIBUTES})
        self.plant(repo.path / ".git/config")
        repo.write({"file": "b"})

    def assert_only_plain_git_springs_it(self, repo):
        assert not self.note.exists(), self.note.read_text()
        repo.git("status", check=False)
        assert self.note.exists()


@pytest.fixture
def trap(tmp_path, monkeypatch):
    trap = Trap(tmp_path / "home")
    trap.plant(tmp_path / "home/.gitconfig")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", str(tmp_path / "home/.gitconfig"))
    monkeypatch.setenv("GIT_EXTERNAL_DIFF", str(trap.hooks / HOOKS[0]))
    return trap


@pytest.mark.parametrize("place", ["swapped .git", "own config", "nested", "submodule", "tracked"])
async def test_nothing_in_a_worktree_runs(origin, mirror, worktrees, trap, at, place):
    origin.commit({"tracked/file": "a", **ATTRIBUTES})
    start = origin.pin("submodule", "1" * 40, "../nowhere")
    worktree = await worktrees.checkout("T1", mirror, start)
    agent = at(worktree.path)

    def plant():
        if place == "own config":
            trap.plant(agent.path / agent.git("rev-parse", "--git-path", "config"))
            return agent
        repo = agent if place == "swapped .git" else at(agent.path / place)
        shutil.rmtree(repo.path / ".git", ignore_errors=True)
        (repo.path / ".git").unlink(missing_ok=True)
        trap.plant_repository(repo)
        return repo

    plant()
    agent.write({"app.py": "work"})
    saved = await checkpoint(worktree, "Round 1", unprotected)
    assert saved.left_out == (("nested/",) if place == "nested" else ())
    assert "+work" in (await mirror.diff(start, saved.sha, 10_000))[0]
    await mirror.diff_id(start, saved.sha)
    await find_leaks(mirror, start, saved.sha, ["secret"])
    await mirror.revert(saved.sha, start, saved.sha, "Revert")
    await mirror.push(saved.sha, "fix")
    plant()
    await reset(worktree, start)
    assert not (agent.path / "nested").exists()
    plant()
    await worktrees.resume("T1", mirror)
    await worktrees.prune(AsyncMock(return_value={"T1"}))
    plant()
    await worktrees.checkout("T1", mirror, saved.sha)

    trap.assert_only_plain_git_springs_it(plant())


async def test_nothing_in_a_local_checkout_runs(origin, mirrors, worktrees, trap, at):
    origin.commit(ATTRIBUTES)
    origin.pin("submodule", "1" * 40)
    for repo in (at(origin.path / "submodule"), at(origin.path / "nested")):
        trap.plant_repository(repo)
    trap.plant(origin.path / ".git/config")
    original = (origin.path / "app.py").read_text()

    local = await LocalCheckout.find(mirrors, origin.path)
    start = (await local.snapshot(unprotected)).sha
    worktree = await worktrees.checkout("T1", local.mirror, start)
    at(worktree.path).write({"app.py": original + "the agent's\n"})
    result = (await checkpoint(worktree, "Work", unprotected)).sha
    origin.write({"app.py": "mine\n" + original})
    assert await local.apply(start, result) == ("app.py",)
    assert await local.take_back(start, result) == ("app.py",)

    trap.assert_only_plain_git_springs_it(origin)
