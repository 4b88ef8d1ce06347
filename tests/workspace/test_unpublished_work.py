"""An agent can read what the remote has and its own checkpoints, but no other thread's work."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from bot.workspace.checkpoints import changed_in_submodules, checkpoint
from bot.workspace.folders import size_of
from tests.workspace.test_worktrees import finder


async def save(worktree, text):
    (worktree.path / "work.txt").write_text(text)
    return (await checkpoint(worktree, "Work", lambda path: False)).sha


def readable_in(repo):
    return repo.git("cat-file", "--batch-all-objects", "--batch")


@pytest.fixture
async def withheld(origin, mirror, worktrees):
    return await save(await worktrees.checkout("mission", mirror, origin.head), "withheld")


async def test_another_thread_cannot_read_a_checkpoint(origin, mirror, worktrees, withheld, at):
    other = await worktrees.checkout("review", mirror, origin.head)

    assert "withheld" not in readable_in(at(other.path))
    assert not any(path.is_relative_to(mirror.path) for path in other.read_only)


async def test_a_checkout_of_a_checkpoint_has_its_history(origin, mirror, worktrees, withheld, at):
    agent = at((await worktrees.checkout("cross-check", mirror, withheld)).path)

    assert "+withheld" in agent.git("diff", "origin/main", "HEAD")
    agent.git("fsck")


async def test_a_submodule_gives_no_checkpoint(origin, mirrors, worktrees, withheld, new_repo, at):
    site = new_repo("site")
    site.pin("lib", origin.head, "../origin")
    site.pin("guess", withheld, "../origin")

    other = await worktrees.checkout("review", mirrors.of(site.remote), site.head, finder(origin))

    assert "withheld" not in readable_in(at(other.path / "lib"))
    assert other.missing_submodules == ("guess",)


@pytest.mark.parametrize("recorded", [("head", "mirrors"), ("head", "mirrors", "submodules")])
async def test_a_worktree_of_an_earlier_release_goes_on_with_only_its_own_work(
    origin, mirror, mirrors, worktrees, withheld, new_repo, at, recorded
):
    library = new_repo("library")
    origin.pin("lib", library.commit({"a": "b"}), "../library")
    old = await worktrees.checkout("old", mirror, origin.head, finder(library))
    first = await save(old, "first")
    (old.path / "work.txt").write_text("unsaved")
    folder = old.path.parent
    for number, source in enumerate((mirror, mirrors.of(library.remote))):
        await source.git.run("fetch", "--quiet", str(source.published), "+refs/*:refs/*")
        shutil.copytree(source.published / "objects", source.path / "objects", dirs_exist_ok=True)
        (source.path / "objects/info/alternates").unlink()
        shutil.rmtree(source.published)
        shutil.rmtree(folder / f"git/{number}/objects/pack", ignore_errors=True)
        (folder / f"git/{number}/objects/info/alternates").write_text(f"{source.path}/objects\n")
    state = json.loads((folder / "state.json").read_text())
    (folder / "state.json").write_text(json.dumps({key: state[key] for key in recorded}))

    resumed = await worktrees.resume("old", mirror)

    agent = at(resumed.path)
    assert "withheld" not in readable_in(agent)
    assert "-first" in agent.git("diff")
    assert "+first" in agent.git("diff", "origin/main", "HEAD")
    assert at(resumed.path / "lib").git("show", "HEAD:a") == "b"
    assert await changed_in_submodules(resumed) == []
    second = await save(resumed, "second")
    assert agent.git("rev-list", "-2", "HEAD").split() == [second, first]
    await mirror.push(second, "fix")
    assert origin.git("show", "fix:work.txt") == "second"


async def test_the_history_is_stored_once(origin, mirrors, mirror, worktrees):
    origin.commit({"large": os.urandom(500_000).hex()})

    for key in ("one", "two"):
        worktree = await worktrees.checkout(key, mirror, origin.head)
        await save(worktree, key)
        assert size_of(worktree.path.parent / "git") < 50_000

    assert 500_000 < size_of(mirror.folder) < 900_000


async def test_packing_keeps_checkpoints_and_keeps_them_apart(
    origin, mirror, worktrees, withheld, at
):
    for repository in (mirror.path, mirror.published):
        await replace(mirror.git, directory=repository).run("gc", "--cruft", "--prune=never")

    other = await worktrees.checkout("review", mirror, origin.head)

    assert await mirror.read_file(withheld, "work.txt") == b"withheld"
    assert "withheld" not in readable_in(at(other.path))
    at((await worktrees.resume("mission", mirror)).path).git("fsck")


async def test_a_pushed_checkpoint_can_be_pinned(
    origin, mirror, mirrors, worktrees, withheld, new_repo
):
    await mirror.push(withheld, "fix")
    site = new_repo("site")
    site.pin("lib", withheld, "../origin")

    other = await worktrees.checkout("review", mirrors.of(site.remote), site.head, finder(origin))

    assert (other.path / "lib/work.txt").read_text() == "withheld"
