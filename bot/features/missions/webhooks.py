"""Turns labels, reviews and closings into a mission's inputs, and vets who made a request.

The same event may come by webhook, by polling, or both.
"""

import asyncio
from collections.abc import Iterator
from typing import assert_never

from bot.context.context import Context
from bot.errors import Failure
from bot.features.missions.github_backend import BRANCH, closing_of
from bot.features.repo_setup.activation import too_early
from bot.github import models
from bot.github.client import GitHub
from bot.github.issue_text import freeze, may_be_swapped
from bot.github.line_comments import LineComment
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import settings_of
from bot.github.webhooks import Hook
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.commands import StopCommand, UndoCommand, parse_commands
from pipeline.comments.mentions import addresses_app
from pipeline.comments.records import SWAPPED
from pipeline.mission import requests
from pipeline.mission.own_checks import ChecksChanged
from pipeline.mission.requests import Begin, FixLabelled, Ignore, RequestVetted, ReviewSubmitted
from pipeline.mission.state import Remark, WorkRequest
from pipeline.places import Item, mission_stream
from pipeline.settings import BadSettings, FixSettings, Settings

_REMARKS_READ = 100


class _SubmittedReview(models.Review):
    submitted_at: models.Moment = 0


def label_inputs(
    item: Item, issue: models.Issue, label: str, hook: Hook, texts: TextBuffer
) -> Iterator[Message]:
    """Yield the input for a label on an open issue. Vetting makes one labelling count once."""
    by = hook.payload.sender
    if issue.pull_request is None and issue.state == "open" and not by.is_bot:
        text = freeze(issue, texts, hook.polled)
        labelled = FixLabelled(item, requests.label_key(label), by.login, text)
        yield Message(mission_stream(item), labelled, hook.key)


def review_inputs(item: Item, pull: models.PullRequest, review: models.Review) -> Iterator[Message]:
    asks_for_work = review.state.lower() in ("changes_requested", "commented")
    if asks_for_work and not review.user.is_bot and (stream := _stream_behind(item, pull)):
        yield Message(stream, ReviewSubmitted(item, review.id), f"heard/review/{review.id}")


def closing_inputs(item: Item, posting: models.Posting) -> Iterator[Message]:
    if not isinstance(posting, models.PullRequest):
        yield Message(mission_stream(item), requests.ItemClosed(item, "The issue is closed."))
    else:
        for stream in filter(None, (_stream_behind(item, posting), mission_stream(item))):
            yield Message(stream, requests.ItemClosed(item, closing_of(posting)))


def listen(hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    item, issue, pull = hook.item, hook.payload.issue, hook.payload.pull_request
    label, review = hook.payload.label, hook.payload.review
    match hook.type:
        case "issues.labeled" if item and issue and label:
            yield from label_inputs(item, issue, label.name, hook, texts)
        case "issues.closed" | "issues.deleted" | "issues.transferred" if item and issue:
            yield from closing_inputs(item, issue)
        case "pull_request.closed" if item and pull:
            yield from closing_inputs(item, pull)
        case "pull_request_review.submitted" if item and pull and review:
            yield from review_inputs(item, pull, review)
        case "pull_request.synchronize" if pull:
            yield from _check_inputs(hook, pull.number, pull.head.ref)
        case "check_run.completed" | "workflow_run.completed":
            run = hook.payload.check_run or hook.payload.workflow_run
            for checked in filter(None, (run and run.pull_requests) or ()):
                yield from _check_inputs(hook, checked.number, checked.head.ref)
        case _:
            pass  # No other webhook concerns a mission.


def _check_inputs(hook: Hook, number: int, branch: str) -> Iterator[Message]:
    if hook.repo and (found := BRANCH.fullmatch(branch)):
        yield Message(mission_stream(Item(hook.repo, int(found[1]))), ChecksChanged(number))


def _stream_behind(item: Item, pull: models.PullRequest) -> str | None:
    """Return the stream of the mission that a pull request's branch is named after.

    Anybody can give a branch such a name, so the mission checks that the pull request is its own.
    """
    found = BRANCH.fullmatch(pull.head.ref)
    return mission_stream(Item(item.repo, int(found[1]))) if found else None


async def vet(
    context: Context, github: GitHub, effect: requests.VetRequest, texts: TextBuffer
) -> RequestVetted | None:
    """Return what a label or a review asks for, or None if it is no request for work."""
    request = effect.heard
    match request:
        case FixLabelled():
            api = github.repo(request.item.repo)
            return await _vet_label(context, api, request, await settings_of(api))
        case ReviewSubmitted():
            api = github.repo(request.pull.repo)
            settings = await settings_of(api)
            fix = requests.fix_settings(settings)
            if settings.mode == "on" and isinstance(fix, FixSettings):
                return await _vet_review(context, api, request, fix, texts)
            return None
        case _:
            assert_never(request)


async def _vet_label(
    context: Context, api: RepoApi, labelled: FixLabelled, settings: Settings | BadSettings
) -> RequestVetted | None:
    fix = requests.fix_settings(settings)
    label = fix.label if isinstance(fix, FixSettings) else FixSettings.label
    if settings.mode == "off" or labelled.label != requests.label_key(label):
        return None
    events = await api.pages(f"/issues/{labelled.item.number}/events", models.IssueEvent)
    changes = (
        event
        for event in events
        if event.label and requests.label_key(event.label.name) == labelled.label
    )
    latest = max(changes, key=lambda event: event.id, default=None)
    if latest is None:
        raise Failure("GitHub doesn't list the label's event yet.")
    if latest.event != "labeled" or latest.actor.login != labelled.by:
        return None
    key, at = f"label/{latest.id}", latest.created_at
    if settings.mode == "on" and await too_early(context, api, at):
        reason = "It is from before the repository was switched on. Add the label again."
        return RequestVetted(key, Ignore(labelled.item, labelled.by, reason, at, aloud=False))
    if not await api.can_write(labelled.by):
        reason = "That label starts work only for someone with write access."
    elif settings.mode == "shadow":
        reason = "In shadow mode no mission starts."
    elif isinstance(fix, str):
        reason = fix
    elif await may_be_swapped(api, labelled.item.number, labelled.issue, at):
        reason = SWAPPED
    else:
        return RequestVetted(
            key,
            Begin(
                WorkRequest(
                    by=labelled.by, place=labelled.item, at=at, settings=fix, issue=labelled.issue
                )
            ),
        )
    return RequestVetted(
        key, Ignore(labelled.item, labelled.by, reason, at, aloud=settings.mode == "on")
    )


async def _vet_review(
    context: Context, api: RepoApi, submitted: ReviewSubmitted, fix: FixSettings, texts: TextBuffer
) -> RequestVetted | None:
    path = f"/pulls/{submitted.pull.number}/reviews"
    reviews, remarks = await asyncio.gather(
        api.pages(path, _SubmittedReview),
        api.pages(f"{path}/{submitted.review}/comments", LineComment, most=_REMARKS_READ),
    )
    review = next((review for review in reviews if review.id == submitted.review), None)
    if review is None or not await api.can_write(by := review.user.login):
        return None
    if await too_early(context, api, review.submitted_at):
        return None
    # A text with an `/autoloop` command is handled as a command, and not as a request for changes.
    commands = parse_commands(review.body or "", texts)
    if any(isinstance(command, StopCommand | UndoCommand) for command in commands):
        return None  # A round of work on the review's remarks would restart the stopped mission.
    login = await api.github.login()

    def asks_for_work(body: str) -> bool:
        return not (parse_commands(body, texts) or addresses_app(body, login))

    instructions = []
    if review.body and asks_for_work(review.body):
        instructions.append(Remark(by, texts.put(review.body), id=review.id))
    remarks = [remark for remark in remarks if asks_for_work(remark.body)]
    instructions += (
        Remark(
            by=by,
            text=texts.put(remark.body),
            path=texts.put(remark.path),
            line=remark.line,
            id=remark.id,
            on_line=True,
        )
        for remark in remarks
    )
    request = WorkRequest(
        by=by,
        place=submitted.pull,
        at=review.submitted_at,
        settings=fix,
        instructions=tuple(instructions),
    )
    return RequestVetted(f"review/{review.id}", Begin(request)) if instructions else None
