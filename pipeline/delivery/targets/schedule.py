"""When a target is observed: for followers, before a merge, at a webhook, and slowly for a day."""

from collections.abc import Iterable

from kernel.records import Time
from kernel.turn import Turn
from pipeline.delivery.progress import SECONDS_WHILE_BLOCKED, SECONDS_WHILE_WAITING
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.effects import ObserveTarget
from pipeline.delivery.targets.evolve import SECONDS_WATCHED
from pipeline.delivery.targets.facts import TargetWatched
from pipeline.delivery.targets.gate import guarded_targets
from pipeline.delivery.targets.progress import Progress
from pipeline.delivery.targets.state import PROBES, Target
from pipeline.delivery.verdicts import Blocked, Done

SECONDS_WHILE_QUIET = 300
_SECONDS_WHILE_HELD = 30
_SECONDS_WATCHED_AFTER_A_DEPLOY = 1800


def observe(
    turn: Turn[Deliveries], target: Target, after: float = 0, if_changed: bool = False
) -> None:
    turn.order(ObserveTarget(target.repo, target.name, if_changed), after)


def observe_before_merge(turn: Turn[Deliveries], delivery: Delivery) -> None:
    """Observe the targets that keep a delivery from merging, if it is they that do."""
    is_checking = delivery.checking_since is not None and delivery.steps.merge.on == "line"
    for target in guarded_targets(turn.own, delivery):
        if is_checking or (target.trouble and isinstance(delivery.steps.merge, Blocked)):
            observe(turn, target, if_changed=True)


def wake_at_deploy(turn: Turn[Deliveries], has_ended: bool) -> None:
    for target in turn.own.targets.values():
        if turn.own.following(target.name):
            observe(turn, target)
        elif has_ended:
            _watch(turn, target, _SECONDS_WATCHED_AFTER_A_DEPLOY)
            observe(turn, target, if_changed=True)


def wake_at_push(turn: Turn[Deliveries], branch: str) -> None:
    """Observe the branch's targets, since a push may change their settings or get deployed."""
    for target in turn.own.targets.values():
        if target.branch == branch:
            _watch(turn, target, SECONDS_WATCHED)
            observe(turn, target)


def observe_next(turn: Turn[Deliveries], target: Target, judged: dict[int, Progress]) -> None:
    """Order the next observation. `judged` has the verdicts just given, with their time-outs."""
    live, series, now = target.settings.live, target.series, turn.now
    waits: list[float] = []
    quiet_waits: list[float] = []
    for delivery in turn.own.following(target.name):
        if live and _awaits_a_release(delivery, delivery.targets[target.name], target):
            quiet_waits.append(max(live.every, SECONDS_WHILE_WAITING))
        elif progress := judged.get(delivery.number):
            waits += _waits_of(delivery, progress, target, now)
        else:  # Whatever judged it last, or made it a follower, has ordered an observation.
            waits.append(SECONDS_WHILE_BLOCKED)
    holds_a_merge = target.trouble is not None and any(
        target in guarded_targets(turn.own, delivery) and delivery.steps.merge.on == "line"
        for delivery in turn.own.by_number.values()
    )
    if holds_a_merge:
        quiet_waits.append(max(live.every, _SECONDS_WHILE_HELD) if live else SECONDS_WHILE_BLOCKED)
    if live and (now < target.watched_until or quiet_waits):
        is_unsettled = series is not None and not series.steady
        quiet_waits.append(live.every if is_unsettled else max(live.every, SECONDS_WHILE_QUIET))
    if waits:
        observe(turn, target, min(waits + quiet_waits))
    elif quiet_waits:
        observe(turn, target, min(quiet_waits), if_changed=True)


def _awaits_a_release(delivery: Delivery, progress: Progress, target: Target) -> bool:
    """Say whether nothing but another answer from the endpoint can change the verdicts."""
    has_begun = progress.soak is not None or bool(progress.probed and progress.probed.commit)
    # A version that names no commit may do so as soon as its tag is pushed.
    is_resolved = target.series is not None and target.series.commit is not None
    is_patient = not progress.holds_line and not delivery.failure
    return is_patient and isinstance(progress.deploy, Done) and is_resolved and not has_begun


def _waits_of(delivery: Delivery, progress: Progress, target: Target, now: Time) -> Iterable[float]:
    live, probed = target.settings.live, progress.probed
    if live and probed and probed.commit and probed.times < PROBES:
        yield probed.at + live.every - now
    if delivery.ended and progress.failure:
        # A line can stay stopped for days, so the probes grow rarer.
        wait = min((now - delivery.ended.at) / 20, SECONDS_WHILE_BLOCKED)
        yield max(wait, live.every if live else SECONDS_WHILE_WAITING)
        return
    is_slow = isinstance(progress.deploy, Blocked) or not progress.holds_line
    yield SECONDS_WHILE_BLOCKED if is_slow else SECONDS_WHILE_WAITING
    if progress.holds_line or progress.soak:
        yield from (
            each.again_at - now for each in (progress.deploy, progress.live) if each.again_at
        )


def _watch(turn: Turn[Deliveries], target: Target, seconds: float) -> None:
    """Have the endpoint watched for about this long. A busy repository records that only rarely."""
    if target.settings.live and target.watched_until < turn.now + seconds * 0.9:
        turn.record(None, TargetWatched(target.name, turn.now + seconds))
