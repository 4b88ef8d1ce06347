"""Which repositories somebody may read and write, as checks and as conditions for queries.

Repositories are told by their ids, because a name that a rename has freed can be taken by another.
The subject of an issue or a pull request is `ID#NUMBER`. Every other subject, such as a rule's or
the service's own, belongs to the operator.
"""

import re
from dataclasses import dataclass
from string import digits

from sqlalchemy import ColumnElement, bindparam, func, select, true

from bot.store.indexes import RUNS

_ITEM = re.compile("([0-9]{1,19})#[0-9]+")


@dataclass(frozen=True, kw_only=True)
class Scope:
    """A part of what is stored."""

    repos: frozenset[int] | None = frozenset()
    """The ids of its repositories, or None for every repository."""
    everything: bool = False
    """True only for the operator, whose scope also has the subjects that are no repository's."""

    @property
    def is_empty(self) -> bool:
        return not self.everything and self.repos == frozenset()

    def has_repo(self, id: int) -> bool:
        return self.everything or self.repos is None or id in self.repos

    def has(self, subject: str) -> bool:
        item = _ITEM.fullmatch(subject)
        return self.has_repo(int(item[1])) if item else self.everything

    def subjects(self, column: ColumnElement[str]) -> ColumnElement[bool]:
        """Return the condition that a column of subjects holds one of this scope's."""
        if self.everything:
            return true()
        prefix = func.rtrim(column, digits)
        if self.repos is None:
            return func.ltrim(prefix, digits) == "#"
        # The values are written into the statement, since databases limit its parameters.
        prefixes = [f"{id:d}#" for id in sorted(self.repos)]
        return prefix.in_(bindparam(None, prefixes, expanding=True, literal_execute=True))

    def runs(self, column: ColumnElement[int]) -> ColumnElement[bool]:
        """Return the condition that a column of runs' numbers holds one of this scope's."""
        if self.everything:
            return true()
        run = RUNS.alias()
        return select(run).where(run.c.number == column, self.subjects(run.c.subject)).exists()


@dataclass(frozen=True, kw_only=True)
class Access:
    """What somebody may see and do."""

    read: Scope
    """Here they see what autoloop also says on GitHub."""
    write: Scope
    """Here they also act, and see runs' output, unpublished work and costs."""

    @property
    def is_owner(self) -> bool:
        return self.write.everything


EVERYTHING = Scope(repos=None, everything=True)
OWNER = Access(read=EVERYTHING, write=EVERYTHING)
VIEWER = Access(read=Scope(repos=None), write=Scope())
