"""What is known about a target. This outlives the deliveries that went there."""

from typing import Literal

from kernel.records import Record, Time
from pipeline.delivery.facts import Merged
from pipeline.places import Item, Repo
from pipeline.settings import TargetSettings

PROBES = 3
"""This many probes in a row must agree, since old and new servers alternate in a rolling deploy."""

How = Literal["reverted", "rolled_back"]


class Series(Record, tag="target.series"):
    """The latest probes that agree. For a target with no endpoint, its latest deploy."""

    said: str
    """The first of them in words, as in `VersionObservation`."""
    digest: str | None
    commit: str | None
    bad: bool
    behind: bool
    """Whether `commit` lacks what was last proven there."""
    times: int
    since: Time
    at: Time
    """When the last one was counted."""

    @property
    def steady(self) -> bool:
        return self.times >= PROBES

    @property
    def good(self) -> bool:
        return self.commit is not None and not self.bad and not self.behind


class Shipped(Record, tag="target.shipped"):
    """A change that was proven on the target."""

    item: Item
    merged: Merged
    commit: str
    """The commit that was running then."""
    at: Time
    taken_back: How | None = None


class Alert(Record, tag="target.alert"):
    source: str
    subject: str
    began_at: Time


class Target(Record, tag="target"):
    repo: Repo
    branch: str
    settings: TargetSettings
    """A copy, so that a quiet target can be probed without asking GitHub for the settings."""
    series: Series | None = None
    running: str | None = None
    """The last commit that a steady series has shown."""
    proven: Shipped | None = None
    """The latest proof. A target that has none holds no merge."""
    recent: tuple[Shipped, ...] = ()
    """The changes that a rollback would take back, oldest first."""
    trouble: Series | None = None
    """The probes that showed it bad or behind, until a steady series of good ones follows."""
    alert: Alert | None = None
    """The matching alert that began last."""
    checked_at: Time | None = None
    """When the latest observation began that a merge was waiting for."""
    watched_until: Time = 0

    @property
    def name(self) -> str:
        return self.settings.name
