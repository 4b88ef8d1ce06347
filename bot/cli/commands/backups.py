"""`backup` writes the home to an archive, and `restore` puts one back."""

import os
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import JsonOption
from bot.terminal import print_error, print_json, print_text

app = typer.Typer()


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="The archive to write, such as autoloop.tar.gz.")],
    as_json: JsonOption = False,
) -> None:
    """Save the database, settings, keys, sessions and checkpoints. Safe while running."""
    from rich.filesize import decimal

    from bot.admin.backup import back_up
    from bot.settings.operator import load_operator

    saved = back_up(load_operator(), file)
    for name in saved.unreadable:
        print_error(f"warning: {name} can't be read, and was left out.")
    outside = sorted(n for n in os.environ if n.startswith("AUTOLOOP_") and n != "AUTOLOOP_HOME")
    if as_json:
        print_json({"file": str(file), "bytes": saved.size, "left_out": saved.unreadable + outside})
        return
    print_text(f"Saved {file} ({decimal(saved.size)}). It holds your keys: keep it private.")
    if outside:
        print_text(f"Set in the environment, and so not in it: {', '.join(outside)}.")


@app.command()
def restore(
    file: Annotated[Path, typer.Argument(help="An archive that `backup` wrote.")],
    as_json: JsonOption = False,
) -> None:
    """Put a backup in place of the home's contents, which are set aside. Stop the service first."""
    from bot.admin import restore as restoring
    from bot.admin.backup import refuse_unless_sqlite
    from bot.app.store import open_store
    from bot.runtime.machine import only_service
    from bot.settings.environment import find_home
    from bot.settings.operator import OperatorSettings
    from bot.timestamps import iso

    load = 'pg_restore --clean --dbname="$AUTOLOOP_DATABASE_URL" FILE'
    home = find_home()
    refuse_unless_sqlite(_variables(), f"Load what `pg_dump` wrote with `{load}`.")
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    with only_service(OperatorSettings(home)):
        done = restoring.restore(file, home, open_store)
    if done.differs:
        print_error("warning: the state differs from the log. Run `autoloop rebuild`.")
    if done.keys:
        print_error(
            "warning: the backup's keys work again, even if they were revoked since: "
            f"{', '.join(done.keys)}. `autoloop key revoke NAME` ends one."
        )
    if as_json:
        aside = done.set_aside and str(done.set_aside)
        print_json(
            {"backed_up_at": iso(done.backed_up_at), "facts": done.facts, "set_aside": aside}
        )
        return
    print_text(f"Restored the backup of {iso(done.backed_up_at)} to {home}.")
    if done.set_aside:
        print_text(f"What was there is now in {done.set_aside}.")
    print_text("Make sure that no other machine still runs this App, then `autoloop up`.")


def _variables() -> dict[str, str]:
    from bot.errors import BadUsage
    from bot.settings.environment import read_environ

    try:
        return read_environ()
    except BadUsage:  # A broken `.env` is one reason to restore.
        return dict(os.environ)
