"""Queues, resumes, stops and closes threads.

A thread has at most two runs: the first is active or next to start, and the second waits behind it.
New events, answers and timers join the run that has not started. A thread is closed when it has no
run, question or timer left, unless its job says to keep it.
"""

from typing import Any

from kernel import cards, facts, machines, operator, timers
from kernel.events import HOP_LIMIT
from kernel.records import Effect, Input, Record, Topic
from kernel.state import Answer, Card, Hold, Job, Notice, Run, Thread, Timer
from kernel.turn import Turn

FAILING = "run is failing"
"""The key of the notice about a failing run. An agent's keys have no spaces, so none collides."""


class RunAgent(Effect, tag="run.agent"):
    """Start the agent for the run at the front of the thread's queue.

    `on` names the machine that must do it, if any.
    """

    attempts = 1  # A failed run is retried by its thread.
    queues = False  # The scheduler has already given it a slot.

    thread: Thread
    on: str | None = None

    @property
    def machine(self) -> str | None:
        return self.on

    @property
    def run(self) -> Run:
        return self.thread.runs[0]

    @property
    def key(self) -> str:
        return f"run/{self.run.number}"

    @property
    def lane(self) -> str:
        return f"thread/{self.thread.name}"


class TidyThread(Effect, tag="thread.tidy"):
    """Remove the worktree and the session files of a thread that is over."""

    # This is never retried, because by then a new thread may have the same name. Files that it
    # leaves behind are removed by a later sweep.
    attempts = 1

    thread: Thread

    @property
    def key(self) -> str:
        return f"thread/{self.thread.name}"

    @property
    def machine(self) -> str | None:
        return self.thread.machine


class StopRun(Input, tag="run.stop"):
    run: int
    by: str


class RetryRun(Input, tag="run.retry"):
    run: int
    by: str


class RunStopped(Record, tag="thread.stopped"):
    """The purpose of the card that asks what to do after too many failures."""


def queue(
    turn: Turn[Any], name: str, topic: Topic, job: Job, event: int | None = None
) -> int | None:
    """Ask for a run and return its number. Past the hop limit, open a notice and return None."""
    if turn.hops > HOP_LIMIT:
        turn.record(topic, facts.HopLimitMet(turn.hops))
        text = f"Each of the last {turn.hops} events came from the one before, so nothing starts."
        notice = Notice(f"{topic.title}: a loop was cut short", text, key="hops", alarm=True)
        cards.open_card(turn, topic, notice)
        return None
    run = _waiting_run(turn, name, topic, job, turn.hops)
    if event is not None or run.job != job or run.hops < turn.hops:
        turn.record(
            topic,
            facts.RunJoined(thread=name, run=run.number, job=job, hops=turn.hops, event=event),
        )
    if run.job != job and run.hold and run.hold.kind in ("budget", "pause", "machine"):
        # The hold was for the earlier job, and may not apply to this one.
        turn.record(topic, facts.RunHeld(name, run.number, None))
    return run.number


def resume(
    turn: Turn[Any], name: str, *, answer: Answer | None = None, timer: Timer | None = None
) -> None:
    """Queue the thread's job again with an answer or a timer. Its hop count stays the same."""
    thread = turn.desk.threads[name]
    run = _waiting_run(turn, name, thread.topic, thread.job, thread.hops)
    joined = facts.RunJoined(
        thread=name, run=run.number, job=run.job, hops=thread.hops, answer=answer, timer=timer
    )
    turn.record(thread.topic, joined)


def _waiting_run(turn: Turn[Any], name: str, topic: Topic, job: Job, hops: int) -> Run:
    """Return the run that has not started, and queue one if there is none.

    A run that only rewrites its receipt counts as started, since it reads no new events.
    """
    runs = thread.runs if (thread := turn.desk.threads.get(name)) else ()
    if not runs or runs[-1].active or runs[-1].unreadable:
        number = turn.number_run()
        turn.record(
            topic, facts.RunQueued(thread=name, run=number, topic=topic, job=job, hops=hops)
        )
        if runs:
            hold = Hold("thread", f"It waits for R{runs[0].number} in the same thread.")
            turn.record(topic, facts.RunHeld(name, number, hold))
    return turn.desk.threads[name].runs[-1]


def let_next_run_go(turn: Turn[Any], name: str) -> None:
    """Lift the hold on a run that was waiting for the thread's previous run."""
    thread = turn.desk.threads[name]
    if thread.runs and (hold := thread.runs[0].hold) and hold.kind == "thread":
        turn.record(thread.topic, facts.RunHeld(name, thread.runs[0].number, None))


def take_answer(turn: Turn[Any], card: Card, answer: Answer) -> None:
    """Act on the answer to an agent's question or to one of the kernel's own."""
    if card.thread not in turn.desk.threads:
        return
    if card.purpose is None:
        resume(turn, card.thread, answer=answer)
    elif isinstance(card.purpose, machines.Stranded):
        machines.take_answer(turn, card, card.purpose, answer)
    elif card.purpose == RunStopped() and answer.choice == 0:
        retry(turn, card.thread, answer.by)
    elif card.purpose == RunStopped():
        stop(turn, card.thread, f"{answer.by} gave it up.")


def stop_or_retry(turn: Turn[Any], request: StopRun | RetryRun) -> None:
    if found := turn.desk.find_run(request.run):
        thread, run = found
        if isinstance(request, RetryRun):
            retry(turn, thread.name, request.by)
        else:
            _cancel(turn, thread, run, f"{request.by} stopped it.")
            let_next_run_go(turn, thread.name)


def retry(turn: Turn[Any], name: str, by: str) -> bool:
    """Try the thread's failed run again now. Return whether the thread had a failed run."""
    thread = turn.desk.threads.get(name)
    if not thread or not thread.runs or thread.runs[0].active or thread.last_error is None:
        return False
    turn.record(thread.topic, facts.ThreadRetried(name, by))
    turn.record(thread.topic, facts.RunHeld(name, thread.runs[0].number, None))
    turn.send(operator.STREAM, operator.Resume(operator.agent_scope(thread.runs[0].job.agent), by))
    drop_failure_cards(turn, name, f"{by} tried again.")
    return True


def stop(turn: Turn[Any], name: str, reason: str) -> bool:
    """End a thread with its runs, questions and timers. Return whether the thread existed."""
    thread = turn.desk.threads.get(name)
    if thread is None:
        return False
    cancel_runs(turn, name, reason)
    for card in turn.desk.questions(name):
        cards.resolve(turn, card.number, reason)
    for key in thread.timers:
        timers.cancel_timer(turn, thread, key)
    _close(turn, thread)
    return True


def cancel_runs(turn: Turn[Any], name: str, reason: str) -> None:
    thread = turn.desk.threads[name]
    for run in thread.runs:
        _cancel(turn, thread, run, reason)


def close_idle(turn: Turn[Any]) -> None:
    for thread in turn.desk.threads.values():
        waits = thread.runs or thread.timers or turn.desk.questions(thread.name)
        if not waits and not thread.job.keep:
            _close(turn, thread)


def _cancel(turn: Turn[Any], thread: Thread, run: Run, reason: str) -> None:
    turn.record(thread.topic, facts.RunCancelled(thread.name, run.number, reason))
    if run.active:
        turn.cancel(RunAgent(thread).key)
    if run == thread.runs[0]:
        drop_failure_cards(turn, thread.name, reason)
        machines.drop_question(turn, thread.name, reason)


def drop_failure_cards(turn: Turn[Any], name: str, reason: str) -> None:
    for card in turn.desk.cards.values():
        if card.thread == name and (card.purpose == RunStopped() or card.content.key == FAILING):
            cards.resolve(turn, card.number, reason)


def _close(turn: Turn[Any], thread: Thread) -> None:
    turn.record(thread.topic, facts.ThreadClosed(thread.name))
    turn.order(TidyThread(thread))
