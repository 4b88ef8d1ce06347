"""Runs the real service against the simulator, in its own process and with a temporary home."""

import json
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from shutil import which
from tempfile import TemporaryDirectory
from typing import TypeVar

from bot.app.store import open_store
from bot.demo import agent
from bot.demo.github import GitHub, Repo
from bot.demo.site import Site
from bot.errors import Failure
from bot.settings.operator import load_operator
from bot.store.store import Store

T = TypeVar("T")

_TIMEOUT_SECONDS = 90
_SETTINGS = """\
deliver:
  checks: [test]
  settle: 0s
  repair: {{agent: coder}}
{following}
issues:
  triage: {{agent: triager, labels: [bug, question]}}
  fix: {{agent: coder}}
"""
ONE_TARGET = """\
  deploy: {{environment: production}}
  live: {{url: "{url}", field: build.commit, every: 0.5}}"""
_BANNER = "A demo: GitHub, CI, deploys, agents, people and the past weeks are simulated."


@dataclass(frozen=True)
class DemoInstallation:
    github: GitHub
    site: Site
    home: Path
    env: dict[str, str]
    """The service's environment variables."""
    url: str
    store: Store
    process: "subprocess.Popen[bytes]"

    def create_shop(
        self, name: str = "acme/shop", site: Site | None = None, following: str = ONE_TARGET
    ) -> Repo:
        """Create a repository. `following` are its settings for what comes after a merge."""
        site = site or self.site
        files = {
            agent.FILE: f"def shipping(total):\n    return 0 if {agent.WRONG} else 5\n",
            ".github/autoloop.yml": _SETTINGS.format(following=following.format(url=site.url)),
        }
        shop = self.github.create_repo(name, files, writers=["maintainer"])
        site.commit = shop.head
        return shop

    def until(self, what: str, found: Callable[[], T | None]) -> T:
        return _until(what, found, self.process, self.home)


@contextmanager
def demo_installation(port: int = 0) -> Iterator[DemoInstallation]:
    if which("git") is None:
        raise Failure("The demo needs git, which is not installed.")
    with ExitStack() as stack:
        home = Path(stack.enter_context(TemporaryDirectory(prefix="autoloop-demo-")))
        github, site = stack.enter_context(GitHub()), stack.enter_context(closing(Site()))
        script = {"use": "command", "command": [sys.executable, "-I", "-S", agent.__file__]}
        agents = dict.fromkeys(("triager", "coder", "reviewer"), script)
        (home / "rules.json").write_text(json.dumps({"agents": agents}))
        env = _variables(home, github)
        command = [sys.executable, "-I", "-m", "bot.cli", "up", "--port", str(port)]
        with (home / "service.log").open("wb") as log:
            process = subprocess.Popen(command, env=env, stdout=log, stderr=log)
        stack.callback(process.wait)
        stack.callback(process.terminate)

        def listening() -> re.Match[str] | None:
            return re.search(r"Listening on (\S+)\n", _log(home))

        url = _until("the service to start", listening, process, home)[1]
        github.webhook_url = f"{url}/webhooks/github"
        store = open_store(load_operator(env))
        stack.callback(store.database.close)
        yield DemoInstallation(
            github=github, site=site, home=home, env=env, url=url, store=store, process=process
        )


def _variables(home: Path, github: GitHub) -> dict[str, str]:
    """Return the service's environment, with none of the user's settings, keys or proxies."""
    return {
        "PATH": os.environ.get("PATH", os.defpath),
        "HOME": str(home),
        "AUTOLOOP_HOME": str(home),
        "AUTOLOOP_APP_ID": str(github.app_id),
        "AUTOLOOP_PRIVATE_KEY": github.private_key,
        "AUTOLOOP_WEBHOOK_SECRET": github.webhook_secret,
        "AUTOLOOP_GITHUB_API_URL": github.url,
        "AUTOLOOP_PRIVATE_HOSTS": "127.0.0.1",
        "AUTOLOOP_SANDBOX": "none",
        "AUTOLOOP_BANNER": _BANNER,
    }


def _until(
    what: str, found: Callable[[], T | None], process: "subprocess.Popen[bytes]", home: Path
) -> T:
    deadline = time.monotonic() + _TIMEOUT_SECONDS
    while not (value := found()):
        if process.poll() is not None or time.monotonic() > deadline:
            last = _log(home).strip().rpartition("\n")[2]
            raise Failure(f"The demo gave up waiting for {what}.\nThe service last said: {last}")
        time.sleep(0.05)
    return value


def _log(home: Path) -> str:
    return (home / "service.log").read_text(errors="replace")
