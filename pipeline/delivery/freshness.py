"""How long an observation may justify a merge, and how an older one is renewed.

On a busy host, or while GitHub is slow, an observation may be nearly out of date by the time that
its merge is due. So the merge observes once more, beside its own last reads. If that shows exactly
what was judged, the judgement stands, and its age counts from there.
"""

from dataclasses import replace
from hashlib import sha256

from kernel.records import Time
from pipeline.delivery.effects import Advance
from pipeline.delivery.observation import OpenPhase, PullObservation

_RENEWED_FROM, RENEWED_UNTIL = 2, 30
"""Ages in seconds. The judge also goes by the time, so an old judgement is never renewed."""


def fingerprint(observation: PullObservation) -> str:
    """Return a digest of all that was read, leaving out when and why it was read.

    The base's tip is left out too. No merge pins it, and in a long line it moves all the time. What
    follows from it, such as a conflict or being behind, is part of the digest.
    """
    read = vars(observation) | {"at": 0, "heard": None}
    if isinstance(phase := observation.phase, OpenPhase):
        read["phase"] = replace(phase, before=replace(phase.before, base_sha=""))
    return sha256(repr(read).encode()).hexdigest()


def needs_renewal(effect: Advance, now: Time) -> bool:
    """A negative age means that the clock was set back, or that another machine's is ahead."""
    age = now - effect.seen_at
    return age < 0 or (effect.fingerprint is not None and _RENEWED_FROM < age <= RENEWED_UNTIL)
