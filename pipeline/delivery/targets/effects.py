"""The effects about targets, and the inputs that come of them."""

from dataclasses import field

from kernel.events import Event
from kernel.records import Effect, Input, Time
from pipeline.delivery.deploy_observation import AfterMerge, Revert, VersionObservation
from pipeline.delivery.targets.state import Alert
from pipeline.places import Item, Repo
from pipeline.settings import BadSettings, Settings


class ObserveTarget(Effect, tag="target.observe"):
    """Read what runs on a target, once for all the deliveries that follow it."""

    attempts = 6

    repo: Repo
    name: str
    if_changed: bool = False
    """Ask GitHub only if the endpoint's answer differs from its steady series."""

    @property
    def key(self) -> str:
        return f"{'watch' if self.if_changed else 'target'}/{self.name}"

    @property
    def lane(self) -> str:
        return f"target/{self.name}"


class TargetUnchanged(Input, tag="target.unchanged"):
    """The endpoint answers as it did before, so nothing else was read."""

    name: str
    at: Time


class TargetObservation(Input, tag="target.observation"):
    repo: Repo
    name: str
    at: Time
    """When the reading began."""
    settings: Settings | BadSettings
    probe: VersionObservation | None = None
    """What runs there, by the endpoint or else by the latest deploy that has succeeded.

    None if the settings are invalid or off, or no longer have this target.
    """
    behind: bool = False
    """Whether that commit lacks what was last proven there."""
    lacks: tuple[int, ...] = ()
    """The pull requests, recent or following, whose merge that commit doesn't contain."""
    afters: dict[int, AfterMerge] = field(default_factory=dict)
    """What each follower is judged by, keyed by its number."""
    reverts: dict[int, Revert] | None = None
    """The recent changes that the commit has wholly undone. None if that was not read."""


class SpreadAlert(Effect, tag="target.spread_alert"):
    """Hand an alert to the repositories that have a merged delivery under way."""

    source: str
    event: Event
    at: Time

    @property
    def key(self) -> str:
        return f"alert/{self.event.key}"


class Alerted(Input, tag="target.alerted"):
    alert: Alert


class ShowTakenBack(Effect, tag="delivery.show_taken_back"):
    """Have a delivered pull request's comment and label say whether its change still runs."""

    item: Item

    @property
    def key(self) -> str:
        return f"taken-back/{self.item.number}"

    @property
    def lane(self) -> str:
        return f"status/{self.item.number}"  # It must not overtake the comment "Delivered".
