"""What was read about a pull request to judge the rules by. It holds no verdict."""

from kernel.records import Record, Time
from pipeline.delivery.auto.version_steps import VersionStep
from pipeline.delivery.facts import Push


class Approval(Record):
    """A review that approves, and is its author's latest opinion."""

    by: str
    commit: str
    at: Time


class Description(Record):
    """What the title and the description say of versions, and who has had a hand in them."""

    steps: frozenset[VersionStep] = frozenset()
    editors: tuple[str, ...] = ()
    """Who has edited the description. It is not read if the commits name the steps."""
    edited_at: Time = 0
    """When the author last edited it."""


class Evidence(Record):
    on_default_branch: bool = False
    changed_at: Time = 0
    """When the pull request was last pushed to, edited or commented on (GitHub's `updated_at`)."""
    pushes: tuple[Push, ...] = ()
    """GitHub's log of the branch, newest first. It may lag, and may go back to earlier uses."""
    updates: tuple[str, ...] = ()
    """The commits by which autoloop has brought the branch up to date with its base."""
    paths: tuple[str, ...] = ()
    """Every file that merging the head would change, with both names of a renamed one."""
    approvals: tuple[Approval, ...] = ()
    description: Description = Description()
    committed: frozenset[VersionStep] = frozenset()
    """The steps that Dependabot's commits name. Nobody can edit those without a push."""
    approved_repairs: tuple[str, ...] = ()
    """The commits of the repairs to which a writer has said yes."""
    stopped_by: str | None = None
    writers: tuple[str, ...] = ()
    """Those of the people named here, and of the author, who have write access now."""
    in_time: tuple[str, ...] = ()
    """The rules that hold, and were in force already when they came to hold."""
