"""`autoloop shadow` reports what autoloop would have done in shadow mode."""

import re
from typing import Annotated

import typer

from bot.cli.options import JsonOption
from bot.errors import BadUsage, Failure
from bot.terminal import print_json, print_table, print_text

app = typer.Typer()


@app.command()
def shadow(
    place: Annotated[str | None, typer.Argument(help="OWNER or OWNER/REPO. Default: all.")] = None,
    review: Annotated[
        str | None, typer.Option(metavar="OWNER/REPO#N", help="Have the agent review this one.")
    ] = None,
    limit: Annotated[int, typer.Option(min=1, max=100_000, help="Rows for each outcome.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Report what shadow mode would have merged, and where it would have differed from people."""
    from bot.app.store import open_store
    from bot.features.shadow.projection import outcome_of
    from bot.features.shadow.views import report, shadow_view

    if review:
        _ask_for_review(review)
        return
    if place is not None and not re.fullmatch(r"[\w-]+(/[\w.-]+)?", place):
        raise BadUsage(f"{place!r} is not OWNER or OWNER/REPO.")
    counts, shadows = report(open_store(), place, limit)
    if place and not shadows:
        from bot.cli.places import check_place
        from bot.settings.operator import load_operator

        check_place(load_operator(), place)
    if as_json:
        print_json({"counts": counts, "pull_requests": [shadow_view(judged) for judged in shadows]})
    elif not shadows:
        print_text(
            "Nothing was judged in shadow mode. `mode: shadow` or AUTOLOOP_SHADOW starts it."
        )
    else:
        print_text("Merged by people: {agreed} agreed, {differed} differed.".format_map(counts))
        print_text("Open: {would merge} would merge, {would hold} would hold.\n".format_map(counts))
        rows = (
            (
                judged.delivery.item.title,
                outcome_of(judged),
                " ".join(
                    (*(judged.differences or [judged.delivery.reason]), judged.auto.sentence)
                ).strip(),
            )
            for judged in shadows
        )
        print_table(("PULL REQUEST", "OUTCOME", "WHY"), rows)


def _ask_for_review(name: str) -> None:
    from bot.cli.operator import Operator
    from bot.reports.why import find_item
    from pipeline.shadow.records import ReviewWanted, shadow_stream

    operator = Operator()
    repo, number = map(int, find_item(operator.store, name).split("#"))
    if not operator.send(shadow_stream(repo), ReviewWanted(number)).ordered:
        raise Failure(f"{name} is no open pull request of a repository in shadow mode.")
    print_text(f"The verdict will show in `autoloop why {name}`. Nothing is posted.")
