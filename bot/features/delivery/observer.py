"""The reads from GitHub and the store that an observation is made of.

`pipeline.delivery.observer` says which of them an observation needs.
"""

import asyncio
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import cast

from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery.after_merge import observe_after_merge, observe_merge
from bot.features.delivery.auto import read_evidence
from bot.features.delivery.before_merge import BeforeMergeObserver
from bot.features.delivery.damper import Damper
from bot.features.delivery.stops import read_stop
from bot.features.repo_setup.activation import settings_at, too_early
from bot.github import models
from bot.github.client import GitHub
from bot.github.reader import CachedResponse
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.github.snapshots import forget_answers
from kernel.records import Fact, Time
from kernel.text import TextBuffer
from pipeline.delivery.auto.evidence import Evidence
from pipeline.delivery.deploy_observation import AfterMerge
from pipeline.delivery.effects import Observe
from pipeline.delivery.facts import Request, StopNoted
from pipeline.delivery.observation import (
    BeforeMerge,
    Pull,
    PullEvent,
    PullObservation,
    label_of,
    priority_label_of,
)
from pipeline.delivery.observer import (
    EventsLag,
    is_merging_directly,
    needs_events,
    observe_delivery,
)
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.places import Item, deliveries_stream
from pipeline.settings import AutoRule, DeliverSettings, Settings


class Observer:
    """Handles the effect `Observe`."""

    def __init__(self, context: Context, github: GitHub) -> None:
        self._context = context
        self._github = github
        self._new_reader = pull_readers(context)
        self._damper = Damper(context.clock)

    async def observe(self, effect: Observe, texts: TextBuffer) -> PullObservation:
        await self._damper.wait(effect.item)
        at, api = self._context.clock(), self._github.repo(effect.item.repo)
        delivery = await asyncio.to_thread(self.delivery_at, effect.item)
        # Once a merge has gone through, most of the earlier reads are of no use.
        is_merging = delivery and is_merging_directly(delivery) and delivery.attempt_ended
        is_open = delivery and not (delivery.merged or is_merging)
        async with self._github.snapshots.take((api.repo, effect.item.number) if is_open else None):
            observation = await self._read(api, effect, delivery, at, texts)
        self._damper.note(effect.item, observation)
        return observation

    async def _read(
        self, api: RepoApi, effect: Observe, delivery: Delivery | None, at: Time, texts: TextBuffer
    ) -> PullObservation:
        number = effect.item.number
        # The repository is read first, because that read notices a rename or a transfer.
        repository = await api.describe()
        me = await self._github.login()
        merged = delivery is not None and delivery.merged is not None
        merging = delivery is not None and is_merging_directly(delivery)
        pull, settings, events = await asyncio.gather(
            read_pull(api, number, merged),
            settings_of(api),
            _no_events() if merged or merging else read_events(api, number),
        )
        if delivery and (pull.head.sha, pull.base.ref) != (delivery.head, delivery.base):
            forget_answers()  # What was read beside the pull request may be about its last head.
        merged_by_us = pull.merged_by is not None and pull.merged_by.login == me
        if merging and needs_events(delivery, merged_by_us):
            events = await read_events(api, number)
        if pull.base.repo is None or pull.base.repo.id != api.repo.id:
            raise Failure(f"{api.repo.name} is another repository by now.")
        label = label_of(settings)
        observation = PullObservation(
            item=Item(api.repo, number),
            at=at,
            request=delivery.request if delivery else None,
            settings=settings,
            pull=observe_pull(pull, label, texts),
            me=me,
            events=tuple(pull_events(events, label)),
            heard=effect.heard,
            has_webhooks=bool(self._context.operator.webhook_secret),
            priority=_added(priority_label_of(settings), pull, events),
        )
        reader = self._new_reader(api=api, repository=repository, pull=pull, texts=texts)
        try:
            return await observe_delivery(reader, observation, delivery)
        except EventsLag as error:
            raise Failure(str(error)) from error  # A failed effect is tried again.

    def delivery_at(self, item: Item) -> Delivery | None:
        """Return the item's delivery. This queries the database, so call it in a thread."""
        state = self._context.store.state(deliveries_stream(item.repo.id)).own
        return cast(Deliveries, state).by_number.get(item.number)


def pull_readers(context: Context) -> "partial[GitHubPullReader]":
    """Return a function that makes the reader of one observation."""
    return partial(GitHubPullReader, context=context, before_merge=BeforeMergeObserver(context))


@dataclass(frozen=True)
class GitHubPullReader:
    """The service's `PullReader`, for one observation of a delivery or in shadow mode."""

    context: Context
    before_merge: BeforeMergeObserver
    api: RepoApi
    repository: models.Repository
    pull: models.PullRequest
    texts: TextBuffer

    async def read_facts(self, tags: Sequence[str], last: int) -> list[Fact]:
        subject = Item(self.api.repo, self.pull.number).subject
        entries = await asyncio.to_thread(self.context.store.history, subject, tags, last)
        return [entry.fact for entry in entries]

    async def read_events(self) -> tuple[PullEvent, ...]:
        return tuple(pull_events(await read_events(self.api, self.pull.number), label=""))

    async def predates_activation(self, request: Request) -> bool:
        return await too_early(self.context, self.api, request.at, request.label)

    async def read_evidence(self, rules: Sequence[AutoRule]) -> Evidence:
        return await read_evidence(self.context, self.api, self.repository, self.pull, rules)

    async def read_rules_at(self, at: Time) -> tuple[AutoRule, ...]:
        then = await settings_at(self.context, self.api, at)
        return then.deliver.auto if isinstance(then, Settings) and then.mode == "on" else ()

    async def read_posted_stop(self, delivery: Delivery) -> StopNoted | None:
        return await read_stop(self.api, delivery, self.texts)

    async def read_before_merge(self, settings: DeliverSettings, delivery: Delivery) -> BeforeMerge:
        return await self.before_merge.observe(
            self.api, self.repository, self.pull, settings, delivery
        )

    async def read_merge(self, settings: DeliverSettings, delivery: Delivery) -> AfterMerge:
        return await observe_merge(
            self.context, self.api, self.repository, self.pull, settings, delivery
        )

    async def read_after_merge(self, settings: DeliverSettings, delivery: Delivery) -> AfterMerge:
        return await observe_after_merge(
            self.context, self.api, self.repository, self.pull, settings, delivery
        )

    async def read_writers(self, people: Collection[str], apps: Collection[str]) -> tuple[str, ...]:
        return await writers_among(self.api, people, apps)


async def read_events(api: RepoApi, number: int) -> list[models.IssueEvent]:
    events = await api.pages(f"/issues/{number}/events", models.IssueEvent)
    return sorted(events, key=lambda event: event.id)


async def read_pull(api: RepoApi, number: int, merged: bool) -> models.PullRequest:
    """Read the pull request, or take it from the cache once its merge is recorded.

    No change after the merge matters, and each of autoloop's own edits to the pull request would
    defeat a conditional request.
    """
    key = (api.repo.id, number, "merged pull")
    if merged and (known := api.github.cache.get(key)):
        return cast(models.PullRequest, known.value)
    pull = await api.get(f"/pulls/{number}", models.PullRequest)
    if pull.merged_at and pull.merge_commit_sha:
        api.github.cache.put(key, CachedResponse(pull, len(pull.model_dump_json())))
    return pull


async def _no_events() -> list[models.IssueEvent]:
    return []


async def writers_among(
    api: RepoApi, people: Iterable[str], apps: Iterable[str]
) -> tuple[str, ...]:
    names, trusted = sorted(people), tuple(apps)
    can = await asyncio.gather(*(api.can_write(name, trusted) for name in names))
    return tuple(name for name, writes in zip(names, can, strict=True) if writes)


def pull_events(events: Iterable[models.IssueEvent], label: str) -> Iterable[PullEvent]:
    for event in events:
        if event.label is None or event.label.name.casefold() == label.casefold():
            yield PullEvent(event.id, event.event, event.actor.login, event.created_at)


def _added(
    label: str | None, pull: models.PullRequest, events: Iterable[models.IssueEvent]
) -> PullEvent | None:
    """Return the event that added the label, if the pull request still carries it."""
    if label is None or not pull.has_label(label):
        return None
    about_label = list(pull_events((event for event in events if event.label), label))
    return about_label[-1] if about_label and about_label[-1].kind == "labeled" else None


def observe_pull(pull: models.PullRequest, label: str, texts: TextBuffer) -> Pull:
    if pull.merged_at and not pull.merge_commit_sha:
        raise Failure("GitHub shows the pull request as merged, but not as which commit.")
    return Pull(
        head=pull.head.sha,
        base=pull.base.ref,
        opened_at=pull.created_at,
        open=pull.state == "open",
        labelled=pull.has_label(label),
        draft=pull.draft,
        fork=pull.head.repo != pull.base.repo,
        mergeable=pull.mergeable,
        behind=pull.mergeable_state == "behind",
        held_by_rules=pull.mergeable_state == "blocked",
        merge_sha=pull.merge_commit_sha if pull.merged_at else None,
        merged_by=pull.merged_by.login if pull.merged_by else None,
        title=texts.put(pull.title),
        in_stack=pull.stack is not None,
        branch=pull.head.ref,
        author=pull.user.login,
    )
