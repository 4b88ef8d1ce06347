"""Acting on an observation of a target: what runs there, and what that means for its followers."""

from dataclasses import replace

from kernel import cards
from kernel.records import Time
from kernel.retries import EffectFailed
from kernel.state import Notice
from kernel.turn import Turn
from pipeline.delivery import after_merge, stopped_line
from pipeline.delivery.deploy_observation import VersionObservation
from pipeline.delivery.notify import note_causes
from pipeline.delivery.progress import (
    SECONDS_WHILE_BLOCKED,
    SECONDS_WHILE_WAITING,
    observe_again,
    stand_at,
)
from pipeline.delivery.state import CHECKING_TARGETS, Deliveries
from pipeline.delivery.targets import facts, schedule
from pipeline.delivery.targets.effects import ObserveTarget, TargetObservation, TargetUnchanged
from pipeline.delivery.targets.gate import describe_trouble, guarded_targets
from pipeline.delivery.targets.judge import judge_target
from pipeline.delivery.targets.membership import configure
from pipeline.delivery.targets.progress import Progress
from pipeline.delivery.targets.state import PROBES, Series, Shipped, Target
from pipeline.delivery.targets.take_back import follow_running
from pipeline.delivery.verdicts import Blocked, Step, code
from pipeline.settings import BadSettings, DeliverSettings

_SECONDS_GOOD_TO_CLOSE_AN_ALARM = 3600
"""An endpoint that flaps keeps its one alarm open, in place of raising one after another."""


def take_observation(turn: Turn[Deliveries], observation: TargetObservation) -> None:
    name, settings = observation.name, observation.settings
    if isinstance(settings, BadSettings):
        _hand_back(turn, name)
        return
    configure(turn, observation.repo, settings.deliver.all_targets if settings.mode == "on" else ())
    if observation.probe is None or name not in turn.own.targets:
        _hand_back(turn, name)
        if target := turn.own.targets.get(name):
            schedule.observe(turn, target)  # Its settings have changed.
        return
    _count(turn, turn.own.targets[name], observation.probe, observation.behind)
    gone = follow_running(turn, turn.own.targets[name], observation.lacks, observation.reverts)
    judged = _judge_followers(turn, observation, settings.deliver)
    after_merge.conclude(turn, [*gone, *judged], name, settings.deliver)
    for number in judged if settings.deliver.notify else ():
        note_causes(turn, turn.own.by_number[number], observation.afters[number].author)
    _finish(turn, turn.own.targets[name], observation.at, judged)
    if any(each.number not in observation.afters for each in turn.own.following(name)):
        # A rate limit has kept a follower from being judged, so no verdict says when to go on.
        schedule.observe(turn, turn.own.targets[name], SECONDS_WHILE_WAITING)


def take_unchanged(turn: Turn[Deliveries], unchanged: TargetUnchanged) -> None:
    if target := turn.own.targets.get(unchanged.name):
        _finish(turn, target, unchanged.at, judged={})


def take_failure(turn: Turn[Deliveries], effect: ObserveTarget, failed: EffectFailed) -> None:
    target = turn.own.targets.get(effect.name)
    if target is None:
        return
    if failed.expected:  # The App has lost its access, which each follower finds out for itself.
        turn.record(None, facts.TargetRemoved(target.name))
        _hand_back(turn, target.name)
        return
    followers, error = turn.own.following(target.name), code(failed.error, 400)
    blocked = Blocked(f"Looking at it keeps failing: {error}. It is tried again by itself.")
    for delivery in followers:
        if not delivery.ended and not delivery.is_in_wrong_base:
            step: Step = delivery.steps.current[0]
            stand_at(turn, delivery, delivery.steps.with_verdict(step, blocked))
    if followers or turn.now < target.watched_until:
        turn.order(effect, SECONDS_WHILE_BLOCKED)


def _hand_back(turn: Turn[Deliveries], name: str) -> None:
    """Have each follower observe its pull request, which deals with a change of the settings."""
    for delivery in turn.own.following(name):
        observe_again(turn, delivery)


def _count(turn: Turn[Deliveries], target: Target, probe: VersionObservation, behind: bool) -> None:
    """Start or extend the target's series of probes, and record a commit that it settles on."""
    live, old, now = target.settings.live, target.series, turn.now
    if old is None or (old.commit, old.bad, old.behind) != (probe.commit, probe.bad, behind):
        series = Series(
            said=probe.said,
            digest=probe.digest,
            commit=probe.commit,
            bad=probe.bad,
            behind=behind,
            times=1 if live else PROBES,
            since=now,
            at=now,
        )
        if old and old.behind and series.commit == old.commit and not behind:
            # The same commit has been proven since, so the probes that showed it still count.
            series = replace(series, times=old.times, since=old.since)
    elif live and not old.steady and now >= old.at + live.every:
        series = replace(old, digest=probe.digest, times=old.times + 1, at=now)
    else:
        series = replace(old, digest=probe.digest) if probe.commit else old
    if series == old:
        return
    turn.record(None, facts.TargetProbed(target.name, series))
    if series.steady and series.commit and series.commit != target.running:
        changed = facts.RunningChanged(
            target=target.name,
            repo=target.repo,
            commit=series.commit,
            previous=target.running,
            evidence="live" if live else "deployed",
            since=series.since,
        )
        turn.record(None, changed)


def raise_alarms(turn: Turn[Deliveries], earlier: Deliveries) -> None:
    """Tell people of lasting trouble, as soon as no delivery is there to fail and ask them."""
    for name, target in turn.own.targets.items():
        if _needs_alarm(turn.own, name) and not _needs_alarm(earlier, name):
            _raise_alarm(turn, target)


def _needs_alarm(state: Deliveries, name: str) -> bool:
    target = state.targets.get(name)
    if not (target and target.trouble and target.trouble == target.series):
        return False
    followers = (delivery.targets[name] for delivery in state.following(name))
    # A deploy that awaits its reviewer has no time-out, so its delivery may never ask.
    will_ask = any(each.holds_line and each.deploy.on != "approval" for each in followers)
    return target.trouble.steady and not will_ask


def _raise_alarm(turn: Turn[Deliveries], target: Target) -> None:
    trouble = target.trouble
    assert trouble
    assert target.proven
    where = (
        target.repo.name if target.settings.is_default else f"{target.repo.name} ({target.name})"
    )
    title = f"{where} {'was rolled back' if trouble.behind else 'is not healthy'}"
    text = describe_trouble(target, trouble)
    if target.settings.holds_line:
        text += " Only an urgent delivery merges onto it until that is over."
    notice = Notice(title, text, key=_alarm_key(target), alarm=True)
    cards.open_card(turn, target.proven.item, notice)


def _alarm_key(target: Target) -> str:
    return f"target/{target.name}"


def _judge_followers(
    turn: Turn[Deliveries], observation: TargetObservation, settings: DeliverSettings
) -> dict[int, Progress]:
    name, judged = observation.name, {}
    for delivery in turn.own.following(name):
        number, old, target = delivery.number, delivery.targets[name], turn.own.targets[name]
        if number not in observation.afters:
            continue
        assert delivery.merged
        wave = stopped_line.wave_of(turn.own, delivery)
        new = judged[number] = judge_target(
            observation.afters[number],
            delivery,
            target.settings,
            settings,
            turn.now,
            alert=target.alert,
            is_gone=number in observation.lacks,
            is_steady=target.series is not None and target.series.steady,
            wave=[member.merged.sha for member in wave if member.merged],
        )
        if new != old:
            turn.record(delivery.item, facts.Progressed(number, name, new))
        if new.proven and not old.proven:
            shipped = Shipped(delivery.item, delivery.merged, new.proven, turn.now)
            turn.record(delivery.item, facts.Proven(name, shipped))
            if target.trouble:  # That was judged against the proof before this one.
                schedule.observe(turn, target)
    return judged


def _finish(
    turn: Turn[Deliveries], target: Target, began_at: Time, judged: dict[int, Progress]
) -> None:
    """Wake the merges that were waiting for this observation, and order the next one."""
    checking = [
        delivery
        for delivery in turn.own.by_number.values()
        if delivery.steps.merge == CHECKING_TARGETS
        and target in guarded_targets(turn.own, delivery)
    ]
    if checking:
        turn.record(None, facts.TargetChecked(target.name, began_at))
    for delivery in checking:
        observe_again(turn, delivery)
    series = target.series
    if series and series.good and turn.now >= series.since + _SECONDS_GOOD_TO_CLOSE_AN_ALARM:
        for card in turn.desk.cards.values():
            if card.content.key == _alarm_key(target):
                cards.resolve(turn, card.number, "It has been healthy for an hour.")
    schedule.observe_next(turn, turn.own.targets[target.name], judged)
