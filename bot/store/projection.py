"""Indexes: tables derived from the facts by pure functions, so `rebuild` can make them anew."""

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
    """Write a whole row, or with `partial` change the given columns of one that exists."""

    table: Table
    row: dict[str, Any]
    """A record in it is encoded when it is written, since most rows are replaced before that."""
    partial: bool = False


@dataclass(frozen=True)
class Projection:
    """Streams are replayed one by one, so what a row holds may depend on only one of them."""

    tables: tuple[Table, ...]
    project: Callable[[Logged, State], Iterable[Put]]
    """Given a fact and the state after it."""


class Pending:
    """Rows on their way to the indexes. Changes to one row are merged and written together."""

    def __init__(self) -> None:
        self._puts: dict[tuple[Any, ...], Put] = {}

    def __len__(self) -> int:
        return len(self._puts)

    def add(self, put: Put) -> None:
        key = (put.table, *[put.row[name] for name in _keys_of(put.table)])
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
                rows = [{f"_{n}" if n in keys else n: v for n, v in row.items()} for row in rows]
                connection.execute(table.update().where(*found), rows)
            else:
                connection.execute(upsert(connection, table), rows)
        self._puts.clear()


def _encoded(row: dict[str, Any]) -> dict[str, Any]:
    return {name: encode(cell) if isinstance(cell, Record) else cell for name, cell in row.items()}


@cache
def _keys_of(table: Table) -> list[str]:
    return [column.name for column in table.primary_key]


def _shape(put: Put) -> tuple[str, bool, list[str]]:
    return put.table.name, put.partial, sorted(put.row)
