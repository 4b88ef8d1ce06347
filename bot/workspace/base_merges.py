"""Merges a base branch into a pull request's branch, leaving the conflicts for an agent.

The draft of a merge is a commit of what git makes of it alone, conflict markers included. It is
never pushed. The agent works on its files, and the result is committed with the two real parents.
The difference from the draft is the agent's own work, which is what people and guards must judge.
"""

from dataclasses import dataclass

from bot.workspace import merges
from bot.workspace.git import readable
from bot.workspace.mirror import Mirror


@dataclass(frozen=True)
class Draft:
    sha: str
    conflicts: tuple[str, ...]


async def draft(mirror: Mirror, head: str, base: str) -> Draft:
    await mirror.ensure(head, base)
    options = ("--write-tree", "--name-only", "--no-messages", "-z")
    output = await mirror.git.run("merge-tree", *options, head, base, ok=(0, 1))
    tree, *paths = output.data.decode(errors="surrogateescape").rstrip("\0").split("\0")
    sha = await merges.commit(mirror.git, tree, head, "Merge, with conflicts left", merged=base)
    return Draft(sha, tuple(map(readable, dict.fromkeys(paths))))


async def own_work(mirror: Mirror, since: str, sha: str) -> tuple[str, str]:
    """Return two commits whose difference is what `sha` adds to `since`, less what it merges in."""
    parents = await mirror.parents(sha)
    if len(parents) != 2 or parents[0] != since:
        return since, sha
    start = (await draft(mirror, *parents)).sha
    message = await mirror.git.text("log", "-1", "--format=%B", sha)
    return start, await merges.commit(mirror.git, f"{sha}^{{tree}}", start, message)


async def files_with_markers(mirror: Mirror, sha: str, head: str, base: str) -> list[str]:
    """Return the files that hold a marker of this very merge. Git labels those with the ids."""
    pattern = f"^(<+ {head}|>+ {base})"
    found = await mirror.git.run("grep", "-lzE", "-e", pattern, sha, "--", ok=(0, 1))
    names = found.data.decode(errors="surrogateescape").split("\0")
    return [readable(name.removeprefix(f"{sha}:")) for name in names if name]
