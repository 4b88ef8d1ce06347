"""Makes a checkpoint and runs the criteria's checks on it. An agent's claim never counts."""

import asyncio
from dataclasses import replace

from bot.features.missions.checking import SHOWN_IN_A_QUESTION, Checks, output_of
from bot.features.missions.commits import MERGE_MESSAGE
from bot.features.missions.hidden_effects import warnings_about
from bot.features.missions.workspace import Workspace
from bot.features.pull_requests import drafts
from bot.sandbox.commands import Finished
from bot.workspace import base_merges, checkpoints, diffs, merges
from bot.workspace.git import readable
from kernel.text import TextBuffer, Words
from pipeline.check_files import weakens_checks
from pipeline.mission.state import BaseMerge, Mission, Verification
from pipeline.mission.steps import Ran, Verified
from pipeline.places import Item

_SHOWN_OF_A_SUMMARY = 1500


async def verify(workspace: Workspace, texts: TextBuffer) -> Verified:
    """Commit the worktree, run the checks, look for secrets, and build the preview to approve."""
    mission, worktree, mirror = workspace.mission, workspace.worktree, workspace.worktree.mirror
    saved = await drafts.save(worktree, _commit_message(mission))
    marked: list[str] = []
    if merge := mission.merge:
        saved = replace(saved, sha=await _commit_as_merge(workspace, merge, saved.sha))
        marked = await base_merges.files_with_markers(mirror, saved.sha, mission.base, merge.sha)
        if not marked:
            workspace.forget_set_up()  # The base may have brought new packages.
            await workspace.ensure_set_up()
    checks = Checks(workspace, texts)
    await checks.run()
    results = tuple(checks.results)
    held = () if mission.unattended else await checks.to_ask_about()
    if checks.missing_programs:
        # The change may have added the program to the project's packages.
        workspace.forget_set_up()

    leak = None
    since, sha = await base_merges.own_work(mirror, mission.base, saved.sha)
    preview = await drafts.preview(mirror, since, sha)
    if isinstance(mission.topic, Item):
        leak = await drafts.leak_in(workspace.context, mirror, since, sha)
    if warnings := await warnings_about(replace(mission, base=since), mirror, sha):
        preview = drafts.Preview(steers=True, markdown="\n\n".join([*warnings, preview.markdown]))
    changes = await diffs.changes(mirror.git, since, sha)
    conflicts = {await _read(workspace, path) for path in (merge.conflicts if merge else ())}
    untouched = sorted(conflicts - {readable(change.path) for change in changes})
    summary = await _summary(workspace, checks)
    if untouched:
        summary += f" **In conflict, and left as git left it:** {drafts.named(untouched)}."
    if isinstance(mission.topic, Item) and len(summary + preview.markdown) > SHOWN_IN_A_QUESTION:
        place = "" if mission.is_guest else " on the issue"
        summary += f" The diff is long: the mission's comment{place} shows more of it."
    shown = f"{summary}\n\n{preview.markdown}"
    verification = Verification(
        sha=saved.sha,
        results=results,
        preview=texts.put(shown),
        steers=preview.steers,
        leak=texts.put(leak) if leak else None,
        missing=texts.put(_missing_programs_message(checks.missing_programs))
        if checks.missing_programs
        else None,
        commands=tuple(checks.commands),
        weakens_checks=any(
            weakens_checks(readable(change.path), is_new=change.old_mode == diffs.ABSENT)
            for change in changes
        ),
        marked=tuple(map(texts.put, marked)),
        unsettled=bool(untouched),
    )
    return Verified(
        verification,
        tuple(map(texts.put, saved.left_out)),
        held,
        made_unattended=mission.worked_alone,
        approval_recorded=True,
    )


async def run_approved(workspace: Workspace, card: int, texts: TextBuffer) -> Ran:
    """Run the command that a person allowed. It runs at most once, even after a restart."""
    command = await _read(workspace, workspace.mission.actions[card].held.request)
    if not workspace.spend(card):
        return Ran(card, "It was interrupted, and is not run a second time.")
    result = await workspace.run(command, approved=(command,))
    output = output_of(result) if isinstance(result, Finished) else result.reason
    return Ran(card, texts.put(output))


def _commit_message(mission: Mission) -> str:
    """Return a message with none of the author's words, since a reviewer can read the log."""
    number = len(mission.checkpoints) + 1
    if mission.repair:
        request = mission.repair.request
        return f"Repair #{request.pull.number}, round {request.round}"
    if isinstance(mission.topic, Item):
        return f"Work on #{mission.topic.number}, checkpoint {number}"
    return f"Checkpoint {number}"


async def _commit_as_merge(workspace: Workspace, merge: BaseMerge, saved: str) -> str:
    """Return the one merge commit that holds the saved files, and make it the worktree's head."""
    mission, git = workspace.mission, workspace.worktree.mirror.git
    if saved == mission.head:
        return saved
    tree = f"{saved}^{{tree}}"
    sha = await merges.commit(git, tree, mission.base, MERGE_MESSAGE, merged=merge.sha)
    await checkpoints.reset(workspace.worktree, sha)
    return sha


def _missing_programs_message(programs: list[str]) -> str:
    names = drafts.named(sorted(set(programs)))
    lack = (
        f"programs {names}, which were" if len(set(programs)) > 1 else f"program {names}, which was"
    )
    return (
        f"Checking needs the {lack} not found. Add the command that installs the project's tools, "
        "such as `uv sync` or `npm ci`, to `issues.fix.setup` in `.github/autoloop.yml`. Whoever "
        "runs autoloop has to install any other program."
    )


async def _summary(workspace: Workspace, checks: Checks) -> str:
    """Return the author's description and the count of met criteria.

    The description is quoted line by line, so that its markup can't hide the diff that follows.
    """
    change, tally = workspace.mission.change, _tally(workspace.mission, checks)
    if change is None:
        return tally
    description = (
        f"{await _read(workspace, change.title)}\n\n{await _read(workspace, change.body or '')}"
    )
    lines = description.strip()[:_SHOWN_OF_A_SUMMARY].splitlines()
    return "\n".join(f"> {line}".rstrip() for line in lines) + f"\n\n{tally}"


def _tally(mission: Mission, checks: Checks) -> str:
    sentences = []
    if checks.results:
        met = sum(result.outcome == "met" for result in checks.results)
        sentences.append(f"Checks show {met} of {len(checks.results)} criteria as met.")
    for outcome, verb in (("met", "Passed"), ("unmet", "Failed"), ("unverified", "Not run")):
        if commands := [each.command for each in checks.commands if each.result.outcome == outcome]:
            sentences.append(f"{verb}: {drafts.named(commands)}.")
    if not sentences:
        sentences.append("No check was run on it.")
    if mission.merge:
        sentences.append(
            f"It merges the base branch at {mission.merge.sha[:7]}, and the diff shows what "
            "differs from git's own merge."
        )
    return " ".join(sentences)


async def _read(workspace: Workspace, words: Words) -> str:
    return await asyncio.to_thread(workspace.context.store.text, words)
