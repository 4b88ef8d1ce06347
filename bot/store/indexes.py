"""Tables of the runs, their attempts and the cards of all streams, and how facts change them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Double, Index, Integer, String, Table

from bot.store.projection import Logged, Projection, Put
from bot.store.tables import METADATA, Serial
from kernel import facts
from kernel.records import Time
from kernel.spending import SpendingCounted
from kernel.state import Card, Job, Notice, State

RUNS = Table(
    "runs",
    METADATA,
    Column("number", Serial, primary_key=True),
    Column("stream", String, nullable=False),
    Column("thread", String, nullable=False),
    Column("subject", String, nullable=False),
    Column("title", String, nullable=False),
    Column("agent", String, nullable=False),
    Column("task", String, nullable=False),
    Column("rule", String),
    Column("group", String),
    Column("lane", String, nullable=False),
    Column("priority", Integer, nullable=False),
    Column("job", String, nullable=False),
    Column("state", String, nullable=False),
    Column("held", String),
    Column("due", Double),
    Column("attempts", Integer, nullable=False),
    Column("last", String),
    Column("queued_at", Double, nullable=False),
    Column("ended_at", Double),
    Column("first_fact", BigInteger, nullable=False),
    Index("runs_in_turn", "state", "lane", "priority", "number"),
    Index("runs_by_due", "state", "due"),
    Index("runs_by_state", "state", "number"),
)

RUN_EVENTS = Table(
    "run_events",
    METADATA,
    Column("run", BigInteger, primary_key=True),
    Column("event", BigInteger, primary_key=True, index=True),
)

ATTEMPTS = Table(
    "attempts",
    METADATA,
    Column("run", BigInteger, primary_key=True),
    Column("attempt", Integer, primary_key=True),
    Column("at", Double, nullable=False, index=True),
    Column("agent", String, nullable=False),
    Column("repo", String),
    Column("stranger", String),
    Column("sweep", Boolean, nullable=False),
    Column("ended", Boolean, nullable=False),
    Column("tokens_in", BigInteger),
    Column("tokens_out", BigInteger),
    Column("usd", Double),
)

CARDS = Table(
    "cards",
    METADATA,
    Column("number", Serial, primary_key=True),
    Column("stream", String, nullable=False),
    Column("subject", String, nullable=False, index=True),
    Column("group", String),
    # Either "question" or "notice".
    Column("kind", String, nullable=False),
    # One of "open", "answered", "resolved", or "told" for a notice that needs no action.
    Column("state", String, nullable=False),
    Column("card", String, nullable=False),
    # The encoded fact that closed the card.
    Column("closing", String),
    Column("opened_at", Double, nullable=False),
    Column("closed_at", Double),
    Column("first_fact", BigInteger, nullable=False),
    Index("cards_by_state", "state", "number"),
)


@dataclass(frozen=True, kw_only=True)
class StoredRun:
    """A row of `RUNS`."""

    number: int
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
    """One of queued, held, active, done, nothing or cancelled."""
    held: str | None
    """The kind of hold that keeps the run from starting."""
    due: Time | None
    attempts: int
    last: str | None
    """The encoded fact that ended the run or its latest attempt."""
    queued_at: Time
    ended_at: Time | None
    first_fact: int


@dataclass(frozen=True, kw_only=True)
class StoredAttempt:
    """A row of `ATTEMPTS`."""

    run: int
    attempt: int
    at: Time
    agent: str
    repo: str | None
    stranger: str | None
    sweep: bool
    ended: bool
    tokens_in: int | None
    tokens_out: int | None
    usd: float | None


def _project_run(logged: Logged, state: State) -> Iterator[Put]:
    fact = logged.fact
    if isinstance(fact, SpendingCounted):
        yield _spending(fact)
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
        case _:
            pass  # The other facts about a run change no column.
    if isinstance(fact, facts.AttemptEnded):
        yield _spending(fact, ended=True)


def _spending(fact: facts.AttemptEnded | SpendingCounted, **columns: bool) -> Put:
    """Write the amounts that are known. An attempt that lost its machine keeps its last count."""
    known = {name: amount for name, amount in vars(fact.spent).items() if amount is not None}
    row = {"run": fact.run, "attempt": fact.attempt, **known, **columns}
    return Put(ATTEMPTS, row, partial=True)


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
        case _:
            pass  # The other facts neither open nor close a card.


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
