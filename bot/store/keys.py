"""API keys. Only their hashes are stored, and they are not part of the log."""

from dataclasses import dataclass
from hashlib import sha256
from secrets import token_hex
from typing import Literal

from sqlalchemy import Column, ColumnElement, Double, String, Table, select
from sqlalchemy.exc import IntegrityError

from bot.errors import Failure
from bot.store.access import OWNER, VIEWER, Access
from bot.store.store import Store
from bot.store.tables import METADATA
from kernel.records import Time

Role = Literal["owner", "viewer", "metrics"]

KEYS = Table(
    "keys",
    METADATA,
    Column("digest", String, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("source", String),
    Column("created_at", Double, nullable=False),
    Column("role", String, nullable=False, server_default="owner"),
)


@dataclass(frozen=True, kw_only=True)
class ApiKey:
    digest: str
    name: str
    source: str | None
    """The one source whose events the key may post. Such a key may do nothing else."""
    created_at: Time
    role: Role = "owner"

    @property
    def access(self) -> Access | None:
        """What the key may see and do. A source's key and a key for metrics see no work."""
        return (
            None if self.source is not None else {"owner": OWNER, "viewer": VIEWER}.get(self.role)
        )


def create_key(store: Store, name: str, source: str | None = None, role: Role = "owner") -> str:
    """Store a new key and return its secret, which can never be shown again."""
    secret = f"alk_{token_hex(24)}"
    row = {"digest": _digest(secret), "name": name, "source": source, "created_at": store.clock()}
    try:
        with store.database.write() as connection:
            connection.execute(KEYS.insert(), row | {"role": role})
    except IntegrityError:
        raise Failure(f"There is a key named {name} already. Revoke it, or name another.") from None
    return secret


def revoke_key(store: Store, name: str) -> bool:
    with store.database.write() as connection:
        return bool(connection.execute(KEYS.delete().where(KEYS.c.name == name)).rowcount)


def find_key(store: Store, secret: str) -> ApiKey | None:
    return key_with_digest(store, _digest(secret))


def key_with_digest(store: Store, digest: str) -> ApiKey | None:
    """Return the key unless it was revoked, which must end its sessions and event streams."""
    return next(iter(list_keys(store, KEYS.c.digest == digest)), None)


def list_keys(store: Store, *only: ColumnElement[bool]) -> list[ApiKey]:
    with store.database.read() as connection:
        rows = connection.execute(select(KEYS).where(*only).order_by(KEYS.c.name))
        return [ApiKey(**row) for row in rows.mappings()]


def _digest(secret: str) -> str:
    # 192 random bits can't be guessed, so a slow hash would add nothing.
    return sha256(secret.encode(errors="replace")).hexdigest()
