"""How far one merged delivery has come on one target."""

from kernel.records import Record, Time
from pipeline.delivery.deploy_observation import Revert
from pipeline.delivery.facts import Cause, Probed
from pipeline.delivery.verdicts import Ahead, Done, Verdict


class Soak(Record, tag="target.soak"):
    """The time after the proof in which the target has to stay healthy."""

    proof: str
    """The sentence that names the evidence."""
    commit: str
    """The latest commit with the change that the endpoint has shown."""
    began_at: Time
    ends_at: Time
    bad_probes: int = 0
    """How many probes in a row have been bad."""
    bad_probe_at: Time = 0
    unknown_since: Time | None = None
    """Since when the probes have told nothing. That time doesn't count toward the soak."""
    failure: str | None = None
    """Why it has failed. Only a person's choice to keep waiting starts another soak."""


class TargetFailure(Record, tag="target.failure"):
    cause: Cause
    deploy: str | None = None
    """The id of the deploy that failed."""
    commit: str | None = None
    """The commit that was running when it failed, if the change had been proven by then."""


class Progress(Record, tag="target.progress"):
    since: Time
    """When the time-out of the current step began."""
    holds_line: bool = True
    deploy: Verdict = Ahead()
    live: Verdict = Ahead()
    approval_since: Time | None = None
    probed: Probed | None = None
    arrived_at: Time | None = None
    """When the change was first seen to be deployed or running."""
    proven: str | None = None
    """The commit that proved the change. A soak may still be under way."""
    soak: Soak | None = None
    failure: TargetFailure | None = None
    """Set for as long as it stops the target's line, even after a choice to keep waiting."""
    outlived_by: str | None = None
    """A later commit that has been running since the failure."""
    reverted: Revert | None = None
    """The revert, if the commit that runs on the target no longer has any of this change."""

    @property
    def done(self) -> bool:
        return isinstance(self.deploy, Done) and isinstance(self.live, Done)

    @property
    def needs_observing(self) -> bool:
        return self.failure is not None or not self.done
