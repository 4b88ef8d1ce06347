"""Runs `autoloop try --review`: one review of each sample, with the task that a delivery gives."""

import asyncio
from collections.abc import Callable, Mapping
from functools import partial
from textwrap import shorten

from bot.admin.trial.process import Trial
from bot.admin.trial.samples import Sample, load_samples
from bot.admin.trial.scoring import Grade, Score, grade, summary
from bot.agents.changes import show_change
from bot.agents.preparation import Preparation
from bot.cli.trial import run_once
from bot.context.context import Context
from bot.errors import Failure
from bot.features.delivery.review_task import LONGEST_DIFF, Proposal, review_task
from bot.settings.operator import OperatorSettings
from bot.terminal import print_text
from bot.workspace.git import Git
from kernel.facts import AttemptEnded, RunFailed
from kernel.state import Thread
from kernel.text import TextBuffer
from pipeline.delivery.facts import Review


def score_reviewer(agent: str, new_home: Callable[[int], OperatorSettings]) -> None:
    """Print each grade as it comes, then the totals.

    Each review gets a home of its own, so that no session, pause or retry reaches the next.
    """
    samples = load_samples()
    print_text(
        f"The agent {agent} reviews {len(samples)} model-labelled pull requests, one at a time. "
        "Each review is paid for as a real one is. Ctrl-C stops it.\n"
    )
    scores = []
    for number, sample in enumerate(samples, 1):
        score, has_failed = asyncio.run(_review(new_home(number), agent, number, sample))
        if has_failed and number == 1:
            raise Failure(score.said)  # A wrong key or program would fail all the others too.
        scores.append(score)
        cost = "" if score.usd is None else f" (${score.usd:.2f})"
        print_text(
            f"{number:2}. {score.grade:<17}  {sample.fault or 'Clean: ' + sample.title}{cost}"
        )
        print_text(f"    {shorten(score.said, 300, placeholder='…')}")
    print_text(f"\n{summary(scores)}")
    print_text("So few samples show only large differences, and a model varies from run to run.")


async def _review(
    operator: OperatorSettings, agent: str, number: int, sample: Sample
) -> tuple[Score, bool]:
    """Return the score, and whether the run failed."""
    prepare = partial(_prepare, number, sample)
    last, facts, read = await run_once(operator, [Trial(agent, review=True)], TextBuffer(), prepare)
    costs = [fact.spent.usd for fact in facts if isinstance(fact, AttemptEnded)]
    usd = None if None in costs else sum(cost or 0 for cost in costs)
    result: Grade = "no verdict"
    if isinstance(last, RunFailed):
        said = read(last.error)
    elif isinstance(last.receipt.report, Review):
        result, finding = grade(sample, last.receipt.report, read)
        said = read(finding.text if finding else last.receipt.conclusion)
    else:
        said = f"It asked a question. {read(last.receipt.conclusion)}"
    return Score(sample=sample, grade=result, said=said, usd=usd), isinstance(last, RunFailed)


async def _prepare(
    number: int, sample: Sample, context: Context, trial: Trial, thread: Thread
) -> Preparation:
    mirror = context.mirrors.named("shop")
    async with mirror.locked() as git:
        base = await _commit(git, "main", "Open the shop", sample.before)
        head = await _commit(git, "change", sample.title, sample.after, parent=base)
    worktree = await context.worktrees.checkout(thread.name, mirror, head)
    proposal = Proposal(
        repository="acme/shop",
        number=number,
        author="contributor",
        title=sample.title,
        body=sample.body,
        branch="change",
        base="main",
        head=head,
    )
    change = await show_change(worktree, base, head, LONGEST_DIFF)
    return review_task(proposal, worktree, change, is_rewrite=thread.runs[0].unreadable is not None)


async def _commit(
    git: Git, branch: str, message: str, files: Mapping[str, str], parent: str | None = None
) -> str:
    """Commit the files. The time is fixed, so that a later turn gets the same commit."""

    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}"

    lines = [
        f"commit refs/heads/{branch}",
        "committer contributor <contributor@example.com> 1700000000 +0000",
        data(message),
        *([f"from {parent}"] if parent else []),
        *(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items()),
    ]
    await git.data("fast-import", "--quiet", "--force", stdin="\n".join([*lines, ""]).encode())
    return await git.text("rev-parse", f"refs/heads/{branch}")
