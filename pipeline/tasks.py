"""The kinds of work that agents are given. A job's `task` is one of these names."""

from typing import Literal

Task = Literal["review", "triage", "analyse", "work", "cross_check", "rule", "ask"]

WRITING_TASKS: tuple[Task, ...] = ("work", "rule")
"""The tasks in which an agent may change files. In any other it can only read."""
