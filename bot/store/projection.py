"""Projections: pure functions that derive tables from facts, so `rebuild` can make them anew."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

from sqlalchemy import Connection, Table, bindparam

from bot.store.codec import encode
from bot.store.database import upsert
from kernel.records import Fact, Record, Time
from kernel.state import State


@dataclass(frozen=True)
class Logged:
    """A fact with its place in the log."""

    seq: int
    stream: str
    subject: str
    input: int
    at: Time
    fact: Fact


@dataclass(frozen=True)
class Put:
    """A whole row to write, or with `partial` some columns to change in a row that exists."""

    table: Table
    row: dict[str, Any]
    """A record in the row is encoded only when written, since most rows are replaced before that.
    """
    partial: bool = False


@dataclass(frozen=True)
class Projection:
    """Some derived tables, and the function that fills them.

    Streams are replayed one by one, so a row may depend on the facts of only one stream.
    """

    tables: tuple[Table, ...]
    project: Callable[[Logged, State], Iterable[Put]]
    """Takes a fact and its stream's state after that fact, and returns the rows to write."""


class Pending:
    """Rows that are waiting to be written. Changes to one row are merged and written together."""

    def __init__(self) -> None:
        self._puts: dict[tuple[Any, ...], Put] = {}

    def __len__(self) -> int:
        return len(self._puts)

    def add(self, put: Put) -> None:
        keys = _keys_of(put.table)
        if put.partial and len(put.row) == len(keys):
            return  # It changes no column, and SQL has no UPDATE that sets nothing.
        key = (put.table, *[put.row[name] for name in keys])
        if put.partial and (earlier := self._puts.get(key)):
            put = Put(put.table, earlier.row | put.row, earlier.partial)
        self._puts[key] = put

    def write(self, connection: Connection) -> None:
        for _, group in groupby(sorted(self._puts.values(), key=_shape), key=_shape):
            puts = list(group)
            table, rows = puts[0].table, [_encoded(put.row) for put in puts]
            if puts[0].partial:
                keys = _keys_of(table)
                found = (table.c[key] == bindparam(f"_{key}") for key in keys)
                rows = [_with_key_parameters(row, keys) for row in rows]
                connection.execute(table.update().where(*found), rows)
            else:
                connection.execute(upsert(connection, table), rows)
        self._puts.clear()


def _with_key_parameters(row: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    """Rename the key columns, because SQLAlchemy reserves a column's own name for SET."""
    return {f"_{name}" if name in keys else name: cell for name, cell in row.items()}


def _encoded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: encode(cell) if isinstance(cell, Record) else cell for name, cell in row.items()}


@cache
def _keys_of(table: Table) -> list[str]:
    return [column.name for column in table.primary_key]


def _shape(put: Put) -> tuple[str, bool, list[str]]:
    """Return a grouping key: rows with equal keys can be written by one SQL statement."""
    return put.table.name, put.partial, sorted(put.row)
