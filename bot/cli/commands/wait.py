"""`autoloop wait` and `autoloop skill`, with which a script or a coding agent ships a change."""

import os
from contextlib import ExitStack
from functools import partial
from importlib.resources import files
from typing import Annotated, Literal

import typer

from bot.cli.options import JsonOption, parsed
from bot.errors import BadUsage, Failure
from bot.terminal import print_json, print_text

app = typer.Typer()


@app.command()
def wait(
    subject: Annotated[str, typer.Argument(help="OWNER/REPO#N, or a link to the pull request.")],
    until: Annotated[Literal["merged", "live"], typer.Option(help="What to wait for.")] = "live",
    timeout: Annotated[str, typer.Option(help="How long to wait at most, such as 20m.")] = "1h",
    url: Annotated[
        str | None, typer.Option(help="Ask the service at this address, with AUTOLOOP_KEY.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Wait until a pull request is live. Exit 1 if it is blocked, can't be, or takes too long."""
    import httpx

    from bot.cli import waiting
    from bot.settings.values import http_url, seconds

    limit = parsed("--timeout", seconds, timeout)
    with ExitStack() as stack:
        if url is None:
            from bot.app.store import open_store

            read = partial(waiting.read_from_store, open_store(), subject)
        else:
            headers = {"Authorization": f"Bearer {_key()}"}
            http = httpx.Client(base_url=parsed("--url", http_url, url), headers=headers)
            read = partial(waiting.read_over_http, stack.enter_context(http), subject)
        ending, view = waiting.follow(read, until, limit)
    if as_json:
        print_json(dict(view))
    if not ending.reached:
        raise Failure(ending.message)
    if not as_json:
        print_text(ending.message)


@app.command()
def skill() -> None:
    """Print a SKILL.md that teaches a coding agent to deliver a change and wait for it."""
    print_text(files("bot.cli").joinpath("SKILL.md").read_text(encoding="utf-8").rstrip())


def _key() -> str:
    key = os.environ.get("AUTOLOOP_KEY", "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise BadUsage("With `--url`, set AUTOLOOP_KEY to a key from `autoloop key create`.")
    return key
