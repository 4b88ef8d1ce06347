"""Applies the kernel's facts to the kernel's half of a stream's state."""

from dataclasses import replace
from typing import TypeVar

from kernel import facts
from kernel.records import Fact
from kernel.state import KernelState, Notice, Run, Thread

REMEMBERED_ANSWERS = 50

_Key = TypeVar("_Key")
_Value = TypeVar("_Value")


def evolve_kernel_state(state: KernelState, fact: Fact) -> KernelState:
    match fact:
        case facts.CardOpened(card=card):
            if isinstance(card.content, Notice) and card.content.fyi:
                return state
            return replace(state, cards={**state.cards, card.number: card})
        case facts.CardAnswered(card=card) | facts.CardResolved(card=card):
            return replace(state, cards=_without(state.cards, card.number))
        case facts.ThreadClosed(thread=name):
            return replace(state, threads=_without(state.threads, name))
        case facts.RunQueued(thread=name, topic=topic, job=job, hops=hops):
            thread = state.threads.get(name) or Thread(name, topic, job, hops)
            runs = (*thread.runs, Run(fact.run, job, hops))
            thread = replace(thread, topic=topic, job=job, hops=hops, runs=runs)
        case facts.ThreadFact(thread=name):
            thread = _evolve_thread(state.threads[name], fact)
        case _:
            return state
    return replace(state, threads={**state.threads, thread.name: thread})


def _evolve_thread(thread: Thread, fact: facts.ThreadFact) -> Thread:
    is_first_run = isinstance(fact, facts.RunFact) and fact.run == thread.runs[0].number
    if isinstance(fact, facts.RunFact):
        runs = (_evolve_run(run, fact) if run.number == fact.run else run for run in thread.runs)
        thread = replace(thread, runs=tuple(run for run in runs if run))
    match fact:
        case facts.RunJoined(job=job, hops=hops, answer=answer):
            decided = (*thread.decided, answer) if answer else thread.decided
            hops = max(thread.hops, hops)
            return replace(thread, job=job, hops=hops, decided=decided[-REMEMBERED_ANSWERS:])
        case facts.RunFinished(session=session, machine=machine):
            return replace(thread, session=session, machine=machine, failures=0, last_error=None)
        case facts.RunFailed(error=error, counted=counted):
            if fact.session:
                thread = replace(thread, session=fact.session, machine=fact.machine)
            return replace(thread, failures=thread.failures + counted, last_error=error)
        case facts.RewriteAsked(session=session, machine=machine):
            return replace(thread, session=session, machine=machine)
        case facts.ThreadMoved():
            return replace(thread, session=None, machine=None)
        case facts.SessionLost():
            return replace(thread, session=None)
        case facts.RunCancelled() if is_first_run:
            return replace(thread, session=None, failures=0, last_error=None)
        case facts.ThreadRetried():
            return replace(thread, failures=0)
        case facts.TimerSet(timer=timer):
            return replace(thread, timers={**thread.timers, timer.key: timer})
        case facts.TimerEnded(key=key):
            return replace(thread, timers=_without(thread.timers, key))
        case _:
            return thread


def _evolve_run(run: Run, fact: facts.RunFact) -> Run | None:
    """Return the run after the fact, or None if the run is over."""
    match fact:
        case facts.RunJoined(job=job, hops=hops, answer=answer, timer=timer):
            return replace(
                run,
                job=job,
                hops=max(run.hops, hops),
                answers=(*run.answers, answer) if answer else run.answers,
                timers=(*run.timers, timer) if timer else run.timers,
                interrupted=run.interrupted and job == run.job,
            )
        case facts.RunHeld(hold=hold):
            return replace(run, hold=hold)
        case facts.RunStarted(attempt=attempt):
            return replace(run, attempt=attempt, active=True, hold=None)
        case facts.RewriteAsked(problem=problem, fallback=fallback):
            run = replace(run, active=False, rewrites=run.rewrites + 1, unreadable=problem)
            return replace(run, fallback=run.fallback or fallback, interrupted=False)
        case facts.RunFailed() | facts.SessionLost():
            interrupted = isinstance(fact, facts.RunFailed) and fact.session is not None
            run = replace(run, interrupted=interrupted)
            return replace(run, active=False, rewrites=0, unreadable=None, fallback=None)
        case facts.RunFinished() | facts.RunCancelled():
            return None
        case _:
            return run


def _without(items: dict[_Key, _Value], removed: _Key) -> dict[_Key, _Value]:
    return {key: value for key, value in items.items() if key != removed}
