"""The tables that are the truth: inputs, facts, texts, and the effects still to be done.

`streams` is derived from the facts, like the tables in `indexes`.
"""

from typing import Any

from sqlalchemy import BigInteger, Double, Index, Integer, Table, UniqueConstraint
from sqlmodel import Field, SQLModel

# In SQLite, only a column declared INTEGER is the row's own 64-bit id.
Serial: Any = BigInteger().with_variant(Integer(), "sqlite")


def table_of(model: type[SQLModel]) -> Table:
    return SQLModel.metadata.tables[str(model.__tablename__)]


class CountersRow(SQLModel, table=True):
    """The next free number of each kind. It has one row."""

    __tablename__ = "counters"

    id: int = Field(primary_key=True)
    input: int = Field(sa_type=BigInteger)
    fact: int = Field(sa_type=BigInteger)
    effect: int = Field(sa_type=BigInteger)
    run: int = Field(sa_type=BigInteger)
    card: int = Field(sa_type=BigInteger)


class InputRow(SQLModel, table=True):
    __tablename__ = "inputs"
    __table_args__ = (UniqueConstraint("stream", "key", name="inputs_once"),)

    number: int = Field(primary_key=True, sa_type=Serial)
    stream: str
    key: str | None
    tag: str
    origin: str
    """Where it came from, in words: a webhook, a person, or the effect whose result it is."""
    cause: int | None = Field(sa_type=BigInteger, index=True)
    """The earlier input that led to it."""
    hops: int
    at: float = Field(sa_type=Double)


class FactRow(SQLModel, table=True):
    __tablename__ = "facts"
    __table_args__ = (
        Index("facts_by_stream", "stream", "seq"),
        Index("facts_by_subject", "subject", "seq"),
        Index("facts_by_input", "input"),
    )

    seq: int = Field(primary_key=True, sa_type=Serial)
    stream: str
    subject: str
    tag: str
    version: int
    data: str
    input: int = Field(sa_type=BigInteger)
    at: float = Field(sa_type=Double)


class TextRow(SQLModel, table=True):
    __tablename__ = "texts"

    digest: str = Field(primary_key=True)
    body: str
    at: float = Field(sa_type=Double, index=True)


class EffectRow(SQLModel, table=True):
    __tablename__ = "effects"
    __table_args__ = (UniqueConstraint("stream", "key", name="effects_once"),)

    id: int = Field(primary_key=True, sa_type=Serial)
    stream: str
    key: str
    lane: str
    data: str
    attempt: int
    due: float = Field(sa_type=Double, index=True)
    hops: int
    cause: int | None = Field(sa_type=BigInteger)
    revision: int
    """Counts how often it was ordered. Ordered again while under way, it is done once more."""
    settled: int
    """The last revision whose result was taken. A second result for it is stale."""
    job: int | None = Field(sa_type=BigInteger)
    """On PostgreSQL, the latest job that carried it. A result from an earlier one is stale."""


class StreamRow(SQLModel, table=True):
    __tablename__ = "streams"

    name: str = Field(primary_key=True)
    state: str


COUNTERS, INPUTS, FACTS = table_of(CountersRow), table_of(InputRow), table_of(FactRow)
TEXTS, EFFECTS, STREAMS = table_of(TextRow), table_of(EffectRow), table_of(StreamRow)
