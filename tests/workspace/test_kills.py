"""What a kill can leave half written, and how the next start goes on from there."""

import shutil
from pathlib import Path

import pytest

from bot.workspace import leftovers
from bot.workspace.checkpoints import checkpoint
from bot.workspace.git import Git
from bot.workspace.worktrees import SET_UP


class Killed(BaseException):
    pass


def unprotected(path):
    return False


@pytest.fixture
async def worktree(origin, mirror, worktrees):
    sha = origin.commit({".gitattributes": "* text=auto\n", ".gitignore": "*.local\n"})
    return await worktrees.checkout("T1", mirror, sha)


async def test_a_kill_at_any_git_command_of_a_checkpoint_loses_no_file(
    origin, mirror, worktrees, worktree, monkeypatch
):
    run, commands_left = Git.run, 0

    async def run_or_die(git, *args, **options):
        nonlocal commands_left
        if (commands_left := commands_left - 1) == 0:
            raise Killed
        return await run(git, *args, **options)

    monkeypatch.setattr(Git, "run", run_or_die)
    for number in range(1, 100):
        (worktree.path / "app.py").write_text(f"{number}\n")
        commands_left = number
        try:
            await checkpoint(worktree, "Work", unprotected)
            break
        except Killed:
            saved = await checkpoint(await worktrees.resume("T1", mirror), "Work", unprotected)
            assert await mirror.read_file(saved.sha, "app.py") == b"%d\n" % number
    assert 10 < number < 99


async def test_a_kill_while_setup_is_recorded_halts_nothing(worktree, monkeypatch):
    def die_after_opening(path, text):
        path.open("w").close()
        raise Killed

    monkeypatch.setattr(Path, "write_text", die_after_opening)
    with pytest.raises(Killed):
        await leftovers.record_setup(worktree)
    monkeypatch.undo()

    async with leftovers.set_aside(worktree) as aside:
        assert aside == []


async def test_what_was_set_aside_at_a_kill_comes_back(worktree, tmp_path):
    await leftovers.record_setup(worktree)
    (worktree.path / "notes.local").write_text("work")
    folder = worktree.path.parent
    async with leftovers.set_aside(worktree):
        at_the_kill = shutil.copytree(folder, tmp_path / "copy")
    shutil.rmtree(folder)
    at_the_kill.rename(folder)

    async with leftovers.set_aside(worktree) as aside:
        assert aside == ["notes.local"]

    assert (worktree.path / "notes.local").read_text() == "work"


async def test_a_new_checkout_never_looks_set_up(origin, mirror, worktrees, worktree):
    mark = worktree.path.parent / SET_UP
    mark.touch()
    await worktrees.checkout("T1", mirror, origin.head)
    assert not mark.exists()


async def test_a_kill_while_git_rewrites_the_packed_refs_halts_nothing(
    origin, mirror, worktrees, at
):
    origin.git("tag", "gone")
    await worktrees.checkout("T1", mirror, origin.head)
    at(mirror.published).git("pack-refs", "--all")
    (mirror.published / "packed-refs.new").touch()
    origin.git("tag", "-d", "gone")

    worktree = await worktrees.checkout("T1", mirror, origin.head)

    assert at(worktree.path).git("tag") == ""


async def test_a_kill_while_a_mirror_is_mended_halts_nothing(origin, mirror):
    await mirror.fetch_branch("main")
    (mirror.folder / "damaged").touch()
    (mirror.published / "HEAD").unlink()  # It was empty, and the kill came before `git init`.

    assert await mirror.fetch_branch("main") == origin.head
