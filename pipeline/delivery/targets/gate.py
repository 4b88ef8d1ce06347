"""Nothing merges onto a target that is bad, or behind the commit that was last proven there.

A merge onto a rolled-back target would ship the rolled-back change again. So each target that has
ever been proven is observed once more when nothing else holds the merge. That is an effect of its
own, because an endpoint may take longer to answer than an observation may justify a merge.
"""

from kernel.records import Time
from pipeline.delivery.line import passes_a_stop
from pipeline.delivery.state import CHECKING_TARGETS, Deliveries, Delivery
from pipeline.delivery.targets.state import Series, Target
from pipeline.delivery.verdicts import Blocked, Verdict, code, commit

SECONDS_A_CHECK_HOLDS = 60


def guarded_targets(everyone: Deliveries, delivery: Delivery) -> list[Target]:
    """Return the targets that must be in order before this delivery may merge."""
    if passes_a_stop(everyone, delivery):
        return []
    targets = (everyone.targets.get(name) for name in delivery.lines or ())
    return [target for target in targets if target and target.proven]


def judge_trouble(everyone: Deliveries, delivery: Delivery) -> Blocked | None:
    for target in guarded_targets(everyone, delivery):
        if trouble := target.trouble:
            harm = (
                "would ship the rolled-back change again" if trouble.behind else "could add to it"
            )
            return Blocked(
                f"{describe_trouble(target, trouble)} A merge {harm}, so this waits, and goes on "
                "by itself once that is over. If it is the fix, write `/autoloop deliver urgent`.",
                on="line",
            )
    return None


def judge_check(everyone: Deliveries, delivery: Delivery, now: Time) -> Verdict | None:
    """Hold the merge until each target has been observed since the delivery became ready."""
    ready_at = delivery.checking_since
    for target in guarded_targets(everyone, delivery):
        if ready_at is None or target.checked_at is None:
            return CHECKING_TARGETS
        if target.checked_at < max(ready_at, now - SECONDS_A_CHECK_HOLDS):
            return CHECKING_TARGETS
    return None


def describe_trouble(target: Target, trouble: Series) -> str:
    if trouble.behind and trouble.commit and target.proven:
        return (
            f"{title_of(target)} was rolled back: it runs {commit(trouble.commit)}, "
            f"although {commit(target.proven.commit)} was proven there."
        )
    return f"{title_of(target)} is not healthy: its endpoint {trouble.said}."


def title_of(target: Target) -> str:
    """Name the target at the start of a sentence."""
    return "The deployed service" if target.settings.is_default else code(target.name)
