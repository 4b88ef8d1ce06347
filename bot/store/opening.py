"""Opening an installation's store."""

import time
from collections.abc import Callable

from bot.features import features
from bot.settings.operator import OperatorSettings, load_operator
from bot.store.database import Database
from bot.store.envelopes import Logic
from bot.store.store import Store
from kernel.records import Time

DATABASE_FILE = "autoloop.db"


def whole_logic() -> Logic:
    return Logic(
        {name: process for each in features() for name, process in each.processes.items()},
        [follower for each in features() for follower in each.followers],
        [projection for each in features() for projection in each.projections],
    )


def open_store(
    operator: OperatorSettings | None = None, clock: Callable[[], Time] = time.time
) -> Store:
    """Creates the tables, or brings them up to date."""
    operator = operator or load_operator()
    database = Database(operator.database_url or operator.home / DATABASE_FILE)
    database.migrate()
    return Store(database, whole_logic(), clock)
