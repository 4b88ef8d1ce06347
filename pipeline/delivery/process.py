"""A repository's deliveries as a process: the inputs that it takes, and the transitions they cause.

Theory of operation
-------------------

A delivery takes one pull request through the steps in `verdicts.Step`: review, checks, merge,
deploy and live. It stores a verdict for each step, and its status follows from those verdicts.

The process is level-triggered. A webhook or a timer never moves a delivery on. It only orders the
effect `Observe`, which reads the pull request afresh and returns a `PullObservation`. `judge` turns
that into verdicts, and this process records what has changed and orders the next effect. A lost,
late or repeated webhook therefore costs time and nothing else. Besides observations, only people
move a delivery: by a command (`commands`) or by an answer (`stopped_line`).

    From       On                                         To         Decided in
    ---------  -----------------------------------------  ---------  ------------------------
    (none)     a label, or `/autoloop deliver`            requested  authority.new_request
    (none)     a rule of `deliver.auto` holds             requested  auto.requests
    (none)     it is the automatic revert of a failure    requested  reverts.take_ready
    requested  the request is tied to a head and a base   bound      authority.bind
    bound      a writer pushes, or a repair does          bound      authority.follow
    bound      the one below it in a stack has merged     bound      stacks.follow_base
    bound      the earlier steps are done, on its turn    merging    judge.judge_before_merge
    merging    a step blocks, or GitHub refuses for good  bound      progress.stand_at
    unmerged   a stop, a close, a stranger's push, ...    withdrawn  authority
    unmerged   an observation shows the merge             merged     judge.judge_at_merge
    merged     the later steps are done                   delivered  judge.judge_end
    merged     a step fails, a stop, or the wrong base    failed     after_merge, alarms
    merged     a later commit that undoes it is running   failed     after_merge
    failed     a person chooses to keep waiting           merged     stopped_line
    failed     its own commit is running after all        delivered  after_merge
    failed     a person or a later commit frees the line  released   stopped_line

After the merge, the observations that count are those of its targets: see the package `targets`.

These states are not stored as such. They are read from the fields `bound`, `has_turn`, `merged`,
`ended` and `failure` of a `Delivery`, which only `evolve` changes. Until it ends, a delivery is
*waiting* if it will go on by itself, and *blocked* if a person has to do something first.

Three rules keep a merge safe. A request covers one head and one base, and moves only with a
writer's push, or to a head for which its rule holds. The effect `Advance` rests on one observation,
expires with it, and is never repeated. And only an observation, never the answer to `Advance`,
counts as proof of a merge.

After each input, `follow_up` compares the deliveries with how they were. It updates what GitHub
shows, wakes the next in line, and drops those that are withdrawn, delivered or released.
"""

from collections.abc import Iterable
from typing import Any, assert_never

from kernel.facts import CardAnswered, RunFinished, RunHeld, ThreadClosed
from kernel.operator import Resumed
from kernel.records import Fact, Input
from kernel.retries import EffectFailed
from kernel.turn import Turn
from pipeline.commands import RetryCommand, ReviewCommand
from pipeline.comments.records import Commanded, accept, decline
from pipeline.delivery import (
    after_merge,
    alarms,
    authority,
    before_merge,
    clearing,
    commands,
    effects,
    facts,
    reverts,
    review_requests,
    stopped_line,
)
from pipeline.delivery.auto import process as auto
from pipeline.delivery.auto import requests as auto_requests
from pipeline.delivery.auto.records import AutoInput
from pipeline.delivery.effects import Observe
from pipeline.delivery.evolve import evolve
from pipeline.delivery.follow_up import follow_up
from pipeline.delivery.line import HOLDS_ALL, waits_in_line
from pipeline.delivery.notify import note_new_causes
from pipeline.delivery.observation import Labelled, PullObservation
from pipeline.delivery.progress import SECONDS_WHILE_BLOCKED, observe_again, record, stand_at
from pipeline.delivery.review import take_review
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets import alerts, schedule
from pipeline.delivery.targets import process as targets
from pipeline.delivery.targets.effects import (
    Alerted,
    ObserveTarget,
    TargetObservation,
    TargetUnchanged,
)
from pipeline.delivery.verdicts import Blocked, Failed, Step, Steps, Verdict, Waiting, code
from pipeline.places import Steer
from pipeline.repair_rounds import reset_rounds

_SECONDS_TO_REMEMBER_A_LABEL = 24 * 3600
_FIXED_BY_A_PUSH = ("settings", "settings_file", "base", "stack", *HOLDS_ALL)


class DeliveryProcess:
    initial = Deliveries()

    def evolve(self, state: Deliveries, fact: Fact) -> Deliveries:
        return evolve(state, fact)

    def decide(self, turn: Turn[Deliveries], input: Input) -> None:
        earlier = turn.own
        if isinstance(input, AutoInput):
            auto.decide(turn, input)
        elif not (clearing.take_result(turn, input) or review_requests.take_result(turn, input)):
            _decide(turn, input)
        follow_up(turn, earlier)

    def react(self, turn: Turn[Deliveries], fact: Fact) -> None:
        earlier = turn.own
        auto.react(turn, fact)
        match fact:
            case CardAnswered(card=card) if isinstance(card.purpose, stopped_line.LineStopped):
                stopped_line.take_wave_answer(turn, card.purpose.number, fact.answer)
            case RunFinished() | RunHeld() | ThreadClosed():
                if isinstance(fact, RunFinished):
                    review_requests.take_requested_review(turn, fact)
                for delivery in earlier.by_number.values():
                    if delivery.review_asked and delivery.review_asked.thread == fact.thread:
                        if isinstance(fact, RunFinished):
                            take_review(turn, delivery, fact)
                        observe_again(turn, delivery)
            case _:
                pass  # No other fact concerns a delivery.
        follow_up(turn, earlier)


def wake_after_a_pause(turn: Turn[Any], fact: Fact) -> None:
    """Wake the deliveries of all repositories when the operator resumes."""
    if isinstance(fact, Resumed):
        turn.order(effects.WakeAll())


def _decide(turn: Turn[Deliveries], input: Input) -> None:
    match input:
        case PullObservation():
            _take_observation(turn, input)
        case TargetObservation():
            targets.take_observation(turn, input)
        case TargetUnchanged():
            targets.take_unchanged(turn, input)
        case Alerted(alert=alert):
            alerts.take_alert(turn, alert)
        case EffectFailed(effect=ObserveTarget() as effect):
            targets.take_failure(turn, effect, input)
        case Labelled():
            turn.order(Observe(input.item, input))
        case effects.Noticed(item=item):
            turn.order(Observe(item, noticed_at=turn.now))
        case effects.DescriptionEdited(item=item, removal=removal):
            turn.record(item, removal)
        case Commanded():
            _take_command(turn, input)
        case EffectFailed():
            _take_failure(turn, input)
        case _:
            if isinstance(input, effects.DeployChanged):
                schedule.wake_at_deploy(turn, input.ended)
            elif isinstance(input, effects.BranchChanged):
                schedule.wake_at_push(turn, input.branch)
            for delivery in _concerned(turn.own, input):
                _wake(turn, delivery, input)


def _take_command(turn: Turn[Deliveries], commanded: Commanded) -> None:
    comment, command = commanded.comment, commanded.command
    if problem := commands.obey(turn, commanded):
        decline(turn, comment, problem)
        return
    if not isinstance(command, ReviewCommand):  # `review_requests` replies once it knows the diff.
        accept(turn, comment, command)
    if not isinstance(command, RetryCommand):  # `commands.retry` does it, for the operator too.
        reset_rounds(turn, comment.item, comment.by)


def _concerned(state: Deliveries, input: Input) -> Iterable[Delivery]:
    """Return the deliveries that an input should wake."""
    everyone = state.by_number.values()
    match input:
        case effects.Woken(number=None):
            return everyone
        case effects.CommitChecked(sha=sha) if all(each.head != sha for each in everyone):
            # The commit may be one of a red base branch.
            held = [delivery for delivery in everyone if delivery.steps.merge.on == "red_base"]
            return held if input.finished else []
        case effects.CommitChecked(sha=sha):
            return [
                delivery
                for delivery in everyone
                if delivery.head == sha
                and not delivery.merged
                and _may_change(delivery.steps.checks, input)
            ]
        case effects.DeployChanged():
            # A delivery that follows a target hears of deploys through that.
            return [delivery for delivery in everyone if delivery.merged and not delivery.targets]
        case effects.BranchChanged(branch=branch):
            # Deliveries that wait in line are observed when their turn comes.
            on_branch = [
                delivery
                for delivery in everyone
                if delivery.base == branch and not waits_in_line(delivery)
            ]
            held = [
                delivery
                for delivery in everyone
                if delivery.steps.current[1].on in _FIXED_BY_A_PUSH
            ]
            return on_branch + held
        case effects.Woken(number=number):
            return [
                delivery for delivery in everyone if number in (delivery.number, delivery.revert)
            ]
        case (
            effects.Pushed()
            | effects.Advanced()
            | effects.GroupHeard()
            | effects.RevertReady()
            | effects.RevertDeclined()
            | Steer()
        ):
            return [delivery for delivery in everyone if delivery.number == input.number]
        case _:
            return []


def _may_change(checks: Verdict, news: effects.CommitChecked) -> bool:
    """Say whether news of a check can change the verdict on the checks."""
    if checks.watched and news.passed is not None:
        return code(news.passed) == checks.watched
    return news.finished or not isinstance(checks, Waiting)


def _wake(turn: Turn[Deliveries], delivery: Delivery, input: Input) -> None:
    """Record what only this input can tell, then observe the pull request again."""
    match input:
        case Steer():
            _steer(turn, delivery, input)
            return
        case effects.Pushed(push=push) if not delivery.merged and push not in delivery.pushes:
            record(turn, delivery, facts.PushHeard(delivery.number, push))
        case effects.Advanced():
            ended = facts.MergeAttemptEnded(
                number=delivery.number,
                at=turn.now,
                refusal=input.refusal,
                counted=input.counted,
                final=input.final,
                passing=input.passing,
            )
            record(turn, delivery, ended)
        case effects.GroupHeard(sha=sha) if not delivery.merged and sha != delivery.group:
            record(turn, delivery, facts.GroupFormed(delivery.number, sha))
        case effects.RevertReady() if delivery.failure:
            reverts.take_ready(turn, delivery, input)
        case effects.RevertDeclined():
            reverts.take_declined(turn, delivery, input)
        case effects.Woken(reviewed=True) if before_merge.refused(delivery):
            record(turn, delivery, facts.RefusalsCleared(delivery.number))
        case _:
            pass  # Any other input tells nothing that the observation won't.
    observe_again(turn, delivery)


def _steer(turn: Turn[Deliveries], delivery: Delivery, steer: Steer) -> None:
    action, by = steer.wish, steer.by
    match action:
        case "stop":
            # GitHub's times are whole seconds, so `now` also ends a request of the same second.
            at = steer.written_at or turn.now
            turn.record(delivery.item, facts.StopNoted(by=by, at=at, comment=steer.comment))
            commands.stop(turn, delivery, by)
        case "retry":
            commands.retry(turn, delivery, by)
        case _:
            assert_never(action)


def _take_observation(turn: Turn[Deliveries], observation: PullObservation) -> None:
    """Start, replace or continue the pull request's delivery, unless the observation is stale."""
    auto.note_rules(turn, observation)
    delivery = turn.own.by_number.get(observation.item.number)
    # A merge or an update that is still waiting was decided on an older observation.
    turn.cancel(effects.advance_key(observation.item))
    if early := observation.early_label:
        turn.record(observation.item, facts.LabelIgnored(observation.item, early.id, early.by))
        if delivery is None:
            return
    if observation.settings.mode != "on":
        if delivery:
            mode = observation.settings.mode
            reason = f"autoloop no longer delivers here: `.github/autoloop.yml` has `mode: {mode}`."
            _abandon(turn, delivery, reason)
        return
    if delivery and delivery.item != observation.item:
        delivery = record(turn, delivery, facts.Moved(delivery.number, observation.item))
    if observation.request != (delivery.request if delivery else None):
        # A command replaced the request while the observation was being made.
        turn.order(Observe(observation.item, observation.heard))
    elif not (delivery and delivery.merged) and authority.lags(observation):
        turn.order(Observe(observation.item, observation.heard), 1)
    elif not _is_past_withdrawal(delivery, observation) and (
        asked := authority.new_request(observation, delivery)
    ):
        commands.request(turn, observation.item, asked)
    elif delivery:
        _consider(turn, delivery, observation)
        note_new_causes(turn, observation)
    elif asked := auto_requests.new_request(turn, observation):
        commands.request(turn, observation.item, asked)


def _is_past_withdrawal(delivery: Delivery | None, observation: PullObservation) -> bool:
    """Say whether the delivery has caused or recorded the merge, so that no label matters now."""
    if delivery is None:
        return False
    ours = delivery.has_turn or observation.pull.merged_by == observation.me
    return delivery.merged is not None or (ours and observation.pull.merge_sha is not None)


def _consider(turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation) -> None:
    """Pass the observation to `before_merge` or to `after_merge`."""
    sha = observation.pull.merge_sha
    if observation.pull.title and delivery.title is None:
        delivery = record(turn, delivery, facts.Titled(delivery.number, observation.pull.title))
    if delivery.merged and sha is None:
        observe_again(turn, delivery, 1)  # One of GitHub's replicas lags.
    elif delivery.merged:
        after_merge.consider(turn, delivery, observation)
    elif sha and (
        _is_past_withdrawal(delivery, observation)
        or not authority.withdrawal(observation, delivery)
    ):
        _follow_merge(turn, after_merge.take_merge(turn, delivery, observation, sha), observation)
    else:
        before_merge.consider(turn, delivery, observation)


def _follow_merge(turn: Turn[Deliveries], delivery: Delivery, observation: PullObservation) -> None:
    """Go on from a merge that has just been recorded.

    The webhook of a stop may have been lost while the pull request was in the merge queue.
    """
    if alarms.went_to_wrong_base(delivery, observation):
        alarms.fail_for_wrong_base(turn, delivery)
        return
    stop = observation.stop
    if stop and not delivery.stopped_by and delivery.request.precedes(stop.comment, stop.at):
        delivery = record(turn, delivery, facts.StopAsked(delivery.number, stop.by))
    after_merge.consider(turn, delivery, observation)


def _take_failure(turn: Turn[Deliveries], failed: EffectFailed) -> None:
    """Handle an effect that the kernel has stopped retrying."""
    effect = failed.effect
    if not isinstance(effect, effects.OnPull | effects.OpenRevert):
        return
    delivery, error = turn.own.by_number.get(effect.item.number), code(failed.error, 400)
    if failed.expected:
        if delivery:
            _abandon(turn, delivery, failed.error)
        return
    heard_at = effect.label_heard_at if isinstance(effect, Observe) else None
    if heard_at and not failed.final and turn.now < heard_at + _SECONDS_TO_REMEMBER_A_LABEL:
        turn.order(effect, SECONDS_WHILE_BLOCKED)
    match effect:
        case effects.OpenRevert() if delivery and delivery.ended:
            stopped_line.drop_revert(turn, delivery, f"The revert could not be opened: {error}.")
        case effects.Dequeue():
            alarms.take_failed_dequeue(turn, effect, failed)
        case effects.Advance() if delivery:
            _wake(turn, delivery, effects.Advanced(delivery.number, f"{error}."))
        case Observe() if delivery and delivery.stopped_by and not delivery.merged:
            before_merge.withdraw(turn, delivery, f"{delivery.stopped_by} stopped it.", None)
        case Observe() if delivery and (delivery.ended or isinstance(delivery.steps.merge, Failed)):
            # A merge into the wrong base is judged only once, so no block may replace that verdict.
            observe_again(turn, delivery, SECONDS_WHILE_BLOCKED)
        case Observe() if delivery:
            blocked = Blocked(
                f"autoloop can't read this pull request: {error}. It is tried again by itself.",
                on="recovery",
            )
            # With no verdicts yet, show the error at the merge step, which no setting turns off.
            step: Step = "merge" if delivery.steps == Steps() else delivery.steps.current[0]
            steps = delivery.steps.with_verdict(step, blocked)
            stand_at(turn, delivery, steps, confirmed=delivery.attempt is None)
        case _:
            pass  # The other effects only inform, or their delivery is gone.


def _abandon(turn: Turn[Deliveries], delivery: Delivery, reason: str) -> None:
    """End the delivery without writing to GitHub, and without stopping the line."""
    stopped_line.drop_question(turn, delivery, reason)
    if not delivery.ended:
        ended = facts.Ended(
            number=delivery.number,
            status="failed" if delivery.merged else "withdrawn",
            reason=reason,
            at=turn.now,
        )
        record(turn, delivery, ended)
    if delivery.merged:
        record(turn, delivery, facts.LineReleased(delivery.number, reason))
    turn.record(delivery.item, facts.Closed(delivery.number))
    turn.cancel(effects.ShowStatus(delivery).key)
