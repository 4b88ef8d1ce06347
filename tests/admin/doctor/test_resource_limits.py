"""The doctor says how runs are bounded."""

from pathlib import Path

import pytest

from bot.admin.doctor import machine, resource_limits
from bot.settings.operator import OperatorSettings


@pytest.mark.parametrize(
    ("cgroup", "said"),
    [(Path("/autoloop.service"), "The cgroup /autoloop.service bounds"), (None, "has no cgroup")],
)
async def test_it_says_whether_the_kernel_bounds_a_run(tmp_path, monkeypatch, cgroup, said):
    monkeypatch.setattr(resource_limits, "cgroup_of_service", lambda: cgroup)

    findings = machine.sandbox(OperatorSettings(tmp_path, sandbox="none"))

    assert any([said in finding.text async for finding in findings])
