"""The base classes of the frozen data that the loop takes in and gives out."""

from collections.abc import Callable
from typing import Any, ClassVar, dataclass_transform

from kernel.lazy_dataclass import make_frozen_dataclass

Time = float
"""Seconds since the Unix epoch."""

Upcast = Callable[[dict[str, Any]], dict[str, Any]]
"""Takes the fields of a record as one version stored them, and returns the next version's."""

RECORDS: dict[str, type["Record"]] = {}
"""Every record class that can be stored, by its tag."""


@dataclass_transform(frozen_default=True)
class Record:
    """A frozen dataclass, stored under a stable tag and never under its Python path.

    Fields hold scalars, tuples, dicts and other records. Stored records outlive releases, so a
    new field needs a default. Any other change needs one more function in the class's `upcasts`:
    `class Paid(Fact, tag="paid", upcasts=(dollars_to_cents,))`.
    """

    tag: ClassVar[str]
    upcasts: ClassVar[tuple[Upcast, ...]] = ()
    """The first turns version 1 into version 2, and so on. Only ever add to the end."""

    def __init_subclass__(cls, tag: str = "", upcasts: tuple[Upcast, ...] = ()) -> None:
        make_frozen_dataclass(cls)
        if tag:
            if RECORDS.setdefault(tag, cls) is not cls:
                raise TypeError(f"the tag {tag!r} is taken by {RECORDS[tag].__name__}")
            cls.tag = tag
            cls.upcasts = upcasts


class Input(Record):
    """Something that happened outside, or the result of an effect."""


class Fact(Record):
    """Something that was decided. State is made of facts and nothing else."""

    version: ClassVar[int] = 1
    """The version of the fact's shape, which the log notes beside it."""

    def __init_subclass__(cls, tag: str = "", upcasts: tuple[Upcast, ...] = ()) -> None:
        super().__init_subclass__(tag, upcasts)
        if upcasts:
            cls.version = len(upcasts) + 1


class Effect(Record):
    """Something to do in the world. It is done at least once, so it must be safe to repeat."""

    attempts: ClassVar[int] = 106
    """How often it is tried before the kernel gives up. The default outlasts a day's outage."""
    queues: ClassVar[bool] = True
    """Whether it waits while its stream has many other effects under way."""

    @property
    def key(self) -> str:
        """Ordering an effect replaces any effect with the same key that waits in its stream."""
        raise NotImplementedError

    @property
    def lane(self) -> str:
        """A stream's effects in one lane are done one at a time."""
        return self.key

    @property
    def machine(self) -> str | None:
        """The machine that must do the effect, such as the one with a thread's worktree.

        None means that any machine may do it.
        """
        return None


class Topic(Record):
    """What a fact, a thread or a card is about: a pull request, an issue, a rule."""

    @property
    def subject(self) -> str:
        """The lasting name under which `why` finds the topic's facts."""
        raise NotImplementedError

    @property
    def title(self) -> str:
        """The name that is shown to people."""
        return self.subject
