"""For commands that run the loop themselves, and report on it in their own words."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def only_errors_logged() -> Iterator[None]:
    log = logging.getLogger("bot")
    level = log.level
    log.setLevel(logging.ERROR)
    try:
        yield
    finally:
        log.setLevel(level)
