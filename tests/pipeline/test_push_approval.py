"""Which changes need a person's yes, and the reason that the person is shown."""

import pytest

from pipeline.push_approval import Push, why_approval_is_needed

UNATTENDED = "Unattended work is never published without a yes."
STRANGER = "The issue's author has no write access."
STEERS = "It could steer CI, reviews or agents."
CAUTIOUS = "This repository is set to be cautious, so every push needs a yes."
STEERS_LOCALLY = "It could steer CI or agents, or changes files that git ignores."
UNMET = "Not every criterion is met."
UNPROVEN = "Not every check could be run on it."

TARGETS = ("new pull request", "open pull request", "working copy")
# What is true of the change, then the reason for each of the targets.
CASES = [
    ({}, None, None, None),
    ({"unattended": True}, UNATTENDED, UNATTENDED, None),
    ({"made_unattended": True}, UNATTENDED, UNATTENDED, None),
    ({"from_stranger": True}, STRANGER, STRANGER, None),
    ({"steers": True}, STEERS, STEERS, STEERS_LOCALLY),
    ({"cautious": True}, CAUTIOUS, CAUTIOUS, None),
    ({"unmet_criteria": True}, None, None, UNMET),
    ({"unproven_criteria": True}, None, None, UNPROVEN),
    ({"cut_short": "Undone."}, "Undone.", None, "Undone."),
    ({"cut_short": "Cut.", "unattended": True}, f"{UNATTENDED} Cut.", f"{UNATTENDED} Cut.", "Cut."),
    ({"cut_short": "Cut.", "made_unattended": True}, f"{UNATTENDED} Cut.", UNATTENDED, "Cut."),
    ({"shortfall": "Blocked."}, "Blocked.", "Blocked.", "Blocked."),
    ({"shortfall": "Blocked.", "steers": True}, "Blocked.", "Blocked.", "Blocked."),
    ({"unmet_criteria": True, "unproven_criteria": True, "steers": True}, STEERS, STEERS, UNMET),
    (
        {"unattended": True, "from_stranger": True, "steers": True, "cautious": True},
        f"{UNATTENDED} {STRANGER} {STEERS} {CAUTIOUS}",
        f"{UNATTENDED} {STRANGER} {STEERS} {CAUTIOUS}",
        STEERS_LOCALLY,
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: "+".join(case[0]) or "harmless")
def test_the_reason_for_an_approval(case):
    change, *reasons = case
    fields = {"unattended": False, "from_stranger": False, "steers": False} | change

    assert [why_approval_is_needed(Push(target=target, **fields)) for target in TARGETS] == reasons


ALWAYS = "In this repository, every repair needs a yes before it is pushed."
TESTS = "It changes an existing test, or a setting of tests or linters."


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"repair": "always"}, ALWAYS),
        ({"repair": "always", "changes_tests": True}, f"{TESTS} {ALWAYS}"),
        ({}, None),
        ({"changes_tests": True}, TESTS),
        ({"reviewed": False}, "No reviewer will look at it before it merges."),
        ({"made_unattended": True}, UNATTENDED),
        ({"steers": True}, STEERS),
        ({"cautious": True}, CAUTIOUS),
        ({"shortfall": "Blocked."}, "Blocked."),
        ({"from_stranger": True}, "The pull request's author has no write access."),
        ({"repair": None, "changes_tests": True, "reviewed": False}, None),
    ],
)
def test_a_repair_needs_a_yes_always_or_if_it_is_risky(change, reason):
    harmless = {"unattended": False, "from_stranger": False, "steers": False, "repair": "risky"}
    push = Push(target="open pull request", on_pull_request=True, **harmless | change)

    assert why_approval_is_needed(push) == reason
