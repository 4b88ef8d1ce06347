"""Reads the checks of a mission's own pull request, for as long as that has no delivery."""

import asyncio
from collections.abc import Callable

from bot.context.context import Context
from bot.features.delivery.before_merge import DEFAULT_REVIEWER
from bot.features.delivery.checks import read_checks
from bot.features.delivery.failures import compare_with_base, describe_failures
from bot.features.delivery.pushes import read_pushes
from bot.github import models
from bot.github.client import GitHub
from bot.github.protection import read_branch
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from kernel.text import TextBuffer
from pipeline.delivery.failures import Failures, find_failures
from pipeline.delivery.observation import BeforeMerge
from pipeline.delivery.state import Delivery
from pipeline.mission.own_checks import ChecksRed, ChecksRunning, ReadChecks
from pipeline.places import Item
from pipeline.repair_rounds import ROUND_TAGS, count_rounds
from pipeline.settings import DeliverSettings, Settings


async def read_mission_checks(
    context: Context,
    github: GitHub,
    delivery_at: Callable[[Item], Delivery | None],
    effect: ReadChecks,
    texts: TextBuffer,
) -> ChecksRunning | ChecksRed | None:
    api = github.repo(effect.pull.repo)
    settings = await settings_of(api)
    if not (isinstance(settings, Settings) and settings.mode == "on" and settings.fix):
        return None
    deliver, repair = settings.deliver, settings.deliver.repair
    if repair is None or "checks" not in repair.causes:
        return None
    pull = await api.get(f"/pulls/{effect.pull.number}", models.PullRequest)
    if pull.state != "open" or pull.has_label(deliver.label):
        return None
    running = ChecksRunning(since=effect.since, timeout=deliver.timeouts.checks)
    if pull.head.sha == effect.repaired:
        return running  # GitHub may have yet to show the repair's push.
    failures = await _read_failures(api, pull, deliver)
    if failures.running or not failures.checks:
        return running
    delivery = await asyncio.to_thread(delivery_at, effect.pull)
    if delivery or not failures.repairable:
        return None
    checks = await describe_failures(api, failures.repairable, texts)
    counted = await asyncio.to_thread(context.store.history, effect.pull.subject, ROUND_TAGS, 1)
    reviewer = deliver.review and (
        deliver.review.agent or DEFAULT_REVIEWER in context.rules.current().agents
    )
    return ChecksRed(
        pull=effect.pull,
        branch=pull.head.ref,
        head=pull.head.sha,
        checks=checks,
        settings=repair,
        fix=settings.fix,
        reviewed=bool(reviewer),
        rounds=count_rounds([entry.fact for entry in counted]),
        pushes=await read_pushes(api, pull.head),
    )


async def _read_failures(
    api: RepoApi, pull: models.PullRequest, settings: DeliverSettings
) -> Failures:
    checks, workflows = await read_checks(api, pull.head.sha)
    base = await read_branch(api, await api.describe(), pull.base.ref)
    before = BeforeMerge(
        base_sha=base.sha, checks=checks, workflows=workflows, protection=base.protection
    )
    return find_failures(await compare_with_base(api, before, settings), settings)
