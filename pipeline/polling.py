"""The process that schedules polling, and catching up on missed webhooks.

A start orders `FetchMissed`, if webhooks are set up, and then a `Poll`. `FetchMissed` is ordered
again until no missed webhook is left, then once an hour, and sooner after an `Interrupted`. If
polling is on, each round ends in `Polled`, which orders the next one. The process also records when
`AUTOLOOP_SHADOW` was switched.
"""

from dataclasses import replace

from kernel.records import Effect, Fact, Input, Record, Time
from kernel.retries import EffectFailed
from kernel.turn import Turn
from pipeline.places import Repo

STREAM = "rollout"
_SECONDS_AFTER_GIVING_UP = 60
_SECONDS_BETWEEN_FETCHES = 3600
_SECONDS_FOR_GITHUB_TO_LOG = 10


class ServiceStarted(Input, tag="rollout.started"):
    shadow: bool
    """Whether `AUTOLOOP_SHADOW` is set."""
    webhooks: bool
    heard_until: Time
    """When the last webhook came. It is 0 if polling is on, which keeps its own position."""


class Interrupted(Input, tag="rollout.interrupted"):
    """The service may have missed webhooks: it refused some input, or its machine slept."""


class Installed(Input, tag="rollout.installed"):
    repo: Repo
    at: Time


class Watch(Effect, tag="rollout.watch"):
    """Record when the App was installed on the repository."""

    repo: Repo
    at: Time

    @property
    def key(self) -> str:
        return f"watch/{self.repo.id}"


class Poll(Effect, tag="rollout.poll"):
    """Run one round of polling over every repository."""

    attempts = 8

    since: Time = 0

    @property
    def key(self) -> str:
        """With `since` in the key, a start doesn't replace an earlier start's unfinished round."""
        return f"poll/{self.since:.0f}"

    @property
    def lane(self) -> str:
        return STREAM


class Polled(Input, tag="rollout.polled"):
    again_after: float


class FetchMissed(Effect, tag="rollout.fetch_missed"):
    """Fetch the webhooks that GitHub failed to deliver."""

    after: int

    @property
    def key(self) -> str:
        return "missed"

    @property
    def lane(self) -> str:
        return STREAM


class MissedFetched(Fact, Input, tag="rollout.missed_fetched"):
    count: int
    latest: int
    """GitHub's id of the last webhook that was fetched."""


class NoneMissed(Input, tag="rollout.none_missed"):
    """GitHub lists no failed webhook that has not been fetched."""


class ShadowSwitched(Fact, tag="rollout.shadow_switched"):
    on: bool
    at: Time


class PollingState(Record, tag="rollout"):
    shadow: ShadowSwitched = ShadowSwitched(False, 0)
    fetched: int = 0


class PollingProcess:
    initial = PollingState()

    def evolve(self, state: PollingState, fact: Fact) -> PollingState:
        match fact:
            case ShadowSwitched():
                return replace(state, shadow=fact)
            case MissedFetched(latest=latest):
                return replace(state, fetched=latest)
            case _:
                return state

    def decide(self, turn: Turn[PollingState], input: Input) -> None:
        match input:
            case ServiceStarted():
                _start(turn, input)
            case Installed(repo=repo, at=at):
                turn.order(Watch(repo, at))
            case Polled(again_after=seconds):
                turn.order(Poll(), seconds)
            case MissedFetched(latest=latest):
                turn.record(None, input)
                turn.order(FetchMissed(latest))
            case Interrupted():
                turn.order(FetchMissed(turn.own.fetched), _SECONDS_FOR_GITHUB_TO_LOG)
            case NoneMissed() | EffectFailed(effect=FetchMissed()):
                turn.order(FetchMissed(turn.own.fetched), _SECONDS_BETWEEN_FETCHES)
            case EffectFailed(effect=Poll() as poll):
                turn.order(poll, _SECONDS_AFTER_GIVING_UP)
            case _:
                pass  # Other inputs are the kernel's.

    def react(self, turn: Turn[PollingState], fact: Fact) -> None:
        pass


def _start(turn: Turn[PollingState], started: ServiceStarted) -> None:
    if started.shadow != turn.own.shadow.on:
        turn.record(None, ShadowSwitched(started.shadow, turn.now))
    if started.webhooks:
        # Fetch missed webhooks before polling, since only a webhook names the commit that was
        # labelled.
        turn.order(FetchMissed(turn.own.fetched))
    turn.order(Poll(started.heard_until))


def narrate(fact: Fact, read: object) -> str | None:
    match fact:
        case ShadowSwitched(on=on):
            return f"AUTOLOOP_SHADOW was switched {'on' if on else 'off'}."
        case MissedFetched(count=count):
            return f"Missed webhooks were fetched: {count}."
        case _:
            return None
