"""The simulator's entry point, which joins its state to its HTTP server."""

import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Self

from bot.demo.github import installing
from bot.demo.github.app import Installation
from bot.demo.github.dispatch import Dispatcher
from bot.demo.github.git import Files
from bot.demo.github.repository import Repo
from bot.demo.github.server import Server
from bot.demo.github.world import World, atomic


class GitHub:
    """A simulated GitHub.

    It serves from its creation until `close`, or the end of a `with` block. `permissions` are
    granted on top of those in app.yml. `requests` is the log of exchanges.
    """

    def __init__(self, permissions: Mapping[str, str] | None = None) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="github-", ignore_cleanup_errors=True)
        self._server = Server(lambda request: self._dispatcher.serve(request))
        self.url = self._server.url
        self.world = World(Path(self._folder.name), self.url)
        self._dispatcher: Dispatcher = Dispatcher(self.world)
        self.app, self.clock, self.webhooks = self.world.app, self.world.clock, self.world.webhooks
        self.faults, self.requests = self._dispatcher.faults, self._dispatcher.exchanges
        self.app_id, self.private_key = self.app.id, self.app.private_key
        self.webhook_secret = self.webhooks.secret
        self.app.permissions |= permissions or {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop, and raise any crash of the simulator or a callback that a 500 has hidden."""
        self.webhooks.close()
        self._server.stop()
        self.world.log_storage.close()
        with self.world.lock:
            self._folder.cleanup()
        if self._dispatcher.crashes:
            raise self._dispatcher.crashes[0]

    @property
    def webhook_url(self) -> str | None:
        """The address for webhooks. While it is None, no webhook is sent or kept."""
        return self.webhooks.url

    @webhook_url.setter
    def webhook_url(self, url: str | None) -> None:
        self.webhooks.url = url

    @atomic
    def create_repo(
        self,
        full_name: str,
        files: Files | None = None,
        *,
        default_branch: str = "main",
        writers: Iterable[str] = (),
        private: bool = False,
        installed: bool = True,
    ) -> Repo:
        """Create an organisation's repository with one commit, pushed by the person `admin`."""
        repo = Repo(self.world, full_name, default_branch, private)
        self.world.organizations.add(repo.owner)
        repo.roles = {"admin": "admin"} | dict.fromkeys(writers, "write")
        repo.commit(files or {"README.md": f"# {repo.name}\n"}, message="Start")
        if installed:
            installing.add(repo)
        return repo

    @atomic
    def install(self, repo: Repo) -> Installation:
        return installing.add(repo)

    @atomic
    def deselect(self, repo: Repo) -> None:
        """Take one repository out of its owner's installation."""
        installing.remove(repo)

    @atomic
    def installation(self, owner: str) -> Installation:
        if found := self.app.installation_of(owner):
            return found
        raise LookupError(f"{owner} has not installed the App")

    @atomic
    def uninstall(self, owner: str) -> None:
        installing.uninstall(self.world, self.installation(owner))

    @atomic
    def suspend(self, owner: str) -> None:
        installing.suspend(self.world, self.installation(owner), True)

    @atomic
    def unsuspend(self, owner: str) -> None:
        installing.suspend(self.world, self.installation(owner), False)

    @atomic
    def token(self, owner: str, /, **permissions: str) -> str:
        """Issue an installation token directly, with no HTTP request."""
        return self.app.issue(self.installation(owner), None, permissions).text

    @atomic
    def exhaust_rate_limit(self, owner: str, seconds: float = 3600) -> None:
        """Refuse this owner's requests until the hourly limit resets, in so many seconds."""
        installation = self.installation(owner)
        installation.used = installation.rate_limit
        installation.resets_at = self.clock.now() + seconds

    @atomic
    def expire_tokens(self) -> None:
        """Expire every token now, even if its holder was promised more time."""
        for token in self.app.tokens.values():
            token.expires_at = 0
