"""The kernel's facts."""

from typing import Literal

from kernel.receipts import Receipt
from kernel.records import Fact, Record, Topic
from kernel.state import Answer, Card, Hold, Job, Session, Timer
from kernel.text import Words


class Spent(Record, tag="spent"):
    """What one attempt cost. None is unknown, never zero."""

    tokens_in: int | None = None
    tokens_out: int | None = None
    usd: float | None = None


class ThreadFact(Fact):
    thread: str


class RunFact(ThreadFact):
    run: int


class RunQueued(RunFact, tag="run.queued"):
    topic: Topic
    job: Job
    hops: int


class RunJoined(RunFact, tag="run.joined"):
    """Something arrived for a run that has not started yet."""

    job: Job
    hops: int
    event: int | None = None
    answer: Answer | None = None
    timer: Timer | None = None


class RunHeld(RunFact, tag="run.held"):
    hold: Hold | None
    """None: it waits only for a free slot again."""


class RunStarted(RunFact, tag="run.started"):
    attempt: int
    job: Job


class AttemptEnded(RunFact):
    attempt: int
    spent: Spent


class RunFinished(AttemptEnded, tag="run.finished"):
    job: Job
    receipt: Receipt
    session: Session | None
    machine: str | None = None


class RunFailed(AttemptEnded, tag="run.failed"):
    error: Words
    counted: bool = True
    """False when the fault was the agent's set-up, and not this work."""


class RewriteAsked(AttemptEnded, tag="run.rewrite_asked"):
    problem: Words
    session: Session
    machine: str | None = None
    fallback: Receipt | None = None


class SessionLost(AttemptEnded, tag="run.session_lost"):
    pass


class RunCancelled(RunFact, tag="run.cancelled"):
    reason: str


class ThreadRetried(ThreadFact, tag="thread.retried"):
    by: str


class ThreadMoved(ThreadFact, tag="thread.moved"):
    """Its worktree and session are given up, with the machine that holds them."""

    by: str


class ThreadClosed(ThreadFact, tag="thread.closed"):
    pass


class DecidedAlone(ThreadFact, tag="thread.decided_alone"):
    answer: Answer


class HopLimitMet(Fact, tag="hops.limit_met"):
    hops: int


class TimerSet(ThreadFact, tag="timer.set"):
    timer: Timer


class TimerEnded(ThreadFact, tag="timer.ended"):
    key: str
    how: Literal["fired", "cancelled"]


class CardOpened(Fact, tag="card.opened"):
    card: Card


class CardAnswered(Fact, tag="card.answered"):
    card: Card
    answer: Answer
    via: Record | None = None
    """Where the answer was given, for whoever acknowledges it there."""


class CardResolved(Fact, tag="card.resolved"):
    card: Card
    reason: Words
    by: str


class AnswerRefused(Fact, tag="card.answer_refused"):
    card: int
    by: str
    problem: str
    closed: bool = False
    via: Record | None = None


class EffectAbandoned(Fact, tag="effect.abandoned"):
    effect: str
    error: str
