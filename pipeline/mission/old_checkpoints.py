"""Decides how an undo treats a checkpoint of which it is not recorded whether it was approved."""

from dataclasses import replace

from pipeline.mission.steps import Undone


def assuming_unapproved(undone: Undone) -> Undone:
    """If the undo goes back to such a checkpoint, mark it, so that pushing its files needs a yes.

    This is done to the fact before it is stored, since older facts must give the state they gave.
    """
    checkpoints = tuple(
        replace(checkpoint, unapproved=True)
        if checkpoint.number == undone.checkpoint and not checkpoint.approval_recorded
        else checkpoint
        for checkpoint in undone.checkpoints
    )
    return replace(undone, checkpoints=checkpoints)
