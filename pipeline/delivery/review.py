"""The step `review`. A review belongs to a diff, and no diff is reviewed twice."""

import re
from collections.abc import Sequence
from dataclasses import replace

from kernel import facts, threads
from kernel.fields import Fields
from kernel.receipts import Receipt
from kernel.records import Record, Time
from kernel.state import Job, KernelState
from kernel.text import TextBuffer
from kernel.turn import Turn
from pipeline.delivery.effects import PostReview
from pipeline.delivery.facts import Finding, Review, ReviewAsked, Reviewed, ReviewKept
from pipeline.delivery.findings import Recalled, ResolveFixed, read_earlier
from pipeline.delivery.observation import BeforeMerge, Reviewer
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import Blocked, Passed, Skipped, Verdict, Waiting, code, count, span
from pipeline.places import Item
from pipeline.settings import DeliverSettings, ReviewSettings

MOST_FINDINGS = 100
_FINDING_KEYS = ("path", "line", "text", "blocking")


class ReviewBrief(Record, tag="review.brief"):
    item: Item
    head: str
    base_sha: str
    diff: str = ""
    settings: ReviewSettings = ReviewSettings()

    def asked(self, thread: str, at: Time) -> ReviewAsked:
        return ReviewAsked(
            number=self.item.number,
            thread=thread,
            diff=self.diff,
            head=self.head,
            base_sha=self.base_sha,
            at=at,
        )


def read_review(
    receipt: Fields, texts: TextBuffer, recalled: Sequence[Recalled] = ()
) -> Review | None:
    """Read the review from an agent's receipt, or raise `Invalid`.

    A blocking finding blocks, whatever the verdict, and so does one among `recalled` that is still
    open. A receipt that asks a question has no verdict yet.
    """
    if "review" not in receipt or receipt.raw("ask"):
        return None
    review = receipt.part("review")
    review.only(("verdict", "findings", "summary", "earlier"))
    verdict = review.word("verdict", ("pass", "block"))
    findings = tuple(_finding(each, texts) for each in review.parts("findings", MOST_FINDINGS))
    blocks = verdict == "block" or any(each.blocking for each in findings)
    summary = review.optional_text("summary", 8000)
    report = Review(
        blocks=blocks,
        findings=findings,
        summary=texts.put(summary) if summary else None,
        earlier=read_earlier(review, recalled, blocks),
    )
    return replace(report, blocks=True) if report.blocking_findings else report


def _finding(fields: Fields, texts: TextBuffer) -> Finding:
    """Read one finding. Unknown keys, such as `severity`, are appended to the finding's text."""
    if "blocking" not in fields:
        # Refuse unknown keys, so that a misspelt `blocking` is not read as "not blocking".
        fields.only(_FINDING_KEYS)
    written = str(fields.raw("line"))
    first_line = re.match(r"\[?(?:L|lines? )?([0-9]{1,9})\b", written, re.I)
    left_over = [name for name in fields.names if name not in _FINDING_KEYS]
    if "line" in fields and not (first_line and written.isdigit()):
        left_over.insert(0, "line")
    notes = "\n".join(f"{name}: {fields.raw(name)}" for name in left_over)[:8000]
    path = fields.optional_text("path", 1000)
    return Finding(
        text=texts.put(fields.text("text", 8000) + (f"\n\n{notes}" if notes else "")),
        blocking=fields.flag("blocking"),
        path=texts.put(path) if path else None,
        line=int(first_line[1]) if first_line else None,
    )


def with_reasons(receipt: Receipt) -> Receipt:
    """Make a blocking review's prose its first finding, if no finding says why it blocks."""
    review = receipt.report
    if not isinstance(review, Review) or not review.blocks or receipt.prose is None:
        return receipt
    if review.blocking_findings:
        return receipt
    findings = (Finding(receipt.prose, blocking=True), *review.findings)
    return replace(receipt, report=replace(review, findings=findings))


def ensure_review(
    turn: Turn[Deliveries], delivery: Delivery, before: BeforeMerge, head: str
) -> None:
    """Start a review of this diff unless it has one, and stop the review of any other diff."""
    reviewer, asked = before.reviewer, delivery.review_asked
    if asked and (reviewer is None or (not reviewer.problem and reviewer.diff != asked.diff)):
        threads.stop(turn, asked.thread, "The review is no longer needed.")
    if reviewer is None or reviewer.problem:
        return
    if any(known and known.diff == reviewer.diff for known in (delivery.reviewed, asked)):
        return
    if reviewer.earlier:
        turn.record(delivery.item, ReviewKept(delivery.number, reviewer.earlier))
    else:
        asked, job = plan_review("review", delivery.item, reviewer, head, before.base_sha, turn.now)
        turn.record(delivery.item, asked)
        stop_other_reviews(turn, delivery.item, asked.thread)
        if asked.thread not in turn.desk.threads:  # `/autoloop review` may have started it.
            threads.queue(turn, asked.thread, delivery.item, job)


def review_threads(turn: Turn[Deliveries], item: Item) -> list[str]:
    """Return the names of the threads that are reviewing the pull request."""
    return [
        name
        for name, thread in turn.desk.threads.items()
        if isinstance(brief := thread.job.brief, ReviewBrief) and brief.item.number == item.number
    ]


def stop_other_reviews(turn: Turn[Deliveries], item: Item, wanted: str) -> None:
    """Stop the pull request's reviews, except `wanted` and the one that its delivery awaits."""
    delivery = turn.own.by_number.get(item.number)
    awaited = delivery.review_asked.thread if delivery and delivery.review_asked else None
    for name in review_threads(turn, item):
        if name not in (wanted, awaited):
            threads.stop(turn, name, "The review is no longer needed.")


def plan_review(
    thread_prefix: str, item: Item, reviewer: Reviewer, head: str, base_sha: str, now: Time
) -> tuple[ReviewAsked, Job]:
    """Return the fact that a review of this diff is asked for, and the job for its agent."""
    brief = ReviewBrief(
        item=item, head=head, base_sha=base_sha, diff=reviewer.diff, settings=reviewer.settings
    )
    asked = brief.asked(f"{thread_prefix}/{item.subject}/{reviewer.diff[:16]}", now)
    return asked, Job(reviewer.agent, "review", brief, item.repo.name, needs_report=True)


def review_of(run: facts.RunFinished, asked: ReviewAsked, now: Time) -> Reviewed | None:
    """Return the review that a finished run reported, if it reported one."""
    if not isinstance(run.receipt.report, Review):
        return None
    return Reviewed(
        number=asked.number,
        diff=asked.diff,
        head=asked.head,
        agent=run.job.agent,
        run=run.run,
        conclusion=run.receipt.conclusion,
        review=run.receipt.report,
        at=now,
    )


def take_review(turn: Turn[Deliveries], delivery: Delivery, run: facts.RunFinished) -> None:
    """Record and post the run's review, unless its agent still waits for an answer."""
    asked = delivery.review_asked
    if asked is None or turn.desk.questions(asked.thread):
        return
    if reviewed := review_of(run, asked, turn.now):
        turn.record(delivery.item, reviewed)
        publish(turn, delivery.item, reviewed, asked.base_sha, asked.thread)


def publish(
    turn: Turn[Deliveries], item: Item, reviewed: Reviewed, base_sha: str, thread: str
) -> None:
    """Post the review, resolve the conversations of what it found fixed, and end its thread."""
    turn.order(PostReview(item, reviewed, base_sha))
    earlier = reviewed.review.earlier
    # Only a blocking finding starts a conversation.
    if fixed := tuple(
        each.id for each in earlier if each.state == "fixed" and each.finding.blocking
    ):
        turn.order(ResolveFixed(item=item, findings=fixed, run=reviewed.run, head=reviewed.head))
    threads.stop(turn, thread, "The review has its verdict.")


def judge_review(
    reviewer: Reviewer | None,
    delivery: Delivery,
    desk: KernelState,
    settings: DeliverSettings,
    now: Time,
) -> Verdict:
    if delivery.request.reverts:
        return Skipped("It only puts back what was there before.")
    if reviewer is None and settings.review is None:
        return Skipped("This repository has switched the review off.")
    if reviewer is None:
        return Skipped("No agent reviews here, since autoloop has none named `reviewer`.")
    if reviewer.problem:
        return Blocked(
            (
                f"{reviewer.problem} Ask whoever runs autoloop to correct that, or a maintainer to "
                "name another agent under `deliver.review` in `.github/autoloop.yml`."
            ),
            on="settings",
        )
    if delivery.reviewed and delivery.reviewed.diff == reviewer.diff:
        return _verdict(delivery.reviewed, delivery, settings.review or ReviewSettings())
    asked = delivery.review_asked
    thread = desk.threads.get(asked.thread) if asked else None
    if asked is None or thread is None:
        return Blocked("The review ended with no verdict. `/autoloop retry` starts it again.")
    limit, run = settings.timeouts.review, thread.runs[0] if thread.runs else None
    if run is None:
        state = f"{code(reviewer.agent)} has asked a question. Answer it as its comment says."
    elif run.hold:
        state = f"R{run.number} is held. {run.hold.reason}"
    else:
        state = f"{code(reviewer.agent)} is reviewing it (R{run.number})."
    if now < asked.at + limit:
        waiting = Waiting(state, again_at=asked.at + limit)
        if run is None:
            return replace(waiting, on="answer")
        return waiting if run.hold else replace(waiting, on="progress")
    return Blocked(
        f"There is no verdict after {span(limit)}, the limit in `deliver.timeouts.review`. {state} "
        "Delivery goes on by itself once there is one."
    )


def _verdict(reviewed: Reviewed, delivery: Delivery, settings: ReviewSettings) -> Verdict:
    who, findings = f"{code(reviewed.agent)} (R{reviewed.run})", reviewed.review.findings
    if not reviewed.review.blocks:
        more = f", with {count(len(findings), 'suggestion')}" if findings else ""
        unseen = len(reviewed.review.not_shown)
        gap = f" It was not shown all of {count(unseen, 'changed file')}: see its review."
        return Passed(f"{who} passed it{more}.{gap if unseen else ''}")
    if delivery.overridden and delivery.overridden.diff == reviewed.diff:
        return Passed(f"{who} blocked it, and {delivery.overridden.by} overruled that.")
    blocking = len(reviewed.review.blocking_findings)
    more = f", with {count(blocking, 'blocking finding')}" if blocking else ""
    overrule = "overrule it"
    if settings.override == "others":
        overrule = "ask a maintainer other than its author to overrule it"
    return Blocked(
        f"{who} blocked it{more}. Push a fix, or {overrule} with `/autoloop override REASON`.",
        on="findings",
    )
