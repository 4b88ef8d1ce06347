"""Says which paths a program's own tools may open in a turn with `read` access."""

from bot.agents.protocol import Assignment
from bot.sandbox.paths import follow, real, within

ONLY_READING = "This run may only read its worktree and its data file."


def may_read(assignment: Assignment, path: str) -> bool:
    """Return whether the path, with its links followed, is in the worktree or the input data."""
    if path.startswith("~") or "\0" in path:
        return False
    target, links = follow(assignment.cwd / path)
    # Links in /proc and /dev lead somewhere else for the agent than they do for us.
    if any(link.parts[1] in ("proc", "dev") for link in links):
        return False
    return within(target, map(real, (assignment.cwd, assignment.data, *assignment.reference)))
