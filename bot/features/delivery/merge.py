"""Asks GitHub to merge a pull request, to put it into the merge queue, or to update its branch.

Each request is sent once, and the next observation shows what came of it. GitHub can make a merge
depend on the head commit, but not on the base, the label or the draft state. So the pull request is
read again just before the request, and nothing is sent if it differs from what was judged.
"""

import asyncio
import re
from collections import defaultdict
from dataclasses import replace
from typing import assert_never

from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery import merge_queue
from bot.features.delivery.before_merge import pause_over
from bot.features.delivery.commit_message import History, awaits_deploy, read_commits
from bot.features.delivery.observer import Observer
from bot.features.delivery.stacks import has_members_below
from bot.features.delivery.status import find_own_check, write_check
from bot.features.delivery.stops import read_stop
from bot.github import models
from bot.github.allowance import ranked
from bot.github.client import GitHub
from bot.github.errors import Refused, TooLate
from bot.github.reader import parse
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import has_unseen_shared_settings, settings_of
from bot.runtime.effects import Cancelled, Postponed
from kernel.records import Time
from kernel.text import TextBuffer
from pipeline.delivery.effects import FRESH_FOR, Advance, Advanced, Dequeue, Observe
from pipeline.delivery.freshness import RENEWED_UNTIL, fingerprint, needs_renewal
from pipeline.delivery.obstacles import explain_queue_refusal, explain_skip_marker
from pipeline.delivery.verdicts import code, names
from pipeline.places import Item, Steer
from pipeline.settings import BadSettings

_WAITS_FOR_A_BACKGROUND_MERGE = (0, 0.5, 1, 2, 4)
_WRITES_OF_A_MERGE = 2
_ATTEMPTS_AT_ONCE = 2
_RULES_MET = ("clean", "unstable", "has_hooks")
_WORKFLOWS = ".github/workflows/"
_ABOUT_WORKFLOWS = "`workflows` permission"
_NO_WORKFLOWS_PERMISSION = (
    "and the App lacks the `workflows` permission, which GitHub demands for that. "
    "The App's owner can grant it."
)
_STACK_NOT_ENQUEUED = (
    "It is part of a stack, and GitHub lets no app put a stack into the merge queue. "
    "Add it to the queue by hand, and delivery carries on from there."
)


class _Details(models.ApiModel):
    message: str = ""
    uuid: str = ""


class _BackgroundMerge(models.ApiModel):
    status: str
    details: _Details = _Details()


class _File(models.ApiModel):
    filename: str


class MergeHandlers:
    def __init__(self, context: Context, github: GitHub, observer: Observer | None = None) -> None:
        self._context = context
        self._github = github
        self._observer = observer or Observer(context, github)
        self._started = context.clock()
        self._places: dict[int, asyncio.Semaphore] = defaultdict(
            lambda: asyncio.Semaphore(_ATTEMPTS_AT_ONCE)
        )
        self._postponed: dict[Item, Time] = {}
        """For each attempt that had to wait for the limit on writes, its observation's time."""

    async def advance(self, effect: Advance, texts: TextBuffer) -> Advanced | Steer:
        """Send the request unless a pause or a stop has come since, and report GitHub's answer."""
        # On a busy host, twenty attempts at once slow each other until all of them are too late.
        places = self._places[effect.item.repo.id]
        must_wait = places.locked()
        async with places:
            if must_wait and self._context.clock() > effect.seen_at + RENEWED_UNTIL:
                return Advanced(effect.item.number, counted=False)
            return await self._advance(effect, texts)

    async def _advance(self, effect: Advance, texts: TextBuffer) -> Advanced | Steer:
        number, api = effect.item.number, self._github.repo(effect.item.repo)
        paused = await asyncio.to_thread(pause_over, self._context.store, api.repo.name)
        # While the service was down, the webhook about a removed label may have been lost.
        predates_start = effect.seen_at < self._started <= self._context.clock()
        has_waited = self._postponed.pop(effect.item, None) == effect.seen_at
        if paused or predates_start or has_waited:
            return Advanced(number, counted=False)
        with ranked("merge"):
            try:
                api.require_room(_WRITES_OF_A_MERGE)
            except Postponed:
                self._postponed[effect.item] = effect.seen_at
                raise
            return await self._attempt(api, effect, texts)

    async def _attempt(self, api: RepoApi, effect: Advance, texts: TextBuffer) -> Advanced | Steer:
        number = effect.item.number
        try:
            stop, history, check, has_new_settings, seen_at = await asyncio.gather(
                read_stop(api, effect.delivery, texts),
                _history_if_merging(api, effect),
                find_own_check(api, effect.head),
                has_unseen_shared_settings(api, effect.seen_at),
                self._renew(effect, texts),
            )
            if stop:
                return Steer(number, "stop", stop.by, comment=stop.comment, written_at=stop.at)
            if has_new_settings or seen_at is None:
                return Advanced(number, counted=False)
            effect = replace(effect, seen_at=seen_at)
            if effect.action != "update":
                await write_check(
                    api, check, effect.head, "success", effect.delivery, effect.deadline
                )
            return await _ask(api, effect, history)
        except (Postponed, Cancelled):
            # The next observation will run into the same obstacle.
            return Advanced(number, counted=False)
        except TooLate:
            return Advanced(
                number, f"A look at GitHub takes more than {FRESH_FOR} s.", passing=True
            )
        except Refused as refusal:
            message = self._context.scrub(refusal.message)
            if _ABOUT_WORKFLOWS in message:
                return Advanced(number, await _explain_workflows(api, effect, message), final=True)
            reason = f"GitHub answered {refusal.status}: {code(message, 300)}."
            return Advanced(number, reason, passing=refusal.status >= 500)
        except Failure as error:
            return Advanced(number, f"{code(self._context.scrub(str(error)), 300)}.", passing=True)

    async def _renew(self, effect: Advance, texts: TextBuffer) -> Time | None:
        """Return when all was last seen to be as it was judged, or None if it no longer is."""
        if not needs_renewal(effect, self._context.clock()):
            return effect.seen_at
        again = await self._observer.observe(Observe(effect.item), texts)
        return again.at if fingerprint(again) == effect.fingerprint else None

    async def dequeue(self, effect: Dequeue, texts: TextBuffer) -> None:
        with ranked("merge"):
            await merge_queue.dequeue(self._github.repo(effect.item.repo), effect.item.number)


async def _history_if_merging(api: RepoApi, effect: Advance) -> History | None:
    if effect.action != "merge":
        return None
    repository, commits = await asyncio.gather(
        api.describe(), read_commits(api, effect.item.number)
    )
    return History(repository, commits)


async def _ask(api: RepoApi, effect: Advance, history: History | None) -> Advanced:
    number = effect.item.number
    pull = await api.get(f"/pulls/{number}", models.PullRequest)
    if not _is_as_judged(pull, effect):
        return Advanced(number, counted=False)
    match effect.action:
        case "update":
            body = {"expected_head_sha": effect.head}
            await api.write("PUT", f"/pulls/{number}/update-branch", body, effect.deadline)
            return Advanced(number)
        case "enqueue":
            return await _enqueue(api, effect, pull)
        case "merge":
            assert history
            return await _merge(api, effect, pull, history)
        case _:
            assert_never(effect.action)


def _is_as_judged(pull: models.PullRequest, effect: Advance) -> bool:
    return (
        (pull.head.sha, pull.base.ref) == (effect.head, effect.delivery.base)
        and pull.state == "open"
        and not pull.draft
        and (effect.label is None or pull.has_label(effect.label))
        and (pull.stack is not None) == effect.in_stack
        and not has_members_below(pull)
    )


async def _merge(
    api: RepoApi, effect: Advance, pull: models.PullRequest, history: History
) -> Advanced:
    # GitHub lets an App with bypass rights merge without the required approvals. So if those are in
    # doubt, merge only when GitHub itself reports that its rules are met.
    if effect.approval_doubt and pull.mergeable_state not in _RULES_MET:
        return Advanced(pull.number, effect.approval_doubt)
    body = {"sha": effect.head, "merge_method": effect.method}
    if message := history.message_to_send(pull, effect.method):
        body |= {"commit_title": message.title, "commit_message": message.body}
    if pull.stack:
        return await _ask_in_background(api, effect, body | {"merge_action": "direct_merge"})
    try:
        await api.write("PUT", f"/pulls/{pull.number}/merge", body, effect.deadline)
        return Advanced(pull.number)
    except Refused as refusal:
        # REST doesn't show a queue that classic branch protection demands.
        if refusal.status != 405 or "merge queue" not in refusal.message.lower():
            raise
    if marker := history.skip_marker(pull, effect.method):
        settings = await settings_of(api)
        if isinstance(settings, BadSettings):
            return Advanced(pull.number, counted=False)
        if awaits_deploy(history.repository, pull, settings.deliver):
            return Advanced(pull.number, explain_skip_marker(marker, queue=True), final=True)
    return await _enqueue(api, effect, pull)


async def _enqueue(api: RepoApi, effect: Advance, pull: models.PullRequest) -> Advanced:
    if pull.stack:
        body = {"sha": effect.head, "merge_action": "merge_queue"}
        return await _ask_in_background(api, effect, body)
    try:
        await merge_queue.enqueue(api, pull, effect.head, effect.deadline)
    except Refused as refusal:
        if explanation := explain_queue_refusal(refusal.message):
            return Advanced(pull.number, explanation, final=True)
        raise
    return Advanced(pull.number)


async def _ask_in_background(api: RepoApi, effect: Advance, body: dict[str, str]) -> Advanced:
    """Send the request to `merge-async`, and wait a few seconds for its result.

    That is the only route that accepts a member of one of GitHub's own stacks.
    """
    number = effect.item.number
    path = f"/pulls/{number}/merge-async"
    result = parse(await api.write("PUT", path, body, effect.deadline), _BackgroundMerge)
    path = f"{path}/{result.details.uuid}"
    for seconds in _WAITS_FOR_A_BACKGROUND_MERGE:  # Only this route says why a merge failed.
        if result.status == "pending":
            await asyncio.sleep(seconds)
            result = await api.get(path, _BackgroundMerge)
    if result.status != "failed":
        return Advanced(number)
    message = api.github.scrub(result.details.message)
    if "Enqueuer is not authorized" in message:  # github/gh-stack#497
        return Advanced(number, _STACK_NOT_ENQUEUED, final=True)
    if _ABOUT_WORKFLOWS in message:
        return Advanced(number, await _explain_workflows(api, effect, message), final=True)
    return Advanced(number, f"GitHub says {code(message, 300)}.")


async def _explain_workflows(api: RepoApi, effect: Advance, refusal: str) -> str:
    """Explain a refusal for lack of the `workflows` permission, and whose change caused it.

    GitHub also refuses a branch that is merely behind its base on a workflow file.
    """
    if effect.action != "update":
        files = await api.pages(f"/pulls/{effect.item.number}/files", _File)
        if changed := [file.filename for file in files if file.filename.startswith(_WORKFLOWS)]:
            by_hand = "Or merge it by hand, and delivery carries on from there."
            return f"It changes {names(changed)}, {_NO_WORKFLOWS_PERMISSION} {by_hand}"
    named = re.search(rf"`({re.escape(_WORKFLOWS)}[^`]+)`", refusal)
    return (
        f"{code(named[1] if named else _WORKFLOWS)} has changed on "
        f"{code(effect.delivery.base or '')} since this branch left it. Taking that in changes a "
        f"workflow, {_NO_WORKFLOWS_PERMISSION}"
    )
