"""The steps of a delivery, the verdicts that a step can have, and helpers to word a verdict."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import field, replace
from typing import Literal, assert_never, get_args

from kernel.records import Record, Time

Step = Literal["review", "checks", "merge", "deploy", "live"]
"""In the order in which a delivery takes them. Add a step here, and mypy names the other places."""
STEPS: tuple[Step, ...] = get_args(Step)
STEPS_BEFORE_MERGE = STEPS[: STEPS.index("merge")]
STEPS_AFTER_MERGE = STEPS[STEPS.index("merge") + 1 :]

Awaited = Literal[
    "",
    "progress",
    "settings",
    "settings_file",
    "pusher",
    "line",
    "merge",
    "approval",
    "pause",
    "last_check",
    "base",
    "answer",
    "conversations",
    "conflict",
    "dependency",
    "draft",
    "failed_check",
    "findings",
    "objection",
    "recovery",
    "repair",
    "rerun",
    "reviews",
    "freeze",
    "red_base",
    "stack",
]

_NAMES_SHOWN = 3


class Verdict(Record):
    reason: str = ""
    """autoloop's own sentences, in Markdown. Names that others chose must go through `code`."""
    link: str | None = None
    on: Awaited = ""
    """What the step waits for, in the cases that other code has to tell apart."""
    again_at: Time | None = field(default=None, compare=False)
    """When the verdict may change with no event, as at a time-out."""
    watched: str | None = None
    """One of several running checks, quoted by `code`. No other's pass matters until it ends.

    For a merge that a red base holds, it is that branch's tip.
    """

    @property
    def state(self) -> str:
        return self.tag.removeprefix("verdict.")


class Ahead(Verdict, tag="verdict.ahead"):
    """The delivery has not come this far."""


class Waiting(Verdict, tag="verdict.waiting"):
    """The step will go on by itself."""


class Blocked(Verdict, tag="verdict.blocked"):
    """A person has to do something before the step can go on."""


class Failed(Verdict, tag="verdict.failed"):
    """The step went wrong after the merge, which stops the line."""


class Passed(Verdict, tag="verdict.passed"):
    """The step is done, and its reason names the evidence."""


class Skipped(Verdict, tag="verdict.skipped"):
    """The step is done without evidence, because it is off or does not apply."""


Done = Passed | Skipped


class Steps(Record, tag="delivery.steps"):
    """The verdict of each step. The fields are named after the values of `Step`."""

    review: Verdict = Ahead()
    checks: Verdict = Ahead()
    merge: Verdict = Ahead()
    deploy: Verdict = Ahead()
    live: Verdict = Ahead()

    def __iter__(self) -> Iterator[tuple[Step, Verdict]]:
        return ((step, self.verdict_of(step)) for step in STEPS)

    def verdict_of(self, step: Step) -> Verdict:
        match step:
            case "review":
                return self.review
            case "checks":
                return self.checks
            case "merge":
                return self.merge
            case "deploy":
                return self.deploy
            case "live":
                return self.live
            case _:
                assert_never(step)

    def with_verdict(self, step: Step, verdict: Verdict) -> "Steps":
        return replace(self, **{step: verdict})

    def are_done(self, steps: Iterable[Step]) -> bool:
        return all(isinstance(self.verdict_of(step), Done) for step in steps)

    @property
    def current(self) -> tuple[Step, Verdict]:
        """Return the step to tell a person about: a failed one, a blocked one, or else the next."""
        for kind in (Failed, Blocked, Waiting, Ahead):
            for step, verdict in self:
                if isinstance(verdict, kind):
                    return step, verdict
        return STEPS[-1], self.verdict_of(STEPS[-1])


def place_of(step: Step, verdict: Verdict) -> str:
    """Say where a delivery stands, as in "Blocked at merge". Broken settings belong to no step."""
    return "by the settings" if verdict.on == "settings_file" else f"at {step}"


def code(name: str, limit: int = 80) -> str:
    """Quote a name that somebody else chose as a code span, where it is no markup or mention."""
    shown = "".join(c if c.isprintable() and c != "`" else " " for c in name[: limit + 1])
    shown = " ".join(shown.replace("<!--", "< !--").split()) or "?"
    return f"`{shown[:limit]}{'…' if len(name) > limit else ''}`"


def commit(sha: str) -> str:
    return code(sha[:7])


def names(all_of: Sequence[str]) -> str:
    """Quote the names as a list in a sentence, and abbreviate a long list."""
    shown = [code(name) for name in sorted(set(all_of))]
    if len(shown) > _NAMES_SHOWN + 1:
        shown[_NAMES_SHOWN:] = [f"{len(shown) - _NAMES_SHOWN} more"]
    return " and ".join(filter(None, (", ".join(shown[:-1]), shown[-1])))


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def span(seconds: float) -> str:
    """Write a duration as the settings file does, such as `90s` or `2h`."""
    units = (("d", 86400), ("h", 3600), ("m", 60))
    unit, size = next((u for u in units if seconds and seconds % u[1] == 0), ("s", 1))
    return f"{seconds / size:g}{unit}"


def safe_link(url: str | None) -> str | None:
    """Return the URL only if it can't break out of a Markdown link."""
    return url if url and re.fullmatch(r"https?://[\w.~:/?#@!$&*+,;=%-]{1,500}", url) else None
