"""The table of what has run on each target, and of the changes that came and went there."""

from collections.abc import Iterator

from sqlalchemy import Column, Double, Index, String, Table

from bot.store.projection import Logged, Projection, Put
from bot.store.tables import METADATA, Serial
from kernel.state import State
from pipeline.delivery.targets import facts

TARGET_HISTORY = Table(
    "target_history",
    METADATA,
    # The place of the fact in the log.
    Column("seq", Serial, primary_key=True),
    Column("stream", String, nullable=False),
    Column("target", String, nullable=False),
    # `running` and `removed` are about the target. `proven`, `taken_back` and `restored` are about
    # one pull request's change there.
    Column("kind", String, nullable=False),
    Column("commit", String),
    Column("at", Double, nullable=False),
    Column("fact", String, nullable=False),
    Index("target_history_by_time", "stream", "target", "kind", "at"),
    Index("target_history_by_commit", "stream", "commit"),
)


def _project(logged: Logged, state: State) -> Iterator[Put]:
    fact, at, commit = logged.fact, logged.at, None
    match fact:
        case facts.RunningChanged():
            kind, commit, at = "running", fact.commit, fact.since
        case facts.TargetRemoved():
            kind = "removed"
        case facts.Proven():
            kind, commit = "proven", fact.shipped.commit
        case facts.TakenBack():
            kind = "taken_back"
        case facts.Restored():
            kind, commit = "restored", fact.commit
        case _:
            return
    place = {"seq": logged.seq, "stream": logged.stream, "target": fact.target}
    yield Put(TARGET_HISTORY, place | {"kind": kind, "commit": commit, "at": at, "fact": fact})


TARGET_HISTORY_PROJECTION = Projection((TARGET_HISTORY,), _project)
