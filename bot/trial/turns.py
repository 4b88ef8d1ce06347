"""The trial's turns. Each starts a service of its own, as after a restart."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.agents.errands import Preparation
from bot.agents.folders import output_file
from bot.agents.prompt import Trusted
from bot.errors import Failure
from bot.runtime.service import Service
from bot.settings.operator import OperatorSettings
from bot.store.envelopes import Outcome
from bot.trial.process import STREAM, Trial
from kernel.facts import CardOpened, RunFailed, RunFinished
from kernel.records import Fact, Input
from kernel.state import Card, Question, Thread
from kernel.text import Read, Shelf
from kernel.turn import Message

_LAST_OF_THE_OUTPUT = 2000

_TASK = Trusted("""\
This is a trial of how you and autoloop work together, and it needs no work on files. If `answers`
in your input is empty, ask exactly one question: what the next release should be called, with
three names of your own invention as options. Otherwise ask nothing, and conclude by saying what
the release is called.""")


@dataclass(frozen=True)
class Ended:
    finished: RunFinished
    questions: list[Card]
    read: Read


async def take_turn(operator: OperatorSettings, inputs: Sequence[Input], shelf: Shelf) -> Ended:
    """Gives the first run that ends. One that fails is not retried."""
    service, facts = Service(operator), list[Fact]()
    ending: asyncio.Queue[RunFinished | RunFailed] = asyncio.Queue()

    async def errand(trial: Trial, thread: Thread) -> Preparation:
        (folder := operator.home / "trial").mkdir(exist_ok=True)
        return Preparation(folder, _TASK, adjust=lambda given: replace(given, access="read"))

    def watch(outcomes: Sequence[Outcome]) -> None:
        for fact in (fact for outcome in outcomes for fact in outcome.facts):
            facts.append(fact)
            if isinstance(fact, RunFinished | RunFailed):
                ending.put_nowait(fact)

    service.errands[Trial] = errand
    service.inbox.on_commit.append(watch)
    async with service.running(chores=False):
        await service.submit((Message(STREAM, each) for each in inputs), "autoloop try", shelf)
        last = await ending.get()
    if isinstance(last, RunFailed):
        raise Failure(service.store.text(last.error))
    cards = [fact.card for fact in facts if isinstance(fact, CardOpened)]
    asked = [card for card in cards if isinstance(card.content, Question)]
    return Ended(last, asked, service.store.text)


def output_of(operator: OperatorSettings, ended: Ended) -> str:
    text = output_file(operator.home, ended.finished.run).read_text(errors="replace")
    return text[-_LAST_OF_THE_OUTPUT:].strip()
