"""The commands that only read: `status`, `runs`, `cards` and `why`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bot.cli.options import JsonOption
from bot.errors import Failure
from bot.reports.numbers import number_of
from bot.terminal import print_json, print_table, print_text

if TYPE_CHECKING:
    from bot.reports.why import Explanation

app = typer.Typer()

Limit = Annotated[int, typer.Option(min=1, max=100_000, help="Show this many of the latest.")]


@app.command()
def status(as_json: JsonOption = False) -> None:
    """What is going on, what waits for a person, and what today has cost."""
    from bot.app.store import open_store

    store = open_store()
    sections = store.logic.reporting.sections(store)
    if as_json:
        print_json({section.key: section.rows for section in sections})
        return
    filled = [section for section in sections if section.rows]
    for index, section in enumerate(filled):
        print_text(f"\n{section.title}" if index else section.title)
        _print_rows(section.columns, section.rows)
    if not filled:
        print_text("Nothing is going on.")


@app.command()
def runs(
    run: Annotated[str | None, typer.Argument(help="Show this one with its output: R12.")] = None,
    limit: Limit = 50,
    as_json: JsonOption = False,
) -> None:
    """The latest runs of agents, or one run with its output."""
    from bot.app.store import open_store
    from bot.features.runs.views import run_view
    from bot.store.queries import latest_runs

    if run is not None:
        _show_run(number_of("R", run), as_json)
        return
    store = open_store()
    views = [run_view(store, row) for row in latest_runs(store, limit)]
    if as_json:
        print_json({"runs": views})
    elif views:
        _print_rows(("id", "subject", "task", "agent", "state", "attempts", "summary"), views)
    else:
        print_text("No agent has run yet.")


def _show_run(number: int, as_json: bool) -> None:
    from bot.app.store import open_store
    from bot.reports.output import run_details
    from bot.settings.operator import load_operator

    operator = load_operator()
    view = run_details(open_store(operator), operator.home, number)
    if view is None:
        raise Failure(f"There is no run R{number}.")
    if as_json:
        print_json(view)
        return
    print_text("{id}  {subject}  {task} by {agent}: {state}".format_map(view))
    if view["summary"]:
        print_text(str(view["summary"]))
    if view["spent"]:
        print_text()
        _print_rows(("attempt", "at", "tokens_in", "tokens_out", "usd"), view["spent"])
    print_text(f"\n{view['output'] or '(No output is kept.)'}".rstrip())


@app.command()
def cards(limit: Limit = 200, as_json: JsonOption = False) -> None:
    """The questions and notices that wait for a person."""
    from bot.app.store import open_store
    from bot.features.runs.views import card_view
    from bot.store.queries import open_cards

    store = open_store()
    views: list[Any] = [card_view(store, stored) for stored in open_cards(store, limit)]
    if as_json:
        print_json({"cards": views})
        return
    print_text("\n\n".join(map(_card_text, views)) or "Nothing waits for a person.")


def _card_text(view: Mapping[str, Any]) -> str:
    lines = view["text"].splitlines()
    for index, option in enumerate(view["options"]):
        note = " (recommended)" if index == view["recommend"] else ""
        lines.append(f"{index + 1}. {' '.join(option.split())}{note}")
    if view["options"]:
        lines.append(f"autoloop answer {view['id']} {view['recommend'] + 1}")
    else:
        lines.append(f"autoloop resolve {view['id']}")
    heading = f"{view['id']}  {view['subject']}: {' '.join(view['title'].split())}"
    return "\n    ".join([heading, *lines])


@app.command()
def why(
    subject: Annotated[str, typer.Argument(help="OWNER/REPO#N, R12, Q12 or E12.")],
    as_json: JsonOption = False,
) -> None:
    """Tell what happened to a pull request, an issue, a run, a question or an event, and why."""
    from bot.app.store import open_store
    from bot.reports.why import explain

    explanation = explain(open_store(), subject)
    if as_json:
        print_json(explanation.view())
    else:
        print_story(explanation)


def print_story(explanation: "Explanation") -> None:
    from bot.timestamps import stamp

    headline = explanation.standing.get("headline") or explanation.standing.get("state")
    print_text(f"{explanation.subject}: {headline}" if headline else explanation.subject)
    if place := explanation.standing.get("place_in_words"):
        print_text(str(place))
    if explanation.causes:
        print_text(
            f"It began with E{explanation.causes[0].event}, from {explanation.causes[0].origin}."
        )
    print_text()
    rows = ((stamp(line.at), f"E{line.event}", line.text) for line in explanation.story)
    print_table(("UTC", "Event", "What happened"), rows)


def _print_rows(columns: Sequence[str], rows: Sequence[Mapping[str, object]]) -> None:
    headings = [column.replace("_", " ").upper() for column in columns]
    print_table(headings, ([_cell(column, row[column]) for column in columns] for row in rows))


def _cell(column: str, value: object) -> object:
    return "unknown" if column == "usd" and value is None else value
