"""Prepares a mission's runs: the analysis, the work, and the cross-check."""

import asyncio
from dataclasses import replace

from bot.agents.changes import show_change
from bot.agents.instructions import instructions_at
from bot.agents.preparation import Preparation, Result
from bot.agents.protocol import Reply
from bot.context.context import Context
from bot.features.missions import agent_data, prompts
from bot.features.missions.approvals import hold
from bot.features.missions.backends import backend_of
from bot.features.missions.pull_backend import PullBackend
from bot.features.missions.workspace import Workspace, open_workspace
from bot.runtime.effects import Cancelled
from bot.store.envelopes import Envelope
from kernel.outcomes import REWRITES
from kernel.receipts import Receipt, Unreadable
from kernel.state import Question, Thread
from kernel.text import Text, TextBuffer
from pipeline.delivery.review import read_review
from pipeline.guard.policy import Allow, Policy
from pipeline.mission.briefs import CrossCheckBrief, MissionBrief
from pipeline.mission.facts import GuardReported
from pipeline.mission.reports import Plan, read_change, read_plan
from pipeline.mission.state import GuardRefusal, Mission, current_mission

ONE_CHANCE = (
    "**Unattended mode: this is your one chance to steer.** "
    "Later questions are decided without asking."
)
_LONGEST_DIFF = 400_000


async def prepare_author(context: Context, brief: MissionBrief, thread: Thread) -> Preparation:
    """Prepare a turn of the author in the mission's worktree, with the approvals it may use."""
    mission, run = await _mission(context, brief.stream), thread.runs[0]
    backend = await backend_of(context, mission)
    workspace = await open_workspace(context, mission, backend)
    works = run.job.task == "work"
    kinds = ("tool",) if mission.unattended else ("tool", "command")
    granted = {} if run.unreadable else mission.actions_that_are("allowed", *kinds)
    fresh = [held.request for card, held in granted.items() if workspace.spend(card)]
    approved = [await asyncio.to_thread(context.store.text, request) for request in fresh]
    policy = workspace.policy(tuple(approved))
    changed = list(await backend.mirror.changed_paths(mission.start, mission.head))
    data = agent_data.to_author(mission)
    if isinstance(backend, PullBackend):
        change = await show_change(
            workspace.worktree, await backend.base_tip() or "", mission.head, _LONGEST_DIFF
        )
        changed = change.paths
        described = data["pull_request"]
        assert isinstance(described, dict)
        described |= {"review_comments": await backend.review_comments(), **change.data}

    async def conclude(reply: Reply, result: Result, texts: TextBuffer) -> Result:
        await _report_guard(workspace, run.number, reply, tuple(granted))
        if not isinstance(result, Receipt):
            return result
        receipt = _adapted_receipt(
            result, works, mission.unattended and not mission.asked_once, texts
        )
        may_rewrite = mission.unattended and reply.session and run.rewrites < REWRITES
        problem = await _check_that_cannot_run(workspace, receipt, texts) if may_rewrite else None
        return Unreadable(texts.put(problem), receipt) if problem else receipt

    return Preparation(
        cwd=workspace.worktree.path,
        task=prompts.work(mission) if works else prompts.analyse(mission),
        report=prompts.CHANGE if works else prompts.CRITERIA,
        read_report=read_change if works else read_plan,
        data=data,
        visible=workspace.visible if works else workspace.worktree.read_only,
        instructions=await instructions_at(backend.mirror, await backend.trunk(), changed),
        adjust=lambda assignment: replace(assignment, policy=policy, cache=workspace.cache),
        conclude=conclude,
    )


async def prepare_cross_check(
    context: Context, brief: CrossCheckBrief, thread: Thread
) -> Preparation:
    """Prepare a review in its own checkout, which holds nothing of the author's but the commit."""
    mission = await _mission(context, brief.stream)
    backend = await backend_of(context, mission)
    trunk, worktree = await backend.trunk(), await backend.checkout(thread.name, brief.sha)
    change = await show_change(worktree, trunk, brief.sha, _LONGEST_DIFF)
    policy = Policy(str(worktree.path), commands=context.rules.current().allow_commands)

    async def conclude(reply: Reply, result: Result, texts: TextBuffer) -> Result:
        result = change.noted(result, texts)
        return replace(result, later=()) if isinstance(result, Receipt) else result

    return Preparation(
        cwd=worktree.path,
        task=prompts.cross_check(mission),
        report=prompts.REVIEW,
        read_report=read_review,
        data=agent_data.to_cross_check(mission) | change.data,
        visible=worktree.read_only,
        instructions=await instructions_at(backend.mirror, trunk, change.paths),
        adjust=lambda assignment: replace(assignment, policy=policy),
        conclude=conclude,
    )


async def _mission(context: Context, stream: str) -> Mission:
    if mission := current_mission(await asyncio.to_thread(context.store.state, stream)):
        return mission
    raise Cancelled("The mission is over.")


async def _report_guard(
    workspace: Workspace, run: int, reply: Reply, granted: tuple[int, ...]
) -> None:
    """Tell the mission what the guard held back or refused, and which approvals were used up."""
    if reply.pending or reply.refused or granted:
        texts = workspace.context.text_buffer()
        held = tuple(hold(ask, texts) for ask in reply.pending)
        refusals = tuple(
            GuardRefusal(texts.put(refusal.action), texts.put(refusal.reason))
            for refusal in reply.refused
        )
        report = GuardReported(run=run, held=held, refusals=refusals, granted=granted)
        origin = f"the guard of R{run}"
        envelope = Envelope(workspace.mission.stream, report, origin, texts=texts.bodies)
        await workspace.context.inbox.submit_patiently(envelope)


async def _check_that_cannot_run(
    workspace: Workspace, receipt: Receipt, texts: TextBuffer
) -> str | None:
    """Return a complaint about the first check in a plan that the guard would not let run.

    In unattended mode nobody could approve that check, and its criterion would stay unverified.
    """
    for criterion in receipt.report.criteria if isinstance(receipt.report, Plan) else ():
        if criterion.check:
            command = texts.bodies[criterion.check.digest]
            if not isinstance(verdict := await workspace.judge(command), Allow):
                return f"The check `{command}` can't be run. {verdict.reason} Give another."
    return None


def _adapted_receipt(receipt: Receipt, works: bool, warn: bool, texts: TextBuffer) -> Receipt:
    """Adapt the author's receipt to a mission.

    Timers are dropped, since a mission paces its own runs. If `warn` is set, each question says
    that it is the one chance to steer. An analysis that finds nothing to do gets an empty plan.
    """
    asks = tuple(_with_warning(ask, texts) for ask in receipt.asks) if warn else receipt.asks
    needs_no_plan = receipt.outcome == "nothing" and not works and not asks
    report = Plan(()) if needs_no_plan else receipt.report
    return replace(receipt, asks=asks, later=(), report=report)


def _with_warning(question: Question, texts: TextBuffer) -> Question:
    text = texts.bodies[question.text.digest] if isinstance(question.text, Text) else question.text
    return replace(question, text=texts.put(f"{ONE_CHANCE}\n\n{text}".strip()))
