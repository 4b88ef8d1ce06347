"""Facts that were stored without the mark `unapproved` still lead to a question after an undo."""

from dataclasses import replace

import pytest

from pipeline.mission import steps
from pipeline.mission.state import Checkpoint, Verification
from tests.pipeline.mission.samples import PULL, WORDS
from tests.pipeline.mission.test_process import FIX, Stream

FIRST = Checkpoint(number=1, round=1, parent="start", sha="one")
SECOND = Checkpoint(number=2, round=2, parent="one", sha="two")
REVERT = Checkpoint(number=3, round=2, parent="two", sha="like one")


@pytest.mark.parametrize("unattended", [True, False])
def test_an_undo_to_an_older_checkpoint_knows_whether_it_was_made_unattended(unattended):
    stream = Stream()
    stream.command(FIX)
    state = replace(stream.state.own, current=replace(stream.mission, worked_alone=unattended))
    published = (replace(FIRST, published=True), replace(SECOND, published=True))

    for fact in (
        steps.Verified(Verification("one", (), WORDS)),
        steps.Verified(Verification("two", (), WORDS)),
        steps.Overtaken(checkpoints=(FIRST, SECOND)),
        steps.Published("two", PULL),
        steps.Undone(1, base="two", head="like one", checkpoints=(*published, REVERT)),
    ):
        state = stream._process.evolve(state, fact)

    assert state.current.worked_alone == unattended
