"""The next move of a mission. Each row says how it differs from one that is ready to publish."""

from dataclasses import replace

import pytest

from pipeline.delivery.facts import Review
from pipeline.mission import steps
from pipeline.mission.moves import AskToPublish, BeginRound, CrossCheck, Rest, Talk, next_move
from pipeline.mission.state import (
    Action,
    Checked,
    CrossCheckVerdict,
    Folder,
    Ground,
    Held,
    Mission,
    Verification,
)
from tests.pipeline.mission.samples import CRITERIA, PULL, WORDS, request


def verified(outcome="met", sha="head", **fields):
    return {"verification": Verification(sha, (Checked(outcome),), WORDS, **fields)}


def action(kind, status):
    return {"actions": {7: Action(Held(kind, WORDS, WORDS), status)}}


def verdict(blocks, sha="head"):
    return CROSS_CHECKED | {"verdicts": {"reviewer": CrossCheckVerdict(sha, "", Review(blocks))}}


def ready(changes):
    fields = {
        "prepared": True,
        "ground": Ground("start"),
        "criteria": CRITERIA,
        "round": 1,
        "round_owed": False,
        "progress_in_round": 1,
        "base": "start",
        "head": "head",
    }
    return replace(Mission(1, request(), request(), (), **fields, **verified()), **changes)


CROSS_CHECKED = {"latest": request(cross_check=("reviewer",))}
LOCAL = {"first": request(Folder("/shop"))}
UNATTENDED = {"wish": True}
FAILING = UNATTENDED | verified("unmet")
LAST_ROUND = {"round": 10, "progress_in_round": 10}
UNMET = "Not every criterion is met."
OUT_OF_ROUNDS = "The limit of rounds, `issues.fix.max_rounds` (10), is reached."
NEEDS_A_YES = AskToPublish("Unattended work is never published without a yes.")

# A step carries the whole mission, so a row gives its class, and then its other fields.
STEPS = {
    "ready": ({}, steps.Publish),
    "an undo comes before a halt": ({"undo": 0, "halt": "Stopped."}, steps.Undo, 0),
    "not prepared": ({"prepared": False}, steps.Prepare),
    "changed files are saved before preparing": ({"dirty": True, "prepared": False}, steps.Verify),
    "never verified": ({"verification": None}, steps.Verify),
    "an earlier commit was verified": (verified(sha="earlier"), steps.Verify),
    "a command was allowed between rounds": (action("command", "allowed"), steps.RunApproved, 7),
    "unattended, the host runs an allowed command": (
        UNATTENDED | action("command", "allowed") | {"round_open": True},
        steps.RunApproved,
        7,
    ),
    "a declined command does not run": (action("command", "declined"), steps.Publish),
    "an unmet criterion goes to review": (verified("unmet"), steps.Publish),
    "the cross-check passed": (verdict(blocks=False), steps.Publish),
    "a yes to this commit": (UNATTENDED | {"consents": {"head": True}}, steps.Publish),
    "an undo reaches the pull request": (
        {"no_more_rounds": "Undone.", "pull": PULL},
        steps.Publish,
    ),
    "unattended local work is applied": (LOCAL | UNATTENDED, steps.Publish),
}

OTHER_MOVES = {
    "halted": ({"halt": "Stopped.", "dirty": True}, Rest("halted", "Stopped.")),
    "the agent waits for a yes": (action("tool", "pending") | {"dirty": True}, Rest("asking")),
    "a check waits for a yes": (action("check", "pending"), Rest("asking")),
    "unattended, nothing waits for a yes": (
        UNATTENDED | action("command", "pending") | {"round_open": True},
        Talk(),
    ),
    "the agent runs an allowed command": (
        action("command", "allowed") | {"round_open": True},
        Talk(),
    ),
    "unattended with no guard": (
        UNATTENDED | {"unguarded": "No guard."},
        Rest("halted", "Unattended work is refused. No guard."),
    ),
    "not analysed": ({"criteria": None, "round_owed": True}, Talk()),
    "the round is open": ({"round_open": True, "dirty": True}, Talk()),
    "a round was asked for": ({"round_owed": True}, BeginRound()),
    "a leak, even with a yes": (
        verified(leak=WORDS) | {"consents": {"head": True}},
        Rest("halted", WORDS),
    ),
    "unattended and failing": (FAILING, BeginRound()),
    "the last round failed": (FAILING | LAST_ROUND, AskToPublish(f"{UNMET} {OUT_OF_ROUNDS}")),
    "rounds count from the latest request": (
        FAILING | LAST_ROUND | {"asked_in_round": 1},
        BeginRound(),
    ),
    "one round without progress": (FAILING | {"round": 2}, BeginRound()),
    "two rounds without progress": (
        FAILING | {"round": 3},
        AskToPublish(f"{UNMET} The last 2 rounds made no progress."),
    ),
    "a budget ended the rounds": (
        FAILING | {"no_more_rounds": "Spent."},
        AskToPublish(f"{UNMET} Spent."),
    ),
    "a subscription gets no round unasked": (FAILING | {"subscription": True}, NEEDS_A_YES),
    "not cross-checked": (CROSS_CHECKED, CrossCheck(("reviewer",))),
    "an earlier commit was cross-checked": (
        verdict(blocks=False, sha="earlier"),
        CrossCheck(("reviewer",)),
    ),
    "work that was cut short is not cross-checked": (
        CROSS_CHECKED | {"no_more_rounds": "Spent."},
        AskToPublish("Spent."),
    ),
    "blocked": (verdict(blocks=True), BeginRound()),
    "blocked in the last round": (
        verdict(blocks=True) | LAST_ROUND,
        AskToPublish(f"The cross-check blocks it. {OUT_OF_ROUNDS}"),
    ),
    "nothing changed": (
        {"head": "start"} | verified(sha="start"),
        Rest("halted", "No file was changed."),
    ),
    "all is pushed": ({"base": "head", "pull": PULL}, Rest("review")),
    "all is applied": (LOCAL | {"base": "head"}, Rest("applied")),
    "unattended": (UNATTENDED, NEEDS_A_YES),
    "made before unattended mode was left": ({"worked_alone": True}, NEEDS_A_YES),
    "a yes to an earlier commit": (UNATTENDED | {"consents": {"earlier": True}}, NEEDS_A_YES),
    "a no": (
        {"consents": {"head": False}},
        Rest("halted", "The change is kept, and was not handed over."),
    ),
    "a stranger's issue": (
        {"ground": Ground("start", author_writes=False)},
        AskToPublish("The issue's author has no write access."),
    ),
    "it steers": (verified(steers=True), AskToPublish("It could steer CI, reviews or agents.")),
    "cautious": (
        {"latest": request(autonomy="cautious")},
        AskToPublish("This repository is set to be cautious, so every push needs a yes."),
    ),
    "local and unmet": (LOCAL | verified("unmet"), AskToPublish(UNMET)),
    "local and unproven": (
        LOCAL | verified("unverified"),
        AskToPublish("Not every check could be run on it."),
    ),
}


@pytest.mark.parametrize("case", STEPS)
def test_the_next_move_is_a_step(case):
    changes, step, *fields = STEPS[case]
    mission = ready(changes)

    assert next_move(mission) == step(mission, *fields)


@pytest.mark.parametrize("case", OTHER_MOVES)
def test_the_next_move_is_no_step(case):
    changes, move = OTHER_MOVES[case]

    assert next_move(ready(changes)) == move
