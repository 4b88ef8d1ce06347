"""The SQLModel classes that once declared the tables. Each is now made from its table."""

from typing import Any

from pydantic_core import PydanticUndefined
from sqlalchemy import Table
from sqlmodel import Field, SQLModel

from bot.features.delivery.projection import DELIVERIES
from bot.features.repo_setup import repositories
from bot.features.shadow.projection import SHADOWS
from bot.store import indexes, keys, machines, names, sessions, signatures, tables
from pipeline.places import Repo


def table_of(model: Any) -> Table:
    """Return a model's table: one of autoloop's, or one that a program declared with SQLModel."""
    known = {**SQLModel.metadata.tables, **tables.METADATA.tables}
    return known[model.__tablename__]


def _model(name: str, table: Table, defaults: dict[str, object] | None = None) -> Any:
    annotations: dict[str, Any] = {}
    namespace = {
        "__module__": __name__,
        "__tablename__": table.name,
        "__annotations__": annotations,
    }
    for column in table.columns:
        kind: Any = column.type
        annotations[column.name] = kind.python_type | None if column.nullable else kind.python_type
        default = (defaults or {}).get(column.name, PydanticUndefined)
        namespace[column.name] = Field(default, primary_key=column.primary_key, sa_type=kind)
    metaclass: Any = type(SQLModel)
    return metaclass(name, (SQLModel,), namespace, table=True)


CountersRow = _model("CountersRow", tables.COUNTERS)
InputRow = _model("InputRow", tables.INPUTS)
FactRow = _model("FactRow", tables.FACTS)
TextRow = _model("TextRow", tables.TEXTS)
EffectRow = _model("EffectRow", tables.EFFECTS)
StreamRow = _model("StreamRow", tables.STREAMS)
RunEventRow = _model("RunEventRow", indexes.RUN_EVENTS)
CardRow = _model("CardRow", indexes.CARDS)
MachineRow = _model("MachineRow", machines.MACHINES)
NameRow = _model("NameRow", names.NAMES)
SigningKeyRow = _model("SigningKeyRow", signatures.SIGNING_KEY)
DeliveryRow = _model("DeliveryRow", DELIVERIES, {"taken_back": None})
ShadowRow = _model("ShadowRow", SHADOWS)
RunRow = _model("RunRow", indexes.RUNS)
AttemptRow = _model("AttemptRow", indexes.ATTEMPTS)
Key = _model("Key", keys.KEYS, {"role": "owner"})
Visit = _model("Visit", sessions.VISITS)
Watched = _model("Watched", repositories.WATCHED, {"pushes": "", "settings": ""})
Watched.repo = property(lambda row: Repo(row.id, row.name, row.installation))
