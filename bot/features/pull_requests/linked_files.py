"""Warns of changed files that CI, reviews or agents read under another name, through a link."""

from collections.abc import Mapping
from pathlib import Path

from bot.features.pull_requests.drafts import named
from bot.workspace import diffs, links
from bot.workspace.git import readable
from bot.workspace.mirror import Mirror
from pipeline.guard.paths import needs_approval_to_push


async def link_warning(
    mirror: Mirror,
    since: str,
    sha: str,
    root: Path = Path("/repository"),
    uncommitted_links: Mapping[str, str] | None = None,
) -> str | None:
    """Return the warning for whoever approves the change, or None if it has no such file.

    `root` is the folder that holds the files, which a link with an absolute target may name.
    """
    paths = [change.path for change in await diffs.changes(mirror.git, since, sha)]
    targets = {**(uncommitted_links or {}), **await links.links_in(mirror.git, sha)}
    linked = links.behind_links(paths, targets, needs_approval_to_push, root)
    if not linked:
        return None
    listed = named([readable(path) for path in linked])
    return f"**Could steer CI, reviews or agents through a link:** {listed}"
