"""A checkpoint, and the criteria's checks on it. autoloop runs them: no agent's word counts."""

import asyncio
from pathlib import Path

from bot.github import publishing
from bot.missions.bench import Bench
from bot.missions.held import hold
from bot.sandbox.commands import Finished
from bot.workspace.checkpoints import reset
from bot.workspace.local import LocalCheckout
from kernel.text import Shelf, Words
from pipeline.guard.policy import Ask
from pipeline.mission.state import Checked, Held, Verification
from pipeline.mission.steps import Ran, Verified
from pipeline.places import Item

SHOWN_IN_A_QUESTION = 7000
_SHOWN_OF_A_SUMMARY = 1500


async def verify(bench: Bench, shelf: Shelf) -> Verified:
    it, worktree = bench.it, bench.worktree
    # The message holds none of the author's words, since a cross-check can read the log.
    subject = f"Work on #{it.topic.number}, c" if isinstance(it.topic, Item) else "C"
    saved = await publishing.save(worktree, f"{subject}heckpoint {len(it.checkpoints) + 1}")
    if saved.left_out:
        await reset(worktree, saved.sha)  # A check must not pass on what is not in the commit.
    results, held = await _run_checks(bench, shelf)
    await reset(worktree, saved.sha)  # What the checks leave behind is not the agent's work.

    leak, preview = None, await publishing.preview(worktree.mirror, it.base, saved.sha)
    if isinstance(it.topic, Item):
        leak = await publishing.leak_in(bench.service, worktree.mirror, it.base, saved.sha)
    else:
        paths = await worktree.mirror.changed_paths(it.base, saved.sha)
        if unseen := await LocalCheckout(Path(it.topic.path), worktree.mirror).ignored(paths):
            warning = f"**`git status` would not show:** {publishing.named(unseen)}"
            preview = publishing.Preview(True, f"{warning}\n\n{preview.markdown}")
    summary = await _summary(bench, results)
    if isinstance(it.topic, Item) and len(summary + preview.markdown) > SHOWN_IN_A_QUESTION:
        summary += " The diff is long: the mission's comment on the issue shows more of it."
    shown = f"{summary}\n\n{preview.markdown}"
    verification = Verification(
        saved.sha, results, shelf.put(shown), preview.steers, shelf.put(leak) if leak else None
    )
    return Verified(verification, tuple(map(shelf.put, saved.left_out)), held)


async def run_approved(bench: Bench, card: int, shelf: Shelf) -> Ran:
    command = await _read(bench, bench.it.actions[card].held.request)
    if not bench.spend(card):
        return Ran(card, "It was interrupted, and is not run a second time.")
    result = await bench.run(command, approved=(command,))
    return Ran(card, shelf.put(_output(result) if isinstance(result, Finished) else result.reason))


async def _run_checks(bench: Bench, shelf: Shelf) -> tuple[tuple[Checked, ...], tuple[Held, ...]]:
    it, results, held = bench.it, [], []
    allowed = it.actions_that_are("allowed", "check").values()
    approved = tuple([await _read(bench, each.request) for each in allowed])
    for criterion in it.criteria or ():
        if criterion.check is None:
            results.append(Checked("unverified"))
            continue
        result = await bench.run(await _read(bench, criterion.check), approved)
        if isinstance(result, Finished):
            output = shelf.put(_output(result))
            results.append(Checked("unmet" if result.exit_code else "met", output))
            continue
        results.append(Checked("unverified", shelf.put(result.reason)))
        if isinstance(result, Ask) and not it.unattended:
            held.append(hold(result, shelf, check=True))
    return tuple(results), tuple(held)


def _output(finished: Finished) -> str:
    return f"Exit code {finished.exit_code}.\n{finished.tail}".strip()


async def _summary(bench: Bench, results: tuple[Checked, ...]) -> str:
    """Quoted line by line, so that the agent's words can't swallow the diff that follows them."""
    change, met = bench.it.change, sum(each.outcome == "met" for each in results)
    tally = f"Checks show {met} of {len(results)} criteria as met."
    if change is None:
        return tally
    said = f"{await _read(bench, change.title)}\n\n{await _read(bench, change.body or '')}"
    lines = said.strip()[:_SHOWN_OF_A_SUMMARY].splitlines()
    return "\n".join(f"> {line}".rstrip() for line in lines) + f"\n\n{tally}"


async def _read(bench: Bench, words: Words) -> str:
    return await asyncio.to_thread(bench.service.store.text, words)
