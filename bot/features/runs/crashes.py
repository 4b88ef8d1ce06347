"""Counts how often the service has died during one attempt of a run.

An attempt that is cut short starts again with the service, and no budget counts that. If the agent
itself brings the service down, as by using up the memory, that would go on for ever.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kernel.state import Run

MOST_CRASHES = 3


@contextmanager
def counting_crashes(folder: Path, run: Run) -> Iterator[int]:
    """Yield the count so far. Each start adds a line to a file that any orderly end removes."""
    file = folder / f"started-{run.number}-{run.attempt}"
    folder.mkdir(parents=True, exist_ok=True)
    with file.open("a") as starts:
        starts.write("started\n")
    try:
        yield len(file.read_text().splitlines()) - 1
    finally:
        file.unlink(missing_ok=True)
