"""The decision loop: an input and a stream's state go in, and facts and effects come out.

A stream is a log of facts with the state that they add up to, and a process is the code for one
kind of stream. Deciding one input is a turn. The kernel handles its own inputs, such as the end of
a run or the answer to a card, and gives any other to the process's `decide`. Each fact that is
recorded is then shown to the process's `react` and to the followers, which may record more.
Whenever `react` has caught up, the process's `end_turn` is called, if it has one. Last, threads
with nothing left to wait for are closed.

The caller stores the turn in one transaction, and then does its effects. The result of each effect
is the input of a later turn.
"""

from collections.abc import Callable, Sequence
from typing import Any

from kernel import budgets, cards, outcomes, retries, spending, threads, timers
from kernel.facts import CardAnswered
from kernel.records import Fact, Input
from kernel.state import KernelState, State
from kernel.turn import EndOfTurnHook, Process, ProcessState, Turn, TurnContext

Follower = Callable[[Turn[Any], Fact], None]
"""A function that is shown every fact of every stream, for instance to post cards somewhere."""


def initial_state(process: Process[ProcessState]) -> State:
    return State(KernelState(), process.initial)


def decide(
    process: Process[ProcessState],
    state: State,
    input: Input,
    context: TurnContext,
    followers: Sequence[Follower] = (),
) -> Turn[ProcessState]:
    """Decide one input, and return the turn with its facts, effects and messages."""
    turn = Turn(process, state, context)
    _handle(process, turn, input)
    followed = 0
    while followed < len(turn.entries):
        fact = turn.entries[followed].fact
        followed += 1
        if isinstance(fact, CardAnswered):
            threads.take_answer(turn, fact.card, fact.answer)
        process.react(turn, fact)
        if followed == len(turn.entries) and isinstance(process, EndOfTurnHook):
            process.end_turn(turn)
        for follow in followers:
            follow(turn, fact)
        if followed == len(turn.entries):
            threads.close_idle(turn)
    return turn


def _handle(process: Process[ProcessState], turn: Turn[ProcessState], input: Input) -> None:
    match input:
        case budgets.Offer():
            budgets.admit(turn, input)
        case outcomes.RunEnded():
            outcomes.end_run(turn, input)
        case spending.CountSpending():
            spending.count(turn, input)
        case retries.EffectFailed(effect=threads.RunAgent(run=run)):
            outcomes.end_broken_run(turn, run, input)
        case retries.EffectFailed():
            if not retries.try_again(turn, input):
                process.decide(turn, input)
        case threads.StopRun() | threads.RetryRun():
            threads.stop_or_retry(turn, input)
        case cards.AnswerCard():
            cards.answer(turn, input)
        case cards.ResolveCard():
            cards.dismiss(turn, input)
        case timers.TimerDue():
            if timer := timers.fire(turn, input):
                threads.resume(turn, input.thread, timer=timer)
        case _:
            process.decide(turn, input)
