"""Every name that a repository has been seen under, so that people can ask by name."""

from collections.abc import Iterator

from sqlalchemy import BigInteger, Connection, select
from sqlmodel import Field, SQLModel

from bot.store.projection import Logged, Projection, Put
from bot.store.tables import table_of
from kernel.state import State
from pipeline.places import Item


class NameRow(SQLModel, table=True):
    __tablename__ = "names"

    name: str = Field(primary_key=True)
    """`owner/name` in lower case."""
    repo: int = Field(primary_key=True, sa_type=BigInteger)


NAMES = table_of(NameRow)


def repo_ids(connection: Connection, name: str) -> list[int]:
    """The newest first: a name that a rename has freed can be taken again."""
    found = select(NAMES.c.repo).where(NAMES.c.name == name.lower())
    return list(connection.scalars(found.order_by(NAMES.c.repo.desc())))


def _project(logged: Logged, state: State) -> Iterator[Put]:
    """Looks for an item in the fact, and one level further in."""
    for part in vars(logged.fact).values():
        for value in (part, getattr(part, "topic", None), getattr(part, "item", None)):
            if isinstance(value, Item):
                yield Put(NAMES, {"name": value.repo.name.lower(), "repo": value.repo.id})


NAMES_PROJECTION = Projection((NAMES,), _project)
