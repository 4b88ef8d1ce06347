"""Reads the changes that a pull request's `Depends-On` lines name, and how far each has come."""

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from bot.context.context import Context
from bot.features.delivery.dependency_proof import read_merged_standing
from bot.features.delivery.views import find_delivery
from bot.github import models
from bot.github.errors import Uninstalled
from bot.github.repo_api import RepoApi
from bot.github.webhooks import Hook
from pipeline.delivery.depends_on import (
    UNREADABLE,
    Dependency,
    Standing,
    read_names,
    still_required,
)
from pipeline.delivery.effects import DescriptionEdited
from pipeline.delivery.facts import DependenciesRemoved
from pipeline.delivery.state import Delivery
from pipeline.places import Item
from pipeline.settings import DeliverSettings

_MOST_SEARCHED_FOR_A_CYCLE = 50


@dataclass(frozen=True)
class _Change:
    """A pull request that the observed one may know about."""

    api: RepoApi
    repository: models.Repository
    pull: models.PullRequest

    @property
    def item(self) -> Item:
        return Item(self.api.repo, self.pull.number)


def removals(hook: Hook, item: Item) -> Iterator[DescriptionEdited]:
    """Yield an input if the webhook is about an edit that removed dependencies."""
    pull = hook.payload.pull_request
    match hook.payload.changes:
        case {"body": {"from": str(earlier)}} if pull:
            kept = _described(pull.body, item.repo.name, pull)
            gone = [name for name in _described(earlier, item.repo.name, pull) if name not in kept]
            if gone:
                by = hook.payload.sender.login
                yield DescriptionEdited(item, DependenciesRemoved(tuple(gone), by, pull.updated_at))


def _described(text: str | None, repository: str, pull: models.PullRequest) -> tuple[str, ...]:
    return read_names(text or "", repository, urlsplit(pull.html_url).netloc)


async def read_dependencies(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    settings: DeliverSettings,
    delivery: Delivery,
) -> tuple[Dependency, ...]:
    """Return the pull request's dependencies. With none, this asks GitHub nothing."""
    described = _described(pull.body, api.repo.name, pull)
    logged = await asyncio.to_thread(
        context.store.history, delivery.item.subject, [DependenciesRemoved.tag]
    )
    edits = [
        entry.fact
        for entry in logged
        if isinstance(entry.fact, DependenciesRemoved) and entry.fact.at >= delivery.request.at
    ]
    editors = {edit.by for edit in edits}
    if not set(delivery.depends_on) <= set(described):
        editors.add(pull.user.login)
    writers = [name for name in editors if await api.can_write(name, settings.trusted_apps)]
    names = still_required(described, delivery.depends_on, edits, writers, pull.user.login)
    reader = _DependencyReader(context, _Change(api, repository, pull))
    return tuple(
        [replace(await reader.read(name), is_described=name in described) for name in names]
    )


class _DependencyReader:
    """Reads the dependencies of one pull request, and only what that one may learn of them."""

    def __init__(self, context: Context, asker: _Change) -> None:
        self._context = context
        self._asker = asker
        self._found: dict[str, _Change | Standing] = {}
        self._searched: set[str] = set()

    async def read(self, name: str) -> Dependency:
        change = await self._find(name)
        if not isinstance(change, _Change):
            return Dependency(name, change)
        if change.pull.merged_at:
            standing = await read_merged_standing(
                self._context, change.api, change.repository, change.pull
            )
        else:
            standing = "open" if change.pull.state == "open" else "closed"
        if self._is_hidden(change.repository):
            return Dependency(name, "met" if standing == "met" else "hidden")
        return Dependency(name, standing, await self._find_cycle(change, [self._asker.item]))

    def _is_hidden(self, repository: models.Repository | None) -> bool:
        return not self._asker.repository.private and (repository is None or repository.private)

    async def _find(self, name: str) -> _Change | Standing:
        if name not in self._found:
            self._found[name] = "unreadable" if name == UNREADABLE else await self._look_up(name)
        return self._found[name]

    async def _look_up(self, name: str) -> _Change | Standing:
        full_name, _, number = name.partition("#")
        api, repository = self._asker.api, self._asker.repository
        if full_name != api.repo.name.lower():
            if full_name.partition("/")[0] != api.repo.name.lower().partition("/")[0]:
                return "foreign"  # An installation belongs to one owner.
            try:
                repo = await api.github.find_repo(full_name)
            except Uninstalled:
                repo = None
            if repo is None or repo.installation != api.repo.installation:
                installation = api.github.installation(api.repo.installation)
                visible = await installation.find(f"/repos/{full_name}", models.Repository)
                return "hidden" if self._is_hidden(visible) else "foreign"
            api = api.github.repo(repo)
            repository = await api.describe()
        if pull := await api.find(f"/pulls/{number}", models.PullRequest):
            return _Change(api, repository, pull)
        return "hidden" if self._is_hidden(repository) else "missing"

    async def _find_cycle(self, change: _Change, path: list[Item]) -> tuple[str, ...]:
        """Return a cycle of open pull requests that `change`, which `path` leads to, leads into."""
        item, subjects = change.item, [each.subject for each in path]
        if item.subject in subjects:
            return tuple(each.title for each in (*path[subjects.index(item.subject) :], item))
        is_done = item.subject in self._searched or len(self._found) > _MOST_SEARCHED_FOR_A_CYCLE
        if is_done or change.pull.state != "open" or self._is_hidden(change.repository):
            return ()
        self._searched.add(item.subject)
        names = _described(change.pull.body, item.repo.name, change.pull)
        delivery = await asyncio.to_thread(find_delivery, self._context.store, item.subject)
        if delivery and not delivery.ended:
            # A name that its description has lost may still hold it.
            names += delivery.depends_on
        for name in names:
            further = await self._find(name)
            if isinstance(further, _Change) and (
                cycle := await self._find_cycle(further, [*path, item])
            ):
                return cycle
        return ()
