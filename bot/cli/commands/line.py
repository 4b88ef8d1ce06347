"""`autoloop line` says who is next to merge, and what holds each pull request."""

from collections.abc import Mapping
from typing import Any

import typer

from bot.cli.options import JsonOption, PlaceArgument
from bot.terminal import print_json, print_table, print_text

app = typer.Typer()


@app.command()
def line(place: PlaceArgument = None, as_json: JsonOption = False) -> None:
    """Who is next to merge, and what holds each pull request."""
    from bot.app.store import open_store
    from bot.reports.line import line_in

    entries = line_in(open_store(), place)
    if as_json:
        print_json({"line": entries})
    elif entries:
        print_table(
            ("PLACE", "PULL REQUEST", "BASE", "STATUS", "WHAT HOLDS IT"), map(_row, entries)
        )
    else:
        print_text("No delivery is under way.")


def _row(entry: Mapping[str, Any]) -> tuple[object, ...]:
    return (
        "merged" if entry["stage"] == "merged" else entry["place"],
        f"{entry['subject']} (urgent)" if entry["urgent"] else entry["subject"],
        entry["base"],
        f"{entry['status']} at {entry['step']}",
        entry["reason"],
    )
