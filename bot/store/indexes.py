"""Runs, their attempts and cards, indexed across streams."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import BigInteger, Double, Index
from sqlmodel import Field, SQLModel

from bot.store.projection import Logged, Projection, Put
from bot.store.tables import Serial, table_of
from kernel import facts
from kernel.state import Card, Job, Notice, State


class RunRow(SQLModel, table=True):
    __tablename__ = "runs"
    __table_args__ = (
        Index("runs_in_turn", "state", "lane", "priority", "number"),
        Index("runs_by_due", "state", "due"),
        Index("runs_by_state", "state", "number"),
    )

    number: int = Field(primary_key=True, sa_type=Serial)
    stream: str
    thread: str
    subject: str
    title: str
    agent: str
    task: str
    rule: str | None
    group: str | None
    lane: str
    """Runs in one lane compete for the same slots."""
    priority: int
    job: str
    state: str
    """queued, held, active, done, nothing or cancelled."""
    held: str | None
    """The kind of hold."""
    due: float | None = Field(sa_type=Double)
    attempts: int
    last: str | None
    """The latest fact that says how it stands."""
    queued_at: float = Field(sa_type=Double)
    ended_at: float | None = Field(sa_type=Double)
    first_fact: int = Field(sa_type=BigInteger)


class RunEventRow(SQLModel, table=True):
    __tablename__ = "run_events"

    run: int = Field(primary_key=True, sa_type=BigInteger)
    event: int = Field(primary_key=True, sa_type=BigInteger, index=True)


class AttemptRow(SQLModel, table=True):
    __tablename__ = "attempts"

    run: int = Field(primary_key=True, sa_type=BigInteger)
    attempt: int = Field(primary_key=True)
    at: float = Field(sa_type=Double, index=True)
    agent: str
    repo: str | None
    stranger: str | None
    sweep: bool
    ended: bool
    tokens_in: int | None = Field(sa_type=BigInteger)
    tokens_out: int | None = Field(sa_type=BigInteger)
    usd: float | None = Field(sa_type=Double)


class CardRow(SQLModel, table=True):
    __tablename__ = "cards"
    __table_args__ = (Index("cards_by_state", "state", "number"),)

    number: int = Field(primary_key=True, sa_type=Serial)
    stream: str
    subject: str = Field(index=True)
    group: str | None
    kind: str
    """question or notice."""
    state: str
    """open, answered, resolved, or told for a notice that needs nothing."""
    card: str
    closing: str | None
    """The fact that closed it."""
    opened_at: float = Field(sa_type=Double)
    closed_at: float | None = Field(sa_type=Double)
    first_fact: int = Field(sa_type=BigInteger)


RUNS, RUN_EVENTS = table_of(RunRow), table_of(RunEventRow)
ATTEMPTS, CARDS = table_of(AttemptRow), table_of(CardRow)


def _project_run(logged: Logged, state: State) -> Iterator[Put]:
    fact = logged.fact
    if not isinstance(fact, facts.RunFact):
        return
    number = fact.run

    def change(**columns: Any) -> Put:
        return Put(RUNS, {"number": number, **columns}, partial=True)

    match fact:
        case facts.RunQueued():
            yield _queued(logged, fact)
        case facts.RunJoined(job=job, event=event):
            yield change(**_of_job(job))
            if event is not None:
                yield Put(RUN_EVENTS, {"run": fact.run, "event": event})
        case facts.RunHeld(hold=hold):
            held, due = (hold.kind, hold.until) if hold else (None, None)
            yield change(state="held" if hold else "queued", held=held, due=due)
        case facts.RunStarted(attempt=attempt):
            yield change(state="active", held=None, due=None, attempts=attempt)
            yield _started(logged, fact)
        case facts.RunFinished(receipt=receipt):
            yield change(state=receipt.outcome, last=fact, ended_at=logged.at)
        case facts.RunCancelled():
            yield change(state="cancelled", held=None, last=fact, ended_at=logged.at)
        case facts.AttemptEnded():
            yield change(state="queued", last=fact)
    if isinstance(fact, facts.AttemptEnded):
        row = {"run": fact.run, "attempt": fact.attempt, "ended": True, **vars(fact.spent)}
        yield Put(ATTEMPTS, row, partial=True)


def _of_job(job: Job) -> dict[str, Any]:
    return {
        "agent": job.agent,
        "task": job.task,
        "rule": job.rule,
        "group": job.group,
        "lane": f"{job.agent}\n{job.group or ''}",
        "priority": 0 if job.task == "review" else 2 if job.sweep else 1,
        "job": job,
    }


def _queued(logged: Logged, fact: facts.RunQueued) -> Put:
    row = {
        "number": fact.run,
        "stream": logged.stream,
        "thread": fact.thread,
        "subject": logged.subject,
        "title": fact.topic.title,
        "state": "queued",
        "attempts": 0,
        "queued_at": logged.at,
        "first_fact": logged.seq,
    }
    return Put(RUNS, dict.fromkeys(RUNS.c.keys()) | row | _of_job(fact.job))


def _started(logged: Logged, fact: facts.RunStarted) -> Put:
    job = fact.job
    row = {
        "run": fact.run,
        "attempt": fact.attempt,
        "at": logged.at,
        "agent": job.agent,
        "repo": job.repo,
        "stranger": job.stranger,
        "sweep": job.sweep,
        "ended": False,
    }
    return Put(ATTEMPTS, row | vars(facts.Spent()))


def _project_card(logged: Logged, state: State) -> Iterator[Put]:
    match logged.fact:
        case facts.CardOpened(card=card):
            yield _opened(logged, card)
        case facts.CardAnswered(card=card) | facts.CardResolved(card=card) as fact:
            how = "answered" if isinstance(fact, facts.CardAnswered) else "resolved"
            row = {"state": how, "closing": fact, "closed_at": logged.at}
            yield Put(CARDS, {"number": card.number} | row, partial=True)


def _opened(logged: Logged, card: Card) -> Put:
    notice = card.content if isinstance(card.content, Notice) else None
    row = {
        "number": card.number,
        "stream": logged.stream,
        "subject": logged.subject,
        "group": card.group,
        "kind": "notice" if notice else "question",
        "state": "told" if notice and notice.fyi else "open",
        "card": card,
        "opened_at": logged.at,
        "first_fact": logged.seq,
    }
    return Put(CARDS, dict.fromkeys(CARDS.c.keys()) | row)


KERNEL_PROJECTIONS = (
    Projection((RUNS, RUN_EVENTS, ATTEMPTS), _project_run),
    Projection((CARDS,), _project_card),
)
