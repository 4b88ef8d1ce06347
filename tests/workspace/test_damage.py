"""A mirror after a power cut, and a checkout on a disk that is too small."""

import os
import shutil
from contextlib import suppress
from types import SimpleNamespace

import pytest

from bot.workspace import space
from bot.workspace.checkpoints import checkpoint
from bot.workspace.folders import size_of
from bot.workspace.git import GitError


@pytest.mark.parametrize("content", [b"", b"garbage"], ids=["empty", "garbled"])
@pytest.mark.parametrize("what", ["commit", "blob", "ref"])
async def test_a_damaged_mirror_is_fetched_again_and_keeps_unpushed_work(
    origin, mirror, worktrees, what, content
):
    worktree = await worktrees.checkout("work", mirror, await mirror.fetch_branch("main"))
    (worktree.path / "new.py").write_text("unpushed\n")
    await checkpoint(worktree, "Work", lambda path: False)
    sha = origin.git("rev-parse", "HEAD:app.py" if what == "blob" else "HEAD")
    [ref] = mirror.published.glob("refs/branches/*")
    file = ref if what == "ref" else mirror.published / "objects" / sha[:2] / sha[2:]
    file.unlink()
    file.write_bytes(content)

    with suppress(GitError):  # The first attempt may be the one that finds the damage.
        await worktrees.checkout("review", mirror, await mirror.fetch_branch("main"))
    fresh = await worktrees.checkout("review", mirror, await mirror.fetch_branch("main"))

    assert (fresh.path / "app.py").read_text() == (origin.path / "app.py").read_text()
    assert await mirror.changed_paths(origin.head, worktree.head) == ("new.py",)


async def test_a_checkout_that_does_not_fit_fails_and_leaves_no_files(
    origin, mirrors, mirror, worktrees, monkeypatch
):
    origin.commit({f"copy-{number}": os.urandom(10) + bytes(10**6) for number in range(20)})
    size = 10**7

    def usage_of_a_small_disk(folder):
        return SimpleNamespace(total=size, free=size - size_of(mirrors.home / "worktrees"))

    monkeypatch.setattr(space, "shutil", SimpleNamespace(disk_usage=usage_of_a_small_disk))
    with pytest.raises(GitError, match="don't fit"):
        await worktrees.checkout("large", mirror, origin.head)

    assert size_of(mirrors.home / "worktrees") == 0


def test_health_says_when_the_disk_is_down_to_its_reserve(hub, monkeypatch):
    usage = shutil.disk_usage(hub.home)._replace(free=3 * 10**6)
    monkeypatch.setattr(space, "shutil", SimpleNamespace(disk_usage=lambda folder: usage))

    response = hub.http("GET", "/healthz")

    assert (response.status_code, "only 3 MB free" in response.json()["error"]) == (503, True)
