"""A repository in shadow mode as a process. Outside that mode it hears only of its settings."""

from collections.abc import Iterable
from dataclasses import replace

from kernel import facts, threads
from kernel.records import Fact, Input
from kernel.retries import EffectFailed
from kernel.state import Job
from kernel.turn import Turn
from pipeline.delivery import effects
from pipeline.delivery.facts import Review, ReviewAsked, Reviewed
from pipeline.delivery.live import next_probe
from pipeline.delivery.observation import Observation
from pipeline.delivery.recording import SECONDS_WHILE_WAITING
from pipeline.delivery.review import ReviewBrief
from pipeline.delivery.state import Delivery
from pipeline.delivery.verdicts import Steps
from pipeline.places import Item
from pipeline.settings import Settings
from pipeline.shadow import judging, records
from pipeline.shadow.records import Glance, Shadow, Shadowed, Shadows, Watching


class ShadowProcess:
    initial = Shadows()

    def evolve(self, own: Shadows, fact: Fact) -> Shadows:
        match fact:
            case Watching(since=since):
                return replace(own, since=since)
            case Shadowed(item=item, shadow=shadow):
                rest = {number: it for number, it in own.by_number.items() if number != item.number}
                going_on = {} if shadow.delivery.ended else {item.number: shadow}
                return replace(own, by_number=rest | going_on)
        return own

    def decide(self, turn: Turn[Shadows], input: Input) -> None:
        match input:
            case records.SettingsChanged(repo=repo):
                turn.order(records.Survey(repo))
            case records.Surveyed():
                _take_survey(turn, input)
            case _ if turn.own.since is None:
                pass
            case records.Glimpse():
                _take_glimpse(turn, input)
            case effects.Noticed(item=item):
                turn.order(Glance(item))
            case records.ReviewWanted(number=number) if shadow := turn.own.by_number.get(number):
                if not shadow.delivery.merged:
                    _record(turn, replace(shadow, review_wanted=True))
                    turn.order(Glance(shadow.delivery.item))
            case EffectFailed(expected=True, error=error):
                _stop_watching(turn, error)
            case EffectFailed(effect=Glance(item=item)) if item.number in turn.own.by_number:
                reason = f"It can't be looked at. {input.error}"
                _record(turn, judging.end(turn.own.by_number[item.number], reason, turn.now))
            case _:
                for it in _concerned(turn.own, input):
                    turn.order(Glance(it.item))

    def react(self, turn: Turn[Shadows], fact: Fact) -> None:
        if isinstance(fact, facts.RunFinished | facts.ThreadClosed):
            for shadow in turn.own.by_number.values():
                if (asked := shadow.delivery.review_asked) and asked.thread == fact.thread:
                    if isinstance(fact, facts.RunFinished):
                        _take_review(turn, shadow, asked, fact)
                    turn.order(Glance(shadow.delivery.item))


def _concerned(own: Shadows, input: Input) -> Iterable[Delivery]:
    everyone = (shadow.delivery for shadow in own.by_number.values())
    match input:
        case effects.CommitChecked(sha=sha, finished=True):
            return [it for it in everyone if it.head == sha and not it.merged]
        case effects.DeployChanged():
            return [it for it in everyone if it.merged]
        case effects.Woken(number=number):
            return [it for it in everyone if it.number == number]
    return []


def _take_survey(turn: Turn[Shadows], surveyed: records.Surveyed) -> None:
    if surveyed.open is None:
        _stop_watching(turn, "The repository is no longer in shadow mode.")
    elif turn.own.since is None:
        turn.record(None, Watching(int(turn.now)))
        turn.order(records.Survey(surveyed.repo))  # What was opened meanwhile was not heard.
    else:
        for number in sorted({*surveyed.open, *turn.own.by_number}):
            turn.order(Glance(Item(surveyed.repo, number)))


def _stop_watching(turn: Turn[Shadows], reason: str) -> None:
    for shadow in turn.own.by_number.values():
        _record(turn, judging.end(shadow, reason, turn.now))
    if turn.own.since is not None:
        turn.record(None, Watching(None))


def _take_glimpse(turn: Turn[Shadows], glimpse: records.Glimpse) -> None:
    seen, merged_at = glimpse.seen, glimpse.merged_at
    if seen.settings.mode != "shadow":
        turn.order(records.Survey(seen.item.repo))
        return
    shadow = turn.own.by_number.get(seen.item.number)
    if shadow is None and not seen.pull.open and (merged_at or 0) < (turn.own.since or 0):
        return
    shadow = shadow or judging.begin(seen.item, seen.me, seen.at)
    if shadow.review_wanted:
        shadow = _ask_for_review(turn, shadow, seen)
    shadow = judging.judge(shadow, seen, merged_at, turn.desk)
    _record(turn, replace(shadow, review_wanted=shadow.review_wanted and not _asked(shadow)))
    if not shadow.delivery.ended:
        _glance_again(turn, shadow.delivery, seen)


def _glance_again(turn: Turn[Shadows], it: Delivery, seen: Observation) -> None:
    """An open pull request has no slow timer, since a repository may have hundreds."""
    times = [verdict.again_at for _, verdict in it.steps]
    if it.merged and isinstance(seen.settings, Settings):
        live = seen.settings.deliver.live
        times += [turn.now + SECONDS_WHILE_WAITING, next_probe(it, live) if live else None]
    if due := [at for at in times if at]:
        turn.order(Glance(it.item), min(due) - turn.now)


def _record(turn: Turn[Shadows], shadow: Shadow) -> None:
    it = shadow.delivery
    old = turn.own.by_number.get(it.number)
    if shadow != old:
        news = shadow.differences[len(old.differences) if old else 0 :]
        turn.record(
            it.item, Shadowed(it.item, shadow, old.delivery.steps if old else Steps(), news)
        )
    if old and (asked := old.delivery.review_asked) and (it.ended or it.review_asked != asked):
        threads.stop(turn, asked.thread, "The review is over.")


def _asked(shadow: Shadow) -> bool:
    return bool(shadow.delivery.review_asked or shadow.delivery.reviewed)


def _ask_for_review(turn: Turn[Shadows], shadow: Shadow, seen: Observation) -> Shadow:
    it, before, head = shadow.delivery, seen.before, seen.pull.head
    if before is None or (reviewer := before.reviewer) is None or reviewer.problem:
        return shadow
    thread = f"shadow/{it.item.subject}/{reviewer.diff[:16]}"
    if thread in turn.desk.threads or (it.reviewed and it.reviewed.diff == reviewer.diff):
        return shadow
    brief = ReviewBrief(it.item, head, before.base_sha)
    job = Job(reviewer.agent, "review", brief, it.item.repo.name, needs_report=True)
    threads.queue(turn, thread, it.item, job)
    asked = ReviewAsked(it.number, thread, reviewer.diff, head, before.base_sha, turn.now)
    return replace(shadow, delivery=judging.after(it, asked))


def _take_review(
    turn: Turn[Shadows], shadow: Shadow, asked: ReviewAsked, run: facts.RunFinished
) -> None:
    if isinstance(review := run.receipt.report, Review):
        said = run.job.agent, run.run, run.receipt.conclusion, review
        reviewed = Reviewed(asked.number, asked.diff, asked.head, *said, turn.now)
        _record(turn, replace(shadow, delivery=judging.after(shadow.delivery, reviewed)))
