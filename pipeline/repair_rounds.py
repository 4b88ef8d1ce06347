"""The count of a pull request's rounds of repair.

There is one count, whatever each round was for, and whether a delivery or a mission started it.
It is kept in the log under the pull request's subject, so it outlasts a delivery that is withdrawn
and asked for again. Only a person's push or command resets it: were a bot's push enough, that bot
and the repairs could keep each other going.
"""

from collections.abc import Iterable, Sequence

from kernel.records import Fact, Record, Time
from pipeline.delivery.facts import Push


class RoundStarted(Fact, tag="repair.round_started"):
    round: int
    at: Time


class RoundsReset(Fact, tag="repair.rounds_reset"):
    """A person pushed or gave a command, so the count starts again."""

    by: str


ROUND_TAGS = (RoundStarted.tag, RoundsReset.tag)


class Rounds(Record):
    used: int = 0
    latest_at: Time = 0
    """When the latest round started."""


def count_rounds(facts: Sequence[Fact]) -> Rounds:
    """Return the count, given the pull request's last facts with `ROUND_TAGS`, oldest first."""
    latest = facts[-1] if facts else None
    return Rounds(latest.round, latest.at) if isinstance(latest, RoundStarted) else Rounds()


def is_person(login: str) -> bool:
    # Copilot is an app, although its login has no `[bot]` suffix.
    return not login.endswith("[bot]") and login != "Copilot"


def person_who_pushed(rounds: Rounds, pushes: Iterable[Push]) -> str | None:
    """Return a person who has pushed since the latest round started, which resets the count."""
    later = (push for push in pushes if rounds.used and push.at >= int(rounds.latest_at))
    return next((push.by for push in later if is_person(push.by)), None)
