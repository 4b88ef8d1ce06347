"""The state that all of the simulator shares: its lock, clock, ids, accounts and repositories."""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Concatenate, ParamSpec, Protocol, TypeVar

from bot.demo.github.app import App, Installation
from bot.demo.github.clock import Clock, stamp
from bot.demo.github.log_storage import LogStorage
from bot.demo.github.messages import Json
from bot.demo.github.webhooks import Webhooks

if TYPE_CHECKING:
    from bot.demo.github.repository import Repo


class World:
    def __init__(self, folder: Path, url: str) -> None:
        self.folder = folder
        self.url = url
        self.lock = threading.RLock()
        self.clock = Clock()
        self.app = App()
        self.webhooks = Webhooks(self.clock, self.app.id)
        self.log_storage = LogStorage(self.clock)
        self.repos: dict[int, Repo] = {}
        self.names: dict[str, int] = {}  # Ids by current and former names, in lower case.
        self.organizations: set[str] = set()
        self._ids = itertools.count(1001)
        self._named_ids: dict[str, int] = {}

    def next_id(self) -> int:
        return next(self._ids)

    def id_of(self, name: str) -> int:
        """Return the id of an account, app or workflow, which is created on first use."""
        return self._named_ids.setdefault(name, self.next_id())

    def find(self, full_name: str) -> Repo | None:
        return self.repos.get(self.names.get(full_name.lower(), 0))

    def user(self, login: str) -> Json:
        kind = "Organization" if login in self.organizations else "User"
        # Copilot is an app, although its login has no `[bot]` suffix.
        is_app = login.endswith("[bot]") or login == "Copilot"
        return {
            "login": login,
            "id": self.id_of(login),
            "node_id": f"U_{self.id_of(login)}",
            "type": "Bot" if is_app else kind,
            "html_url": f"{self.url}/{login.removesuffix('[bot]')}",
        }

    def integration(self, slug: str) -> Json:
        number = self.app.id if slug == self.app.slug else self.id_of(f"app {slug}")
        return {"id": number, "slug": slug, "name": slug, "html_url": f"{self.url}/apps/{slug}"}

    def via(self, login: str) -> Json | None:
        return self.integration(login.removesuffix("[bot]")) if login.endswith("[bot]") else None

    def installation(self, installation: Installation) -> Json:
        account = self.user(installation.owner)
        return {
            "id": installation.id,
            "account": account,
            "app_id": self.app.id,
            "app_slug": self.app.slug,
            "target_id": account["id"],
            "target_type": account["type"],
            "repository_selection": "selected",
            "permissions": dict(installation.permissions),
            "events": list(self.app.events),
            "html_url": f"{self.url}/settings/installations/{installation.id}",
            "created_at": stamp(installation.created_at),
            "updated_at": stamp(installation.changed_at or installation.created_at),
            "suspended_at": stamp(installation.suspended_at),
        }

    def announce(self, repo: Repo, event: str, by: str, payload: Json) -> None:
        """Send a webhook, if the App is installed on the repository and subscribes to the event."""
        installation = repo.installation
        if installation and not installation.suspended_at and event in self.app.events:
            context = {
                "repository": repo.json(),
                "sender": self.user(by),
                "installation": {"id": installation.id, "node_id": f"I_{installation.id}"},
            }
            if repo.owner in self.organizations:
                context["organization"] = {"login": repo.owner, "id": self.id_of(repo.owner)}
            self.webhooks.send(event, context | payload)


class Inhabitant(Protocol):
    @property
    def world(self) -> World: ...


Self = TypeVar("Self", bound=Inhabitant)
Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def atomic(
    method: Callable[Concatenate[Self, Arguments], Result],
) -> Callable[Concatenate[Self, Arguments], Result]:
    """Hold the world's lock during the method, so that no other thread sees it half done."""

    @wraps(method)
    def locked(self: Self, /, *args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        with self.world.lock:
            return method(self, *args, **kwargs)

    return locked
