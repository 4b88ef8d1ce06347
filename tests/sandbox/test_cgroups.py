"""What is written to a cgroup and read from it. Plain folders stand in for the kernel's."""

import os
from pathlib import Path

import pytest

from bot.sandbox import cgroups
from bot.sandbox.resources import ResourceLimits
from tests.agents.turns import shell


@pytest.mark.parametrize(
    ("mark", "controllers", "usable"),
    [(b"1", "cpu memory pids", True), (None, "memory pids", False), (b"1", "pids", False)],
)
def test_only_a_delegated_cgroup_with_both_controllers_is_used(tmp_path, mark, controllers, usable):
    (tmp_path / "cgroup.controllers").write_text(controllers)
    if mark:
        os.setxattr(tmp_path, "user.delegate", mark)

    assert cgroups.is_usable(tmp_path) == usable


@pytest.mark.parametrize(
    ("kills", "refusals", "exceeded"), [(0, 0, None), (1, 0, "memory"), (0, 3, "processes")]
)
def test_reaching_the_memory_limit_counts_only_if_nothing_could_be_freed(
    tmp_path, kills, refusals, exceeded
):
    (tmp_path / "memory.events").write_text(f"low 0\nhigh 0\nmax 90\noom {kills}\noom_kill 0\n")
    (tmp_path / "pids.events").write_text(f"max {refusals}\n")

    assert cgroups.Cgroup(tmp_path).exceeded() == exceeded


@pytest.fixture
def delegated():
    """A real cgroup, made below the one that the variable names."""
    if not (named := os.environ.get("TEST_CGROUP")):
        pytest.skip("TEST_CGROUP names no cgroup of version 2 that the tests may add a child to.")
    parent = Path(named) / f"autoloop-test-{os.getpid()}"
    parent.mkdir()
    yield parent
    parent.rmdir()  # This fails if a run has left its own cgroup behind.


async def test_a_program_starts_in_its_cgroup_which_goes_with_it(host, delegated, monkeypatch):
    given, members = [], []

    def exceeded(cgroup):
        members.extend(cgroup.entrance.read_text().split())
        return "memory" if members else None

    monkeypatch.setattr(cgroups, "parent_for_programs", lambda: delegated)
    monkeypatch.setattr(cgroups.Cgroup, "limit", lambda cgroup, limits: given.append(limits))
    monkeypatch.setattr(cgroups.Cgroup, "exceeded", exceeded)

    reply = await host.turn(shell("sleep 100", maxMemory="1G", maxDisk="2G", maxProcesses=30))

    assert given == [ResourceLimits(memory=1 << 30, disk=2 << 30, processes=30)]
    assert members
    assert "more than 1G of memory" in reply.trouble.cause
