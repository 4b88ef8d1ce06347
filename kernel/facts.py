"""The facts that the kernel records about runs, threads, timers, cards and effects."""

from typing import Literal

from kernel.receipts import Receipt
from kernel.records import Fact, Record, Topic
from kernel.state import Answer, Card, Hold, Job, Session, Timer
from kernel.text import Words


class Spent(Record, tag="spent"):
    """What one attempt cost. None means that the amount is unknown, and does not mean zero."""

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
    """An event, an answer, a timer or a changed job was added to a run that has not started."""

    job: Job
    hops: int
    event: int | None = None
    answer: Answer | None = None
    timer: Timer | None = None


class RunHeld(RunFact, tag="run.held"):
    hold: Hold | None
    """None lifts the hold, so that the run waits only for a free slot."""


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
    """Whether it counts towards the thread's failures. A fault in the agent's set-up does not."""
    session: Session | None = None
    """The session that the next attempt resumes, if the error was temporary."""
    machine: str | None = None


class RewriteAsked(AttemptEnded, tag="run.rewrite_asked"):
    """The receipt could not be read, so the next attempt asks the agent to write it again."""

    problem: Words
    session: Session
    machine: str | None = None
    fallback: Receipt | None = None


class SessionLost(AttemptEnded, tag="run.session_lost"):
    """The agent could not resume its session, so the next attempt starts a new one."""


class HostsRefused(RunFact, tag="run.hosts_refused"):
    """The sandbox refused the agent some connections during one attempt."""

    message: Words


class RunCancelled(RunFact, tag="run.cancelled"):
    reason: str


class ThreadRetried(ThreadFact, tag="thread.retried"):
    by: str


class ThreadMoved(ThreadFact, tag="thread.moved"):
    """The thread gave up its worktree and session, so that it can run on another machine."""

    by: str


class ThreadClosed(ThreadFact, tag="thread.closed"):
    pass


class DecidedAlone(ThreadFact, tag="thread.decided_alone"):
    """In unattended mode, a question got its recommended answer and no person was asked."""

    answer: Answer


class HopLimitMet(Fact, tag="hops.limit_met"):
    """No run was queued, because the chain of events that led here is too long."""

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
    """Where the answer was given, so that it can be acknowledged in the same place."""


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
