"""The count of a pull request's rounds of repair.

There is one count, whatever each round was for, and whether a delivery or a mission started it.
It is kept in the log under the pull request's subject, so it outlasts a delivery that is withdrawn
and asked for again. Only a person's push or command resets it: were a bot's push enough, that bot
and the repairs could keep each other going.
"""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from kernel.records import Fact, Record, Time
from kernel.turn import Turn
from pipeline.delivery.facts import Push
from pipeline.places import Item


class RoundStarted(Fact, tag="repair.round_started"):
    round: int
    at: Time
    head: str = ""
    """The commit that the round repairs."""


class RoundsReset(Fact, tag="repair.rounds_reset"):
    """A person pushed or gave a command, so the count starts again."""

    by: str
    at: Time = 0


ROUND_TAGS = (RoundStarted.tag, RoundsReset.tag)
_CLOCKS_MAY_DIFFER = 5


class Rounds(Record):
    used: int = 0
    latest_at: Time = 0
    """When the latest round started."""
    head: str = ""
    reset_at: Time = 0
    """When the count was reset, if no round has started since."""


def count_rounds(facts: Sequence[Fact]) -> Rounds:
    """Return the count, given the pull request's last facts with `ROUND_TAGS`, oldest first."""
    latest = facts[-1] if facts else None
    if isinstance(latest, RoundStarted):
        return Rounds(used=latest.round, latest_at=latest.at, head=latest.head)
    return Rounds(reset_at=latest.at) if isinstance(latest, RoundsReset) else Rounds()


def reset_rounds(turn: Turn[Any], pull: Item, by: str) -> None:
    """Start the count again for a command, unless a bot gave it."""
    if is_person(by):
        turn.record(pull, RoundsReset(by, turn.now))


def is_person(login: str) -> bool:
    # Copilot is an app, although its login has no `[bot]` suffix. `ghost` stands for anybody whom
    # GitHub doesn't name.
    return not login.endswith("[bot]") and login not in ("", "ghost", "Copilot")


def person_who_pushed(rounds: Rounds, pushes: Iterable[Push]) -> str | None:
    """Return a person who has pushed since the latest round started, which resets the count.

    `pushes` are newest first. Those up to the repaired commit don't count, whatever their times.
    """
    since_head = takewhile(lambda push: push.after != rounds.head, pushes if rounds.used else ())
    later = (push for push in since_head if push.at >= rounds.latest_at - _CLOCKS_MAY_DIFFER)
    return next((push.by for push in later if is_person(push.by)), None)
