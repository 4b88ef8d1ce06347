"""When autoloop may revert by itself, and what it recommends when it asks instead.

With `on_failure: revert`, a failed soak is judged three times: here when it fails (`why_ask`), by
the handler of `OpenRevert` against git and the deploys, and by both again at each observation of
the revert until it merges (`why_withdraw`). Any doubt ends in the usual question.
"""

from collections.abc import Iterable, Sequence

from kernel.records import Time
from pipeline.delivery.observation import OpenPhase
from pipeline.delivery.state import Deliveries, Delivery
from pipeline.delivery.verdicts import commit
from pipeline.globs import matches_list

SECONDS_A_FAILURE_IS_NEW = 3600
KEEP_WAITING, REVERT = 0, 1
"""Positions in `stopped_line.OPTIONS`."""


def why_ask(everyone: Deliveries, wave: Sequence[Delivery], target: str, now: Time) -> str | None:
    """Return why this wave's failed soak is for a person to decide, to follow "because"."""
    reverts = {other.revert for other in everyone.by_number.values()}
    live = everyone.targets[target].settings.live
    assert live, "Only a target with an endpoint has a soak."
    for member in wave:
        soak = member.targets[target].soak
        # Downtime and unknown probes keep a soak open although the change has run for long.
        if soak and now > soak.began_at + live.soak + SECONDS_A_FAILURE_IS_NEW:
            return f"the soak of #{member.number} was due to end over an hour ago"
        if member.urgent:
            return f"#{member.number} is urgent"
        if member.request.reverts or member.number in reverts:
            return f"#{member.number} is a revert itself"
        if member.revert:
            return f"#{member.revert} has been opened to revert it"
    # An error names no commit, so it may come from the deploy of one that isn't proven yet.
    if other := _another_on_its_way(everyone, wave, target):
        return f"#{other.number} is on its way there too, and may be the cause or the cure"
    # A soak goes on under any later commit, also one that was pushed with no delivery.
    progress = [member.targets[target] for member in wave]
    proofs = {each.proven for each in progress}
    if later := [each.soak for each in progress if each.soak and each.soak.commit not in proofs]:
        return f"{commit(later[0].commit)} has gone live since the proof, and may be the cause"
    return None


def why_withdraw(everyone: Deliveries, revert: Delivery, phase: OpenPhase, now: Time) -> str | None:
    """Return why an automatic revert may no longer merge. Other deliveries get None."""
    if not revert.request.reverts:
        return None
    wave = [each for each in reverted_by(everyone, revert) if each.ended]
    failure = wave[0].ended if len(wave) == len(revert.request.reverts) else None
    if failure is None or failure.target is None:
        return "The failure that it was opened for has been dealt with in another way."
    if phase.settings.on_failure != "revert":
        return "The repository no longer wants automatic reverts (`deliver.on_failure`)."
    if not phase.before.is_inverse:
        return "Merging it would no longer undo exactly the change that failed."
    if other := _another_on_its_way(everyone, wave, failure.target):
        return f"#{other.number} has been merged since the failure, and may be the cure."
    if doubt := phase.before.revert_doubt:
        return f"It is now for a person to decide, because {doubt}."
    target = everyone.targets.get(failure.target)
    if now > failure.at + SECONDS_A_FAILURE_IS_NEW and not (target and target.trouble):
        return "The failure is over an hour old, and the endpoint no longer shows it."
    return None


def never_reverted(paths: Iterable[str], patterns: Sequence[str]) -> list[str]:
    """Return the paths that `never_revert` lists. A directory stands for all that is in it."""
    globs = [glob for pattern in patterns for glob in (pattern, f"{pattern.rstrip('/')}/**")]
    return [path for path in paths if matches_list(path, globs)]


def reverted_by(everyone: Deliveries, revert: Delivery) -> list[Delivery]:
    """Return the failed deliveries that are waiting for this revert."""
    failed = (other for other in everyone.by_number.values() if other.failure)
    return [other for other in failed if other.revert == revert.number]


def recommend(delivery: Delivery) -> int:
    """Recommend the revert if something was seen to go wrong, and waiting if nothing was seen."""
    failure = delivery.failure
    has_gone_wrong = failure and (failure.cause in ("soak", "rolled_back") or failure.deploy)
    return REVERT if has_gone_wrong or delivery.is_in_wrong_base else KEEP_WAITING


def _another_on_its_way(
    everyone: Deliveries, wave: Sequence[Delivery], target: str
) -> Delivery | None:
    numbers = {member.number for member in wave}
    return next((each for each in everyone.following(target) if each.number not in numbers), None)
