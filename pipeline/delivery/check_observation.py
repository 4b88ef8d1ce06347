"""What CI reported on a commit: check runs, commit statuses and workflow runs."""

from kernel.records import Record, Time


class Check(Record, tag="delivery.check"):
    """A check run or a commit status."""

    name: str
    state: str
    """`pending`, or a conclusion."""
    id: int = 0
    app: int | None = None
    """None for a commit status."""
    suite: int | None = None
    at: Time = 0
    """When it ended, or else when it began."""
    link: str | None = None
    ours: bool = False
    """Whether this is one of autoloop's own checks, such as the one that validates autoloop.yml.

    Such a check can block a merge, but does not show that the repository has CI.
    """


class WorkflowRun(Record):
    name: str
    state: str
    id: int = 0
    identity: str = ""
    """The same for the runs that replace each other: workflow, event and branch."""
    suite: int | None = None
    attempt: int = 1
    started_at: Time = 0
    link: str | None = None
    workflow: int = 0
    """The id of the workflow that this is a run of."""
    event: str = ""
