"""`autoloop demo`."""

import typer

from bot.cli.output import print_text

app = typer.Typer()


@app.command()
def demo() -> None:
    """Watch an issue become a commit that is proven live, offline, on a simulated GitHub."""
    from bot.cli.commands.looking import print_story
    from bot.demo.stage import staged
    from bot.demo.tour import INTRODUCTION, tour
    from bot.reports.why import explain

    print_text(INTRODUCTION)
    with staged() as stage:
        subject = tour(stage)
        print_text(f"\n$ autoloop why {subject}")
        print_story(explain(stage.store, subject))
