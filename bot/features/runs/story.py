"""The sentences in which `autoloop why` reports the kernel's facts.

None means that the fact is not the kernel's, and an empty string that it is not worth a line.
"""

from bot.features.runs.views import answer_text
from bot.timestamps import iso
from kernel import facts, operator, spending
from kernel.records import Fact
from kernel.state import Question
from kernel.text import Read


def narrate(fact: Fact, read: Read) -> str | None:
    if isinstance(fact, facts.RunFact):
        return _run(fact, read)
    if isinstance(fact, facts.ThreadFact):
        return _thread(fact, read)
    match fact:
        case facts.CardOpened(card=card):
            verb = "asks" if isinstance(card.content, Question) else "says"
            return f"Q{card.number} {verb}: {read(card.content.title)}"
        case facts.CardAnswered(card=card, answer=answer):
            return f"{answer.by} answered Q{card.number}: {answer_text(answer, read)}"
        case facts.CardResolved(card=card, reason=reason, by=by):
            return f"{by} closed Q{card.number}: {read(reason)}"
        case facts.AnswerRefused(by=by, problem=problem):
            return f"An answer by {by} was refused. {problem}"
        case spending.SpendingCounted():
            return ""
        case facts.HopLimitMet(hops=hops):
            return f"Nothing started: this is hop {hops} of a chain of events."
        case facts.EffectAbandoned(effect=effect, error=error):
            return f"Gave up on {effect}: {error}"
        case operator.Paused(reason=reason):
            return f"{fact.sentence} {read(reason or '')}".strip()
        case operator.Restored(backed_up_at=backed_up_at):
            return f"The backup of {iso(backed_up_at)} was restored."
        case operator.Resumed(scope=scope, by=by):
            return f"{by} resumed {scope}."
        case _:
            return None


def _run(fact: facts.RunFact, read: Read) -> str:
    run = f"R{fact.run}"
    match fact:
        case facts.RunQueued(job=job):
            return f"{run} was queued: {job.rule or job.task.replace('_', '-')}, for {job.agent}."
        case facts.RunHeld(hold=hold) if hold:
            until = f" Until {iso(hold.until)}." if hold.until else ""
            return f"{run} waits. {hold.reason}{until}"
        case facts.RunStarted(attempt=attempt):
            return f"{run} started." if attempt == 1 else f"{run} started attempt {attempt}."
        case facts.RunFinished(receipt=receipt, spent=spent):
            cost = "" if spent.usd is None else f" (${spent.usd:.2f})"
            return f"{run} finished{cost}: {read(receipt.conclusion)}"
        case facts.RunFailed(error=error):
            return f"{run} failed: {read(error)}"
        case facts.RewriteAsked(problem=problem):
            return f"{run} was asked to write its receipt again. {read(problem)}"
        case facts.SessionLost():
            return f"The session of {run} is gone, so it starts a new one."
        case facts.HostsRefused(message=message):
            return f"{run}: {read(message)}"
        case facts.RunCancelled(reason=reason):
            return f"{run} was cancelled. {reason}"
        case _:
            return ""


def _thread(fact: facts.ThreadFact, read: Read) -> str:
    match fact:
        case facts.DecidedAlone(answer=answer):
            asked = read(answer.question.title)
            return f"Decided without asking (unattended mode): {asked} {answer_text(answer, read)}"
        case facts.ThreadRetried(by=by):
            return f"{by} asked to try again."
        case facts.ThreadMoved(by=by):
            return f"{by} chose to start afresh on another machine."
        case facts.TimerSet(timer=timer):
            return f"The timer {timer.key} was set for {iso(timer.at)}."
        case facts.TimerEnded(key=key, how=how):
            return f"The timer {key} {'fired' if how == 'fired' else 'was cancelled'}."
        case _:
            return ""
