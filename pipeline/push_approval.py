"""Whether an agent's change needs a person's yes before it is handed over, and why.

Missions, local missions and rules' drafts each describe their change as a `Push`, and ask
`why_approval_is_needed`. A push to GitHub runs CI with the repository's secrets, so it matters who
could have steered the agent. A change to a working copy runs nothing and is not committed, so there
it matters only whether the change is finished, and whether it could take effect unseen.
"""

from dataclasses import dataclass
from typing import Literal, assert_never

PushTarget = Literal["new pull request", "open pull request", "working copy"]


@dataclass(frozen=True, kw_only=True)
class Push:
    """What is known of a change that is about to be handed over."""

    target: PushTarget
    unattended: bool
    """Unattended mode is asked for now."""
    made_unattended: bool = False
    """Some of the change was made while unattended mode was asked for."""
    from_stranger: bool
    """The agent's task holds the words of someone without write access."""
    steers: bool
    """The change could steer CI, reviews or agents, or would be hidden from `git status`."""
    cautious: bool = False
    """`issues.fix.autonomy` is `cautious`."""
    unmet_criteria: bool = False
    unproven_criteria: bool = False
    """A criterion has a check that could not be run, or that proved nothing."""
    shortfall: str | None = None
    """The fault that the agent had no round left to mend, as a message."""
    cut_short: str | None = None
    """Why the work ended early, as a message: a budget ran out, or a person took some back."""
    repair: Literal["always", "risky"] | None = None
    """`deliver.repair.approve`, if the change is a repair. Nobody need look at one afterwards."""
    reviewed: bool = True
    """A reviewer judges the repair before it can merge."""
    changes_tests: bool = False
    """The repair changes or deletes an existing test, or a setting of tests or linters."""
    on_pull_request: bool = False
    """The task came from somebody's pull request, and not from an issue."""
    has_request: bool = False
    """The repair also holds work that a person asked for while it was under way."""


def why_approval_is_needed(push: Push) -> str | None:
    """Return the reasons to show the person who is asked, or None if nobody has to be asked."""
    if push.shortfall:
        return push.shortfall
    match push.target:
        case "new pull request" | "open pull request":
            return " ".join(_reasons_on_github(push)) or None
        case "working copy":
            return _reason_in_working_copy(push)
        case _:
            assert_never(push.target)


def _reasons_on_github(push: Push) -> list[str]:
    reasons = []
    if push.unattended or push.made_unattended:
        reasons.append("Unattended work is never published without a yes.")
    if push.from_stranger:
        task = "pull request" if push.on_pull_request else "issue"
        reasons.append(f"The {task}'s author has no write access.")
    if push.steers:
        reasons.append("It could steer CI, reviews or agents.")
    if push.cautious:
        reasons.append("This repository is set to be cautious, so every push needs a yes.")
    # In normal mode this is an undo, which should reach an open pull request without a second
    # approval.
    if push.cut_short and (push.unattended or push.target == "new pull request"):
        reasons.append(push.cut_short)
    return reasons + _reasons_for_repair(push)


def _reasons_for_repair(push: Push) -> list[str]:
    if push.repair is None:
        return []
    reasons = []
    if push.changes_tests:
        reasons.append("It changes an existing test, or a setting of tests or linters.")
    if push.has_request:
        reasons.append("It also holds work that was asked for during the repair.")
    if not push.reviewed:
        reasons.append("No reviewer will look at it before it merges.")
    if push.repair == "always":
        reasons.append("In this repository, every repair needs a yes before it is pushed.")
    return reasons


def _reason_in_working_copy(push: Push) -> str | None:
    if push.unmet_criteria:
        return "Not every criterion is met."
    if push.unproven_criteria:
        return "Not every check could be run on it."
    if push.steers:
        return "It could steer CI or agents, or changes files that git ignores."
    return push.cut_short
