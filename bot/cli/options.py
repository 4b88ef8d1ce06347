"""Options that several commands share."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import typer

from bot.errors import BadUsage

T = TypeVar("T")

JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]
"""Use as `as_json: JsonOption = False`."""

PlaceArgument = Annotated[
    str | None, typer.Argument(metavar="[OWNER[/REPO]]", help="Only these repositories.")
]
"""Use as `place: PlaceArgument = None`."""


def parsed(option: str, parse: Callable[[str], T], text: str) -> T:
    """Parse an option's value with one of the settings' parsers."""
    try:
        return parse(text)
    except ValueError as error:
        raise BadUsage(f"`{option}` {error}") from None
