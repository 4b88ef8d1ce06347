"""Finds the changed files whose names don't tell that they could take effect unseen."""

from pathlib import Path

from bot.features.pull_requests.drafts import named
from bot.workspace import diffs, links
from bot.workspace.git import readable
from bot.workspace.local import LocalCheckout
from bot.workspace.mirror import Mirror
from pipeline.guard.paths import needs_approval_to_push
from pipeline.mission.state import Folder, Mission


async def warnings_about(mission: Mission, mirror: Mirror, sha: str) -> list[str]:
    """Return the warnings for whoever approves the change from the mission's base to `sha`."""
    await mirror.ensure(mission.base, sha)
    paths = [change.path for change in await diffs.changes(mirror.git, mission.base, sha)]
    targets = await links.links_in(mirror.git, sha)
    root, warnings = Path("/repository"), []
    if isinstance(mission.topic, Folder):
        checkout = LocalCheckout(Path(mission.topic.path), mirror)
        root, targets = checkout.path, await checkout.ignored_links() | targets
        ignored = {*await checkout.ignored(paths), *await checkout.ignored_after(sha, paths)}
        if ignored:
            warnings.append(f"**`git status` would not show:** {_listed(sorted(ignored))}")
    if linked := links.behind_links(paths, targets, needs_approval_to_push, root):
        warnings.append(f"**Could steer CI, reviews or agents through a link:** {_listed(linked)}")
    return warnings


def _listed(paths: list[str]) -> str:
    return named([readable(path) for path in paths])
