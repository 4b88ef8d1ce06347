"""What was observed after the merge: the deploys, and what the version endpoint answered."""

from dataclasses import field
from typing import Literal

from kernel.records import Record, Time

DeployState = Literal["pending", "approval", "success", "failure", "skipped"]
JobState = DeployState | Literal["cancelled"]

CONTAINING = ("ahead", "identical")
"""The ways in which GitHub's comparison says that one commit contains another."""


class DeclaredJob(Record):
    """A job as its workflow file has it. Expressions are as they were written."""

    key: str
    name: str
    environment: str = ""
    condition: str = ""
    reusable: bool = False
    """It calls another workflow, whose jobs are not known."""
    needs: tuple[str, ...] = ()


class WorkflowFile(Record):
    events: tuple[str, ...] = ()
    on_tags: bool = False
    """Whether a tag or a release starts the workflow."""
    jobs: tuple[DeclaredJob, ...] = ()


class Job(Record):
    id: int
    name: str
    state: JobState
    started_at: Time = 0


class DeployRun(Record):
    """The latest attempt of a workflow run. A cancelled one is `skipped`."""

    id: int
    workflow: str
    sha: str
    state: DeployState
    event: str = "push"
    ref: str = ""
    attempt: int = 1
    jobs: tuple[Job, ...] = ()
    file: WorkflowFile | None = None

    @property
    def finished(self) -> bool:
        return self.state not in ("pending", "approval")


class Deployment(Record):
    """One of GitHub's deployments, with the ids of the run and the job that its log names."""

    id: str
    state: DeployState
    link: str | None = None
    run: int | None = None
    job: int | None = None
    at: Time = 0


class Deploy(Record):
    """A workflow run with the deployments that it made, or a deployment that no run made."""

    id: str
    """Each new outcome of a deploy has a new id."""
    sha: str
    state: DeployState
    """The state that GitHub reports. `outcome_of` says whether the commit was shipped."""
    link: str | None = None
    sure: bool = True
    """False if `sha` is only the branch's head when the deploy began. Another may have shipped."""
    run: DeployRun | None = None
    deployments: tuple[Deployment, ...] = ()
    """The deployments that the run made to the environment, newest first."""
    related: bool = True
    """False if `sha` shares no history with the merge commit."""
    at: Time = 0
    """When it began. For a run, that is its latest attempt."""


class VersionObservation(Record):
    """What the version endpoint answered."""

    said: str
    """The answer in words, as the rest of a sentence that begins with "The endpoint"."""
    commit: str | None = None
    has_merge: bool = False
    """Whether `commit` is the merge commit or a descendant of it."""
    bad: bool = False
    """Whether it answered with a server error, or `live.require` is not met."""
    digest: str | None = None
    """A hash of the version as it was shown, by which the same answer is recognised."""


class Revert(Record, tag="delivery.revert"):
    """What a running commit has lost of a merged change. The trees decide that."""

    commit: str
    """The last commit that undid some of it."""
    by: str | None = None
    whole: bool = True
    paths: tuple[str, ...] = ()
    """The files in which it is undone."""


class AfterMerge(Record):
    """What the steps after the merge are judged by."""

    on_default_branch: bool = True
    deploys: tuple[Deploy, ...] = ()
    """The deploys of the merge commit, of a descendant, or of an unrelated one. Newest first."""
    sighting: VersionObservation | None = None
    unreleased: tuple[str, ...] = ()
    """The paths in which the merge commit differs from what is running, if that is known."""
    revert_closed: bool = False
    """Whether the pull request that reverts it was closed, or merged into another branch."""
    problem: str | None = None
    """Why deploys can't be read."""
    tip: str | None = None
    """The commit at the tip of the default branch. It is read only if a deploy was skipped."""
    workflow: WorkflowFile | None = None
    """The workflow that `deploy` names."""
    environments: tuple[str, ...] = ()
    """The environments that have deployments. Read only if the one that `deploy` names has none."""
    targets: tuple[str, ...] | None = None
    """The names of the targets whose `paths` the merge touches. None stands for all."""
    author: str = ""
    by_target: "dict[str, AfterMerge]" = field(default_factory=dict)
    """What was read about each target. Only shadow mode reads that with the pull request."""
    revert: Revert | None = None
    """What the running commit, which contains the merge, has undone of it."""
