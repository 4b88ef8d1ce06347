"""What a delivery's facts say about failure, recovery and the need for a person."""

import pytest

from pipeline.delivery import facts
from pipeline.delivery.outcome import TELLING_FACTS, outcome_of
from pipeline.delivery.targets.facts import TakenBack
from pipeline.places import Item, Repo

ITEM = Item(Repo(1, "acme/shop", 1), 7)
ASKED = facts.Requested(7, ITEM, facts.Request("ann", 0, "deliver"), 0)
MERGING = facts.Attempted(7, "merge", "a", 0)
DELIVERED = facts.Ended(7, "delivered", "", 0)
FAILED = facts.Ended(7, "failed", "", 0)
WITHDRAWN = facts.Ended(7, "withdrawn", "", 0)
RELEASED = facts.LineReleased(7, "")
TAKEN_BACK = TakenBack(target="", item=ITEM, how="reverted", reason="", at=0)


def pushed(by, **more):
    return facts.Bound(7, "b", "main", 0, 0, pushed_by=by, **more)


@pytest.mark.parametrize(
    ("between", "needed_nobody"),
    [
        ([], True),
        ([pushed(None)], True),
        ([pushed("dependabot[bot]")], True),
        ([pushed("Copilot")], True),
        ([pushed("autoloop", update=True)], True),
        ([pushed("autoloop", repaired=True)], True),
        ([facts.Retried(7, "autoloop", 0)], True),
        ([pushed("ann")], False),
        ([facts.Retried(7, "ann", 0)], False),
        ([facts.Overridden(7, "diff", "ann", None)], False),
        ([facts.PeopleNotified(7, ("checks",), ("ann",))], False),
        ([WITHDRAWN, ASKED], False),
    ],
)
def test_a_delivery_needed_nobody_unless_a_person_acted_or_was_called(between, needed_nobody):
    history = [ASKED, *between, MERGING, DELIVERED]
    assert outcome_of(enumerate(history)).needed_nobody == needed_nobody
    assert all(isinstance(fact, TELLING_FACTS) for fact in history)


def test_a_merge_by_hand_needed_a_person():
    updating = facts.Attempted(7, "update", "a", 0)
    assert not outcome_of(enumerate([ASKED, updating, DELIVERED])).needed_nobody


@pytest.mark.parametrize(
    ("history", "failed", "seconds"),
    [
        ([(10, DELIVERED)], False, None),
        ([(10, WITHDRAWN)], False, None),
        ([(10, FAILED)], True, None),
        ([(10, FAILED), (10, RELEASED)], True, None),
        ([(10, FAILED), (70, RELEASED), (500, TAKEN_BACK)], True, 60),
        ([(10, FAILED), (40, FAILED), (100, DELIVERED), (900, TAKEN_BACK)], True, 90),
        ([(10, DELIVERED), (3610, TAKEN_BACK), (9000, TAKEN_BACK)], True, 3600),
    ],
)
def test_trouble_lasts_from_the_first_failure_to_its_end(history, failed, seconds):
    outcome = outcome_of([(0, ASKED), *history])
    assert (outcome.failed, outcome.seconds_to_restore) == (failed, seconds)
