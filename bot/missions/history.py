"""Checkpoints as changes, which can be carried over onto people's commits, or taken out again."""

from collections.abc import Iterable

from bot.workspace import merges
from bot.workspace.mirror import Mirror
from pipeline.mission.state import Checkpoint


async def replay(mirror: Mirror, checkpoints: Iterable[Checkpoint], onto: str) -> str:
    """Raises `Conflict`."""
    refusal = "The work collides with somebody's commits on the branch, in"
    for each in checkpoints:
        if each.parent == onto:
            onto = each.sha
        else:
            tree = await merges.carry_over(mirror.git, each.parent, each.sha, onto, refusal)
            onto = await merges.commit(mirror.git, tree, onto, f"Checkpoint {each.number}")
    return onto


async def revert(mirror: Mirror, checkpoints: Iterable[Checkpoint], onto: str, message: str) -> str:
    """One commit on top, or `onto` itself if nothing of them is left. Raises `Conflict`."""
    refusal = "Nothing was taken back, because somebody's commits have changed the same lines of"
    stretches: list[tuple[str, str]] = []
    for each in checkpoints:
        follows_on = stretches and stretches[-1][1] == each.parent
        stretches.append((stretches.pop()[0] if follows_on else each.parent, each.sha))
    tree = before = await mirror.git.text("rev-parse", f"{onto}^{{tree}}")
    for old, new in reversed(stretches):
        await mirror.ensure(old, new)
        tree = await merges.carry_over(mirror.git, new, old, tree, refusal)
    return onto if tree == before else await merges.commit(mirror.git, tree, onto, message)
