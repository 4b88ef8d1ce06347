"""Polls one repository. While nothing changes, that is one request, answered "not modified"."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from hashlib import sha256

from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery.auto import proposal
from bot.features.polling.activity import ListedIssue, hooks_since
from bot.features.repo_setup import repositories
from bot.github import models
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.github.webhooks import Hook, Listener, messages_for
from bot.timestamps import iso
from kernel.records import Time
from kernel.turn import Message
from pipeline.delivery.auto import records as auto
from pipeline.delivery.effects import Noticed, Woken
from pipeline.places import Item, deliveries_stream
from pipeline.repo_setup import HeadProposed, LabelsWanted, repo_setup_stream
from pipeline.shadow.records import SettingsChanged, shadow_stream

ORIGIN = "polling GitHub"
_LATEST = 10
_OVERLAP = 300
"""How many seconds are read again, since GitHub's lists lag and its clock differs from ours."""


class Scanner:
    def __init__(self, context: Context, listeners: Sequence[Listener]) -> None:
        self._listeners = listeners
        self._context = context
        # For each repository, the issues that were handled in the last two rounds. A change is read
        # in two rounds: GitHub's times are whole seconds, so a second change may hide behind the
        # first, and an issue's events can lag behind the list.
        self._handled: dict[int, deque[set[ListedIssue]]] = defaultdict(
            lambda: deque([set(), set()], 2)
        )

    async def scan(
        self, api: RepoApi, row: repositories.WatchedRepository, since: Time, floor: Time
    ) -> None:
        """Submit the webhooks for the issues and pull requests that have changed.

        Events before `since` have been handled already. Events before `floor` must never be
        handled.
        """
        began, rounds = self._context.clock(), self._handled[row.id]
        # Round the time down, so that the URLs stay the same for a while and their ETags match.
        overlapping = (max(row.heard_until, since) // _OVERLAP - 1) * _OVERLAP
        since = max(overlapping, row.installed_at, floor)
        changed = await _changed(api, since)
        handled = rounds[0] & rounds[1] & set(changed)
        failures = []
        for issue in reversed(changed):
            try:
                if issue not in handled:
                    await self._submit_changes(api, issue, since)
                handled.add(issue)
            except Failure as failure:  # One issue's failure must not hold up the others.
                failures.append(failure)
        rounds.append(handled)
        if failures:
            raise failures[0]
        if changed:
            await self._update_row(row, heard_until=began)

    async def see_to_pushes(
        self, api: RepoApi, row: repositories.WatchedRepository, pushes: str
    ) -> None:
        """React if `pushes`, a fingerprint of the latest pushes, has changed since the last round.

        A push may have changed the settings, or the base of a delivery.
        """
        if pushes == row.pushes:
            return
        settings = sha256(repr(await settings_of(api)).encode(errors="replace")).hexdigest()
        messages = [Message(deliveries_stream(row.id), Woken())]
        if settings != row.settings:
            messages.append(Message(repo_setup_stream(row.id), LabelsWanted(api.repo)))
            messages.append(Message(deliveries_stream(row.id), auto.SettingsChanged(api.repo)))
            messages.append(Message(shadow_stream(row.id), SettingsChanged(api.repo)))
        await self._context.submit(messages, ORIGIN)
        await self._update_row(row, name=api.repo.name, pushes=pushes, settings=settings)

    async def _submit_changes(self, api: RepoApi, issue: ListedIssue, since: Time) -> None:
        pull, texts = None, self._context.text_buffer()
        if issue.pull_request:
            pull = await api.get(f"/pulls/{issue.number}", models.PullRequest)
        messages = [
            _once(message, hook)
            for hook in await hooks_since(api, issue, pull, since)
            for message in await messages_for(hook, self._listeners, texts)
        ]
        if pull:
            messages += _about_any_change(Item(api.repo, pull.number), pull)
        await self._context.submit(messages, ORIGIN, texts)

    async def _update_row(self, row: repositories.WatchedRepository, **values: object) -> None:
        store = self._context.store
        await self._context.inbox.write(partial(repositories.change, store, row.id, **values))


def _once(message: Message, hook: Hook) -> Message:
    """Give the message a key, so that it is handled once however often its event is read.

    `Noticed` gets none. It asks for an observation of a new label, and the first observation may
    not show that label yet.
    """
    if isinstance(message.input, Noticed):
        return message
    return replace(message, key=message.key or hook.key)


async def _changed(api: RepoApi, since: Time) -> list[ListedIssue]:
    """Return the issues and pull requests that were updated since then, newest first.

    A label, a comment or a review counts as an update.
    """
    read = partial(api.pages, "/issues", ListedIssue, state="all", sort="updated", direction="desc")
    latest = [issue for issue in await read(most=_LATEST) if issue.updated_at >= since]
    return latest if len(latest) < _LATEST else await read(since=iso(since))


def _about_any_change(item: Item, pull: models.PullRequest) -> Iterator[Message]:
    """Yield the messages for any change to a pull request, since a push leaves no event to read."""
    yield Message(deliveries_stream(item.repo.id), Woken(item.number))
    yield Message(shadow_stream(item.repo.id), Noticed(item))
    if pull.state == "open":
        yield Message(deliveries_stream(item.repo.id), proposal(item, pull))
        proposed = HeadProposed(item, pull.head.sha)
        yield Message(repo_setup_stream(item.repo.id), proposed, f"{item.number}/{pull.head.sha}")
