"""The reads for an open pull request: its checks, reviews, pushes and base branch."""

import asyncio
import math

from cachetools import LRUCache

from bot.context.context import Context
from bot.features.delivery.checks import read_checks
from bot.features.delivery.commit_message import awaits_deploy, read_history
from bot.features.delivery.conversations import read_unresolved
from bot.features.delivery.dependencies import read_dependencies
from bot.features.delivery.failures import compare_with_base
from bot.features.delivery.freezes import freeze_at
from bot.features.delivery.pushes import read_pushes, updates_among
from bot.features.delivery.red_base import read_red_checks
from bot.features.delivery.revert_safety import is_exact_inverse, why_not_merge
from bot.features.delivery.stacks import StackObserver, has_members_below, read_base_pull
from bot.features.delivery.touched import read_touched
from bot.features.runs.handlers import agent_problem
from bot.github import models
from bot.github.protection import read_branch
from bot.github.repo_api import RepoApi
from bot.store.store import Store
from bot.timestamps import stamp
from kernel import operator
from pipeline.delivery.facts import Push
from pipeline.delivery.findings import REVIEW_TAGS, reviews_in
from pipeline.delivery.merge import choose_method
from pipeline.delivery.observation import BeforeMerge, Protection, Reviewer
from pipeline.delivery.state import Delivery
from pipeline.places import Item
from pipeline.settings import DeliverSettings

DEFAULT_REVIEWER = "reviewer"
_DIFFS_REMEMBERED = 4096


def pause_over(store: Store, repository: str) -> str | None:
    """Describe the pause that covers the repository. This queries the database."""
    return pause.sentence if (pause := _longest_pause(store, repository)) else None


def _longest_pause(store: Store, repository: str) -> operator.Paused | None:
    pauses, now = store.pauses(), store.clock()
    found = (operator.pause_over(pauses, [scope], now) for scope in operator.scopes(repository))
    return max(filter(None, found), key=lambda pause: pause.until or math.inf, default=None)


class BeforeMergeObserver:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._stacks = StackObserver(context)
        self._diffs: LRUCache[tuple[str, str], str] = LRUCache(_DIFFS_REMEMBERED)

    async def observe(
        self,
        api: RepoApi,
        repository: models.Repository,
        pull: models.PullRequest,
        settings: DeliverSettings,
        delivery: Delivery,
    ) -> BeforeMerge:
        branch, (checks, workflows), reviews, (pushes, updates), pause = await asyncio.gather(
            read_branch(api, repository, pull.base.ref),
            read_checks(api, pull.head.sha),
            api.pages(f"/pulls/{pull.number}/reviews", models.Review),
            _pushes(api, pull, delivery),
            asyncio.to_thread(_longest_pause, self._context.store, api.repo.name),
        )
        reviews = sorted(reviews, key=lambda review: review.id)
        opinions = (review for review in reviews if review.state not in ("COMMENTED", "PENDING"))
        threads_may_hold = branch.protection.conversations and pull.mergeable_state == "blocked"
        base_pull = await read_base_pull(api, repository, pull, branch.protected)
        before = BeforeMerge(
            base_sha=branch.sha,
            checks=checks,
            workflows=workflows,
            protection=branch.protection,
            opinions={review.user.login: review.state for review in opinions},
            reviewer=await self.find_reviewer(
                api, repository, pull, branch.sha, settings, delivery
            ),
            stacked=has_members_below(pull) or bool(base_pull and base_pull.closed_at is None),
            pushes=pushes,
            updates=updates,
            pause=pause.sentence if pause else None,
            pause_ends=f"{stamp(pause.until)} UTC" if pause and pause.until else None,
            unresolved=await read_unresolved(api, pull.number) if threads_may_hold else (),
            base_pull=base_pull,
            dependencies=await read_dependencies(
                self._context, api, repository, pull, settings, delivery
            ),
            is_inverse=await is_exact_inverse(
                self._context, api, repository, pull, branch.sha, delivery
            ),
            revert_doubt=await why_not_merge(
                self._context, api, repository, branch.sha, settings, delivery
            ),
            on_default_branch=pull.base.ref == repository.default_branch,
            targets=await read_touched(self._context, api, repository, pull, branch.sha, settings),
            stack=await self._stacks.observe(
                api, repository, pull, branch.sha, base_pull, delivery
            ),
            red_on_base=await read_red_checks(api, branch.sha, branch.protection, settings),
            freeze=freeze_at(settings.freeze, self._context.clock()),
            skip_marker=await _read_skip_marker(api, repository, pull, branch.protection, settings),
        )
        if settings.rerun or settings.repair:
            return await compare_with_base(api, before, settings)
        return before

    async def find_reviewer(
        self,
        api: RepoApi,
        repository: models.Repository,
        pull: models.PullRequest,
        base_sha: str,
        settings: DeliverSettings,
        delivery: Delivery | None,
    ) -> Reviewer | None:
        """Return who reviews the pull request, with the id of its diff and any verdict on it."""
        rules = self._context.rules.current()
        if settings.review is None or (delivery and delivery.request.reverts):
            return None
        agent = settings.review.agent or DEFAULT_REVIEWER
        if agent not in rules.agents and self._context.rules.problem:
            return Reviewer(agent, "The operator's rules.json can't be read, so nobody can review.")
        if settings.review.agent is None and agent not in rules.agents:
            return None
        if problem := agent_problem(rules, agent, api.repo.name):
            return Reviewer(agent, problem)
        ends = base_sha, pull.head.sha
        if (diff := self._diffs.get(ends)) is None:
            mirror = self._context.mirrors.of(api.remote(repository))
            await mirror.fetch_pull(pull.number, pull.head.sha)
            diff = self._diffs[ends] = await mirror.diff_id(*ends)
        if delivery and delivery.reviewed and delivery.reviewed.diff == diff:
            return Reviewer(agent, diff=diff, settings=settings.review)
        subject = Item(api.repo, pull.number).subject
        past = await asyncio.to_thread(self._context.store.history, subject, REVIEW_TAGS)
        reviews = reviews_in(entry.fact for entry in past)
        earlier = next((review for review in reviews if review.diff == diff), None)
        return Reviewer(agent, diff=diff, earlier=earlier, settings=settings.review)


async def _pushes(
    api: RepoApi, pull: models.PullRequest, delivery: Delivery
) -> tuple[tuple[Push, ...], tuple[str, ...]]:
    """Return the latest pushes, and autoloop's updates among them, if the head is new."""
    if delivery.bound and delivery.bound.head == pull.head.sha:
        return (), ()
    pushes, me = await read_pushes(api, pull.head), await api.github.login()
    recent = (push for push in (*pushes, *delivery.pushes) if push.at >= delivery.request.at)
    return pushes, await updates_among(api, (push for push in recent if push.by == me))


async def _read_skip_marker(
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    protection: Protection,
    settings: DeliverSettings,
) -> str | None:
    """Return a marker that would skip the deploy, if autoloop can't set the merge's message.

    If autoloop can set the message, the marker is removed at the merge.
    """
    method = protection.queue_method if protection.queue else choose_method(protection, settings)
    is_fixed = protection.queue or method == "rebase"
    if not (is_fixed and awaits_deploy(repository, pull, settings)):
        return None
    return (await read_history(api, repository, pull.number)).skip_marker(pull, method)
