"""The webhooks that wake the rules of `deliver.auto`, and the reads that they are judged by."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from bot.context.context import Context
from bot.features.delivery.descriptions import read_description
from bot.features.delivery.pushes import read_pushes, updates_among
from bot.features.repo_setup.changes import concerned_by_new_settings
from bot.github import models
from bot.github.client import GitHub
from bot.github.protection import read_branch
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import forget_absence, settings_of
from bot.github.webhooks import Hook
from bot.store.store import Store
from bot.workspace.git import readable
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.delivery.auto.evidence import Approval, Evidence
from pipeline.delivery.auto.records import Proposed, ReadRules, RulesRead, SettingsChanged
from pipeline.delivery.auto.version_steps import steps_in_commit
from pipeline.places import Item, deliveries_stream
from pipeline.settings import AutoRule, BadSettings

MOST_PUSHES = 100

_NEW_HEADS = ("pull_request.opened", "pull_request.synchronize")
_OTHER_CHANGES = ("pull_request.edited", "pull_request.ready_for_review", "pull_request.reopened")


def listen(store: Store, hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    for repo in concerned_by_new_settings(store, hook):
        yield Message(deliveries_stream(repo.id), SettingsChanged(repo))
    item, pull, review = hook.item, hook.payload.pull_request, hook.payload.review
    is_approval = review is not None and review.state.upper() == "APPROVED"
    if item and pull and (is_approval or hook.type in (*_NEW_HEADS, *_OTHER_CHANGES)):
        proposed = replace(proposal(item, pull), may_be_approved=hook.type not in _NEW_HEADS)
        yield Message(deliveries_stream(item.repo.id), proposed)


def proposal(item: Item, pull: models.Posting) -> Proposed:
    return Proposed(item=item, author=pull.user.login, changed_at=pull.updated_at)


async def read_rules(github: GitHub, effect: ReadRules, texts: TextBuffer) -> RulesRead:
    at, api = github.clock(), github.repo(effect.repo)
    forget_absence(github, api.repo.name.partition("/")[0])  # The owner's file may be what is new.
    settings = await settings_of(api)
    if isinstance(settings, BadSettings) or settings.mode != "on" or not settings.deliver.auto:
        return RulesRead(settings, at)
    pulls = await api.pages("/pulls", models.Posting, state="open")
    oldest_first = sorted(pulls, key=lambda pull: pull.number)
    proposals = (proposal(Item(api.repo, pull.number), pull) for pull in oldest_first)
    return RulesRead(settings, at, tuple(proposals))


async def read_evidence(
    context: Context,
    api: RepoApi,
    repository: models.Repository,
    pull: models.PullRequest,
    rules: Sequence[AutoRule],
) -> Evidence:
    """Return what GitHub and git show of the head, as far as these rules ask about it."""
    wants_approval = [rule.approved for rule in rules]
    approvals = await _read_approvals(api, pull.number) if any(wants_approval) else ()
    if pull.base.ref != repository.default_branch or (all(wants_approval) and not approvals):
        return Evidence(approvals=approvals)
    mirror, head = context.mirrors.of(api.remote(repository)), pull.head.sha
    base, pushes, me, _ = await asyncio.gather(
        read_branch(api, repository, pull.base.ref),
        read_pushes(api, pull.head, MOST_PUSHES),
        api.github.login(),
        mirror.fetch_pull(pull.number, head),
    )
    ours = (push for push in pushes if push.by == me and push.at >= pull.created_at)
    evidence = Evidence(
        on_default_branch=True,
        changed_at=pull.updated_at,
        pushes=pushes,
        updates=await updates_among(api, ours),
        paths=tuple(map(readable, await mirror.merge_paths(base.sha, head))),
        approvals=approvals,
    )
    if not any(rule.updates for rule in rules):
        return evidence
    # GitHub's list of commits names no head, so it could be that of an earlier push.
    messages = await mirror.git.names("log", "-z", "--format=%B", f"{base.sha}..{head}")
    committed = frozenset(step for message in messages for step in steps_in_commit(message))
    description = await read_description(api, pull, with_editors=not committed)
    return replace(evidence, committed=committed, description=description)


async def _read_approvals(api: RepoApi, number: int) -> tuple[Approval, ...]:
    reviews = await api.pages(f"/pulls/{number}/reviews", models.Review)
    opinions = (review for review in reviews if review.state not in ("COMMENTED", "PENDING"))
    latest = {review.user.login: review for review in sorted(opinions, key=lambda each: each.id)}
    return tuple(
        Approval(by=login, commit=review.commit_id, at=review.submitted_at)
        for login, review in latest.items()
        if review.state == "APPROVED" and review.commit_id and review.submitted_at
    )
