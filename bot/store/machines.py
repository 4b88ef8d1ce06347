"""The machines that share a PostgreSQL database. Procrastinate's heartbeats say which are there."""

from dataclasses import dataclass

from sqlalchemy import BigInteger, Connection, column, select, table
from sqlmodel import Field, SQLModel

from bot.store.tables import table_of


class MachineRow(SQLModel, table=True):
    __tablename__ = "machines"

    name: str = Field(primary_key=True)
    home: str
    """Tells a restart from a second machine that was given the same name."""
    slots: int
    worker: int = Field(sa_type=BigInteger)
    """Procrastinate's id for it."""


MACHINES = table_of(MachineRow)
_WORKERS = table("procrastinate_workers", column("id"))


@dataclass(frozen=True)
class Known:
    name: str
    home: str
    slots: int
    worker: int | None
    """None when it is gone."""


def known_machines(connection: Connection) -> list[Known]:
    with_workers = MACHINES.outerjoin(_WORKERS, _WORKERS.c.id == MACHINES.c.worker)
    found = select(MACHINES.c.name, MACHINES.c.home, MACHINES.c.slots, _WORKERS.c.id)
    rows = connection.execute(found.select_from(with_workers).order_by(MACHINES.c.name))
    return [Known(*row) for row in rows]
