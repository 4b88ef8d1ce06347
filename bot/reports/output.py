"""One run in full: its attempts, what each cost, and what the agent printed."""

from pathlib import Path
from typing import Any

from bot.agents.folders import output_file
from bot.reports.views import iso, run_view
from bot.store import queries
from bot.store.store import Store


def run_details(store: Store, home: Path, number: int) -> dict[str, Any] | None:
    if (row := queries.find_run(store, number)) is None:
        return None
    spent = [
        each.model_dump(include={"attempt", "tokens_in", "tokens_out", "usd"})
        | {"at": iso(each.at)}
        for each in queries.attempts_of(store, number)
    ]
    try:
        output = output_file(home, number).read_text(errors="replace")
    except FileNotFoundError:
        output = None
    return run_view(store, row) | {"spent": spent, "output": output}
