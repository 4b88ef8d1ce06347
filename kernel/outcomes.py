"""What follows when an agent exits: its receipt is taken, rewritten, or the run has failed."""

from dataclasses import field, replace
from typing import Any, Literal

from kernel import cards, facts, operator, retries, threads, timers
from kernel.receipts import Receipt, Unreadable
from kernel.records import Input, Record
from kernel.state import Answer, Hold, Notice, Question, Run, Session, Thread, Timer
from kernel.text import Words
from kernel.turn import Turn

REWRITES = 2
ALONE = "autoloop (unattended mode)"


class Trouble(Record, tag="run.trouble"):
    kind: Literal["failed", "credentials", "setup", "session_gone", "machine_gone"]
    cause: Words


class RunEnded(Input, tag="run.ended"):
    run: int
    attempt: int
    result: Receipt | Unreadable | Trouble
    session: Session | None = None
    """None if the agent can't be resumed."""
    spent: facts.Spent = facts.Spent()
    resolvable: dict[int, str] = field(default_factory=dict)
    """The cards that the agent was shown as open, each with its stream."""
    machine: str | None = None


def end_run(turn: Turn[Any], ended: RunEnded) -> None:
    found = turn.desk.find_run(ended.run)
    if not found or not found[1].active or found[1].attempt != ended.attempt:
        return
    thread, run = found
    turn.hops = run.hops
    attempt = (thread.name, run.number, run.attempt, ended.spent)
    match ended.result:
        case Trouble(kind="session_gone") if thread.session:
            turn.record(thread.topic, facts.SessionLost(*attempt))
        case Trouble(kind="machine_gone", cause=cause):
            turn.record(thread.topic, facts.RunFailed(*attempt, cause, counted=False))
        case Trouble(kind="credentials" | "setup", cause=cause):
            failed = facts.RunFailed(*attempt, cause, counted=False)
            turn.record(thread.topic, failed)
            turn.send(operator.STREAM, operator.AgentUnusable(run.job.agent, cause))
        case Trouble(cause=cause):
            _fail(turn, thread, run, ended, cause)
        case Unreadable(problem=problem) if ended.session and run.rewrites < REWRITES:
            asked = facts.RewriteAsked(*attempt, problem, ended.session, ended.machine)
            turn.record(thread.topic, asked)
        case Unreadable(problem=problem) if run.job.needs_report:
            _fail(turn, thread, run, ended, problem)
        case Unreadable(fallback=receipt):
            text = f"Its first line stands. `autoloop runs R{run.number}` shows the output."
            notice = Notice(f"The receipt of R{run.number} could not be read", text)
            _take(turn, thread, run, ended, replace(receipt, notices=(notice, *receipt.notices)))
        case Receipt() as receipt:
            _take(turn, thread, run, ended, receipt)


def _take(turn: Turn[Any], thread: Thread, run: Run, ended: RunEnded, receipt: Receipt) -> None:
    for notice in receipt.notices:
        cards.open_card(turn, thread.topic, notice, thread=thread.name)
    if receipt.outcome == "failed":
        _fail(turn, thread, run, ended, receipt.conclusion)
        return
    if run.job.needs_report and receipt.report is None and not receipt.asks:
        _fail(turn, thread, run, ended, f"The receipt has no result for the {run.job.task}.")
        return
    attempt = (thread.name, run.number, run.attempt, ended.spent)
    done = facts.RunFinished(*attempt, run.job, receipt, ended.session, ended.machine)
    turn.record(thread.topic, done)
    threads.let_next_run_go(turn, thread.name)
    for number, reason in receipt.resolves.items():
        if stream := ended.resolvable.get(number):
            turn.send(stream, cards.ResolveCard(number, reason, f"R{run.number}"))
    for question in receipt.asks:
        _ask(turn, thread, question, alone=run.job.unattended and not question.approval)
    for later in receipt.later:
        if isinstance(later, Timer):
            timers.set_timer(turn, thread, later)
        else:
            timers.cancel_timer(turn, thread, later)


def _ask(turn: Turn[Any], thread: Thread, question: Question, alone: bool) -> None:
    if alone:
        answer = Answer(None, question, question.recommend, None, ALONE, turn.now)
        turn.record(thread.topic, facts.DecidedAlone(thread.name, answer))
        threads.resume(turn, thread.name, answer=answer)
    else:
        cards.open_card(turn, thread.topic, question, thread=thread.name)


def _fail(turn: Turn[Any], thread: Thread, run: Run, ended: RunEnded, error: Words) -> None:
    turn.record(
        thread.topic, facts.RunFailed(thread.name, run.number, run.attempt, ended.spent, error)
    )
    failures = thread.failures + 1
    title = f"{thread.topic.title}: R{run.number} has failed {failures} times in a row"
    if failures >= retries.FAILURES_TO_STOP:
        hold = Hold("stopped", f"It failed {failures} times, and waits for a person.")
        question = Question(title, error, ("Try again", "Give it up"))
        cards.open_card(turn, thread.topic, question, thread=thread.name, purpose=threads.Stopped())
    else:
        hold = Hold(
            "retry", "It failed, and will be retried.", turn.now + retries.run_delay(failures)
        )
        if failures == retries.FAILURES_TO_WARN:
            notice = Notice(title, error, key="failing", alarm=True)
            cards.open_card(turn, thread.topic, notice, thread=thread.name)
    turn.record(thread.topic, facts.RunHeld(thread.name, run.number, hold))
