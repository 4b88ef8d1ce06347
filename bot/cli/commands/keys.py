"""`autoloop key` manages the keys for the HTTP API, the dashboard and the metrics."""

from typing import Annotated, Literal

import typer

from bot.cli.options import JsonOption
from bot.errors import BadUsage, Failure
from bot.terminal import print_error, print_json, print_table, print_text

app = typer.Typer()
key = typer.Typer(help="Create, list and revoke API keys.")
app.add_typer(key, name="key")

Name = Annotated[str, typer.Argument(help="What the log calls whoever uses it.")]


@key.command()
def create(
    name: Name,
    source: Annotated[
        str | None, typer.Option(help="It may only send this source's events and notices.")
    ] = None,
    role: Annotated[
        Literal["owner", "viewer", "metrics"],
        typer.Option(
            help="An owner may do everything. A viewer only reads deliveries, without costs or "
            "runs' output. A key for metrics only reads /metrics."
        ),
    ] = "owner",
) -> None:
    """Print a new key. It can't be shown again."""
    from bot.app.store import open_store
    from bot.store.keys import create_key

    for what, text in (("A key's name", name), ("--source", source)):
        if text is not None and not (text.strip() == text and 0 < len(text) <= 255):
            raise BadUsage(f"{what} must have 1 to 255 characters, with no space at either end.")
        if text is not None and not text.isprintable():
            raise BadUsage(f"{what} must have no control characters.")
    if source is not None and role != "owner":
        raise BadUsage("A source's key only sends events, so it has no --role. Leave one out.")
    print_text(create_key(open_store(), name, source, role))
    if source is not None:
        _warn_if_unknown(source)


def _warn_if_unknown(source: str) -> None:
    """Warn of a source that no rule names. Its rule may come later, or it may only send notices."""
    from bot.settings.operator import load_operator
    from bot.settings.rules import RulesFile
    from bot.settings.values import did_you_mean

    rules = RulesFile(load_operator()).current()
    known = {*rules.sources, *(rule.when.source for rule in rules.rules if rule.when.source)}
    if source not in known:
        print_error(f"warning: rules.json names no source {source}.{did_you_mean(source, known)}")


@key.command("list")
def list_(as_json: JsonOption = False) -> None:
    """The keys in force, without their secrets."""
    from bot.app.store import open_store
    from bot.store.keys import list_keys
    from bot.timestamps import iso

    keys = [
        {
            "name": stored.name,
            "role": stored.role if stored.source is None else "source",
            "source": stored.source,
            "created_at": iso(stored.created_at),
        }
        for stored in list_keys(open_store())
    ]
    if as_json:
        print_json({"keys": keys})
    elif keys:
        rows = ((row["name"], row["role"], row["source"] or "", row["created_at"]) for row in keys)
        print_table(("NAME", "ROLE", "SOURCE", "CREATED"), rows)
    else:
        print_text("There are no keys. `autoloop key create NAME` makes one.")


@key.command()
def revoke(name: Name) -> None:
    """End a key, from the next request on."""
    from bot.app.store import open_store
    from bot.store.keys import revoke_key

    if not revoke_key(open_store(), name):
        raise Failure(f"There is no key named {name}. `autoloop key list` shows them.")
    print_text(f"Revoked {name}.")
