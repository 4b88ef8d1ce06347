"""Taking back the changes that a target no longer runs, and restoring those that it runs again."""

from collections.abc import Collection, Mapping

from kernel.turn import Turn
from pipeline.delivery.deploy_observation import Revert
from pipeline.delivery.effects import ReopenIssues
from pipeline.delivery.state import Deliveries
from pipeline.delivery.targets.effects import ShowTakenBack
from pipeline.delivery.targets.facts import Progressed, Restored, TakenBack
from pipeline.delivery.targets.gate import title_of
from pipeline.delivery.targets.judge import describe_revert, roll_back, undo
from pipeline.delivery.targets.state import How, Shipped, Target
from pipeline.delivery.verdicts import commit


def follow_running(
    turn: Turn[Deliveries],
    target: Target,
    lacks: Collection[int],
    reverts: Mapping[int, Revert] | None,
) -> list[int]:
    """Compare the recent changes with the commit that runs, once the probes agree on one.

    Return the deliveries that are still under way and had passed this target, and now fail on it.
    """
    series, failed = target.series, []
    if series is None or series.commit is None or not series.steady:
        return []
    reason = f"{title_of(target)} was rolled back to {commit(series.commit)}, which lacks it."
    has_endpoint = target.settings.live is not None
    for change in target.recent:
        number = change.item.number
        revert = reverts.get(number) if reverts else None
        if delivery := turn.own.by_number.get(number):
            progress = delivery.targets.get(target.name)
            if (revert or number in lacks) and progress and not progress.needs_observing:
                progress = (
                    undo(progress, revert, has_endpoint)
                    if revert
                    else roll_back(progress, reason, has_endpoint)
                )
                turn.record(change.item, Progressed(number, target.name, progress))
                failed.append(number)
        elif number in lacks:
            if change.taken_back is None:
                take_back(turn, target, change, "rolled_back", reason)
        elif revert:
            if change.taken_back != "reverted":
                take_back(turn, target, change, "reverted", describe_revert(revert))
        elif change.taken_back and reverts is not None:
            _restore(turn, target, change, series.commit)
    return failed


def take_back(
    turn: Turn[Deliveries], target: Target, change: Shipped, how: How, reason: str
) -> None:
    """Record that a delivered change no longer runs, and say so on its pull request and issues."""
    fact = TakenBack(target=target.name, item=change.item, how=how, reason=reason, at=turn.now)
    turn.record(change.item, fact)
    turn.order(ShowTakenBack(change.item))
    turn.order(ReopenIssues(change.item, reason))


def _restore(turn: Turn[Deliveries], target: Target, change: Shipped, running: str) -> None:
    is_missing_elsewhere = any(
        other.item.number == change.item.number and other.taken_back
        for name, elsewhere in turn.own.targets.items()
        if name != target.name
        for other in elsewhere.recent
    )
    restored = Restored(
        target=target.name,
        item=change.item,
        commit=running,
        everywhere=not is_missing_elsewhere,
        at=turn.now,
    )
    turn.record(change.item, restored)
    if restored.everywhere:
        turn.order(ShowTakenBack(change.item))
