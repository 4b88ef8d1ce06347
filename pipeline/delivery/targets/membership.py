"""Which targets a repository has, and which of them a delivery concerns."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from kernel.turn import Turn
from pipeline.delivery.deploy_observation import AfterMerge
from pipeline.delivery.observation import BeforeMerge
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.targets.evolve import place_of
from pipeline.delivery.targets.facts import LinesFound, Progressed, TargetConfigured, TargetRemoved
from pipeline.delivery.targets.judge import begin
from pipeline.globs import matches_list
from pipeline.places import Repo
from pipeline.settings import DeliverSettings, TargetSettings


def touched_by(paths: Collection[str], targets: Iterable[TargetSettings]) -> tuple[str, ...]:
    """Return the names of the targets that a change to these files concerns."""
    return tuple(
        target.name
        for target in targets
        if not target.paths or any(matches_list(path, target.paths) for path in paths)
    )


def named(settings: DeliverSettings, names: Collection[str] | None) -> list[TargetSettings]:
    """Return the targets with these names, or all of them for None."""
    return [target for target in settings.all_targets if names is None or target.name in names]


def configure(turn: Turn[Deliveries], repo: Repo, targets: Iterable[TargetSettings]) -> None:
    """Bring the known targets up to date with the settings, and forget those that are gone."""
    wanted = {target.name: target for target in targets}
    for name, known in turn.own.targets.items():
        if name not in wanted:
            turn.record(None, TargetRemoved(name))
        elif (known.repo, known.settings) != (repo, wanted[name]):
            turn.record(None, TargetConfigured(name, repo, known.branch, wanted[name]))
            if place_of(known.settings) != place_of(wanted[name]):
                _prove_anew(turn, name)


def _prove_anew(turn: Turn[Deliveries], name: str) -> None:
    """Drop the probes and the soaks under way on a target that may now be in another place.

    A soak that has failed stays so, since only an answer or a later commit ends that stop.
    """
    for delivery in turn.own.following(name):
        old = delivery.targets[name]
        if old.probed and not old.done:
            failed_soak = old.soak if old.soak and old.soak.failure else None
            new = replace(old, since=turn.now, probed=None, proven=None, soak=failed_soak)
            turn.record(delivery.item, Progressed(delivery.number, name, new))


def find_lines(
    turn: Turn[Deliveries],
    delivery: Delivery,
    settings: DeliverSettings,
    observed: BeforeMerge | AfterMerge,
) -> Delivery:
    """Record in which targets' lines the delivery stands."""
    lines = None
    if observed.on_default_branch and settings.all_targets:
        lines = tuple(each.name for each in named(settings, observed.targets) if each.holds_line)
    if lines != delivery.lines:
        turn.record(delivery.item, LinesFound(delivery.number, lines))
    return turn.own.by_number[delivery.number]


def follow(turn: Turn[Deliveries], delivery: Delivery, touched: list[TargetSettings]) -> Delivery:
    """Have a merged delivery follow exactly these targets."""
    assert delivery.merged
    item, branch = delivery.item, delivery.merged.base
    for name in sorted(delivery.targets.keys() - {target.name for target in touched}):
        turn.record(item, Progressed(delivery.number, name, None))
    for target in touched:
        known = turn.own.targets.get(target.name)
        if known is None or known.branch != branch:
            turn.record(None, TargetConfigured(target.name, item.repo, branch, target))
        if known is None:  # If it was removed and has come back, its earlier place is forgotten.
            _prove_anew(turn, target.name)
        progress = delivery.targets.get(target.name)
        if progress is None or (progress.holds_line != target.holds_line and not progress.done):
            turn.record(item, Progressed(delivery.number, target.name, begin(delivery, target)))
    return turn.own.by_number[delivery.number]
