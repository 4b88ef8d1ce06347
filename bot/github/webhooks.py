"""Parses a webhook into the fields that autoloop uses."""

import asyncio
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from pydantic import ValidationError

from bot.github import models
from bot.github.models import ApiModel
from kernel.records import Time
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.places import Item, Repo

_EVENT = re.compile(r"[a-z][a-z0-9_]{0,59}")
_GUID = re.compile(r"[!-~]{1,200}")
_FREQUENT_EVENTS = ("check_run", "check_suite", "status", "workflow_run", "pull_request")


class BadHook(ValueError):
    pass


class _Branch(ApiModel):
    ref: str


class CheckedPull(ApiModel):
    number: int
    head: _Branch


class OnCommit(ApiModel):
    """A check run, a check suite, a workflow run or a merge group."""

    head_sha: models.Sha
    name: str | None = None
    status: str | None = None
    conclusion: str | None = None
    app: models.App | None = None
    head_ref: str | None = None
    pull_requests: tuple[CheckedPull | None, ...] | None = None


class PushedCommit(ApiModel):
    added: tuple[str, ...] = ()
    modified: tuple[str, ...] = ()


class Payload(ApiModel):
    action: str | None = None
    sender: models.Someone = models.GHOST
    installation: models.Numbered | None = None
    repository: models.RepositoryName | None = None
    issue: models.Issue | None = None
    pull_request: models.PullRequest | None = None
    comment: models.IssueComment | None = None
    review: models.Review | None = None
    label: models.Label | None = None
    changes: dict[str, object] | None = None
    check_run: OnCommit | None = None
    check_suite: OnCommit | None = None
    workflow_run: OnCommit | None = None
    merge_group: OnCommit | None = None
    sha: str | None = None
    state: str | None = None
    ref: str | None = None
    before: str | None = None
    after: str | None = None
    commits: tuple[PushedCommit, ...] = ()
    repositories: tuple[models.RepositoryName, ...] | None = None
    repositories_added: tuple[models.RepositoryName, ...] = ()
    repositories_removed: tuple[models.RepositoryName, ...] = ()


@dataclass(frozen=True)
class Hook:
    event: str
    guid: str
    payload: Payload
    sent_at: Time | None = None
    """When the event happened. It is set only for a missed webhook and for a polled one."""
    polled: bool = False
    """Polling built this hook, so its payload shows the present state, not that at the event."""

    @property
    def type(self) -> str:
        """The event with its action, such as `issues.opened`, or `push`, which has none."""
        action = self.payload.action
        return f"{self.event}.{action}" if action and _EVENT.fullmatch(action) else self.event

    @property
    def key(self) -> str:
        """A key for dropping duplicates. It stays the same when GitHub sends the webhook again."""
        return f"hook/{self.guid}"

    @property
    def repo(self) -> Repo | None:
        repository, installation = self.payload.repository, self.payload.installation
        if repository is None or installation is None:
            return None
        return Repo(repository.id, repository.full_name, installation.id)

    @property
    def item(self) -> Item | None:
        repo, posting = self.repo, self.payload.pull_request or self.payload.issue
        return Item(repo, posting.number) if repo and posting else None

    @property
    def installed(self) -> list[Repo]:
        """The repositories that the App has just been installed on, according to this webhook."""
        payload, installation = self.payload, self.payload.installation
        created = payload.repositories if self.type == "installation.created" else None
        named = created or payload.repositories_added
        return [Repo(r.id, r.full_name, installation.id) for r in named] if installation else []


Listener = Callable[[Hook, TextBuffer], Iterable[Message]]


async def messages_for(
    hook: Hook, listeners: Iterable[Listener], texts: TextBuffer
) -> list[Message]:
    """Return the inputs that the listeners make of a webhook.

    A listener may query the database, so they run in a thread. The most frequent events are spared
    that detour, and no listener may query for them.
    """

    def collect() -> list[Message]:
        return [message for listen in listeners for message in listen(hook, texts)]

    return collect() if hook.event in _FREQUENT_EVENTS else await asyncio.to_thread(collect)


def parse_hook(event: str | None, guid: str | None, body: bytes) -> Hook:
    if not event or not _EVENT.fullmatch(event):
        raise BadHook("The header X-GitHub-Event is missing or malformed.")
    if not guid or not _GUID.fullmatch(guid):
        raise BadHook("The header X-GitHub-Delivery is missing or malformed.")
    try:
        return Hook(event, guid, Payload.model_validate_json(body))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(map(str, first["loc"])) or "the body"
        raise BadHook(f"The payload can't be read. In {place}: {first['msg']}.") from None
