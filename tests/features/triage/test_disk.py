import os
from pathlib import Path
from unittest.mock import AsyncMock

import pytest

from bot.admin import leftovers
from bot.agents.folders import thread_folder
from tests.features.triage.repository import opened, question
from tests.scripted import receipt


def kept(autoloop):
    return [
        len(list(autoloop.home.glob(f"{kind}/*"))) for kind in ("worktrees", "threads", "mirrors")
    ]


def test_a_finished_triage_leaves_only_the_mirror(autoloop, shop, labeller):
    opened(autoloop, shop)

    assert kept(autoloop) == [0, 0, 1]


def test_a_start_removes_what_no_open_thread_needs(autoloop, shop, triager):
    triager.says(receipt(ask=[question()]))
    opened(autoloop, shop)
    autoloop.stop()
    home = autoloop.home
    left = [home / "worktrees/crashed", thread_folder(home, "crashed"), home / "mirrors/7"]
    left.append(home / "caches/7")
    for folder in (*left, home / f"caches/{shop.id}"):
        (folder / "git").mkdir(parents=True)
    for mirror in home.glob("mirrors/*"):
        os.utime(mirror, (0, 0))

    autoloop.start()
    autoloop.until(lambda: not any(folder.exists() for folder in left))

    assert kept(autoloop) == [1, 1, 1]
    assert (home / f"caches/{shop.id}").exists()
    assert (Path(triager.given[0]["cwd"]) / "cart.py").exists()


@pytest.mark.parametrize(("limit", "value"), [("WAITING_TRIAGES", 1), ("WAITING_BYTES", 150)])
def test_of_many_waiting_triages_the_oldest_give_up_their_worktree_and_get_it_back(
    autoloop, shop, triager, monkeypatch, limit, value
):
    monkeypatch.setattr(leftovers, limit, value)
    monkeypatch.setattr("bot.workspace.worktrees.disk_use", AsyncMock(return_value=100))
    triager.says(receipt(ask=[question()]))
    oldest, _ = opened(autoloop, shop), opened(autoloop, shop)

    autoloop.call(leftovers.prune(autoloop.context))
    assert [Path(given["cwd"]).exists() for given in triager.given] == [False, True]

    triager.says(receipt(triage={"labels": ["bug"]}), code="open('cart.py')")
    oldest.comment("/autoloop answer 1", by="maintainer")
    autoloop.settle()
    assert (oldest.labels, triager.given[2]["cwd"]) == (["bug"], triager.given[0]["cwd"])
