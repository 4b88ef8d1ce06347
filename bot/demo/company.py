"""A small company on the simulator, which keeps the real service busy for `demo --serve`."""

import json
import signal
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from itertools import count

import httpx

from bot.demo.agent import CHANGELOG
from bot.demo.github import PullRequest, Repo
from bot.demo.github.workflows import WorkflowRun
from bot.demo.history import invent_history
from bot.demo.installation import ONE_TARGET, DemoInstallation
from bot.demo.site import Site
from bot.errors import Failure
from bot.store.keys import create_key
from bot.store.sessions import invite
from bot.terminal import open_browser, print_text

SECONDS_BETWEEN_CHANGES = 30
_SECONDS_IN_CI = _SECONDS_TO_DEPLOY = 6
_BREAKS_A_TEST, _BREAKS_THE_DEPLOY = "Upgrade the search index", "Round taxes by line"
_IS_FLAKY = "Explain refunds"
_SECONDS_TO_NOTICE_A_REVERT = 45
_FOLLOWING = {
    "shop": """\
  targets:
    staging: {{deploy: {{environment: staging}}}}
    production:
      deploy: {{environment: production}}
      live: {{url: "{url}", field: build.commit, every: 0.5}}""",
    "billing": ONE_TARGET,
    "docs": f"{ONE_TARGET}\n  rerun: true",
}
_FIRST_CHANGES = (
    ("shop", "Show the delivery date in the basket"),
    ("shop", "Offer gift wrapping"),
    ("shop", "Cache the `/products` list"),
    ("docs", _IS_FLAKY),
    ("billing", "Number the credit notes"),
    ("shop", _BREAKS_A_TEST),
)
_LATER_CHANGES = (
    ("billing", _BREAKS_THE_DEPLOY),
    ("shop", "Load product photos lazily"),
    ("docs", "Add a guide to gift cards"),
    ("shop", "Remember the last address"),
    ("docs", "Mend the broken anchors"),
    ("shop", "Sort reviews by date"),
    ("docs", "Describe the rate limits"),
    ("shop", "Keep the basket for a week"),
)
_ALERTS = {"name": "Alerts", "when": {"source": "monitor", "types": "*"}, "to": "oncall"}


@dataclass
class _Product:
    repo: Repo
    site: Site


def serve_company(demo: DemoInstallation) -> None:
    """Run the company until the user interrupts it."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the service ends with us
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        products = {}
        for name, following in _FOLLOWING.items():
            site = stack.enter_context(closing(Site()))
            products[name] = _Product(demo.create_shop(f"acme/{name}", site, following), site)
        invent_history(demo.store, [product.repo for product in products.values()])
        _send_alert_and_issue(demo, products["shop"].repo)
        _invite(demo)
        jobs = [_developers(products), *map(_platform, products.values())]
        jobs += [_ci_and_maintainer(product.repo) for product in products.values()]
        while demo.process.poll() is None:
            for job in jobs:
                next(job, None)
            time.sleep(1)
        raise Failure("The demo's service has ended.")


def _invite(demo: DemoInstallation) -> None:
    link = f"{demo.url}/signin?code={invite(demo.store, 'you')}"
    print_text(f"\nThe dashboard is at {link}")
    print_text(f"To sign in again, use the key {create_key(demo.store, 'you')}")
    print_text("Its past weeks are made up. Ctrl-C ends the demo, and removes its files.")
    open_browser(link)


def _send_alert_and_issue(demo: DemoInstallation, shop: Repo) -> None:
    file = demo.home / "rules.json"
    agents = json.loads(file.read_text())["agents"]
    draft = file.with_suffix(".new")
    draft.write_text(
        json.dumps({"agents": agents | {"oncall": agents["coder"]}, "rules": [_ALERTS]})
    )
    draft.replace(file)
    alert = {"id": "1", "type": "alert.firing", "subject": "db-1", "summary": "Disk at 94%"}
    headers = {"Authorization": f"Bearer {create_key(demo.store, 'monitor', source='monitor')}"}
    url = f"{demo.url}/v1/events"
    httpx.post(url, json=alert, headers=headers, timeout=60, trust_env=False).raise_for_status()
    issue = shop.open_issue("Shipping was not free", "It says free from 50 on.", by="reporter")
    issue.comment("/autoloop fix", by="maintainer")


# Each generator below is one of the company's jobs. It yields to let one second pass.


def _developers(products: dict[str, _Product]) -> Iterator[None]:
    for number, (name, title) in enumerate((*_FIRST_CHANGES, *_LATER_CHANGES)):
        if number >= len(_FIRST_CHANGES):
            yield from [None] * SECONDS_BETWEEN_CHANGES
        files = {f"changes/{number}.txt": f"{title}\n"}
        products[name].repo.open_pull_request(by="maintainer", title=title, files=files)


def _ci_and_maintainer(repo: Repo) -> Iterator[None]:
    """Test each commit, and label every pull request once, including autoloop's drafts."""
    labelled: set[PullRequest] = set()
    runs: dict[str, WorkflowRun] = {}
    began: dict[tuple[str, int], int] = {}
    for second in count():
        for pull in repo.pull_requests:
            if pull.state != "open":
                continue
            if (sha := pull.head.sha) not in runs:
                runs[sha] = pull.head.workflow(event="pull_request", branch=pull.branch)
            age = second - began.setdefault((sha, runs[sha].attempt), second)
            if age == 0:
                runs[sha].job("test", "in_progress")
            elif age == _SECONDS_IN_CI:
                _finish_tests(pull, runs[sha])
            is_noticed = age >= _SECONDS_TO_NOTICE_A_REVERT or not pull.title.startswith("Revert")
            if is_noticed and pull not in labelled:
                labelled.add(pull)
                if pull.draft:
                    pull.mark_ready(by="maintainer")
                pull.label("deliver", by="maintainer")
        yield


def _finish_tests(pull: PullRequest, run: WorkflowRun) -> None:
    complaint = ""
    if pull.title == _BREAKS_A_TEST and pull.repo.read(CHANGELOG, pull.head.sha) is None:
        complaint = f"{CHANGELOG} has no entry for this change."
    elif pull.title == _IS_FLAKY and run.attempt == 1:
        complaint = "The link checker timed out."
    run.job("test", _outcome(not complaint), log=complaint)
    run.set(_outcome(not complaint))


def _platform(product: _Product) -> Iterator[None]:
    repo, deployed = product.repo, product.repo.head
    while True:
        yield
        if (head := repo.head) != deployed:
            deployed = head
            repo.deploy(head, environment="staging")
            deployment = repo.deploy(head, "in_progress")
            yield from [None] * _SECONDS_TO_DEPLOY
            works = all(
                pull.title != _BREAKS_THE_DEPLOY
                for pull in repo.pull_requests
                if pull.merge_sha == head
            )
            deployment.set(_outcome(works))
            if works:
                product.site.commit = head


def _outcome(good: bool) -> str:
    return "success" if good else "failure"
