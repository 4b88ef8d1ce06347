"""Runs the trials one after another, and reports how each ended."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory
from typing import Literal

from bot.admin.drill import access, pull_requests, service
from bot.admin.drill.outcomes import Differed, NotTried, lacks_permission
from bot.admin.drill.scratch import Scratch
from bot.errors import Failure
from bot.github.author import author_of
from bot.github.client import GitHub
from bot.github.errors import Refused, Unreachable
from bot.github.installations import find_place
from bot.github.repo_settings import settings_of
from bot.runtime.effects import Postponed
from bot.store.store import Store
from bot.workspace.mirror import Mirrors

Trial = Callable[[Scratch], Awaitable[None]]
Result = Literal["held", "differed", "not tried"]

_TRIALS: dict[str, Trial] = {
    "A token for one repository reaches no other": access.narrow_token,
    "A token for reading can't push": access.reading_token,
    "An agent's token can't push a workflow": access.workflow_token,
    "The activity log names who pushed": access.pusher,
    "Commits through the API are signed": access.signature,
    "An unchanged read gives 304": access.conditional_read,
    "Branch protection can be read": access.protection,
    "A check's latest attempt is listed": pull_requests.checks,
    "A review opens a thread, and resolves it": pull_requests.review_threads,
    "An update is pinned, and counts as ours": pull_requests.update,
    "A merge is pinned to its head": pull_requests.pinned_merge,
    "The merge queue can be entered and left": pull_requests.queue,
    "Webhooks reach the service": service.webhooks,
}


@dataclass(frozen=True, kw_only=True)
class Row:
    behaviour: str
    result: Result
    detail: str = ""


async def run_drill(
    github: GitHub, store: Store, name: str, seconds: float, tell: Callable[[str], None]
) -> list[Row]:
    """Run every trial in the repository `name`. `seconds` is how long to wait for the person."""
    trials = dict(_TRIALS)
    trials["A labelled pull request is delivered"] = partial(service.delivery, store, tell, seconds)
    rows = []
    with TemporaryDirectory(prefix="autoloop-drill-") as folder:
        scratch = await _prepare(github, name, Path(folder))
        try:
            for behaviour, trial in trials.items():
                tell(f"Trying: {behaviour}")
                result, detail = await _attempt(trial, scratch)
                rows.append(Row(behaviour=behaviour, result=result, detail=github.scrub(detail)))
        finally:
            for branch in await scratch.clean_up():
                tell(github.scrub(f"Delete this branch by hand: {branch}"))
    return rows


async def _prepare(github: GitHub, name: str, folder: Path) -> Scratch:
    _, [repo] = await find_place(github, name)
    api = github.repo(repo)
    if github.operator.shadow or (await settings_of(api)).mode != "on":
        raise Failure(f"autoloop writes nothing to {name}, since its `mode` is not `on`.")
    repository = await api.describe()
    remote = api.remote(repository, push=True)
    mirror = Mirrors(folder).of(remote, await author_of(api, repository))
    return Scratch(
        api=api,
        repository=repository,
        mirror=mirror,
        folder=folder,
        start=await mirror.fetch_branch(repository.default_branch),
        prefix=f"autoloop-drill-{token_hex(4)}/",
        began=github.clock(),
    )


async def _attempt(trial: Trial, scratch: Scratch) -> tuple[Result, str]:
    try:
        await trial(scratch)
    except (NotTried, Unreachable) as obstacle:
        return "not tried", str(obstacle)
    except Postponed:
        return "not tried", "GitHub's rate limit is used up."
    except (Differed, Failure) as difference:
        if isinstance(difference, Refused) and lacks_permission(difference):
            return "not tried", f"The App lacks a permission. {difference}"
        return "differed", str(difference)
    return "held", ""
