"""Decides what follows when an agent exits.

A readable receipt finishes the run, and its questions, notices and timers take effect. An
unreadable one is sent back to the agent up to `REWRITES` times, after which the readable part
stands. A failed run is retried after a growing delay, until so many have failed that a person is
asked.
"""

from dataclasses import field, replace
from typing import Any, Literal, assert_never

from kernel import cards, facts, operator, retries, threads, timers
from kernel.receipts import Receipt, Unreadable
from kernel.records import Input, Record, Time
from kernel.state import Answer, Hold, Notice, Question, Run, Session, Thread, Timer
from kernel.text import Words
from kernel.turn import Turn

REWRITES = 2
ALONE = "autoloop (unattended mode)"


class RunError(Record, tag="run.trouble"):
    kind: Literal[
        "failed",
        "hopeless",
        "needless",
        "credentials",
        "setup",
        "session_gone",
        "machine_gone",
        "paused",
        "crashed",
    ]
    """`hopeless` means that no retry can help. `needless` means that a person has removed the
    reason for the work.
    """
    cause: Words
    until: Time | None = None
    """When the vendor's limit that caused a `credentials` error ends, if that is known."""
    temporary: bool = False
    """True if the session is not the cause, so the next attempt resumes it."""


class RunEnded(Input, tag="run.ended"):
    run: int
    attempt: int
    result: Receipt | Unreadable | RunError
    session: Session | None = None
    """The session to resume, or None if the agent can't be resumed."""
    spent: facts.Spent = facts.Spent()
    resolvable: dict[int, str] = field(default_factory=dict)
    """Maps each card that the agent was shown as open, and so may close, to the card's stream."""
    machine: str | None = None
    refused_hosts: Words | None = None
    """What the sandbox refused to connect to, and how to allow it."""


def end_broken_run(turn: Turn[Any], run: Run, failed: retries.EffectFailed) -> None:
    """End a run that failed outside the agent, for instance while its worktree was set up."""
    if failed.expected:
        error = RunError("needless", failed.error)
    else:
        error = RunError("hopeless" if failed.final else "failed", failed.error)
    end_run(turn, RunEnded(run.number, run.attempt, error))


def end_run(turn: Turn[Any], ended: RunEnded) -> None:
    found = turn.desk.find_run(ended.run)
    if found is None:
        return
    thread, run = found
    if not run.active or run.attempt != ended.attempt:
        return
    turn.hops = run.hops
    if ended.refused_hosts:
        turn.record(thread.topic, facts.HostsRefused(thread.name, run.number, ended.refused_hosts))
    match ended.result:
        case RunError(kind="needless", cause=str(reason)):
            threads.stop(turn, thread.name, reason)
        case RunError(kind=kind) if run.unreadable and isinstance(run.fallback, Receipt):
            # Only the rewrite failed, and that is no reason to do the work again.
            session = None if kind == "session_gone" else thread.session
            with_earlier_session = replace(ended, session=session, machine=thread.machine)
            _give_up_rewriting(
                turn, thread, run, with_earlier_session, Unreadable(run.unreadable, run.fallback)
            )
        case RunError(kind="session_gone") if thread.session:
            turn.record(
                thread.topic,
                facts.SessionLost(
                    thread=thread.name, run=run.number, attempt=run.attempt, spent=ended.spent
                ),
            )
        case RunError(kind="machine_gone" | "paused", cause=cause):
            turn.record(thread.topic, _failure(thread, ended, cause, counted=False))
        case RunError(kind="crashed", cause=cause):
            # The next attempt starts at once, but counts against the day's budget.
            turn.record(thread.topic, _failure(thread, ended, cause, counted=False))
            text = (
                "Its agent may be using up the machine's memory. It starts again for as long as "
                f"the day's budget allows. To end it, run `autoloop stop R{run.number}`."
            )
            notice = Notice(f"autoloop keeps being killed during R{run.number}", text, alarm=True)
            operator.tell(turn, notice, once_a_day=f"crashed/{run.number}")
        case RunError(kind="credentials" | "setup", cause=cause, until=until):
            turn.record(thread.topic, _failure(thread, ended, cause, counted=False))
            turn.send(operator.STREAM, operator.AgentUnusable(run.job.agent, cause, until))
        case RunError(cause=cause):
            _fail(turn, thread, run, ended, cause)
        case Unreadable(problem, fallback) if ended.session and run.rewrites < REWRITES:
            asked = facts.RewriteAsked(
                thread=thread.name,
                run=run.number,
                attempt=run.attempt,
                spent=ended.spent,
                problem=problem,
                session=ended.session,
                machine=ended.machine,
                fallback=fallback,
            )
            turn.record(thread.topic, asked)
        case Unreadable() as unreadable:
            _give_up_rewriting(turn, thread, run, ended, unreadable)
        case Receipt() as receipt:
            _take_receipt(turn, thread, run, ended, receipt)
        case _:
            assert_never(ended.result)


def _give_up_rewriting(
    turn: Turn[Any], thread: Thread, run: Run, ended: RunEnded, unreadable: Unreadable
) -> None:
    if run.job.needs_report:
        _fail(turn, thread, run, ended, unreadable.problem)
        return
    receipt = run.fallback if isinstance(run.fallback, Receipt) else unreadable.fallback
    text = f"What could be read stands. `autoloop runs R{run.number}` shows the output."
    notice = Notice(f"The receipt of R{run.number} could not be read", text)
    _take_receipt(turn, thread, run, ended, replace(receipt, notices=(notice, *receipt.notices)))


def _take_receipt(
    turn: Turn[Any], thread: Thread, run: Run, ended: RunEnded, receipt: Receipt
) -> None:
    error = _error_in(receipt, run)
    if not error:
        # Cards are closed first, so that their keys are free for new ones.
        _resolve_cards(turn, run, ended, receipt)
    for notice in receipt.notices:
        cards.open_card(turn, thread.topic, notice, thread=thread.name)
    if error:
        _fail(turn, thread, run, ended, error)
        return
    done = facts.RunFinished(
        thread=thread.name,
        run=run.number,
        attempt=run.attempt,
        spent=ended.spent,
        job=run.job,
        receipt=receipt,
        session=ended.session,
        machine=ended.machine,
    )
    turn.record(thread.topic, done)
    threads.let_next_run_go(turn, thread.name)
    threads.drop_failure_cards(turn, thread.name, f"R{run.number} has worked since.")
    for question in receipt.asks:
        if run.job.unattended and not question.approval:
            decide_alone(turn, thread, question)
        else:
            cards.open_card(turn, thread.topic, question, thread=thread.name)
    for later in receipt.later:
        if isinstance(later, Timer):
            timers.set_timer(turn, thread, later)
        else:
            timers.cancel_timer(turn, thread, later)


def _error_in(receipt: Receipt, run: Run) -> Words | None:
    if receipt.outcome == "failed":
        return receipt.conclusion
    if run.job.needs_report and receipt.report is None and not receipt.asks:
        return f"The receipt has no result for the {run.job.task}."
    return None


def _resolve_cards(turn: Turn[Any], run: Run, ended: RunEnded, receipt: Receipt) -> None:
    for number, reason in receipt.resolves.items():
        request = cards.ResolveCard(card=number, reason=reason, by=f"R{run.number}")
        stream = ended.resolvable.get(number)
        if stream == turn.stream:
            cards.dismiss(turn, request)
        elif stream:
            turn.send(stream, request)


def decide_alone(turn: Turn[Any], thread: Thread, question: Question) -> None:
    """Answer a question with its recommended option, and resume the thread."""
    answer = Answer(
        card=None, question=question, choice=question.recommend, text=None, by=ALONE, at=turn.now
    )
    turn.record(thread.topic, facts.DecidedAlone(thread.name, answer))
    threads.resume(turn, thread.name, answer=answer)


def _failure(thread: Thread, ended: RunEnded, error: Words, *, counted: bool) -> facts.RunFailed:
    temporary = isinstance(ended.result, RunError) and ended.result.temporary
    return facts.RunFailed(
        thread=thread.name,
        run=ended.run,
        attempt=ended.attempt,
        spent=ended.spent,
        error=error,
        counted=counted,
        session=ended.session if temporary else None,
        machine=ended.machine if temporary else None,
    )


def _fail(turn: Turn[Any], thread: Thread, run: Run, ended: RunEnded, error: Words) -> None:
    turn.record(thread.topic, _failure(thread, ended, error, counted=True))
    failures = thread.failures + 1
    hopeless = isinstance(ended.result, RunError) and ended.result.kind == "hopeless"
    how = "in a way that no retry mends" if hopeless else f"{failures} times in a row"
    title = f"{thread.topic.title}: R{run.number} has failed {how}"
    if hopeless or failures >= retries.FAILURES_TO_STOP:
        hold = Hold("stopped", f"It failed {how}, and waits for a person.")
        question = Question(title, error, ("Try again", "Give it up"))
        cards.open_card(
            turn, thread.topic, question, thread=thread.name, purpose=threads.RunStopped()
        )
    else:
        hold = Hold(
            "retry", "It failed, and will be retried.", turn.now + retries.run_delay(failures)
        )
        if failures == retries.FAILURES_TO_WARN:
            notice = Notice(title, error, key=threads.FAILING, alarm=True)
            cards.open_card(turn, thread.topic, notice, thread=thread.name)
    turn.record(thread.topic, facts.RunHeld(thread.name, run.number, hold))
