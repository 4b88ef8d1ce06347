"""Makes a checkpoint and runs the criteria's checks on it. An agent's claim never counts."""

import asyncio

from bot.features.missions.checking import SHOWN_IN_A_QUESTION, Checks, output_of
from bot.features.missions.hidden_effects import warnings_about
from bot.features.missions.workspace import Workspace
from bot.features.pull_requests import drafts
from bot.sandbox.commands import Finished
from kernel.text import TextBuffer, Words
from pipeline.mission.state import Checked, Verification
from pipeline.mission.steps import Ran, Verified
from pipeline.places import Item

_SHOWN_OF_A_SUMMARY = 1500


async def verify(workspace: Workspace, texts: TextBuffer) -> Verified:
    """Commit the worktree, run the checks, look for secrets, and build the preview to approve."""
    mission, worktree = workspace.mission, workspace.worktree
    # The message holds none of the author's words, since a cross-check can read the log.
    number = len(mission.checkpoints) + 1
    if isinstance(mission.topic, Item):
        message = f"Work on #{mission.topic.number}, checkpoint {number}"
    else:
        message = f"Checkpoint {number}"
    saved = await drafts.save(worktree, message)
    checks = Checks(workspace, texts)
    await checks.run()
    results = tuple(checks.results)
    held = () if mission.unattended else await checks.to_ask_about()
    if checks.missing_programs:
        # The change may have added the program to the project's packages.
        workspace.forget_set_up()

    leak = None
    preview = await drafts.preview(worktree.mirror, mission.base, saved.sha)
    if isinstance(mission.topic, Item):
        leak = await drafts.leak_in(workspace.context, worktree.mirror, mission.base, saved.sha)
    if warnings := await warnings_about(mission, worktree.mirror, saved.sha):
        preview = drafts.Preview(steers=True, markdown="\n\n".join([*warnings, preview.markdown]))
    summary = await _summary(workspace, results)
    if isinstance(mission.topic, Item) and len(summary + preview.markdown) > SHOWN_IN_A_QUESTION:
        summary += " The diff is long: the mission's comment on the issue shows more of it."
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
    )
    return Verified(
        verification,
        tuple(map(texts.put, saved.left_out)),
        held,
        made_unattended=mission.worked_alone,
    )


async def run_approved(workspace: Workspace, card: int, texts: TextBuffer) -> Ran:
    """Run the command that a person allowed. It runs at most once, even after a restart."""
    command = await _read(workspace, workspace.mission.actions[card].held.request)
    if not workspace.spend(card):
        return Ran(card, "It was interrupted, and is not run a second time.")
    result = await workspace.run(command, approved=(command,))
    output = output_of(result) if isinstance(result, Finished) else result.reason
    return Ran(card, texts.put(output))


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


async def _summary(workspace: Workspace, results: tuple[Checked, ...]) -> str:
    """Return the author's description and the count of met criteria.

    The description is quoted line by line, so that its markup can't hide the diff that follows.
    """
    change, met = workspace.mission.change, sum(result.outcome == "met" for result in results)
    tally = f"Checks show {met} of {len(results)} criteria as met."
    if change is None:
        return tally
    description = (
        f"{await _read(workspace, change.title)}\n\n{await _read(workspace, change.body or '')}"
    )
    lines = description.strip()[:_SHOWN_OF_A_SUMMARY].splitlines()
    return "\n".join(f"> {line}".rstrip() for line in lines) + f"\n\n{tally}"


async def _read(workspace: Workspace, words: Words) -> str:
    return await asyncio.to_thread(workspace.context.store.text, words)
