"""The effect handlers of a mission's steps."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import assert_never

from bot.agents.turn import why_not_unattended
from bot.context.context import Context
from bot.errors import BadUsage
from bot.features.missions import commits, verification
from bot.features.missions.backends import Backend, backend_of
from bot.features.missions.workspace import agent_of, open_workspace
from bot.runtime.effects import Cancelled
from bot.sandbox.process import CannotStart
from bot.workspace import base_merges
from bot.workspace.checkpoints import reset
from bot.workspace.git import Conflict
from kernel.text import TextBuffer
from pipeline.mission import steps
from pipeline.mission.old_checkpoints import assuming_unapproved
from pipeline.mission.state import BaseMerge, Checkpoint, Mission, current_mission


async def take_step(context: Context, step: steps.AnyStep, texts: TextBuffer) -> steps.AnyResult:
    """Do one step of a mission, and return its result."""
    mission = step.mission
    with _without_retries_for_lasting_errors():
        backend = await backend_of(context, mission)
        match step:
            case steps.Prepare():
                return await backend.over() or await _prepare(context, mission, backend, texts)
            case steps.Verify():
                workspace = await open_workspace(context, mission, backend)
                return await verification.verify(workspace, texts)
            case steps.RunApproved(card=card):
                workspace = await open_workspace(context, mission, backend)
                return await verification.run_approved(workspace, card, texts)
            case steps.Undo(checkpoint=checkpoint):
                result = await backend.undo(checkpoint)
                if isinstance(result, steps.Undone):
                    await _move_worktree(context, mission, backend, result.head)
                    return assuming_unapproved(result)
                return result
            case steps.Publish():
                return await _publish(context, mission, backend)
            case _:
                assert_never(step)


async def _publish(context: Context, mission: Mission, backend: Backend) -> steps.AnyResult:
    """Hand the change over. If that signed or replayed its commits, the worktree follows them."""
    await _refuse_if_stopped(context, mission)
    await _refuse_if_branch_is_barred(backend)
    result = await backend.publish()
    if isinstance(result, steps.Published) and mission.head in result.signed:
        await _move_worktree(context, mission, backend, result.signed[mission.head])
    if isinstance(result, steps.Overtaken) and result.checkpoints:
        await _move_worktree(context, mission, backend, result.checkpoints[-1].sha)
    return result


@contextmanager
def _without_retries_for_lasting_errors() -> Iterator[None]:
    """Fail the step at once for an error that only a person can put right."""
    try:
        yield
    except (Conflict, BadUsage, CannotStart) as error:
        raise Cancelled(str(error)) from None


async def _prepare(
    context: Context, mission: Mission, backend: Backend, texts: TextBuffer
) -> steps.Prepared:
    await _refuse_if_branch_is_barred(backend)
    team = [
        agent_of(context, mission, name)
        for name in (mission.settings.agent, *mission.settings.cross_check)
    ]
    subscription = any(agent.billing == "subscription" for agent in team)
    unguarded = None if team[0].billing == "subscription" else why_not_unattended(team[0])
    ground = None if mission.ground else await backend.ground(texts)
    base, head = (ground.start, ground.start) if ground else (mission.base, mission.head)
    checkpoints: tuple[Checkpoint, ...] = ()
    merge = mission.merge
    if not mission.round_open:  # An open round has files that are in no checkpoint.
        if ground is None:
            base, head = await backend.catch_up()
        if head == base:
            merge = await _merge_needed(mission, backend, head, texts)
        if head != mission.head:
            checkpoints = await commits.as_replayed(backend.mirror, mission.checkpoints, head)
        if (head, merge) != (mission.head, mission.merge):
            await _move_worktree(context, mission, backend, head)
    if not mission.repair or mission.repair.request.head == base:  # Otherwise the repair ends.
        await open_workspace(context, replace(mission, base=base, head=head, merge=merge), backend)
    return steps.Prepared(
        ground=ground,
        base=base,
        head=head,
        subscription=subscription,
        unguarded=unguarded,
        checkpoints=checkpoints,
        merge=merge,
    )


async def _merge_needed(
    mission: Mission, backend: Backend, head: str, texts: TextBuffer
) -> BaseMerge | None:
    """Return the merge of the base that the coming round has to begin with, if any."""
    repair = mission.repair
    if not mission.round_owed or (repair and not repair.request.causes.conflict):
        return None
    tip = await backend.base_tip()
    if tip is None or await backend.mirror.merge_base(tip, head) == tip:
        return None
    conflicts = (await base_merges.draft(backend.mirror, head, tip)).conflicts
    # GitHub can report a conflict where git finds none, and a merge commit ends that one too.
    return BaseMerge(tip, tuple(map(texts.put, conflicts))) if conflicts or repair else None


async def _refuse_if_branch_is_barred(backend: Backend) -> None:
    if refusal := await backend.why_no_push():
        raise Cancelled(refusal)


async def _move_worktree(context: Context, mission: Mission, backend: Backend, sha: str) -> None:
    if worktree := await context.worktrees.resume(mission.stream, backend.mirror):
        await reset(worktree, sha)


async def _refuse_if_stopped(context: Context, mission: Mission) -> None:
    """Cancel a push if the mission was stopped or undone since the push was ordered.

    A push is never interrupted, but one that still waits, as at a rate limit, need not start.
    """
    current = current_mission(await asyncio.to_thread(context.store.state, mission.stream))
    if current and current.halt:
        raise Cancelled(await asyncio.to_thread(context.store.text, current.halt))
    if current and current.undo is not None:
        raise Cancelled("An undo came first, so nothing was handed over.")
