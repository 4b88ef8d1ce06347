"""Does a run: its preparer sets up the workspace, the agent works, and its receipt is read."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from hashlib import sha256
from typing import TYPE_CHECKING, Any

from bot.agents import prompt
from bot.agents.data_file import short_copy, write_data_file
from bot.agents.folders import output_file, thread_folder
from bot.agents.preparation import Preparation, Result, RunPreparer
from bot.agents.protocol import Assignment, Reply
from bot.agents.shared_output import sharing_output
from bot.agents.turn import can_resume, take_turn
from bot.errors import Failure
from bot.features.runs.crashes import MOST_CRASHES, counting_crashes
from bot.features.runs.ledger import open_ledger
from bot.runtime.effects import Scrub, cause_of
from bot.settings.rules_schema import AgentSettings, Rules
from bot.settings.values import did_you_mean
from bot.store import queries
from bot.workspace.folders import delete
from bot.workspace.git import GitError
from kernel.facts import Spent
from kernel.outcomes import RunEnded, RunError
from kernel.receipts import Receipt
from kernel.records import Record
from kernel.state import Session, Thread
from kernel.text import TextBuffer
from kernel.threads import RunAgent, TidyThread
from pipeline.delivery.review import with_reasons
from pipeline.receipts.reader import read_receipt
from pipeline.tasks import WRITING_TASKS

if TYPE_CHECKING:
    from bot.context.context import Context

_CARDS_SHOWN = 100


def agent_problem(rules: Rules, name: str, repository: str | None) -> str | None:
    """Return why the repository can't use the agent of this name, or None if it can."""
    agent = rules.agents.get(name)
    if agent is None:
        return f"The operator has no agent named `{name}`.{did_you_mean(name, rules.agents)}"
    if repository and not agent.allows(repository):
        return f"The operator's agent `{name}` is not open to {repository}: see its `repos`."
    return None


class Runner:
    def __init__(
        self, context: Context, preparers: Mapping[type[Record], RunPreparer[Any]]
    ) -> None:
        self._preparers = preparers
        self._context, self._home = context, context.operator.home

    async def run(self, effect: RunAgent, texts: TextBuffer) -> RunEnded:
        with counting_crashes(thread_folder(self._home, effect.thread.name), effect.run) as crashes:
            if crashes < MOST_CRASHES:
                return await self._run(effect, texts)
        cause = f"autoloop was killed {crashes} times while this run was under way."
        return RunEnded(effect.run.number, effect.run.attempt, RunError("crashed", cause))

    async def _run(self, effect: RunAgent, texts: TextBuffer) -> RunEnded:
        context, thread, run = self._context, effect.thread, effect.run
        job, rules = run.job, context.rules.current()
        # A rule's `repo` is the operator's own choice, which `repos` doesn't limit.
        if problem := agent_problem(rules, job.agent, None if job.rule else job.repo):
            raise Failure(problem)
        if (prepare := self._preparers.get(type(job.brief))) is None:
            raise Failure("This work needs the GitHub App, which is not set up.")
        agent, prepared = rules.agents[job.agent], await prepare(job.brief, thread)
        cards = await asyncio.to_thread(self._open_cards, thread)
        cards = [stored for stored in cards if prepared.shows(stored.card)]
        assignment = self._assign(thread, agent, prepared)
        await asyncio.to_thread(
            write_data_file, assignment.context, thread, cards, prepared.data, context.store.text
        )
        async with (
            sharing_output(context.store, run, assignment.output),
            open_ledger(context, run) as ledger,
        ):
            reply = await take_turn(agent, replace(assignment, ledger=ledger), context.operator)
        spent = Spent(tokens_in=reply.tokens_in, tokens_out=reply.tokens_out, usd=reply.usd)
        resumable = reply.session if can_resume(agent) else None
        return RunEnded(
            run=run.number,
            attempt=run.attempt,
            result=await _result(reply, agent, prepared, texts, context.scrub),
            session=Session(job.agent, resumable) if resumable else None,
            spent=ledger.with_earlier(spent),
            resolvable={stored.card.number: stored.stream for stored in cards},
            machine=context.machine.name,
            refused_hosts=texts.put(" ".join(reply.refused_hosts)) if reply.refused_hosts else None,
        )

    async def tidy(self, effect: TidyThread, texts: TextBuffer) -> None:
        await self._context.worktrees.remove(effect.thread.name)
        await delete(thread_folder(self._home, effect.thread.name))

    def _assign(self, thread: Thread, agent: AgentSettings, prepared: Preparation) -> Assignment:
        run, folder = thread.runs[0], thread_folder(self._home, thread.name)
        session = thread.session if run.resumes or run.interrupted else None
        session_id = session.id if session and session.agent == run.job.agent else None
        occasion = prompt.Occasion(
            answered=bool(run.answers),
            woken=bool(run.timers),
            starting_over=bool(thread.decided) and session_id is None,
            rewrite=run.unreadable is not None,
            interrupted=run.interrupted and session_id is not None,
        )
        context = folder / "data" / "context.json"
        writes = run.job.task in WRITING_TASKS
        assignment = Assignment(
            run=run.number,
            task=run.job.task,
            prompt="",  # The prompt depends on the policy, which `adjust` sets.
            context=context,
            data_folder=context.parent,
            cwd=prepared.cwd,
            home=folder / f"home-{sha256(run.job.agent.encode()).hexdigest()[:8]}",
            output=output_file(self._home, run.number),
            access=agent.access if writes else "read",
            session=session_id,
            timeout=agent.minutes_for(writing=writes) * 60,
            visible=prepared.visible,
            instructions=prepared.instructions,
        )
        assignment = prepared.adjust(assignment) if prepared.adjust else assignment
        plain = assignment.policy is not None and assignment.policy.mode != "autonomous"
        text = prompt.build(prepared.task, prepared.report, short_copy(context), occasion, plain)
        return replace(assignment, prompt=text)

    def _open_cards(self, thread: Thread) -> list[queries.StoredCard]:
        """Return the cards that the agent is shown and may close: its group's, or else its
        thread's.
        """
        store, group = self._context.store, thread.runs[0].job.group
        if group:
            return queries.open_cards(store, _CARDS_SHOWN, group)
        about = queries.questions_about(store, thread.topic.subject)
        return [stored for stored in about if stored.open and stored.card.thread == thread.name]


async def _result(
    reply: Reply, agent: AgentSettings, prepared: Preparation, texts: TextBuffer, scrub: Scrub
) -> Result | RunError:
    if trouble := reply.trouble:
        cause = texts.put(trouble.cause)
        return RunError(trouble.kind, cause, until=trouble.until, temporary=trouble.temporary)
    # A script that is not given the prompt can't know of receipts, so it may print nothing.
    is_script = agent.use == "command" and not any("{prompt}" in word for word in agent.command)
    message = reply.message.strip() or ("The command printed nothing." if is_script else "")
    result = read_receipt(message, texts, prepared.read_report)
    if isinstance(result, Receipt):
        result = with_reasons(result)
    try:
        return await prepared.conclude(reply, result, texts) if prepared.conclude else result
    except (GitError, OSError) as error:
        # The error is returned and not raised, so that the run's cost is still recorded.
        return RunError("failed", texts.put(cause_of(error, scrub)))
