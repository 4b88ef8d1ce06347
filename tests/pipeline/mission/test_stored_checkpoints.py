"""An undo to a checkpoint that was stored without the mark `unapproved` needs a yes."""

from dataclasses import replace

import pytest

from pipeline.mission import steps
from pipeline.mission.old_checkpoints import assuming_unapproved
from pipeline.mission.process import MissionProcess
from pipeline.mission.state import Checkpoint, Verification
from tests.pipeline.mission.samples import PULL, WORDS
from tests.pipeline.mission.test_process import FIX, Stream

REVERT = Checkpoint(number=3, round=2, parent="two", sha="like one")


@pytest.mark.parametrize("recorded", [True, False])
def test_only_a_checkpoint_that_is_known_to_be_approved_is_brought_back_unasked(recorded):
    stream, evolve = Stream(), MissionProcess().evolve
    stream.command(FIX)
    state = stream.state.own
    for sha in ("one", "two"):
        verified = steps.Verified(Verification(sha, (), WORDS))
        state = evolve(state, replace(verified, approval_recorded=recorded))
    state = evolve(state, steps.Published("two", PULL))
    checkpoints = (*state.current.checkpoints, REVERT)
    undone = steps.Undone(1, base="two", head="like one", checkpoints=checkpoints)

    assert evolve(state, assuming_unapproved(undone)).current.worked_alone != recorded
