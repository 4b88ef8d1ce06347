"""Runs the agent's turns for `autoloop try`. Each starts a new service, as after a restart."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bot.admin.trial.process import STREAM, Trial
from bot.agents.folders import output_file
from bot.agents.preparation import Preparation
from bot.agents.prompt import Trusted
from bot.app.features import FEATURES
from bot.app.service import Service
from bot.context.context import Context
from bot.context.feature import Feature, Wiring, prepare
from bot.errors import Failure
from bot.settings.operator import OperatorSettings
from bot.store.envelopes import Outcome
from kernel.facts import CardOpened, RunFailed, RunFinished
from kernel.records import Fact, Input
from kernel.state import Card, Question, Thread
from kernel.text import Read, TextBuffer
from kernel.turn import Message

_LAST_OF_THE_OUTPUT = 2000

_TASK = Trusted("""\
This is a trial of how you and autoloop work together, and it needs no work on files. If `answers`
in your input is empty, ask exactly one question: what the next release should be called, with
three names of your own invention as options. Otherwise ask nothing, and conclude by saying what
the release is called.""")


@dataclass(frozen=True)
class TrialTurn:
    finished: RunFinished
    questions: list[Card]
    read: Read


async def take_turn(
    operator: OperatorSettings, inputs: Sequence[Input], texts: TextBuffer
) -> TrialTurn:
    """Submit the inputs, and return the turn that the agent takes on the trial's question."""
    last, facts, read = await run_once(operator, inputs, texts, _prepare_question)
    if isinstance(last, RunFailed):
        raise Failure(read(last.error))
    cards = [fact.card for fact in facts if isinstance(fact, CardOpened)]
    asked = [card for card in cards if isinstance(card.content, Question)]
    return TrialTurn(last, asked, read)


async def _prepare_question(context: Context, trial: Trial, thread: Thread) -> Preparation:
    folder = context.operator.home / "trial"
    folder.mkdir(exist_ok=True)
    return Preparation(folder, _TASK, adjust=lambda agent: replace(agent, access="read"))


async def run_once(
    operator: OperatorSettings,
    inputs: Sequence[Input],
    texts: TextBuffer,
    preparer: Callable[[Context, Trial, Thread], Awaitable[Preparation]],
) -> tuple[RunFinished | RunFailed, list[Fact], Read]:
    """Submit the inputs, and return the first run's end, with all facts and their texts' reader.

    A run that fails is not retried.
    """
    facts: list[Fact] = []
    ending: asyncio.Queue[RunFinished | RunFailed] = asyncio.Queue()

    def watch(outcomes: Sequence[Outcome]) -> None:
        for fact in (fact for outcome in outcomes for fact in outcome.facts):
            facts.append(fact)
            if isinstance(fact, RunFinished | RunFailed):
                ending.put_nowait(fact)

    def wire(context: Context) -> Wiring:
        return Wiring(run_preparers=prepare(Trial, partial(preparer, context)))

    service = Service(operator, features=[*FEATURES, Feature(wire=wire)])
    service.context.inbox.on_commit.append(watch)
    async with service.run(background_tasks=False):
        await service.context.submit(
            (Message(STREAM, input) for input in inputs), "autoloop try", texts
        )
        last = await ending.get()
    return last, facts, service.context.store.text


def output_of(operator: OperatorSettings, ended: TrialTurn) -> str:
    text = output_file(operator.home, ended.finished.run).read_text(errors="replace")
    return text[-_LAST_OF_THE_OUTPUT:].strip()
