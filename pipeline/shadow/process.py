"""A repository in shadow mode as a process.

A change of settings has the open pull requests listed, which also tells whether the repository is
in shadow mode. While it is, each webhook about a pull request orders an observation, `verdicts`
judges it, and any change is recorded as `Shadowed`. Otherwise all other inputs are ignored.
"""

from collections.abc import Iterable
from dataclasses import replace

from kernel import facts, threads
from kernel.records import Fact, Input
from kernel.retries import EffectFailed
from kernel.turn import Turn
from pipeline.delivery import effects
from pipeline.delivery.evolve import apply
from pipeline.delivery.facts import ReviewAsked
from pipeline.delivery.live import next_probe
from pipeline.delivery.observation import OpenPhase, PullObservation
from pipeline.delivery.progress import SECONDS_WHILE_WAITING
from pipeline.delivery.review import plan_review, review_of
from pipeline.delivery.state import Delivery
from pipeline.delivery.targets.judge import view_on
from pipeline.delivery.verdicts import Steps
from pipeline.places import Item
from pipeline.settings import Settings
from pipeline.shadow import records, verdicts
from pipeline.shadow.records import ObserveShadow, Shadow, Shadowed, Shadows, Watching


class ShadowProcess:
    initial = Shadows()

    def evolve(self, state: Shadows, fact: Fact) -> Shadows:
        match fact:
            case Watching(since=since):
                return replace(state, since=since)
            case Shadowed(item=item, shadow=shadow):
                by_number = dict(state.by_number)
                by_number.pop(item.number, None)
                if not shadow.delivery.ended:
                    by_number[item.number] = shadow
                return replace(state, by_number=by_number)
            case _:
                return state

    def decide(self, turn: Turn[Shadows], input: Input) -> None:
        match input:
            case records.SettingsChanged(repo=repo):
                turn.order(records.ListOpenPulls(repo))
            case records.OpenPullsListed():
                _take_open_pulls(turn, input)
            case _ if turn.own.since is None:
                pass
            case records.ShadowObservation():
                _take_observation(turn, input)
            case effects.Noticed(item=item):
                turn.order(ObserveShadow(item))
            case records.ReviewWanted(number=number) if shadow := turn.own.by_number.get(number):
                if not shadow.delivery.merged:
                    _record(turn, replace(shadow, review_wanted=True))
                    turn.order(ObserveShadow(shadow.delivery.item))
            case EffectFailed(expected=True, error=error):
                _stop_watching(turn, error)
            case EffectFailed(effect=ObserveShadow(item=item)) if item.number in turn.own.by_number:
                reason = f"It can't be looked at. {input.error}"
                _record(turn, verdicts.end(turn.own.by_number[item.number], reason, turn.now))
            case _:
                for delivery in _concerned(turn.own, input):
                    turn.order(ObserveShadow(delivery.item))

    def react(self, turn: Turn[Shadows], fact: Fact) -> None:
        if isinstance(fact, facts.RunFinished | facts.ThreadClosed):
            for shadow in turn.own.by_number.values():
                if (asked := shadow.delivery.review_asked) and asked.thread == fact.thread:
                    if isinstance(fact, facts.RunFinished):
                        _take_review(turn, shadow, asked, fact)
                    turn.order(ObserveShadow(shadow.delivery.item))


def _concerned(state: Shadows, input: Input) -> Iterable[Delivery]:
    everyone = (shadow.delivery for shadow in state.by_number.values())
    match input:
        case effects.CommitChecked(sha=sha, finished=True):
            return [
                delivery for delivery in everyone if delivery.head == sha and not delivery.merged
            ]
        case effects.DeployChanged():
            return [delivery for delivery in everyone if delivery.merged]
        case effects.Woken(number=number):
            return [delivery for delivery in everyone if delivery.number == number]
        case _:
            return []


def _take_open_pulls(turn: Turn[Shadows], listed: records.OpenPullsListed) -> None:
    if listed.open is None:
        _stop_watching(turn, "The repository is no longer in shadow mode.")
    elif turn.own.since is None:
        turn.record(None, Watching(int(turn.now)))
        # The webhooks of pull requests that were opened during the listing were ignored.
        turn.order(records.ListOpenPulls(listed.repo))
    else:
        for number in sorted({*listed.open, *turn.own.by_number}):
            turn.order(ObserveShadow(Item(listed.repo, number)))


def _stop_watching(turn: Turn[Shadows], reason: str) -> None:
    for shadow in turn.own.by_number.values():
        _record(turn, verdicts.end(shadow, reason, turn.now))
    if turn.own.since is not None:
        turn.record(None, Watching(None))


def _take_observation(turn: Turn[Shadows], result: records.ShadowObservation) -> None:
    observation, merged_at = result.seen, result.merged_at
    if observation.settings.mode != "shadow":
        turn.order(records.ListOpenPulls(observation.item.repo))
        return
    shadow = turn.own.by_number.get(observation.item.number)
    if shadow is None and not observation.pull.open and (merged_at or 0) < (turn.own.since or 0):
        return
    shadow = shadow or verdicts.begin(observation.item, observation.me, observation.at)
    if shadow.review_wanted:
        shadow = _ask_for_review(turn, shadow, observation)
    shadow = verdicts.judge(shadow, observation, merged_at, turn.desk)
    _record(turn, replace(shadow, review_wanted=shadow.review_wanted and not _has_review(shadow)))
    if not shadow.delivery.ended:
        _observe_again(turn, shadow.delivery, observation)
    if shadow.auto.again_at and observation.pull.open:
        turn.order(ObserveShadow(observation.item), shadow.auto.again_at - turn.now)


def _observe_again(turn: Turn[Shadows], delivery: Delivery, observation: PullObservation) -> None:
    """Schedule the next observation, if a verdict can change with no webhook.

    An open pull request is not polled, since a repository may have hundreds.
    """
    times = [verdict.again_at for _, verdict in delivery.steps]
    if delivery.merged and isinstance(observation.settings, Settings):
        times.append(turn.now + SECONDS_WHILE_WAITING)
        for target in observation.settings.deliver.all_targets:
            if target.live and (progress := delivery.targets.get(target.name)):
                times.append(next_probe(view_on(delivery, progress), target.live))
    if due := [at for at in times if at]:
        turn.order(ObserveShadow(delivery.item), min(due) - turn.now)


def _record(turn: Turn[Shadows], shadow: Shadow) -> None:
    """Record the shadow if it has changed, and stop a review that it no longer needs."""
    delivery = shadow.delivery
    old = turn.own.by_number.get(delivery.number)
    if shadow != old:
        news = shadow.differences[len(old.differences) if old else 0 :]
        turn.record(
            delivery.item,
            Shadowed(
                item=delivery.item,
                shadow=shadow,
                before=old.delivery.steps if old else Steps(),
                news=news,
            ),
        )
    if (
        old
        and (asked := old.delivery.review_asked)
        and (delivery.ended or delivery.review_asked != asked)
    ):
        threads.stop(turn, asked.thread, "The review is over.")


def _has_review(shadow: Shadow) -> bool:
    return bool(shadow.delivery.review_asked or shadow.delivery.reviewed)


def _ask_for_review(turn: Turn[Shadows], shadow: Shadow, observation: PullObservation) -> Shadow:
    delivery, phase = shadow.delivery, observation.phase
    if not isinstance(phase, OpenPhase):
        return shadow
    reviewer, head = phase.before.reviewer, observation.pull.head
    if reviewer is None or reviewer.problem:
        return shadow
    asked, job = plan_review(
        "shadow", delivery.item, reviewer, head, phase.before.base_sha, turn.now
    )
    is_reviewed = delivery.reviewed is not None and delivery.reviewed.diff == reviewer.diff
    if is_reviewed or asked.thread in turn.desk.threads:
        return shadow
    threads.queue(turn, asked.thread, delivery.item, job)
    return replace(shadow, delivery=apply(delivery, asked))


def _take_review(
    turn: Turn[Shadows], shadow: Shadow, asked: ReviewAsked, run: facts.RunFinished
) -> None:
    if reviewed := review_of(run, asked, turn.now):
        _record(turn, replace(shadow, delivery=apply(shadow.delivery, reviewed)))
