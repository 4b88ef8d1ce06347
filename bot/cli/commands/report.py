"""`autoloop report` prints how delivery has gone over a period."""

import csv
import sys
from collections.abc import Callable, Mapping
from typing import Annotated, Any

import typer

from bot.cli.options import JsonOption, PlaceArgument
from bot.errors import BadUsage
from bot.terminal import plain, print_json, print_table, print_text

app = typer.Typer()


@app.command()
def report(
    place: PlaceArgument = None,
    since: Annotated[str, typer.Option(help="A duration ago, a date or a time.")] = "90d",
    until: Annotated[str | None, typer.Option(help="The same. The default is now.")] = None,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print a row for each repository.")] = False,
) -> None:
    """Deliveries, lead time, failures, flaky checks and cost, for a period."""
    from bot.app.store import open_store
    from bot.reports import figures
    from bot.reports.moments import period

    if as_json and as_csv:
        raise BadUsage("Choose either `--json` or `--csv`.")
    store = open_store()
    try:
        start, end = period(since, until, store.clock())
    except ValueError as error:
        raise BadUsage(str(error)) from None
    found = figures.report(store, figures.Selection(since=start, until=end, place=place))
    if as_json:
        print_json(found)
    elif as_csv:
        _print_csv(found)
    else:
        _print_tables(found)


def _print_csv(found: Mapping[str, Any]) -> None:
    writer = csv.DictWriter(sys.stdout, ["repository", *found["total"]])
    writer.writeheader()
    for row in found["repositories"]:
        writer.writerow(row | {"repository": _as_text(row["repository"])})


def _as_text(cell: str) -> str:
    """Put `'` before a cell that starts with no letter, so that a spreadsheet keeps it as text.

    It would otherwise read `=1` as a formula, and the repository `2030/1` as a date.
    """
    return plain(cell) if cell[:1].isalpha() else f"'{plain(cell)}"


def _print_tables(found: Mapping[str, Any]) -> None:
    from bot.reports.amounts import dollars, duration, percent

    def shown(write: Callable[[float], str], value: float | None) -> str | None:
        return None if value is None else write(value)

    def cells(name: str, row: Mapping[str, Any]) -> dict[str, object]:
        return {
            "REPOSITORY": name,
            "DELIVERED": row["delivered"],
            "FAILED": row["failed"],
            "LEAD TIME": shown(duration, row["lead_time_median_seconds"]),
            "FAILURE RATE": shown(percent, row["failure_rate"]),
            "TO RESTORE": shown(duration, row["time_to_restore_median_seconds"]),
            "NEEDED NOBODY": shown(percent, row["needed_nobody"]),
            "FLAKY": row["flaky_checks"],
            "COST": dollars(row["usd"]),
        }

    period = f"from {found['since']} to {found['until']}"
    if not found["repositories"]:
        print_text(f"No delivery ended, and no agent worked in a repository, {period}.")
        return
    rows = [cells(row["repository"], row) for row in found["repositories"]]
    if len(rows) > 1:
        rows.append(cells("All", found["total"]))
    print_text(f"Deliveries that ended {period}. Times are medians.\n")
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    if unknown := found["total"]["runs_of_unknown_cost"]:
        print_text(f"\nThe cost is unknown for {unknown:,} of {found['total']['runs']:,} runs.")
    if flaky := found["flaky_checks"]:
        print_text()
        checks = [(row["repository"], row["check"], row["times"]) for row in flaky]
        print_table(("REPOSITORY", "FLAKY CHECK", "COMMITS"), checks)
