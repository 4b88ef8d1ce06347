"""The state, inputs, effects and facts of shadow mode."""

from dataclasses import field

from kernel.records import Effect, Fact, Input, Record, Time
from pipeline.delivery.auto.records import Preview
from pipeline.delivery.observation import PullObservation
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Steps
from pipeline.places import Item, Repo


def shadow_stream(repo_id: int) -> str:
    return f"shadow/{repo_id}"


class Shadow(Record, tag="shadow"):
    delivery: Delivery
    """The delivery as it would stand if a writer had asked to deliver the present head."""
    review_wanted: bool = False
    differences: tuple[str, ...] = ()
    """A sentence for each point at which autoloop would have acted differently from people."""
    auto: Preview = Preview()
    """What the rules would do with the head that was last seen open."""


class Shadows(Record, tag="shadows"):
    since: Time | None = None
    """When the repository entered shadow mode. None if it is not in that mode."""
    by_number: dict[int, Shadow] = field(default_factory=dict)


class SettingsChanged(Input, tag="shadow.settings_changed"):
    repo: Repo


class ReviewWanted(Input, tag="shadow.review_wanted"):
    number: int


class ListOpenPulls(Effect, tag="shadow.survey"):
    repo: Repo

    @property
    def key(self) -> str:
        return "survey"


class OpenPullsListed(Input, tag="shadow.surveyed"):
    repo: Repo
    open: tuple[int, ...] | None
    """The numbers of the open pull requests. None if the repository is not in shadow mode."""


class ObserveShadow(Effect, tag="shadow.glance"):
    attempts = 6

    item: Item

    @property
    def key(self) -> str:
        return f"glance/{self.item.number}"


class ShadowObservation(Input, tag="shadow.glimpse"):
    seen: PullObservation
    merged_at: Time | None


class Watching(Fact, tag="shadow.watching"):
    since: Time | None


class Shadowed(Fact, tag="shadow.judged"):
    item: Item
    shadow: Shadow
    before: Steps
    news: tuple[str, ...] = ()
    """The differences that are new."""
