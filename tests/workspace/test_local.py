import os
import shutil

import pytest

from bot.errors import BadUsage
from bot.workspace.checkpoints import checkpoint
from bot.workspace.git import Conflict
from bot.workspace.local import LocalCheckout, Snapshot


def protected(path):
    return path == ".env"


def every_byte(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def edit(repo, old, new):
    repo.write({"app.py": (repo.path / "app.py").read_text().replace(old, new)})


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, at):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)
    return at(tmp_path / "home")


@pytest.fixture
def copy_of(mirrors, worktrees):
    async def copy(path):
        local = await LocalCheckout.find(mirrors, path)
        snapshot = await local.snapshot(protected)
        return local, snapshot, await worktrees.checkout("T1", local.mirror, snapshot.sha)

    return copy


@pytest.fixture
async def mission(origin, copy_of, at):
    """The person has uncommitted work; the agent edits, adds and deletes."""
    edit(origin, "line 1\n", "mine, before\n")
    local, snapshot, worktree = await copy_of(origin.path)
    edit(at(worktree.path), "line 20\n", "the agent's\n")
    at(worktree.path).write({"README.md": None, "new/file": "added"})
    return local, snapshot.sha, (await checkpoint(worktree, "Work", protected)).sha


async def test_the_copy_has_uncommitted_work_and_the_checkout_is_untouched(origin, copy_of, at):
    origin.commit({".gitignore": "*.log\n", "sub/a": "a"})
    origin.write({"staged": "1", "forced.log": "2"})
    origin.git("add", "--force", "staged", "forced.log")
    origin.write({"app.py": "edited", "README.md": None, "new": "3", "x.log": "", ".env": "A=1"})
    before = every_byte(origin.path)

    _, snapshot, worktree = await copy_of(origin.path / "sub")

    expected = {k: v for k, v in origin.files().items() if k not in ("x.log", ".env")}
    assert at(worktree.path).files() == expected
    assert snapshot.left_out == (".env",)
    assert at(worktree.path).git("rev-parse", "HEAD~") == origin.head
    assert every_byte(origin.path) == before


@pytest.mark.parametrize(
    "files",
    [
        {".config/git/ignore": "diary\n"},
        {".gitconfig": "[core]\nexcludesFile = ~/ignored\n", "ignored": "diary\n"},
    ],
)
async def test_the_persons_own_ignore_file_counts(origin, copy_of, home, files):
    home.write(files)
    origin.write({"diary": "private"})
    assert (await copy_of(origin.path))[1] == Snapshot(origin.head, ())


@pytest.mark.parametrize("kind", ["--depth=1", "--filter=blob:none", "worktree"])
async def test_shallow_partial_and_linked_checkouts_work(origin, copy_of, at, tmp_path, kind):
    origin.commit({"app.py": "second"})
    origin.git("config", "uploadpack.allowFilter", "true")
    if kind == "worktree":
        origin.git("worktree", "add", tmp_path / "clone")
    else:
        origin.git("clone", kind, origin.path.as_uri(), tmp_path / "clone")

    _, _, worktree = await copy_of(tmp_path / "clone")

    assert at(worktree.path).files() == origin.files()
    assert at(worktree.path).git("log", "--format=%H").startswith(origin.head)


async def test_a_checkout_with_no_commit_yet_works(new_repo, copy_of, at):
    repo = new_repo("fresh")
    repo.write({"idea": "first"})
    assert at((await copy_of(repo.path))[2].path).files() == {"idea": "first"}


async def test_a_folder_that_is_no_checkout_is_refused(mirrors, tmp_path):
    with pytest.raises(BadUsage, match="must be in a git checkout"):
        await LocalCheckout.find(mirrors, tmp_path)
    with pytest.raises(BadUsage, match="is not a folder"):
        await LocalCheckout.find(mirrors, tmp_path / "nothing")


async def test_a_result_is_applied_and_taken_back_around_the_persons_changes(origin, mission):
    local, start, result = mission
    edit(origin, "line 10\n", "mine, meanwhile\n")
    origin.write({"new/mine": "mine"})
    before, repository = origin.files(), every_byte(origin.path / ".git")

    assert await local.apply(start, result) == ("README.md", "app.py", "new/file")
    assert await local.apply(start, result) == ()
    assert origin.files() == {
        "app.py": before["app.py"].replace("line 20\n", "the agent's\n"),
        "new/file": "added",
        "new/mine": "mine",
    }

    edit(origin, "line 30\n", "mine, after\n")
    await local.take_back(start, result)

    before["app.py"] = before["app.py"].replace("line 30\n", "mine, after\n")
    assert origin.files() == before
    assert every_byte(origin.path / ".git") == repository


@pytest.mark.parametrize(
    "files",
    [
        {"app.py": "rewritten"},
        {"app.py": None},
        {"README.md": "edited, but the agent deletes it"},
        {".gitignore": "new\n", "new/file": "ignored, at the same path"},
        {".gitignore": "new\n", "new": "ignored, where a folder is to be"},
        {".gitignore": "new\n", "new/file/inside": "ignored, where a file is to be"},
    ],
)
async def test_a_collision_changes_nothing(origin, mission, files):
    local, start, result = mission
    origin.write(files)
    before = every_byte(origin.path)

    with pytest.raises(Conflict, match=r"your own changes collide in: [\w/.]+\.$"):
        await local.apply(start, result)
    assert every_byte(origin.path) == before


async def test_taking_back_keeps_an_added_file_that_the_person_has_edited(origin, mission):
    local, start, result = mission
    await local.apply(start, result)
    origin.write({"new/file": "added, then improved"})
    before = origin.files()

    with pytest.raises(Conflict, match="new/file"):
        await local.take_back(start, result)
    assert origin.files() == before


async def test_nothing_is_changed_through_a_link(origin, mission, tmp_path):
    local, start, result = mission
    await local.apply(start, result)
    shutil.move(origin.path / "new", tmp_path / "moved")
    (origin.path / "new").symlink_to(tmp_path / "moved")

    await local.take_back(start, result)

    assert (origin.path / "new/file").read_text() == "added"


async def test_a_snapshot_leaves_the_persons_named_pipes(origin, copy_of):
    pipe = origin.path / ".git" / "an-editors-pipe"
    os.mkfifo(pipe)

    await copy_of(origin.path)

    assert pipe.is_fifo()
