"""`autoloop drill` tries this installation on the real GitHub, in a scratch repository."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING, Annotated

import typer

from bot.cli.options import JsonOption, parsed
from bot.errors import BadUsage, Failure
from bot.terminal import print_error, print_json, print_table, print_text

if TYPE_CHECKING:
    from bot.admin.drill.runner import Row

app = typer.Typer()


@app.command()
def drill(
    repository: Annotated[str, typer.Argument(metavar="OWNER/REPO", help="A scratch repository.")],
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Don't ask for confirmation.")] = False,
    timeout: Annotated[
        str, typer.Option(help="How long to wait for your label. With 0, no delivery is tried.")
    ] = "10m",
    as_json: JsonOption = False,
) -> None:
    """Try what autoloop relies on in GitHub, then follow one delivery. Exit 1 if any differed."""
    import asyncio
    from importlib.metadata import version

    from bot.settings.values import seconds

    if not re.fullmatch(r"[\w-]+/[\w.-]+", repository, re.ASCII):
        raise BadUsage("Name one repository, as in `acme/scratch`.")
    limit = parsed("--timeout", seconds, timeout)
    if not yes:
        _confirm(repository)
    rows = asyncio.run(_run(repository, limit))
    if as_json:
        print_json({"version": version("autoloop-bot"), "trials": list(map(vars, rows))})
    else:
        print_text(f"autoloop {version('autoloop-bot')}\n")
        cells = ((row.result, row.behaviour, row.detail) for row in rows)
        print_table(("RESULT", "BEHAVIOUR", "DETAIL"), cells)
    raise typer.Exit(1 if any(row.result == "differed" for row in rows) else 0)


def _confirm(repository: str) -> None:
    print_error(
        f"The drill pushes branches to {repository}, opens pull requests and merges them into "
        "its own branches. That may start workflows there. To go on, type the repository's name:"
    )
    try:
        typed = input()
    except EOFError:
        typed = ""
    if typed.strip().lower() != repository.lower():
        raise Failure("That is not its name, so nothing was done. A script can pass `--yes`.")


async def _run(repository: str, seconds: float) -> list[Row]:
    from bot.admin.drill.runner import run_drill
    from bot.admin.logs import only_errors_logged
    from bot.app.store import open_store
    from bot.github.client import GitHub
    from bot.runtime.effects import Postponed
    from bot.secrets import Scrubber
    from bot.settings.operator import load_operator

    operator = load_operator()
    if operator.app_id is None:
        raise Failure("There is no GitHub App to try. `autoloop init` registers one.")
    github = GitHub(operator, Scrubber(operator.secrets()).scrub)
    try:
        with only_errors_logged():
            async with github.connected():
                store = open_store(operator)
                return await run_drill(github, store, repository, seconds, print_error)
    except Postponed:
        raise Failure("GitHub's rate limit is used up. Try again in an hour.") from None
