"""Finds the folder of a rule's `skill`, in the places where agent programs keep skills."""

import os
from pathlib import Path

PLACES = (".claude/skills", ".codex/skills", ".agents/skills")


def in_folder(skill: str, cwd: Path) -> Path | None:
    """Return the skill's folder in a rule's working directory, if it is there."""
    return _first([cwd / skill, *(cwd / place / skill for place in ("skills", *PLACES))])


def in_home(skill: str) -> Path | None:
    """Return the skill's folder among the operator's personal skills, if it is there."""
    return _first([Path.home() / place / skill for place in PLACES])


def _first(folders: list[Path]) -> Path | None:
    found = (folder for folder in folders if os.path.isfile(folder / "SKILL.md"))  # noqa: PTH113 (never raises)
    return next(found, None)
