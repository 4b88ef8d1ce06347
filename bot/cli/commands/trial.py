"""`autoloop try` has an agent ask a question and exit, and then resumes it with the answer.

With `--review` it scores a reviewer instead, which `bot.cli.review_trial` does.
"""

from __future__ import annotations

import re
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from bot.errors import Failure
from bot.terminal import print_text

if TYPE_CHECKING:
    from bot.cli.trial import TrialTurn
    from bot.settings.operator import OperatorSettings
    from kernel.cards import AnswerCard
    from kernel.state import Card
    from kernel.text import Read, TextBuffer

app = typer.Typer()


@app.command("try")
def try_agent(
    agent: Annotated[str | None, typer.Option(help="Default: the first in rules.json.")] = None,
    review: Annotated[
        bool, typer.Option("--review", help="Score a reviewer on sample pull requests instead.")
    ] = False,
) -> None:
    """Have an agent ask a question, exit, and go on with your answer, in a scratch home."""
    import asyncio
    from dataclasses import replace
    from pathlib import Path

    from bot.admin.logs import only_errors_logged
    from bot.admin.trial.scratch import SCRIPTED, configured_agent, scratch_home
    from bot.cli.review_trial import score_reviewer
    from bot.sandbox.commands import sandbox_problem
    from bot.settings.operator import load_operator
    from bot.workspace.removal import scratch_folder

    operator = load_operator()
    configured = configured_agent(operator, agent, preferred="reviewer" if review else None)
    if review and not configured:
        raise Failure("rules.json has no agent, so there is no reviewer to score. Add one first.")
    problem = asyncio.run(sandbox_problem(operator))
    if problem and configured:
        command = "autoloop try --review" if review else "autoloop try"
        raise Failure(f"{problem}\nTo try it that way: AUTOLOOP_SANDBOX=none {command}")
    if not configured:
        print_text("rules.json has no agent, so a script stands in for one. It calls no model.")
    if problem:
        print_text(f"The script needs no sandbox, but a real agent will. {problem}")
        operator = replace(operator, sandbox="none")
    with only_errors_logged(), scratch_folder("autoloop-try-") as folder:

        def new_home(number: int) -> OperatorSettings:
            home = Path(folder).resolve() / str(number)
            home.mkdir(mode=0o700)
            return scratch_home(operator, home, configured)

        name = configured[0] if configured else SCRIPTED
        if review:
            score_reviewer(name, new_home)
        else:
            _one_round(new_home(1), name)


def _one_round(operator: OperatorSettings, agent: str) -> None:
    import asyncio

    from bot.admin.trial.process import Trial
    from bot.cli.trial import output_of, take_turn
    from kernel.text import TextBuffer

    texts = TextBuffer()
    where = "with no sandbox" if operator.sandbox == "none" else "in the sandbox"
    print_text(f"1. Starting the agent {agent} {where}, and asking it to put a question to you.")
    asked = asyncio.run(take_turn(operator, [Trial(agent)], texts))
    _report(asked)
    if not asked.questions:
        print_text(f"\n{output_of(operator, asked)}\n")
        raise Failure("Its receipt held no question that could be read. Its output ends as above.")

    print_text("\n2. It has exited. While a question waits, nothing runs.")
    answers = [_ask(card, asked.read, texts) for card in asked.questions]

    print_text("\n3. Going on with your answer.")
    resumed = asyncio.run(take_turn(operator, answers, texts))
    _report(resumed)
    if resumed.questions:
        raise Failure("It asked again, so it may not have read `answers` in its data file.")
    if asked.finished.session is None:
        print_text("\nIt works. This kind of agent has no session: its data file had the answer.")
    elif resumed.finished.session == asked.finished.session:
        print_text("\nIt works. The answer resumed the same session.")
    else:
        raise Failure("It got the answer, but in a new session: the first could not be resumed.")


def _report(ended: TrialTurn) -> None:
    usd = ended.finished.spent.usd
    cost = "" if usd is None else f" (${usd:.2f})"
    print_text(f"   It says: {ended.read(ended.finished.receipt.conclusion)}{cost}")


def _ask(card: Card, read: Read, texts: TextBuffer) -> AnswerCard:
    from bot.approval_text import reader_for
    from kernel.cards import AnswerCard
    from kernel.state import Question

    question = card.content
    assert isinstance(question, Question)
    read = reader_for(question, read)
    print_text(f"\n   Q{card.number}: {read(question.title)}")
    for number, option in enumerate(question.options, 1):
        print_text(f"   {number}. {read(option)}")
    usual = str(question.recommend + 1)
    while True:
        print(f"   Your answer, as a number or in words [{usual}]: ", end="", flush=True)
        typed = (sys.stdin.readline().strip() if sys.stdin else "") or usual
        if not (sys.stdin and sys.stdin.isatty()):
            print_text(typed)
        if not re.fullmatch("[0-9]{1,2}", typed):
            return AnswerCard(card.number, "you", text=texts.put(typed))
        if 1 <= int(typed) <= len(question.options):
            return AnswerCard(card.number, "you", int(typed) - 1)
        print_text(f"   There is no option {typed}.")
