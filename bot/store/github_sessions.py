"""The sessions of people who signed in with GitHub.

A session keeps the person's token, encrypted with a key that only their cookie holds. So neither
the database nor a backup gives a token away.
"""

from base64 import urlsafe_b64encode
from hashlib import sha256
from secrets import token_urlsafe
from typing import TYPE_CHECKING

from sqlalchemy import Column, Double, String, Table, select

from bot.store.store import Store
from bot.store.tables import METADATA

if TYPE_CHECKING:
    from cryptography.fernet import Fernet

SESSION_SECONDS = 8 * 3600
"""GitHub's user tokens last this long. Signing in again takes one click, so none is refreshed."""

GITHUB_SESSIONS = Table(
    "github_sessions",
    METADATA,
    Column("digest", String, primary_key=True),
    Column("token", String, nullable=False),
    Column("until", Double, nullable=False),
)


def begin(store: Store, token: str) -> str:
    """Store a new session, and return the value of its cookie."""
    cookie, now = token_urlsafe(32), store.clock()
    encrypted = _cipher(cookie).encrypt(token.encode()).decode()
    row = {"digest": digest_of(cookie), "token": encrypted, "until": now + SESSION_SECONDS}
    with store.database.write() as connection:
        connection.execute(GITHUB_SESSIONS.delete().where(GITHUB_SESSIONS.c.until <= now))
        connection.execute(GITHUB_SESSIONS.insert(), row)
    return cookie


def find_token(store: Store, cookie: str) -> str | None:
    columns = GITHUB_SESSIONS.c
    unexpired = columns.digest == digest_of(cookie), columns.until > store.clock()
    with store.database.read() as connection:
        encrypted = connection.scalar(select(columns.token).where(*unexpired))
    return None if encrypted is None else _cipher(cookie).decrypt(encrypted).decode()


def end(store: Store, cookie: str) -> None:
    if find_token(store, cookie) is None:  # A stranger's guess must not take the write lock.
        return
    ended = GITHUB_SESSIONS.delete().where(GITHUB_SESSIONS.c.digest == digest_of(cookie))
    with store.database.write() as connection:
        connection.execute(ended)


def digest_of(cookie: str) -> str:
    return sha256(f"name:{cookie}".encode(errors="replace")).hexdigest()


def _cipher(cookie: str) -> "Fernet":
    from cryptography.fernet import Fernet  # Every command imports this module, for its table.

    return Fernet(urlsafe_b64encode(sha256(f"key:{cookie}".encode()).digest()))
