"""The soak: after the proof, the step `live` stays open while the target has to stay healthy.

A probe is good, bad or unknown. Three bad ones in a row fail the soak, and so does an alert that
began after the change arrived. Unknown ones neither pass nor fail it: its clock stands still, and
if they go on, the step times out like one that was never proven.
"""

from dataclasses import replace

from kernel.records import Time
from pipeline.delivery.deploy_observation import VersionObservation
from pipeline.delivery.targets.progress import Soak
from pipeline.delivery.targets.state import PROBES, Alert
from pipeline.delivery.verdicts import Failed, Passed, Verdict, Waiting, code, span
from pipeline.settings import LiveSettings


def count_in_soak(
    soak: Soak, sighting: VersionObservation, alert: Alert | None, live: LiveSettings, now: Time
) -> Soak:
    """Return the soak as it is after this probe. `alert` is one that began after the deploy."""
    if soak.failure:
        return soak
    if sighting.commit and sighting.has_merge:
        soak = replace(soak, commit=sighting.commit)
    if alert:
        fired = f"The alert {code(alert.subject)} from {code(alert.source)} began after the deploy."
        return replace(soak, failure=fired)
    if sighting.commit is None and not sighting.bad:
        return replace(soak, bad_probes=0, unknown_since=soak.unknown_since or now)
    if soak.unknown_since:
        soak = replace(soak, ends_at=soak.ends_at + now - soak.unknown_since, unknown_since=None)
    if sighting.has_merge and not sighting.bad:
        return replace(soak, bad_probes=0)
    if soak.bad_probes and now < soak.bad_probe_at + live.every:
        return soak  # Many webhooks in a short time are not many probes in a row.
    soak = replace(soak, bad_probes=soak.bad_probes + 1, bad_probe_at=now)
    if soak.bad_probes < PROBES:
        return soak
    gone = "" if sighting.bad else ", which lacks this change,"
    return replace(soak, failure=f"The endpoint {sighting.said}{gone} on {PROBES} probes in a row.")


def judge_soak(
    soak: Soak,
    sighting: VersionObservation,
    is_steady: bool,
    live: LiveSettings,
    patience: float | None,
    now: Time,
) -> Verdict:
    """Judge the step `live` during a soak.

    `is_steady` says that the latest probes were all good. `patience` is how long the soak may
    overrun, or None for no limit.
    """
    length = span(live.soak)
    if soak.failure:
        return Failed(f"It was live, but did not stay healthy for {length}. {soak.failure}")
    if is_steady and now >= soak.ends_at:
        return Passed(f"{soak.proof} It stayed healthy for {length}.")
    is_late = patience is not None and now >= soak.began_at + live.soak + patience
    # A series of good or of bad probes may finish after the time-out, as after a restart.
    is_unknown = soak.unknown_since is not None
    has_flapped = soak.bad_probes == 1 and now >= soak.ends_at
    if is_late and (is_unknown or has_flapped):
        return Failed(
            f"It was live, but it can't be told whether it stayed healthy for {length}. "
            f"The endpoint {sighting.said}."
        )
    reason = f"It is live. Watching for {length}, to see that it stays healthy."
    return Waiting(reason, again_at=now + live.every)
