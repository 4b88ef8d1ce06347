"""Finds the changed files whose names don't tell that they could take effect unseen."""

from pathlib import Path

from bot.features.pull_requests.drafts import named
from bot.features.pull_requests.linked_files import link_warning
from bot.workspace import diffs
from bot.workspace.git import readable
from bot.workspace.local import LocalCheckout
from bot.workspace.mirror import Mirror
from pipeline.mission.state import Folder, Mission


async def warnings_about(mission: Mission, mirror: Mirror, sha: str) -> list[str]:
    """Return the warnings for whoever approves the change from the mission's base to `sha`."""
    await mirror.ensure(mission.base, sha)
    if not isinstance(mission.topic, Folder):
        linked = await link_warning(mirror, mission.base, sha)
        return [linked] if linked else []
    checkout, warnings = LocalCheckout(Path(mission.topic.path), mirror), []
    paths = [change.path for change in await diffs.changes(mirror.git, mission.base, sha)]
    if ignored := {*await checkout.ignored(paths), *await checkout.ignored_after(sha, paths)}:
        listed = named([readable(path) for path in sorted(ignored)])
        warnings.append(f"**`git status` would not show:** {listed}")
    ignored_links = await checkout.ignored_links()
    if linked := await link_warning(mirror, mission.base, sha, checkout.path, ignored_links):
        warnings.append(linked)
    return warnings
