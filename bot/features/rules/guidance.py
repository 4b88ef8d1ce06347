"""Finds what a rule's agent is to follow besides its prompt: a skill, and a folder's instructions.

Agents can write in a rule's `cwd`, so no link there is followed on their behalf.
"""

import os
import stat
from pathlib import Path

from bot.agents.instructions import LONGEST_INSTRUCTIONS
from bot.errors import Failure
from bot.sandbox.paths import link_within, real
from bot.settings import skills
from bot.settings.rules_schema import Rules, RuleSettings

_NAMES = ("AGENTS.md", "CLAUDE.md")


def written_folders(rules: Rules) -> list[Path]:
    """Return the real path of every rule's `cwd`."""
    return [real(Path(rule.cwd).expanduser()) for rule in rules.rules if rule.cwd]


def personal_skill(rules: Rules, rule: RuleSettings) -> Path | None:
    """Return the folder of the rule's skill in the operator's home, unless its `cwd` has one."""
    if not rule.skill or (rule.cwd and skills.in_folder(rule.skill, Path(rule.cwd).expanduser())):
        return None
    folder = skills.in_home(rule.skill)
    if folder and (link := link_within(folder, written_folders(rules))):
        raise Failure(
            f"The skill {folder} leads through the link {link}, which lies in a rule's `cwd`, "
            "where an agent can change it. Put a real folder in the link's place."
        )
    return real(folder) if folder else None


def instructions_in(folder: Path) -> str:
    """Return the text of the folder's instruction files, or else tell the agent to read them."""
    parts = []
    for name in _NAMES:
        if (text := _read_plain_file(folder / name)) is not None:
            parts.append(text)
        elif os.path.lexists(folder / name):
            parts.append(f"Read {name} in your working directory, and follow it.")
    return "\n\n".join(dict.fromkeys(parts))


def _read_plain_file(path: Path) -> str | None:
    """Return the text, or None for a link, a named pipe, or a file that is too long or missing."""
    try:
        with os.fdopen(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            status = os.fstat(file.fileno())
            if not stat.S_ISREG(status.st_mode) or status.st_size > LONGEST_INSTRUCTIONS // 2:
                return None
            return file.read(status.st_size).decode(errors="replace")
    except OSError:
        return None
