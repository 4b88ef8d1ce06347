"""The observer: which reads make up an observation of a pull request, and in which order.

Reads cost rate limit, so each is made only where a judge can use its result. The observer gives
no verdict and does no I/O. It awaits a `PullReader`, which reads GitHub and the store in the
service, and the model of GitHub in the simulation.

The caller reads the pull request, the settings and the events, which every observation has. The
functions here add the phase and the rest.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Protocol

from kernel.records import Fact
from pipeline.delivery.authority import label_event, new_request
from pipeline.delivery.auto.observer import EvidenceReader, observe_candidate, with_evidence
from pipeline.delivery.deploy_observation import AfterMerge
from pipeline.delivery.facts import Bound, LabelIgnored, Request, Requested, StopNoted
from pipeline.delivery.merge import going, in_queue, queue_event
from pipeline.delivery.observation import (
    BeforeMerge,
    MergedPhase,
    NewlyMergedPhase,
    OpenPhase,
    Phase,
    PullEvent,
    PullObservation,
    Unread,
)
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.judge import begin, view_on
from pipeline.delivery.targets.membership import named
from pipeline.repair_rounds import ROUND_TAGS, count_rounds
from pipeline.settings import BadSettings, DeliverSettings


class EventsLag(Exception):
    """The pull request's events are older than the pull request, so both must be read again."""


class PullReader(EvidenceReader, Protocol):
    """The reads about one pull request."""

    async def read_facts(self, tags: Sequence[str], last: int) -> list[Fact]:
        """Return the `last` recorded facts that have one of `tags`, oldest first."""

    async def read_events(self) -> tuple[PullEvent, ...]:
        """Return the events that are not about a label, oldest first."""

    async def predates_activation(self, request: Request) -> bool:
        """Say whether the label was added before the repository was switched on."""

    async def read_posted_stop(self, delivery: Delivery) -> StopNoted | None:
        """Return a writer's stop comment that was posted after the request."""

    async def read_before_merge(self, settings: DeliverSettings, delivery: Delivery) -> BeforeMerge:
        """Return what the steps up to the merge are judged by."""

    async def read_merge(self, settings: DeliverSettings, delivery: Delivery) -> AfterMerge:
        """Return which targets the merge concerns, and what has become of its revert."""

    async def read_after_merge(self, settings: DeliverSettings, delivery: Delivery) -> AfterMerge:
        """Return the deploys and a probe of the one target in `settings`, for shadow mode."""

    async def read_writers(self, people: Collection[str], apps: Collection[str]) -> tuple[str, ...]:
        """Return those of `people` who have write access or are one of the trusted `apps`."""


async def observe_delivery(
    reader: PullReader, observation: PullObservation, delivery: Delivery | None
) -> PullObservation:
    """Complete the observation of a pull request that has a delivery, or may be about to."""
    is_on = observation.settings.mode == "on"
    if delivery and not is_on:
        return observation
    if is_on and needs_events(delivery, observation.pull.merged_by == observation.me):
        _require_label_event(observation)
    if delivery is None:
        observation = replace(observation, used_event=await _read_used_event(reader))
    if delivery is None or observation.pull.merge_sha is None:
        early_label = await _read_early_label(reader, observation, delivery)
        observation = replace(observation, early_label=early_label)
    if delivery is None:
        is_labelled = new_request(observation, None) is not None
        return observation if is_labelled else await observe_candidate(reader, observation)
    if delivery.request.rule and not delivery.merged:
        observation = await with_evidence(reader, observation, delivery.request.rule)
    stop = await _read_stop(reader, observation, delivery)
    phase = await _read_phase(reader, observation, delivery)
    writers = await _read_writers(reader, observation, phase, delivery)
    return replace(observation, stop=stop, phase=phase, writers=writers)


async def observe_shadow(
    reader: PullReader, observation: PullObservation, delivery: Delivery, review_wanted: bool
) -> PullObservation:
    """Complete the observation of a pull request in shadow mode, where nobody has made a request.

    A merge that is seen for the first time is judged in hindsight, so both phases are read for it.
    """
    if isinstance(observation.settings, BadSettings):
        return replace(observation, phase=observation.settings)
    pull, settings = observation.pull, observation.settings.deliver
    if observation.settings.mode != "shadow" or not (pull.open or pull.merge_sha):
        return observation
    if delivery.merged:
        if not pull.merge_sha:
            return observation  # One of GitHub's replicas lags.
        after = await _read_shadow_merge(reader, settings, delivery)
        return replace(observation, phase=MergedPhase(settings, after))
    # Identifying the diff for a review means fetching the code, so it is done only on demand.
    reviews = pull.open and (review_wanted or delivery.review_asked or delivery.reviewed)
    to_read = settings if reviews else replace(settings, review=None)
    before = await reader.read_before_merge(to_read, delivery)
    events = await reader.read_events()
    writers = await reader.read_writers(before.opinions, settings.trusted_apps)
    phase: Phase = OpenPhase(settings, before)
    if pull.merge_sha:
        after = await _read_shadow_merge(reader, settings, delivery)
        phase = NewlyMergedPhase(settings=settings, after=after, before=before)
    observation = replace(observation, events=events, writers=writers, phase=phase)
    return await with_evidence(reader, observation)


async def _read_shadow_merge(
    reader: PullReader, settings: DeliverSettings, delivery: Delivery
) -> AfterMerge:
    """Read a merge with each target that could hold the line for it, and that it still awaits."""
    after, by_target = await reader.read_merge(settings, delivery), {}
    for target in named(settings, after.targets) if after.on_default_branch else ():
        progress = delivery.targets.get(target.name) or begin(delivery, target)
        if target.holds_line and not progress.done:
            narrowed, view = settings.narrowed_to(target), view_on(delivery, progress)
            by_target[target.name] = await reader.read_after_merge(narrowed, view)
    return replace(after, by_target=by_target)


def is_merging_directly(delivery: Delivery) -> bool:
    """Say whether a direct merge was asked for, and has not been seen in the merge queue since."""
    is_direct = delivery.attempt is not None and not delivery.attempt.in_background
    return is_direct and delivery.steps.merge == going("merge", delivery.base or "")


def needs_events(delivery: Delivery | None, merged_by_us: bool) -> bool:
    """Say whether the observation needs the pull request's events.

    No event matters once the merge is recorded, or autoloop's own merge has gone through.
    """
    if delivery is None:
        return True
    return not merged_by_us if is_merging_directly(delivery) else delivery.merged is None


def _require_label_event(observation: PullObservation) -> None:
    event = label_event(observation)
    if observation.pull.labelled and (event is None or event.kind != "labeled"):
        raise EventsLag("The pull request has the label, and its events don't say who added it.")


async def _read_used_event(reader: PullReader) -> int:
    """Return the id of the latest label event that has been acted on.

    Without it, a label that autoloop has yet to remove would start the delivery again.
    """
    used = [0]
    for fact in await reader.read_facts((Requested.tag, Bound.tag, LabelIgnored.tag), last=2):
        if isinstance(fact, Requested):
            used.append(fact.request.event or 0)
        elif isinstance(fact, Bound):
            used.append(fact.label_event)
        elif isinstance(fact, LabelIgnored):
            used.append(fact.event)
    return max(used)


async def _read_early_label(
    reader: PullReader, observation: PullObservation, delivery: Delivery | None
) -> PullEvent | None:
    """Return the event of a new label, if it was added while the repository was not on."""
    request = new_request(observation, delivery)
    if request is None or (delivery and request.event == delivery.request.event):
        return None
    if observation.settings.mode != "on" or await reader.predates_activation(request):
        return label_event(observation)
    return None


async def _read_stop(
    reader: PullReader, observation: PullObservation, delivery: Delivery
) -> StopNoted | None:
    """Return a stop that overtook its request, or whose webhook may have been lost.

    A direct merge reads the comments itself, at the last moment. Once GitHub merges on its own,
    in its queue or in the background, only an observation can find such a stop.
    """
    if delivery.bound is None:
        noted = await reader.read_facts([StopNoted.tag], last=1000)
        stops = (fact for fact in noted if isinstance(fact, StopNoted))
        return max(stops, key=lambda stop: (stop.at, stop.comment), default=None)
    attempt = delivery.attempt
    handed_over = attempt and (attempt.in_background or queue_event(observation))
    if not delivery.merged and (in_queue(observation) or handed_over):
        return await reader.read_posted_stop(delivery)
    return None


async def _read_phase(
    reader: PullReader, observation: PullObservation, delivery: Delivery
) -> Phase:
    if isinstance(observation.settings, BadSettings):
        return observation.settings
    settings = observation.settings.deliver
    if observation.pull.merge_sha:
        return MergedPhase(settings, await reader.read_merge(settings, delivery))
    if observation.pull.open and not delivery.merged:
        before = await reader.read_before_merge(settings, delivery)
        if settings.repair:
            rounds = count_rounds(await reader.read_facts(ROUND_TAGS, last=1))
            before = replace(before, rounds=rounds)
        return OpenPhase(settings, before)
    return Unread()


async def _read_writers(
    reader: PullReader, observation: PullObservation, phase: Phase, delivery: Delivery
) -> tuple[str, ...]:
    """Return who has write access, of those who asked, reviewed, pushed or set the priority."""
    people = set() if delivery.merged else {delivery.request.by}
    if isinstance(observation.settings, BadSettings):
        # Invalid settings can't say which apps are trusted, so the requester is taken as trusted.
        # That is safe, because invalid settings block the delivery anyway.
        apps = [name.removesuffix("[bot]").lower() for name in people]
        return await reader.read_writers(people, apps)
    if isinstance(phase, OpenPhase):
        people |= phase.before.opinions.keys()
        if observation.priority:
            people.add(observation.priority.by)
        if observation.pull.head != _vouched_head(delivery):
            people |= {push.by for push in (*phase.before.pushes, *delivery.pushes)}
    return await reader.read_writers(people, observation.settings.deliver.trusted_apps)


def _vouched_head(delivery: Delivery) -> str | None:
    """Return the commit that the request covers no matter who pushed it, or None.

    That is the delivery's head, or else the commit that the label's webhook named.
    """
    request = delivery.request
    return delivery.head or (request.sha if request.base else None)
