import os
import subprocess
from unittest.mock import AsyncMock

import pytest

from bot.workspace.folders import delete
from tests.needs import need, need_program

POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n"


def finder(*repos):
    async def find(url):
        return next((repo.remote for repo in repos if repo.remote.url == url), None)

    return find


def last_used(mirror, days_ago):
    then = mirror.folder.stat().st_mtime - days_ago * 86_400
    os.utime(mirror.folder, (then, then))


async def test_a_checkout_is_a_clean_repository(origin, mirror, worktrees, at):
    worktree = await worktrees.checkout("../1 2", mirror, origin.head)
    agent = at(worktree.path)

    assert agent.files() == origin.files()
    assert (agent.head, worktree.head) == (origin.head, origin.head)
    assert agent.git("status", "--short") == ""
    assert worktree.path.is_relative_to(mirror.folder.parent.parent / "worktrees")


async def test_a_resume_keeps_the_work_and_a_checkout_drops_it(origin, mirror, worktrees, at):
    assert await worktrees.resume("T1", mirror) is None
    first = await worktrees.checkout("T1", mirror, origin.head)
    at(first.path).write({"notes/draft": "half done"})
    (first.path / "notes").chmod(0o500)

    assert await worktrees.resume("T1", mirror) == first
    assert "notes/draft" in at(first.path).files()
    assert await worktrees.checkout("T1", mirror, origin.head) == first
    assert at(first.path).files() == origin.files()

    await worktrees.remove("T1")
    await worktrees.remove("T1")
    assert not first.path.parent.exists()


async def test_a_half_made_worktree_is_not_resumed(origin, mirror, worktrees):
    worktree = await worktrees.checkout("T1", mirror, origin.head)
    (worktree.path.parent / "state.json").unlink()
    assert await worktrees.resume("T1", mirror) is None


@pytest.mark.parametrize("missing", [["."], ["index"], ["index", "HEAD", "objects"]])
async def test_a_kill_while_the_head_moves_loses_no_work(origin, mirror, worktrees, at, missing):
    worktree = await worktrees.checkout("T1", mirror, origin.head)
    at(worktree.path).write({"draft": "half done"})
    for name in missing:
        await delete(worktree.path.parent / "git/0" / name)

    agent = at((await worktrees.resume("T1", mirror)).path)

    assert (agent.head, agent.git("status", "--short")) == (origin.head, "?? draft")


async def test_a_resume_never_offers_a_swapped_link_to_the_sandbox(
    origin, mirror, worktrees, tmp_path
):
    pointer = (await worktrees.checkout("T1", mirror, origin.head)).path / ".git"
    (tmp_path / "key").write_text("private")
    pointer.unlink()
    pointer.symlink_to(tmp_path / "key")

    resumed = await worktrees.resume("T1", mirror)

    assert all(path.resolve() == path for path in resumed.read_only)
    assert (tmp_path / "key").read_text() == "private"


async def test_gits_own_conversions_apply_and_lfs_files_stay_pointers(origin, mirror, worktrees):
    origin.commit({"film.mp4": POINTER, "id.txt": "$Id$\n"})
    origin.write({".gitattributes": "*.mp4 filter=lfs\n*.txt ident eol=crlf\n"})
    origin.git("add", ".gitattributes")

    worktree = await worktrees.checkout("T1", mirror, origin.commit_index())

    assert (worktree.path / "film.mp4").read_text() == POINTER
    blob = origin.git("rev-parse", "HEAD:id.txt")
    assert (worktree.path / "id.txt").read_bytes() == f"$Id: {blob} $\r\n".encode()


async def test_only_submodules_that_the_caller_knows_are_fetched(
    origin, mirror, worktrees, new_repo, at
):
    inner, library, other = new_repo("inner"), new_repo("library"), new_repo("other")
    library.pin("inner", inner.commit({"deep.py": "deep"}), inner.remote.url)
    origin.pin("vendor/library", library.head, "../library")
    origin.pin("other", other.commit({"private": "x"}), other.remote.url)
    origin.pin("unpushed", "1" * 40, "../library")
    origin.pin("unnamed", "2" * 40)

    worktree = await worktrees.checkout("T1", mirror, origin.head, finder(library, inner))

    assert (worktree.path / "vendor/library/inner/deep.py").read_text() == "deep"
    assert worktree.missing_submodules == ("other", "unnamed", "unpushed")
    assert list((worktree.path / "other").iterdir()) == []
    assert at(worktree.path).git("status", "--short") == ""
    assert at(worktree.path / "vendor/library").head == library.head


async def test_a_repository_that_contains_itself_ends(origin, mirror, worktrees):
    for _ in range(7):
        origin.pin("again", origin.head, "../origin")
    worktree = await worktrees.checkout("T1", mirror, origin.head, finder(origin))
    assert worktree.missing_submodules == ("/".join(["again"] * 5),)


async def test_git_reads_in_a_sandbox_that_shows_only_the_named_paths(
    origin, mirror, worktrees, new_repo
):
    sandbox = [need_program("bwrap"), "--unshare-all", "--dev", "/dev"]
    for system in ("/usr", "/bin", "/lib", "/lib64"):
        sandbox += ["--ro-bind-try", system, system]
    need(subprocess.run([*sandbox, "true"]).returncode == 0, "a bubblewrap that can start")
    library = new_repo("library")
    origin.pin("library", library.commit({"a": "b"}), "../library")
    worktree = await worktrees.checkout("T1", mirror, origin.head, finder(library))
    sandbox += ["--bind", worktree.path, worktree.path, "--chdir", worktree.path]
    for path in worktree.read_only:
        sandbox += ["--ro-bind", path, path]

    script = "echo more >> README.md && git status -s && git diff && git log && ! git add -A"
    done = subprocess.run([*sandbox, "sh", "-c", script], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert all(part in done.stdout for part in (" M README.md", "+more", origin.head))


async def test_pruning_keeps_what_is_named_and_the_mirrors_behind_it(
    origin, mirror, mirrors, worktrees, new_repo, at
):
    library, old = new_repo("library"), new_repo("old")
    origin.pin("library", library.commit({"a": "b"}), "../library")
    kept = await worktrees.checkout("kept", mirror, origin.head, finder(library))
    gone = await worktrees.checkout("gone", mirrors.of(old.remote), old.commit({"a": "b"}))
    for repo in (origin, library, old):
        last_used(mirrors.of(repo.remote), days_ago=30)

    await worktrees.prune(AsyncMock(return_value={"kept"}))

    assert not gone.path.exists()
    assert not gone.mirror.folder.exists()
    assert at(kept.path / "library").git("show", "HEAD:a") == "b"
    assert await gone.mirror.fetch_branch("main") == old.head


async def test_past_the_size_limit_idle_mirrors_go_but_not_one_just_used(
    mirror, mirrors, worktrees, new_repo
):
    other = new_repo("other")
    idle = mirrors.of(other.remote)
    await idle.ensure(other.commit())
    await mirror.fetch_branch("main")
    last_used(idle, days_ago=1)

    await worktrees.prune(AsyncMock(return_value=()))
    assert idle.path.exists()
    await worktrees.prune(AsyncMock(return_value=()), mirror_bytes=1)
    assert (idle.path.exists(), mirror.path.exists()) == (False, True)
