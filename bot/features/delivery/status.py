"""Keeps a delivery's status comment, check run and labels up to date."""

import asyncio

from bot.context.context import Context
from bot.features.delivery.checks import CheckRun, check_runs
from bot.features.delivery.messages import check_output, status_comment
from bot.features.delivery.views import find_delivery, find_taken_back
from bot.github import own_comments
from bot.github.allowance import ranked
from bot.github.client import GitHub
from bot.github.links import page_link
from bot.github.repo_api import RepoApi
from kernel.records import Time
from kernel.text import Read, TextBuffer
from pipeline.delivery.display import is_held_by_line
from pipeline.delivery.effects import (
    CHECK_NAME,
    DELIVERED_LABEL,
    CheckState,
    SetLabels,
    ShowCheck,
    ShowStatus,
)
from pipeline.delivery.notify import Notify
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.effects import ShowTakenBack


async def show_status(
    github: GitHub, effect: ShowStatus, texts: TextBuffer, read: Read | None = None
) -> None:
    delivery, api = effect.delivery, github.repo(effect.delivery.item.repo)
    needs_nobody = delivery.status == "waiting" or is_held_by_line(delivery)
    with ranked("progress" if needs_nobody else "ordinary"):
        api.require_room()
        page = page_link(github.operator, delivery.item.title)
        body = await asyncio.to_thread(status_comment, delivery, read=read, page=page)
        await own_comments.keep_comment(api, delivery.number, "delivery", body)


async def notify(github: GitHub, effect: Notify, texts: TextBuffer) -> None:
    item = effect.item
    await own_comments.keep_comment(github.repo(item.repo), item.number, effect.key, effect.text)


async def show_taken_back(
    context: Context, github: GitHub, effect: ShowTakenBack, texts: TextBuffer
) -> None:
    """Show what the store says now, so that a late or repeated effect does no harm."""
    api, item = github.repo(effect.item.repo), effect.item
    delivery = await asyncio.to_thread(find_delivery, context.store, item.subject)
    taken_back = await asyncio.to_thread(find_taken_back, context.store, [item.subject])
    assert delivery, "Only a delivered change is taken back."
    page = page_link(github.operator, item.title)
    body = status_comment(delivery, taken_back.get(item.subject), page=page)
    await own_comments.keep_comment(api, item.number, "delivery", body)
    if taken_back:
        await own_comments.remove_label(api, item.number, DELIVERED_LABEL)
    else:
        await own_comments.add_labels(api, item.number, [DELIVERED_LABEL])


async def show_check(github: GitHub, effect: ShowCheck, texts: TextBuffer) -> None:
    await keep_check(github.repo(effect.item.repo), effect.sha, effect.state, effect.delivery)


async def set_labels(github: GitHub, effect: SetLabels, texts: TextBuffer) -> None:
    api, number = github.repo(effect.item.repo), effect.item.number
    api.require_room(len([label for label in (effect.remove, effect.add) if label]))
    if effect.remove:
        await own_comments.remove_label(api, number, effect.remove)
    if effect.add:
        await own_comments.add_labels(api, number, [effect.add])


async def keep_check(
    api: RepoApi, sha: str, state: CheckState, delivery: Delivery, deadline: Time | None = None
) -> None:
    """Bring autoloop's check run on the commit to `state`, creating the run if that is needed."""
    latest = await find_own_check(api, sha)
    # A green check may be what lets GitHub merge, so neither giving nor taking it can wait.
    bears_on_merge = state == "success" or (latest is not None and latest.state == "success")
    with ranked("merge" if bears_on_merge else "ordinary"):
        await write_check(api, latest, sha, state, delivery, deadline)


async def find_own_check(api: RepoApi, sha: str) -> CheckRun | None:
    ours = [run for run in await check_runs(api, sha) if run.is_ours(api.github.app_id)]
    return max(ours, key=lambda run: run.id, default=None)


async def write_check(
    api: RepoApi,
    latest: CheckRun | None,
    sha: str,
    state: CheckState,
    delivery: Delivery,
    deadline: Time | None,
) -> None:
    running = state == "in_progress"
    if latest and latest.state == ("pending" if running else state) and state != "failure":
        return
    if latest is None and state not in ("success", "failure"):
        # A required check holds the merge even while it is missing. A pending one would cost a
        # write, and a CI job that waits for all other checks would wait for it.
        return
    body: dict[str, object] = {"output": check_output(delivery, state)}
    body |= {"status": state} if running else {"status": "completed", "conclusion": state}
    if latest and not running:
        await api.write("PATCH", f"/check-runs/{latest.id}", body, deadline)
    else:  # A completed run can't be reopened.
        body |= {"name": CHECK_NAME, "head_sha": sha}
        await api.write("POST", "/check-runs", body, deadline)
