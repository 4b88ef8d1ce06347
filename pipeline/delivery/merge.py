"""The step `merge`: whether a pull request may be merged now, and what to ask of GitHub."""

from dataclasses import replace
from typing import Literal, assert_never

from kernel.records import Record, Time
from pipeline.delivery.checks import requires_our_check
from pipeline.delivery.depends_on import judge_dependencies
from pipeline.delivery.holds import judge_freeze, judge_red_base
from pipeline.delivery.line import judge_line, last_merge_at, passes_a_stop
from pipeline.delivery.observation import BeforeMerge, Protection, PullEvent, PullObservation
from pipeline.delivery.obstacles import doubt_approvals, find_objection, find_obstacle
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.gate import judge_check, judge_trouble
from pipeline.delivery.verdicts import Ahead, Blocked, Verdict, Waiting, code
from pipeline.settings import DeliverSettings, MergeMethod

MOST_TRIES = 5
_SLOW_TRIES = 12
_SECONDS_BETWEEN_SLOW_TRIES = 300
_SECONDS_TO_TAKE_EFFECT = 30
_SECONDS_TO_HAND_OVER = 120
_SECONDS_TO_WORK_OUT = 300
_SECONDS_TO_FALL_BEHIND = 60

Action = Literal["merge", "enqueue", "update"]


class Go(Record):
    """Nothing holds the pull request, so GitHub is to be asked for this action."""

    action: Action
    method: MergeMethod
    approval_doubt: str | None = None


def choose_method(protection: Protection, settings: DeliverSettings) -> MergeMethod:
    return settings.merge_method or next(iter(protection.methods), "merge")


def queue_event(observation: PullObservation) -> PullEvent | None:
    return observation.latest("added_to_merge_queue", "removed_from_merge_queue")


def in_queue(observation: PullObservation) -> bool:
    return (event := queue_event(observation)) is not None and event.kind == "added_to_merge_queue"


def may_have_enqueued(delivery: Delivery) -> bool:
    """Say whether the last attempt may have put the pull request into the merge queue.

    A merge turns into an enqueue where classic branch protection demands a queue.
    """
    attempt, ended = delivery.attempt, delivery.attempt_ended
    if attempt is None:
        return False
    accepted = ended is not None and ended.counted and ended.refusal is None
    return attempt.action == "enqueue" or (attempt.action == "merge" and accepted)


def handing_over(observation: PullObservation, delivery: Delivery) -> bool:
    """Say whether GitHub may yet do what it was asked, or has enqueued without showing it."""
    attempt, event = delivery.attempt, queue_event(observation)
    if attempt is None or not observation.pull.open:
        return False
    if not (may_have_enqueued(delivery) or attempt.in_background):
        return False
    happened = event is not None and event.id > attempt.queue_event
    return not happened and observation.at < attempt.at + _SECONDS_TO_HAND_OVER


def judge_merge(
    observation: PullObservation,
    before: BeforeMerge,
    delivery: Delivery,
    everyone: Deliveries,
    settings: DeliverSettings,
    green: bool,
    conversations: Verdict | None = None,
) -> Verdict | Go:
    """Return the first thing that holds the merge, or `Go` if nothing does.

    `green` says that all earlier steps are done. `conversations` is the result of
    `judge_conversations`.
    """
    method = choose_method(before.protection, settings)
    if obstacle := find_obstacle(observation, before, method):
        return _behind_the_one_below(obstacle, before, everyone) or obstacle
    if not green:
        return Ahead()
    dependency = judge_dependencies(before.dependencies, observation.at)
    if objection := find_objection(observation, before) or conversations or dependency:
        return objection
    doubt = doubt_approvals(observation, before)
    # Where our own check is required, GitHub's verdict is known only once that is green.
    if doubt and observation.pull.held_by_rules and not requires_our_check(before.protection):
        return Blocked(
            f"{doubt} Delivery goes on by itself.",
            on="reviews",
            again_at=delivery.soon(observation.at),
        )
    is_exempt = passes_a_stop(everyone, delivery)
    if paused := _paused(before) or (None if is_exempt else judge_freeze(before.freeze)):
        return paused
    if refused := _refused(observation, delivery):
        return refused
    if held := _in_line(observation, before.protection, delivery, everyone, settings.in_flight):
        return held
    if trouble := judge_trouble(everyone, delivery):
        return trouble
    if not is_exempt and (red := judge_red_base(before.red_on_base, observation.pull.base)):
        return red
    if under_way := _under_way(observation, delivery, observation.at):
        return under_way
    if observation.pull.mergeable is None:
        return _unknown(delivery, observation.at)
    only_updates = observation.pull.behind and not before.protection.queue
    if not only_updates and (checking := judge_check(everyone, delivery, observation.at)):
        return checking
    if before.protection.queue:
        return Go("enqueue", method)
    return Go("update" if observation.pull.behind else "merge", method, doubt)


def _paused(before: BeforeMerge) -> Waiting | None:
    if before.pause is None:
        return None
    or_sooner = f", or {before.pause_ends} at the latest" if before.pause_ends else ""
    return Waiting(
        f"{before.pause} Nothing merges until whoever runs autoloop resumes it{or_sooner}.",
        on="pause",
    )


def _behind_the_one_below(
    obstacle: Verdict, before: BeforeMerge, everyone: Deliveries
) -> Waiting | None:
    """Wait, and need nobody, if the obstacle is a pull request below that is being delivered."""
    below = before.base_pull
    if obstacle.on != "base" or below is None or below.closed_at is not None:
        return None
    if below.number not in everyone.by_number:
        return None
    return Waiting(f"It is stacked on #{below.number}, which merges first.", on="stack")


def _in_line(
    observation: PullObservation,
    protection: Protection,
    delivery: Delivery,
    everyone: Deliveries,
    in_flight: int,
) -> Verdict | None:
    """Judge the line. A branch that must be brought up to date waits only for its turn."""
    held = judge_line(everyone, delivery, protection, in_flight)
    if held is None or not protection.strict:
        return held
    if judge_line(everyone, delivery, protection, in_flight, needs_room=False):
        return held
    if observation.pull.behind:
        return None
    # GitHub works out in the background that a merge has left this branch behind, and sends no
    # webhook when it has.
    since_merge = observation.at - last_merge_at(everyone, delivery)
    if since_merge < _SECONDS_TO_FALL_BEHIND:
        return replace(held, again_at=observation.at + max(since_merge, 1))
    return held


def _unknown(delivery: Delivery, now: Time) -> Verdict:
    """Wait for GitHub to compute mergeability. That keeps a place in the line, so it times out."""
    waiting = Waiting(
        "GitHub is working out whether it can be merged.", on="line", again_at=delivery.soon(now)
    )
    blocked = Blocked(
        "GitHub doesn't say whether it can be merged. "
        "Push a commit, even an empty one, so that GitHub works it out anew."
    )
    too_long = delivery.steps.merge == waiting and now > delivery.judged_at + _SECONDS_TO_WORK_OUT
    return blocked if too_long or delivery.steps.merge == blocked else waiting


def _refused(observation: PullObservation, delivery: Delivery) -> Blocked | None:
    """Block if GitHub has refused for good or too often, or its queue has dropped the request."""
    attempt, ended, event = delivery.attempt, delivery.attempt_ended, queue_event(observation)
    if attempt is None or in_queue(observation):
        return None
    if attempt.action != "update" and event and event.id > attempt.queue_event:
        if event.by == observation.me:
            return None
        return Blocked(
            "GitHub removed it from the merge queue, and says why on this pull request. "
            "Push a fix, or write `/autoloop retry` to queue it again."
        )
    if ended is None or not (ended.final or delivery.tries >= MOST_TRIES):
        return None
    refusal = ended.refusal or "GitHub accepted the request, and nothing came of it."
    if ended.passing and delivery.tries < MOST_TRIES + _SLOW_TRIES:
        again_at = ended.at + _SECONDS_BETWEEN_SLOW_TRIES
        blocked = Blocked(
            f"{refusal} It is tried again by itself.", on="recovery", again_at=again_at
        )
        return blocked if observation.at < again_at else None
    if attempt.action == "update":
        who = "Its author has" if observation.pull.fork else "Somebody has"
        remedy = f"{who} to bring it up to date with {code(observation.pull.base)}."
        blocked = Blocked(f"The branch can't be updated. {refusal} {remedy}")
        return blocked if observation.pull.behind else None
    return Blocked(f"It can't be merged. {refusal} To try again, write `/autoloop retry`.")


def _under_way(observation: PullObservation, delivery: Delivery, now: Time) -> Waiting | None:
    """Wait while the last attempt may still take effect, or until the next try is due."""
    if in_queue(observation):
        return Waiting("It is in GitHub's merge queue.", on="merge")
    attempt, ended = delivery.attempt, delivery.attempt_ended
    if attempt is None or ended is None or not ended.counted:
        return None
    left_queue = (event := queue_event(observation)) is not None and event.id > attempt.queue_event
    patience = _SECONDS_TO_HAND_OVER if attempt.in_background else _SECONDS_TO_TAKE_EFFECT
    if ended.refusal is None and not left_queue and now < ended.at + patience:
        return going(attempt.action, observation.pull.base, again_at=delivery.soon(now))
    if ended.refusal and now < (again_at := ended.at + 2 ** min(delivery.tries - 1, MOST_TRIES)):
        return going(attempt.action, observation.pull.base, again_at)
    return None


def going(action: Action, base: str, again_at: Time | None = None) -> Waiting:
    """Return the verdict to show while GitHub carries out the action."""
    match action:
        case "update":
            reason = f"Bringing it up to date with {code(base)}, as the protection wants."
            return Waiting(reason, again_at=again_at)
        case "merge":
            return Waiting("Merging.", on="merge", again_at=again_at)
        case "enqueue":
            return Waiting("Handing it to GitHub's merge queue.", on="merge", again_at=again_at)
        case _:
            assert_never(action)
