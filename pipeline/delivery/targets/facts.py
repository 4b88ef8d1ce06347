"""The facts that targets, and the deliveries' progress on them, are made of."""

from typing import Literal

from kernel.records import Fact, Time
from pipeline.delivery.facts import DeliveryFact
from pipeline.delivery.targets.progress import Progress
from pipeline.delivery.targets.state import Alert, How, Series, Shipped
from pipeline.places import Item, Repo
from pipeline.settings import TargetSettings


class LinesFound(DeliveryFact, tag="delivery.lines_found"):
    """The pull request's files decide in which targets' lines it stands. See `Delivery.lines`."""

    lines: tuple[str, ...] | None


class Progressed(DeliveryFact, tag="delivery.progressed"):
    target: str
    progress: Progress | None
    """None if the delivery no longer follows the target, since the settings have changed."""


class TargetFact(Fact):
    target: str


class TargetConfigured(TargetFact, tag="target.configured"):
    repo: Repo
    branch: str
    settings: TargetSettings


class TargetRemoved(TargetFact, tag="target.removed"):
    pass


class TargetProbed(TargetFact, tag="target.probed"):
    """A probe started or extended a series. One that repeats a steady series records nothing."""

    series: Series


class TargetChecked(TargetFact, tag="target.checked"):
    """The target was observed for a pull request that is about to merge."""

    at: Time


class TargetWatched(TargetFact, tag="target.watched"):
    """A push or a deploy may change what runs there, so it is watched for longer."""

    until: Time


class RunningChanged(TargetFact, tag="target.running_changed"):
    """Another commit runs on the target, whether or not a delivery brought it."""

    repo: Repo
    commit: str
    previous: str | None
    evidence: Literal["deployed", "live"]
    since: Time
    """When it was first seen."""


class Proven(TargetFact, tag="target.proven"):
    """A pull request's change runs on the target, as a part of `shipped.commit`."""

    shipped: Shipped


class AlertHeard(TargetFact, tag="target.alert_heard"):
    alert: Alert


class TakenBack(TargetFact, tag="delivery.taken_back"):
    """A change that was delivered no longer runs."""

    item: Item
    how: How
    reason: str
    at: Time


class Restored(TargetFact, tag="delivery.restored"):
    """A change that was taken back runs on the target again."""

    item: Item
    commit: str
    everywhere: bool
    """Whether no other target still lacks it."""
    at: Time


# `evolve` and `story` match on these unions exhaustively.
ProgressFact = LinesFound | Progressed
TargetChange = (
    TargetProbed
    | TargetChecked
    | TargetWatched
    | RunningChanged
    | Proven
    | AlertHeard
    | TakenBack
    | Restored
)
AnyFact = ProgressFact | TargetChange | TargetConfigured | TargetRemoved
