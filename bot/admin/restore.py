"""Restores a backup into a home.

The backup is unpacked into a staging folder and checked there. Only then are the home's files moved
aside and the backup's moved in, so a damaged backup replaces nothing.
"""

import asyncio
import json
import sqlite3
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from tempfile import mkdtemp

from bot.admin.archive import Damaged, unpack
from bot.admin.backup import FORMAT, LABEL_FILE
from bot.errors import BadUsage, Failure
from bot.settings.operator import OperatorSettings
from bot.store.database import DATABASE_FILE
from bot.store.envelopes import Envelope
from bot.store.github_sessions import GITHUB_SESSIONS
from bot.store.keys import list_keys
from bot.store.replay import verify
from bot.store.sessions import VISITS
from bot.store.store import Store
from bot.workspace.folders import delete
from bot.workspace.worktrees import relocate
from kernel import operator
from kernel.records import Time

# These files belong to the old database, so they are moved aside even if the backup has none of
# them.
_STATE = (f"{DATABASE_FILE}-wal", f"{DATABASE_FILE}-shm", "runs", "threads", "worktrees")


@dataclass(frozen=True)
class RestoredBackup:
    backed_up_at: Time
    facts: int
    differs: bool
    """Whether the backup's stored state differs from its replayed log, and needs a `rebuild`."""
    set_aside: Path | None
    keys: tuple[str, ...] = ()
    """The names of the backup's API keys. It can't know which of them were revoked later."""


def restore(
    file: Path, home: Path, open_store: Callable[[OperatorSettings], Store]
) -> RestoredBackup:
    if not file.is_file():
        raise BadUsage(f"{file} is not a file.")
    home, staging = home.resolve(), home.resolve() / ".restoring"
    asyncio.run(delete(staging))
    staging.mkdir(mode=0o700)
    try:
        unpack(file, staging)
        backed_up_at, former_home = _read_label(staging)
        _check_database(staging / DATABASE_FILE)
        store = open_store(OperatorSettings(staging))
        with closing(store.database):
            store.commit([Envelope(operator.STREAM, operator.Restore(backed_up_at), "a restore")])
            verified = verify(store)
            _sign_everybody_out(store)
            keys = tuple(key.name for key in list_keys(store))
        relocate(staging / "worktrees", former_home, home)
        return RestoredBackup(
            backed_up_at=backed_up_at,
            facts=verified.facts,
            differs=bool(verified.differences),
            set_aside=_swap(staging, home),
            keys=keys,
        )
    except Damaged as damage:
        raise Failure(f"{file} is no usable backup: {damage}. Nothing was replaced.") from None
    finally:
        asyncio.run(delete(staging))


def _sign_everybody_out(store: Store) -> None:
    """End the dashboard's sessions, or those that ended after the backup would work again."""
    with store.database.write() as connection:
        for table in (VISITS, GITHUB_SESSIONS):
            connection.execute(table.delete())


def _read_label(staging: Path) -> tuple[Time, Path]:
    """Return when the backup was taken and from which home, and delete the file that says so."""
    try:
        label = json.loads((staging / LABEL_FILE).read_bytes())
        (staging / LABEL_FILE).unlink()
        if label["format"] != FORMAT:
            raise Failure("The backup was made by a newer autoloop. Upgrade this one.")
        return float(label["at"]), Path(label["home"])
    except (OSError, ValueError, LookupError, TypeError):
        raise Damaged("`autoloop backup` didn't make it") from None


def _check_database(database: Path) -> None:
    if database.is_symlink() or not database.is_file():
        raise Damaged("it has no database")
    try:
        with closing(sqlite3.connect(database)) as connection:
            intact = connection.execute("PRAGMA integrity_check(1)").fetchone() == ("ok",)
    except sqlite3.Error:
        intact = False
    if not intact:
        raise Damaged("its database is corrupt")


def _swap(staging: Path, home: Path) -> Path | None:
    """Move the staged files into the home. Return the folder with the files they replace, if any.

    Nothing is deleted. The old database leaves first and the new one arrives last, so a database is
    never in place beside files that don't belong to it.
    """
    names = [path.name for path in staging.iterdir() if path.name != DATABASE_FILE]
    old = (home / name for name in dict.fromkeys([DATABASE_FILE, *_STATE, *names]))
    in_the_way = [path for path in old if path.is_symlink() or path.exists()]
    aside = None
    if in_the_way:
        aside = Path(mkdtemp(prefix=time.strftime("before-restore-%Y-%m-%d-"), dir=home))
        for path in in_the_way:
            path.rename(aside / path.name)
    for name in (*names, DATABASE_FILE):
        (staging / name).rename(home / name)
    return aside
