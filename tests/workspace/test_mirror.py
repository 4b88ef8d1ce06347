import asyncio
import shutil
from dataclasses import replace

import pytest

from bot.workspace.git import GitError
from bot.workspace.mirror import BranchMoved


@pytest.mark.parametrize("name", ["--upload-pack=x", "-f", "+x", "a/b", "größe", "@", "a$(b);'c"])
async def test_any_valid_branch_name_is_pushed_and_fetched(origin, mirror, name):
    await mirror.push(origin.head, name)
    assert origin.git("rev-parse", f"refs/heads/{name}") == origin.head
    assert await mirror.fetch_branch(name) == origin.head


@pytest.mark.parametrize("name", ["", "a:b", "*", "a..b", "a b", "a\0b"])
async def test_an_invalid_branch_name_is_refused(mirror, name):
    with pytest.raises(GitError, match="not a valid branch name"):
        await mirror.fetch_branch(name)


async def test_a_branch_may_be_rewritten_or_give_way_to_a_folder(origin, mirror):
    origin.git("branch", "a")
    await mirror.fetch_branch("a")
    await mirror.fetch_branch("main")
    origin.git("commit", "--amend", "-m", "Rewritten")
    origin.git("branch", "-D", "a")
    origin.git("branch", "a/b")

    assert await mirror.fetch_branch("a/b") == await mirror.fetch_branch("main") == origin.head
    with pytest.raises(GitError, match="couldn't find remote ref refs/heads/a"):
        await mirror.fetch_branch("a")


@pytest.mark.parametrize("sha", ["main", "abc1234", "--all", "a" * 40 + "\n"])
async def test_only_a_full_id_names_a_commit(mirror, sha):
    with pytest.raises(GitError, match="not a full commit id"):
        await mirror.ensure(sha)


async def test_a_pull_request_is_fetched_once(origin, mirror):
    base, head = origin.head, origin.commit({"fork.txt": "hello"})
    origin.git("update-ref", "refs/pull/7/head", head)
    origin.git("reset", "--hard", base)

    await mirror.fetch_pull(7, head)
    shutil.rmtree(origin.path)
    await mirror.fetch_pull(7, head)

    assert await mirror.parents(head) == (base,)
    assert await mirror.parents(base) == ()


async def test_a_commit_that_the_remote_lacks_is_named(mirror):
    with pytest.raises(GitError, match="1" * 40):
        await mirror.ensure("1" * 40)


async def test_many_tasks_share_one_new_mirror(origin, mirrors):
    shas = [origin.commit({"n": str(n)}) for n in range(4)]
    reads = [mirrors.of(origin.remote).read_file(sha, "n") for sha in shas]
    fetches = [mirrors.of(origin.remote).fetch_branch("main") for _ in shas]
    assert await asyncio.gather(*reads, *fetches) == [b"0", b"1", b"2", b"3", *[shas[-1]] * 4]


async def test_a_renamed_repository_keeps_its_mirror(origin, mirrors, mirror):
    await mirror.fetch_branch("main")
    origin.path = origin.path.rename(origin.path.with_name("renamed"))
    moved = mirrors.of(replace(origin.remote, url=str(origin.path)))
    assert (moved.path, await moved.fetch_branch("main")) == (mirror.path, origin.head)


async def test_what_a_killed_git_leaves_behind_is_in_nobodys_way(origin, mirror):
    (mirror.folder / "draft").mkdir(parents=True)
    (mirror.folder / "draft/config.lock").touch()
    await mirror.fetch_branch("main")
    for ref in [*mirror.published.glob("refs/branches/*"), mirror.published / "packed-refs"]:
        ref.with_suffix(".lock").touch()

    assert origin.commit() == await mirror.fetch_branch("main")


async def test_a_commit_that_arrived_without_its_files_is_fetched_again(origin, mirror):
    await mirror.fetch_branch("main")
    sha = origin.commit({"new": "file"})
    raw = origin.git("cat-file", "commit", sha).encode() + b"\n"
    assert await mirror.git.text("hash-object", "-w", "-t", "commit", "--stdin", stdin=raw) == sha

    assert await mirror.read_file(sha, "new") == b"file"


async def test_reading_a_file_follows_links_only_inside_the_commit(origin, mirror, tmp_path):
    (tmp_path / "outside").write_text("private")
    (origin.path / "AGENTS.md").symlink_to("docs/a\nb.md")
    (origin.path / "out").symlink_to(tmp_path / "outside")
    sha = origin.commit({"docs/a\nb.md": "rules\n", "empty": ""})

    assert await mirror.read_file(sha, "AGENTS.md") == b"rules\n"
    assert await mirror.read_file(sha, "docs/a\nb.md") == b"rules\n"
    assert await mirror.read_file(sha, "empty") == b""
    for path in ("out", "docs", "nothing", "../outside", ""):
        assert await mirror.read_file(sha, path) is None


async def test_a_push_never_discards_somebody_elses_commit(origin, mirror):
    ours, theirs = origin.head, origin.commit()
    await mirror.push(theirs, "fix")

    for expected in (None, "2" * 40):
        with pytest.raises(BranchMoved):
            await mirror.push(ours, "fix", expected)
    assert origin.git("rev-parse", "fix") == theirs

    for _ in range(2):
        await mirror.push(ours, "fix", expected=theirs)
    assert origin.git("rev-parse", "fix") == ours


async def test_a_refused_push_says_why(origin, mirror):
    origin.write({".git/hooks/pre-receive": "#!/bin/sh\necho needs workflows permission\nexit 1"})
    (origin.path / ".git/hooks/pre-receive").chmod(0o755)
    with pytest.raises(GitError, match=r"hook declined.*needs workflows permission"):
        await mirror.push(origin.head, "fix")


async def test_a_missing_git_is_explained(mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(GitError, match=r"needs git 2\.39"):
        await mirror.fetch_branch("main")
