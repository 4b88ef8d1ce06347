"""`autoloop live` says what runs where, or what ran at some moment."""

from collections.abc import Mapping
from typing import Annotated, Any

import typer

from bot.cli.options import JsonOption, PlaceArgument, parsed
from bot.terminal import print_json, print_table, print_text

app = typer.Typer()

_TROUBLE = {"bad": "It is unhealthy.", "rolled_back": "It was rolled back."}


@app.command()
def live(
    place: PlaceArgument = None,
    at: Annotated[
        str | None, typer.Option(help="A past moment, such as 2030-01-31T09:00Z, or 2h for ago.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """What runs on each target, and which pull requests came with it."""
    from bot.app.store import open_store
    from bot.features.delivery.running import running_in
    from bot.reports.moments import past_moment
    from bot.timestamps import iso

    store = open_store()
    now = store.clock()
    moment = None if at is None else parsed("--at", lambda text: past_moment(text, now), at)
    targets = running_in(store, place, moment)
    if as_json:
        print_json({"at": iso(now if moment is None else moment), "targets": targets})
    elif targets:
        headings = ("REPOSITORY", "TARGET", "COMMIT", "PROOF", "SINCE", "CAME WITH", "NOTE")
        print_table(headings, map(_row, targets))
    elif moment is None:
        print_text("Nothing has been seen running. That needs `deploy` or `live`, and a delivery.")
    else:
        print_text(f"Nothing had been seen running by {iso(moment)}.")


def _row(target: Mapping[str, Any]) -> tuple[object, ...]:
    notes = [_TROUBLE[target["trouble"]]] if target["trouble"] else []
    if target["taken_back"]:
        notes.append(f"It took back {_numbers(target['taken_back'])}.")
    return (
        target["repository"],
        target["target"],
        target["commit"][:7],
        target["proof"],
        target["since"],
        _numbers(target["pull_requests"]) or None,
        " ".join(notes),
    )


def _numbers(pull_requests: list[Mapping[str, Any]]) -> str:
    return ", ".join(f"#{pull['number']}" for pull in pull_requests)
