"""Connecting, and bringing the tables up to date."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Insert, Table, create_engine, event, inspect, text
from sqlalchemy.exc import DBAPIError, IntegrityError

from bot.errors import Failure

MIGRATIONS = Path(__file__).with_name("migrations")


class Unavailable(Failure):
    """The database can't be reached or written: the disk is full, or the server is down."""


class Database:
    def __init__(self, place: str | Path) -> None:
        """A URL, or the file of a SQLite database."""
        url = URL.create("sqlite", database=str(place)) if isinstance(place, Path) else place
        # Parameters hold other people's text, which has no place in an error message.
        self._engine = create_engine(url, hide_parameters=True, max_overflow=-1)
        if self._engine.dialect.name == "sqlite":
            event.listen(self._engine, "connect", _set_up_sqlite)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One snapshot."""
        with self._transaction("BEGIN") as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, on disk when the block ends."""
        # A deferred transaction that starts writing late fails at once if another process wrote.
        with self._transaction("BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as connection:
                connection.exec_driver_sql(begin)
                yield connection
        except IntegrityError:
            raise
        except DBAPIError as error:
            raise Unavailable(f"The database can't be used: {error.orig}.") from error

    def migrate(self) -> None:
        known = revisions()
        with self.read() as connection:
            found = _revision(connection)
        if found is not None and found not in known:
            raise Failure("The database was written by a newer autoloop. Upgrade this one.")
        if found != max(known, default=None):
            from alembic import command
            from alembic.config import Config

            with self.write() as connection:
                config = Config(attributes={"connection": connection})
                config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
                command.upgrade(config, "head")

    def close(self) -> None:
        self._engine.dispose()


def revisions() -> list[str]:
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/0*.py"))


def upsert(connection: Connection, table: Table) -> Insert:
    """An insert that replaces the row with the same primary key."""
    if connection.dialect.name == "sqlite":
        return table.insert().prefix_with("OR REPLACE")
    from sqlalchemy.dialects.postgresql import insert

    statement = insert(table)
    return statement.on_conflict_do_update(table.primary_key, set_=dict(statement.excluded))


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table("alembic_version"):
        return None
    found: str | None = connection.scalar(text("SELECT version_num FROM alembic_version"))
    return found


def _set_up_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # We say BEGIN ourselves.
    for pragma in ("busy_timeout=30000", "journal_mode=WAL", "synchronous=FULL"):
        connection.execute(f"PRAGMA {pragma}")
