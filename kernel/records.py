"""The plain frozen data that the loop is made of."""

from dataclasses import dataclass
from typing import ClassVar, dataclass_transform

Time = float
"""Seconds since the Unix epoch."""

RECORDS: dict[str, type["Record"]] = {}
"""Every record class that can be stored, by its tag."""


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass, stored under a stable tag and never under its Python path.

    Fields hold scalars, tuples, dicts and other records. Stored records outlive releases:
    a new field needs a default, and any other change needs a new tag.
    """

    tag: ClassVar[str]

    def __init_subclass__(cls, tag: str = "") -> None:
        cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` takes its time to make one up
        dataclass(frozen=True)(cls)
        if tag:
            if RECORDS.setdefault(tag, cls) is not cls:
                raise TypeError(f"the tag {tag!r} is taken by {RECORDS[tag].__name__}")
            cls.tag = tag


class Input(Record):
    """Something that happened outside, or the result of an effect."""


class Fact(Record):
    """Something that was decided. State is made of facts and nothing else."""

    version: ClassVar[int] = 1


class Effect(Record):
    """Something to do in the world. It is done at least once, so it must be safe to repeat."""

    attempts: ClassVar[int] = 106
    """How often it is tried before the kernel gives up. This many outlast a day's outage."""

    @property
    def key(self) -> str:
        """Asking for an effect replaces the one of the same key that its stream has waiting."""
        raise NotImplementedError

    @property
    def lane(self) -> str:
        """A stream's effects in one lane are done one at a time."""
        return self.key

    @property
    def machine(self) -> str | None:
        """Where there are several, the one that must do it, as for a thread's worktree."""
        return None


class Topic(Record):
    """What a fact, a thread or a card is about: a pull request, an issue, a rule."""

    @property
    def subject(self) -> str:
        """The lasting name under which `why` finds its facts."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        """What people call it."""
        return self.subject
