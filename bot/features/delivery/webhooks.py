"""Turns webhooks into the inputs that wake a delivery."""

import re
from collections.abc import Iterator

from bot.features.delivery.dependencies import removals
from bot.github.client import GitHub
from bot.github.webhooks import Hook
from kernel.records import Input
from kernel.text import TextBuffer
from kernel.turn import Message
from pipeline.delivery import effects
from pipeline.delivery.facts import Push
from pipeline.delivery.observation import Labelled
from pipeline.places import Item, deliveries_stream

_GROUP_BRANCH = re.compile(r"/pr-([0-9]{1,18})-[0-9a-f]+$")


def listen(github: GitHub, hook: Hook, texts: TextBuffer) -> Iterator[Message]:
    """Yield the inputs for a webhook. They have no key, since a repeated wake-up does no harm."""
    payload = hook.payload
    if hook.event.startswith("installation"):
        for repository in (*(payload.repositories or ()), *payload.repositories_removed):
            yield Message(deliveries_stream(repository.id), effects.Woken())
    elif repo := hook.repo:
        item = hook.item if payload.pull_request else None
        inputs = _about_pull(hook, item) if item else about_commits(hook, github.app_id)
        for input in inputs:
            yield Message(deliveries_stream(repo.id), input)


def _about_pull(hook: Hook, item: Item) -> Iterator[Input]:
    payload, by = hook.payload, hook.payload.sender.login
    assert payload.pull_request
    pull = payload.pull_request
    if hook.type == "pull_request.labeled" and payload.label:
        if hook.polled:  # Polling sees the present head, which may not be the labelled one.
            yield effects.Noticed(item)
        elif payload.label.name != effects.DELIVERED_LABEL:
            yield Labelled(
                item=item,
                label=payload.label.name,
                by=by,
                head=pull.head.sha,
                base=pull.base.ref,
                at=pull.updated_at,
            )
    elif hook.type == "pull_request.synchronize" and payload.before and payload.after:
        push = Push(before=payload.before, after=payload.after, by=by, at=pull.updated_at)
        yield effects.Pushed(item.number, push)
    else:
        yield from removals(hook, item)
        by_a_person = hook.event != "pull_request" and not payload.sender.is_bot
        is_review = hook.event == "pull_request_review"  # GitHub counts an app's approval too.
        yield effects.Woken(item.number, reviewed=by_a_person or is_review)


def about_commits(hook: Hook, app_id: int) -> Iterator[Input]:
    """Yield the inputs for a webhook that names no pull request, such as a check's or a push's."""
    payload = hook.payload
    if run := payload.check_run or payload.check_suite or payload.workflow_run:
        ours = run.app and run.app.id == app_id and run.name in (None, effects.CHECK_NAME)
        if not ours:
            passed = run.name if payload.check_run and run.conclusion == "success" else None
            yield effects.CommitChecked(run.head_sha, run.status == "completed", passed)
    if hook.event == "status" and payload.sha:
        yield effects.CommitChecked(payload.sha, finished=payload.state != "pending")
    elif hook.event in ("deployment_status", "workflow_run"):
        run = payload.workflow_run
        yield effects.DeployChanged(ended=run is None or run.status == "completed")
    elif hook.event == "push" and payload.ref and payload.ref.startswith("refs/heads/"):
        yield effects.BranchChanged(payload.ref.removeprefix("refs/heads/"))
    elif hook.event == "repository":
        yield effects.Woken()
    elif hook.type == "merge_group.checks_requested" and (group := payload.merge_group):
        numbers = _GROUP_BRANCH.findall(group.head_ref or "")
        yield from (effects.GroupHeard(int(number), group.head_sha) for number in numbers)
