"""Prepares a rule's run from the rule's current settings."""

from __future__ import annotations

import asyncio
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from bot.agents.folders import thread_folder
from bot.agents.preparation import Preparation, Result
from bot.agents.protocol import Assignment, Reply
from bot.agents.turn import why_not_unattended
from bot.errors import Failure
from bot.features.rules import drafts, events, guidance, prompts, routing
from bot.features.rules.receipts import hold_to_rule
from bot.sandbox.paths import link_within
from bot.settings.rules_schema import Rules, RuleSettings
from kernel.state import Card, Thread
from kernel.text import TextBuffer
from pipeline.guard.policy import Policy
from pipeline.rules.threads import RuleBrief, RuleTopic, is_outdated

if TYPE_CHECKING:
    from bot.context.context import Context


async def prepare(context: Context, brief: RuleBrief, thread: Thread) -> Preparation:
    rules, job = context.rules.current(), thread.runs[0].job
    rule = routing.find_rule(rules, job.rule)
    if rule is None or is_outdated(job, routing.job_of(rules, rule)):
        raise Failure("The rule was changed or removed after this run was queued.")
    if job.unattended and (problem := why_not_unattended(rules.agents[job.agent])):
        raise Failure(f"The rule is `unattended`. {problem}")
    refuse_redirected_paths(rules, rule, job.agent)
    new, data = await asyncio.to_thread(_events, context, rules, thread)
    now = datetime.fromtimestamp(context.clock(), ZoneInfo(rules.timezone))

    folder, skill = _folder(context, rule, thread), guidance.personal_skill(rules, rule)

    def adjust(assignment: Assignment) -> Assignment:
        policy = Policy(str(assignment.cwd), "unattended", commands=rules.allow_commands)
        return replace(
            assignment,
            policy=policy if job.unattended else None,
            reference=(skill,) if skill else (),
        )

    def same_source(card: Card) -> bool:
        other = isinstance(card.topic, RuleTopic) and routing.find_rule(rules, card.topic.rule)
        return bool(other and routing.source_of(other) == brief.source)

    async def conclude(reply: Reply, result: Result, texts: TextBuffer) -> Result:
        return hold_to_rule(rule, thread, reply, result, texts)

    preparation = Preparation(
        cwd=folder,
        task=prompts.task_of(
            rules, rule, [stored.taken.event for stored in new], job.unattended, skill
        ),
        report=prompts.keys_of(rule),
        data=data | {"now": now.isoformat(timespec="seconds")},
        shows=same_source,
        instructions=guidance.instructions_in(folder) if rule.cwd else "",
        adjust=adjust,
        conclude=conclude,
    )
    return (
        await drafts.in_worktree(context, rule, brief, thread, preparation)
        if rule.repo
        else preparation
    )


def _events(
    context: Context, rules: Rules, thread: Thread
) -> tuple[list[events.StoredEvent], dict[str, object]]:
    def view(stored: events.StoredEvent) -> dict[str, object]:
        source = rules.sources.get(stored.taken.source)
        name = (source and source.name) or stored.taken.source
        return events.event_view(store, stored) | {"sourceName": name}

    store, run = context.store, thread.runs[0]
    new = events.events_of(store, run.number)
    earlier = events.events_before(store, thread.topic.subject, run.number) if run.resumes else []
    return new, {"events": list(map(view, new)), "earlier": list(map(view, earlier))}


def refuse_redirected_paths(rules: Rules, rule: RuleSettings, agent: str) -> None:
    """Raise `Failure` if the rule's `cwd` or a mount leads through a link in any rule's `cwd`."""
    written = guidance.written_folders(rules)
    mounts = rules.agents[agent].mounts if agent in rules.agents else ()
    for path in filter(None, (rule.cwd, *mounts)):
        if link := link_within(Path(path).expanduser(), written):
            raise Failure(
                f"{path} leads through the link {link}, which lies in a rule's `cwd`, where an "
                "agent can change it. Remove the link, or name the real folder in rules.json."
            )


def _folder(context: Context, rule: RuleSettings, thread: Thread) -> Path:
    if rule.cwd is None:
        scratch = thread_folder(context.operator.home, thread.name) / "work"
        scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
        return scratch
    folder = Path(rule.cwd).expanduser()
    if not folder.is_dir():
        raise Failure(f"The rule's `cwd`, {rule.cwd}, is not a folder. Create it, or correct it.")
    return folder.resolve()
