"""The demo's agent: a `command` agent that follows a script, with no model behind it."""

import json
import os
from pathlib import Path
from typing import Any

FILE, WRONG, RIGHT = "shipping.py", "total > 50", "total >= 50"
CHANGELOG = "CHANGELOG.md"


def _triage(data: dict[str, Any]) -> tuple[str, dict[str, object]]:
    if not data["decided"]:
        question = {
            "title": "What was the order's total?",
            "options": ["Exactly 50", "More than 50"],
            "audience": "reporter",
        }
        return "The total decides whether this is a bug.", {"ask": [question]}
    comment = f"`{FILE}` compares with `{WRONG}`, so an order of exactly 50 pays for shipping."
    return "An off-by-one at the threshold.", {"triage": {"labels": ["bug"], "comment": comment}}


def _analyse(data: dict[str, Any]) -> tuple[str, dict[str, object]]:
    criterion = {"text": "An order of 50 ships free", "check": f"grep -q '{RIGHT}' {FILE}"}
    return "One comparison has to change.", {"criteria": [criterion]}


def _work(data: dict[str, Any]) -> tuple[str, dict[str, object]]:
    if "repair" in data:
        return _repair(data["repair"])
    Path(FILE).write_text(Path(FILE).read_text().replace(WRONG, RIGHT))
    change = {"title": "Ship free from 50 on", "body": "The threshold itself was left out."}
    return "Changed the comparison.", {"change": change}


def _repair(repair: dict[str, Any]) -> tuple[str, dict[str, object]]:
    logs = (Path(file).read_text() for check in repair["checks"] for file in check["log_files"])
    if not any(CHANGELOG in log for log in logs):
        return "No log says what is wrong.", {}
    Path(CHANGELOG).write_text("- An order of exactly 50 ships free.\n")
    return "Added the entry that the log asked for.", {"change": {"title": "Update the changelog"}}


def _review(data: dict[str, Any]) -> tuple[str, dict[str, object]]:
    if WRONG in Path(FILE).read_text() and FILE in data["pull_request"]["files"]:
        finding = {"path": FILE, "line": 2, "text": "An order of 50 still pays.", "blocking": True}
        return "The threshold is wrong.", {"review": {"verdict": "block", "findings": [finding]}}
    return "The change does what it says.", {"review": {"verdict": "pass"}}


def _rule(data: dict[str, Any]) -> tuple[str, dict[str, object]]:
    if answers := data["answers"]:
        return f"Did as told: {answers[0]['chosen'] or answers[0]['text']}", {}
    question = {
        "title": "The disk of db-1 is 94% full. How should I make room?",
        "text": "Old write-ahead logs take 61 GB, and all of them are in last night's backup.",
        "options": ["Prune the logs that are backed up", "Grow the disk by 100 GB"],
    }
    return "Old logs fill the disk.", {"ask": [question]}


def main() -> None:
    data = json.loads(Path(os.environ["AUTOLOOP_CONTEXT"]).read_text(encoding="utf-8"))
    tasks = {
        "triage": _triage,
        "analyse": _analyse,
        "work": _work,
        "review": _review,
        "rule": _rule,
    }
    conclusion, keys = tasks[os.environ["AUTOLOOP_TASK"]](data)
    print(f"{conclusion}\n\n```autoloop\n{json.dumps(keys)}\n```")


if __name__ == "__main__":
    main()
