"""`autoloop up`: the service."""

from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def up(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 picks a free one.")] = 8787,
) -> None:
    """Run the service until it is stopped."""
    from bot.runtime.main import run_service

    run_service(host, port)
