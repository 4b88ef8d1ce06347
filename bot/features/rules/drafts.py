"""Gives a rule with `repo` a worktree, and opens the draft pull request for its change."""

import asyncio
import re
from dataclasses import replace

from bot.agents.preparation import Preparation, Result
from bot.agents.protocol import Reply
from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery.running import recently_live
from bot.features.pull_requests import drafts
from bot.features.pull_requests.checkouts import Code, code_of
from bot.features.pull_requests.linked_files import link_warning
from bot.settings.rules_schema import RuleSettings
from bot.store.envelopes import Envelope
from bot.workspace.worktrees import Worktree
from kernel.fields import Fields
from kernel.receipts import Receipt
from kernel.records import Record
from kernel.state import Thread
from kernel.text import TextBuffer, Words
from pipeline.places import Item
from pipeline.push_approval import Push, why_approval_is_needed
from pipeline.receipts.reader import read_receipt
from pipeline.rules.drafts import Draft, DraftPublished, OpenDraft, Replaced
from pipeline.rules.threads import RuleBrief


class _Wording(Record):
    title: Words
    body: Words


async def in_worktree(
    context: Context, rule: RuleSettings, brief: RuleBrief, thread: Thread, plain: Preparation
) -> Preparation:
    """Extend a rule's prepared run: it works in a checkout, and its change becomes a `Draft`."""
    if context.github is None:
        raise Failure("A rule with `repo` needs the GitHub App, which is not set up.")
    repo, run = await context.github.find_repo(rule.repo or ""), thread.runs[0]
    code = await code_of(context, context.github.repo(repo))
    default_head = await code.default_head()
    worktree = await _unfinished(code, thread, default_head)
    worktree = worktree or await code.checkout(thread.name, default_head)
    since = worktree.head

    async def conclude(reply: Reply, result: Result, texts: TextBuffer) -> Result:
        result = await plain.conclude(reply, result, texts) if plain.conclude else result
        if not isinstance(result, Receipt) or result.outcome != "done" or result.asks:
            return result
        sha = (await drafts.save(worktree, f"{rule.title or rule.name} (R{run.number})")).sha
        if sha == since:
            return result
        preview = await drafts.preview(code.mirror, since, sha)
        if warning := await link_warning(code.mirror, since, sha):
            preview = drafts.Preview(steers=True, markdown=f"{warning}\n\n{preview.markdown}")
        push = Push(
            target="new pull request",
            unattended=rule.unattended,
            from_stranger=bool(brief.tainted_by),
            steers=preview.steers,
        )
        wording = _wording(reply, result, texts)
        draft = Draft(
            topic=thread.topic,
            run=run.number,
            hops=run.hops,
            repo=repo,
            since=since,
            sha=sha,
            title=wording.title,
            body=wording.body,
            preview=texts.put(preview.markdown) if why_approval_is_needed(push) else None,
            quiet=rule.tell == "never",
        )
        return replace(result, report=draft)

    just_live = await asyncio.to_thread(recently_live, context.store, repo.id, context.clock())
    return replace(
        plain,
        data={**plain.data, "recently_live": just_live},
        cwd=worktree.path,
        visible=worktree.read_only,
        instructions=await code.instructions(default_head),
        conclude=conclude,
    )


async def open_draft(context: Context, effect: OpenDraft, texts: TextBuffer) -> DraftPublished:
    """Push a draft's commit, and open its pull request."""
    draft = effect.draft
    title, body = await asyncio.to_thread(
        lambda: tuple(map(context.store.text, (draft.title, draft.body)))
    )
    name = "-".join(re.findall("[a-z0-9]+", draft.topic.title.lower()))[:40].strip("-") or "rule"
    footer = f"A rule of autoloop made this. `autoloop why R{draft.run}` tells what started it."
    branch = f"autoloop/{name}-r{draft.run}-{draft.sha[:7]}"
    proposal = drafts.Proposal(
        branch=branch, since=draft.since, sha=draft.sha, title=title, body=body, footer=footer
    )

    async def announce(sha: str) -> None:
        """Record the commit before its push, so that the push's webhook counts as a further hop."""
        if effect.stream:
            envelope = Envelope(effect.stream, Replaced(draft, sha), f"the draft of R{draft.run}")
            await context.inbox.submit_patiently(envelope)

    pull = await drafts.publish(
        context, draft.repo, proposal, approved=effect.approved, announce=announce
    )
    return DraftPublished(draft, Item(draft.repo, pull.number), pull.html_url, pull.draft)


async def _unfinished(code: Code, thread: Thread, default_head: str) -> Worktree | None:
    """Return the worktree that a resumed run goes on with, unless its work was proposed already."""
    run = thread.runs[0]
    worktree = (
        await code.resume(thread.name) if run.answers or run.timers or run.unreadable else None
    )
    if worktree and await code.mirror.merge_base(default_head, worktree.head) == worktree.head:
        return worktree
    return None


def _wording(reply: Reply, receipt: Receipt, texts: TextBuffer) -> _Wording:
    """Return the pull request's title and body.

    They come from the receipt's `change`, or else from the receipt's conclusion and prose.
    """
    again = read_receipt(reply.message, texts, _read_change)
    if isinstance(again, Receipt) and isinstance(again.report, _Wording):
        return again.report
    return _Wording(receipt.conclusion, receipt.prose or "")


def _read_change(block: Fields, texts: TextBuffer) -> _Wording:
    change = block.part("change")
    body = change.optional_text("body", 20_000)
    return _Wording(texts.put(change.text("title", 200)), texts.put(body) if body else "")
