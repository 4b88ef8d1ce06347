"""Replays a mission's checkpoints on top of other commits, and reverts them."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from bot.workspace import merges
from bot.workspace.mirror import Mirror
from pipeline.mission.state import Checkpoint

MERGE_MESSAGE = "Merge the base branch"


async def replay(mirror: Mirror, checkpoints: Iterable[Checkpoint], onto: str) -> str:
    """Replay the checkpoints on top of `onto`, and return the new head. Raises `Conflict`."""
    refusal = "The work collides with somebody's commits on the branch, in"
    copies = await replayed(mirror, checkpoints, onto, refusal)
    return copies[-1].sha if copies else onto


async def replayed(
    mirror: Mirror, checkpoints: Iterable[Checkpoint], onto: str, refusal: str
) -> tuple[Checkpoint, ...]:
    """Return copies of the checkpoints on top of `onto`.

    A `Conflict`'s message starts with `refusal`.
    """
    copies = []
    for checkpoint in checkpoints:
        sha = checkpoint.sha
        if checkpoint.parent != onto:
            tree = await merges.carry_over(
                mirror.git, checkpoint.parent, checkpoint.sha, onto, refusal
            )
            message = MERGE_MESSAGE if checkpoint.merged else f"Checkpoint {checkpoint.number}"
            sha = await merges.commit(mirror.git, tree, onto, message, merged=checkpoint.merged)
        copies.append(replace(checkpoint, parent=onto, sha=sha))
        onto = sha
    return tuple(copies)


async def as_replayed(
    mirror: Mirror, checkpoints: Sequence[Checkpoint], head: str
) -> tuple[Checkpoint, ...]:
    """Return the checkpoints, with each unpublished one replaced by the copy that `replay` made.

    `head` is the last copy. A copy lacks any change that a person had already made, so reverting
    it leaves that change alone.
    """
    current = []
    for checkpoint in reversed(checkpoints):
        if checkpoint.published:
            current.append(checkpoint)
            continue
        parent, *_ = await mirror.parents(head)
        current.append(replace(checkpoint, parent=parent, sha=head))
        head = parent
    return tuple(reversed(current))


async def revert(mirror: Mirror, checkpoints: Iterable[Checkpoint], onto: str, message: str) -> str:
    """Return a commit on top of `onto` that reverts the checkpoints.

    If nothing of them is left to revert, return `onto` itself. Raises `Conflict`.
    """
    refusal = "Nothing was taken back, because somebody's commits have changed the same lines of"
    stretches: list[tuple[str, str]] = []
    for checkpoint in checkpoints:
        # Checkpoints that follow each other are reverted as one stretch.
        start = checkpoint.parent
        if stretches and stretches[-1][1] == checkpoint.parent:
            start, _ = stretches.pop()
        stretches.append((start, checkpoint.sha))
    tree = before = await mirror.git.text("rev-parse", f"{onto}^{{tree}}")
    for old, new in reversed(stretches):
        await mirror.ensure(old, new)
        tree = await merges.carry_over(mirror.git, new, old, tree, refusal)
    return onto if tree == before else await merges.commit(mirror.git, tree, onto, message)
