"""The values in `autoloop.yml` that a rule of `deliver.auto` takes."""

import re
from typing import Annotated

from pydantic import AfterValidator, BeforeValidator, Field

from bot.settings.document import OneOrMany, WrongKey
from bot.settings.repository_values import NameList
from bot.settings.values import one_of
from pipeline.settings import UpdateKind

EMPTY = "must not be empty. To drop this condition, leave the key out."


def _logins(names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the logins in lower case. `gh` writes an App as `app/NAME`."""
    logins = tuple(re.sub(r"^app/(.+)", r"\1[bot]", name.lower().lstrip("@")) for name in names)
    for index, login in enumerate(logins):
        if not re.fullmatch(r"[\w.-]+(\[bot\])?", login):
            raise WrongKey((index,), "must be a login, such as `dependabot`, not a team or a glob.")
        if login.removesuffix("[bot]") == "autoloop":
            raise WrongKey((index,), "can't be autoloop. An agent's work needs a writer's label.")
    return logins


def _not_empty(names: tuple[str, ...]) -> tuple[str, ...]:
    if not names:
        raise ValueError(EMPTY)
    return names


def _includes_something(globs: tuple[str, ...]) -> tuple[str, ...]:
    if all(glob.startswith("!") for glob in globs):
        raise ValueError('only excludes, so no file matches. Begin the list with "**".')
    return globs


Authors = Annotated[NameList, AfterValidator(_not_empty), AfterValidator(_logins)]
OnlyPaths = Annotated[NameList, AfterValidator(_not_empty), AfterValidator(_includes_something)]
_Update = Annotated[UpdateKind, BeforeValidator(one_of("patch", "minor", "major"))]
Updates = Annotated[tuple[_Update, ...], Field(min_length=1), OneOrMany]
