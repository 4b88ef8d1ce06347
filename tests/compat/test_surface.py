"""What an earlier release promised still holds."""

import ast
import re
from dataclasses import make_dataclass
from pathlib import Path

import pytest

from tests.compat.surface import FOR_PLUG_INS, RECORDED, of_record, surface

ROOT = Path(__file__).parents[2]


def test_nothing_that_was_promised_is_gone_or_changed():
    broken = set(RECORDED.read_text().splitlines()) - surface()

    assert not broken, "\n".join(["If this is meant, run script/compat.", *sorted(broken)])


@pytest.mark.parametrize(
    ("fields", "compatible"),
    [
        ([("sha", str), ("tries", int, 0), ("by", str, "")], True),
        ([("sha", str | None), ("tries", int, 0)], True),
        ([("sha", str), ("by", str), ("tries", int, 0)], False),
        ([("head", str), ("tries", int, 0)], False),
        ([("sha", int), ("tries", int, 0)], False),
        ([("sha", str), ("tries", int, 1)], False),
        ([("sha", str)], False),
    ],
)
def test_only_a_change_that_old_rows_survive_keeps_a_records_lines(fields, compatible):
    def lines(fields):
        return set(of_record(make_dataclass("Merged", fields, namespace={"tag": "merged"})))

    assert (lines([("sha", str), ("tries", int, 0)]) <= lines(fields)) == compatible


def test_the_record_covers_what_the_manual_and_the_example_offer_to_plug_ins():
    example = ast.parse((ROOT / "examples/plugin/autoloop_example.py").read_text())
    manual = (ROOT / "docs/plugins.md").read_text()

    for node in example.body:
        if isinstance(node, ast.ImportFrom) and node.module.startswith("bot."):
            assert {each.name for each in node.names} <= set(FOR_PLUG_INS[node.module].split())
    for method in re.findall(r"stage\.(\w+)\(", manual):
        assert f"Stage.{method}" in FOR_PLUG_INS["bot.agents.stage"].split()
