"""The messages between a delivery, which asks for a repair, and the mission that makes it.

The delivery sends `StartRepair`, and may take it back with `CancelRepair`. The mission answers each
start with exactly one `RepairEnded`. Before that it sends `RepairProgressed` when its cost changes
or it has to wait, and `RepairPushing` before a push, so that the delivery knows the commit
before GitHub can show it. Each answer names the head that the repair was asked for.
"""

import re
from typing import Any, Literal

from kernel.records import Input, Record
from kernel.text import Text, Words
from kernel.turn import Turn
from pipeline.delivery.facts import Finding
from pipeline.places import Item, mission_stream
from pipeline.settings import FixSettings

MISSION_BRANCH = re.compile(r"autoloop/issue-([0-9]{1,18})-[0-9]+")
"""The name of the branch of a mission on an issue. The group is the issue's number."""


class FailedCheck(Record, tag="repair.failed_check"):
    name: Text
    summary: Text | None = None
    """What the check itself says of its failure."""
    log: Text | None = None
    """The job's log, scrubbed and bounded. It reaches the agent only as a file."""


class Causes(Record, tag="repair.causes"):
    """All that blocks a pull request, and that one repair is to answer."""

    checks: tuple[FailedCheck, ...] = ()
    findings: tuple[Finding, ...] = ()
    conflict: bool = False


class StartRepair(Input, tag="repair.start"):
    pull: Item
    branch: str
    head: str
    """The commit to repair. Nothing is pushed once the branch is at any other."""
    by: str
    """The person whose request the repair serves."""
    causes: Causes
    settings: FixSettings
    """The settings of `issues.fix`, or their defaults, with the repairing agent as `agent`."""
    round: int
    rounds: int
    """The most rounds that the pull request may have."""
    approve: Literal["always", "risky"]
    reviewed: bool
    """Whether a reviewer judges the repaired commit before it can merge."""
    by_mission: bool = False
    """Whether a mission began it for red CI on its own draft, which had no delivery."""


class CancelRepair(Input, tag="repair.cancel"):
    """Drop the repair of this head. A push that has begun is finished, and reported."""

    pull: Item
    branch: str
    head: str
    reason: str


class RepairReport(Input):
    """What a mission tells the stream of the repository's deliveries."""

    number: int
    """The pull request's number."""
    head: str


class RepairProgressed(RepairReport, tag="repair.progressed"):
    usd: float | None
    """This repair's cost so far, or None if no turn has reported one."""
    question: int | None
    """The card that waits for a person, such as the yes to the diff."""
    hold: str | None = None
    """Why the agent can't start, as when a budget is used up."""


class RepairPushing(RepairReport, tag="repair.pushing"):
    """The branch is about to move from `head` to `sha`.

    It comes a second time, with the copy's id, if GitHub has to sign the commits.
    """

    sha: str
    approved_by: str | None
    """Who said yes to this very diff. None if it needed no yes."""
    unasked: StartRepair | None = None
    """The repair, if a mission began it by itself. A delivery that began later takes it over."""


RepairOutcome = Literal["pushed", "failed", "declined", "overtaken", "cancelled", "busy"]
"""`declined`: a person said no, or stopped it. `overtaken`: the branch has moved. `busy`: nothing
began, since a mission has other work on the branch.
"""


class RepairEnded(RepairReport, tag="repair.ended"):
    outcome: RepairOutcome
    sha: str | None = None
    """The commit that was pushed."""
    reason: Words = ""
    """Why nothing was pushed. It may hold an agent's words or a program's output."""
    usd: float | None = None
    conclusion: Words = ""
    """The first line of the agent's last receipt: what it did, or why it did nothing."""


def always_needs_a_yes(approve: Literal["always", "risky"], fix: FixSettings | None) -> bool:
    """Say whether these settings have a writer approve every repair, however harmless."""
    return approve == "always" or (fix is not None and fix.autonomy == "cautious")


def send_to_mission(turn: Turn[Any], request: StartRepair | CancelRepair) -> None:
    """Send a request to the mission that the branch is named after, or else the pull request's.

    Anybody can give a branch such a name, so a mission passes on what is not about its own.
    """
    found = MISSION_BRANCH.fullmatch(request.branch)
    topic = Item(request.pull.repo, int(found[1])) if found else request.pull
    turn.send(mission_stream(topic), request)
