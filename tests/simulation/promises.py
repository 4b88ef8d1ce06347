"""What the simulation holds the product to."""

from enum import Enum


class Promise(Enum):
    AUTHORISED = "a writer asked for each merge, or a rule whose conditions held for that commit"
    REVIEWED = "only what was reviewed is merged, and no verdict is asked for twice"
    GREEN = "only what is green is merged"
    UNOPPOSED = "nothing is merged against an objection, a pause or the settings"
    BASE = "nothing is merged into a dead branch, and a merge into the wrong one fails"
    DEPENDED = "nothing is merged before what it depends on has run on its targets"
    ONCE = "nothing is merged twice"
    LINE = "nothing passes a full or stopped line but what may"
    HELD = "nothing but what is urgent, or a revert, is merged in a freeze or onto a red base"
    LIVE = "nothing is called deployed or live that wasn't"
    RUNNING = "a change is called live on a target only while it runs there"
    IN_ORDER = "nothing merges onto a bad target but a revert or an urgent delivery"
    REVERT = "an automatic revert is an exact inverse, and follows a bad measurement"
    KEPT = "no acknowledged event, command or answer is lost"
    ONE_RUN = "a thread has one run at a time"
    HOPS = "nothing starts past the hop limit"
    BUDGET = "nothing starts past a budget, a pause or its slots"
    SCHEDULE = "a schedule's slot runs once"
    CONSENT = "nothing is published or run that needed a yes and had none"
    ROUNDS = "reruns and repairs come to an end unless a person acts"
    REPLAY = "the replayed log equals the state"
    REST = "in a healed world everything finishes or waits for a person"


class Broken(AssertionError):
    def __init__(self, promise, detail):
        super().__init__(f"{promise.value}: {detail}")
        self.promise = promise


def require(holds, promise, detail):
    if not holds:
        raise Broken(promise, detail)
