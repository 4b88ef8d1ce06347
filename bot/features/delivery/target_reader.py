"""The reads from GitHub and from the endpoint that an observation of a target is made of.

`pipeline.delivery.targets.observer` says which of them an observation needs.

The endpoint is not GitHub's, so it is probed during a rate limit too. What GitHub last said of the
repository, its settings and the running version then stands in. A delivery whose deploy is still
to be seen waits for the end of the limit, and so does a version that is new.
"""

import asyncio
from collections.abc import Awaitable, Collection
from typing import TypeVar, cast

from cachetools import LRUCache

from bot.context.context import Context
from bot.features.delivery.after_merge import observe_proof
from bot.features.delivery.ancestry import ask_endpoint, describe_answer, relation, resolve_answer
from bot.features.delivery.deploys import latest_deployed
from bot.features.delivery.live.credentials import credentials_of
from bot.features.delivery.live.probe import NotShown, Shown
from bot.features.delivery.observer import read_pull
from bot.features.delivery.undoing import read_revert
from bot.github import models
from bot.github.client import GitHub
from bot.github.reader import CachedResponse
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.runtime.effects import Postponed
from kernel.text import TextBuffer
from pipeline.delivery.deploy_observation import AfterMerge, Revert, VersionObservation
from pipeline.delivery.facts import Merged
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.effects import ObserveTarget, TargetObservation, TargetUnchanged
from pipeline.delivery.targets.observer import observe_target
from pipeline.places import Repo, deliveries_stream
from pipeline.settings import (
    BadSettings,
    ByEnvironment,
    ByWorkflow,
    DeliverSettings,
    LiveSettings,
    Settings,
)

T = TypeVar("T")

_RELATIONS_REMEMBERED = 16_384
_SECONDS_BETWEEN_PROBES_WHILE_LIMITED = 60
_REMEMBERED_BYTES = 2000
_OPPOSITE = {"ahead": "behind", "behind": "ahead"}

Relations = LRUCache[tuple[int, str, str], str]
"""How one commit of a repository stands to another. That never changes."""


class TargetObserver:
    """Handles the effect `ObserveTarget`."""

    def __init__(self, context: Context, github: GitHub) -> None:
        self._context = context
        self._github = github
        self._relations: Relations = LRUCache(_RELATIONS_REMEMBERED)

    async def observe(
        self, effect: ObserveTarget, texts: TextBuffer
    ) -> TargetObservation | TargetUnchanged | None:
        at, stream = self._context.clock(), deliveries_stream(effect.repo.id)
        state = cast(Deliveries, (await asyncio.to_thread(self._context.store.state, stream)).own)
        api, merges = self._github.repo(effect.repo), _merge_commits(state, effect.name)
        reader = GitHubTargetReader(self._context, api, self._relations, merges)
        try:
            async with self._github.snapshots.take():  # The followers share most of their reads.
                observation = await observe_target(reader, effect, state, at)
        except Postponed as limit:
            until = min(limit.until, at + _SECONDS_BETWEEN_PROBES_WHILE_LIMITED)
            raise Postponed(until, limit.notice) from None
        if reader.limit and reader.limit.notice:
            await self._context.inbox.tell_once_a_day(reader.limit.notice)
        return observation


def _merge_commits(state: Deliveries, target_name: str) -> set[str]:
    """Return the merge commits of the changes that are going to the target, or lately got there."""
    target = state.targets.get(target_name)
    awaited = [delivery.merged for delivery in state.following(target_name)]
    proven = [change.merged for change in target.recent] if target else []
    return {merged.sha for merged in (*awaited, *proven) if merged}


class GitHubTargetReader:
    """The service's `TargetReader`, for one observation."""

    def __init__(
        self, context: Context, api: RepoApi, relations: Relations, known_commits: Collection[str]
    ) -> None:
        self._context = context
        self._api = api
        self._relations = relations
        self._known_commits = known_commits
        self._answer: Shown | NotShown | None = None
        self._repository: models.Repository | None = None
        self.limit: Postponed | None = None
        """The rate limit that a read has met, if any."""

    async def read_answer(self, live: LiveSettings) -> VersionObservation:
        return describe_answer(self._api, await self._ask(live))

    async def read_settings(self) -> tuple[Repo, Settings | BadSettings]:
        await self._describe()  # That read notices a rename or a transfer.
        return self._api.repo, await self._or_last("settings", settings_of(self._api))

    async def read_version(self, live: LiveSettings) -> VersionObservation:
        answer = await self._ask(live)
        return await self._or_last(answer, resolve_answer(self._api, answer, self._known_commits))

    async def read_deployed(self, deploy: ByEnvironment | ByWorkflow) -> str | None:
        return await latest_deployed(self._api, deploy, (await self._describe()).default_branch)

    async def read_relation(self, later: str, earlier: str) -> str:
        key = self._api.repo.id, later, earlier
        found = self._relations.get(key) or await relation(self._api, later, earlier)
        if found != "unrelated":  # GitHub answers the same for a commit that a replica still lacks.
            self._relations[key] = found
            self._relations[self._api.repo.id, earlier, later] = _OPPOSITE.get(found, found)
        return found

    async def read_after_merge(
        self, settings: DeliverSettings, delivery: Delivery, sighting: VersionObservation | None
    ) -> AfterMerge | None:
        try:
            pull = await read_pull(self._api, delivery.number, merged=True)
            repository = await self._describe()
            return await observe_proof(
                self._context, self._api, repository, pull, settings, delivery, sighting
            )
        except Postponed as limit:
            if sighting is None:
                raise
            self.limit = limit
            return None

    async def read_revert(
        self, settings: DeliverSettings, merged: Merged, running: str
    ) -> Revert | None:
        return await read_revert(
            self._context,
            self._api,
            await self._describe(),
            number=merged.number,
            head=merged.head,
            merge=merged.sha,
            running=running,
            settings=settings,
        )

    async def _ask(self, live: LiveSettings) -> Shown | NotShown:
        credentials = credentials_of(self._context.rules.current(), self._api.repo.name)
        self._answer = self._answer or await ask_endpoint(self._api, live, credentials)
        return self._answer

    async def _describe(self) -> models.Repository:
        self._repository = self._repository or await self._or_last(
            "repository", self._api.describe()
        )
        return self._repository

    async def _or_last(self, what: object, reading: Awaitable[T]) -> T:
        """Return the result of the read, or its last result if a rate limit holds it back."""
        cache, key = self._api.github.cache, (self._api.repo.id, what, "last read")
        try:
            value = await reading
        except Postponed as limit:
            if (last := cache.get(key)) is None:
                raise
            self.limit = limit
            return cast(T, last.value)
        cache.put(key, CachedResponse(value, _REMEMBERED_BYTES))
        return value
