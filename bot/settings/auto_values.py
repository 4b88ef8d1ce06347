"""The keys of a rule of `deliver.auto` in `autoloop.yml`, and the values that they take."""

import re
from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from bot.settings.document import Count, OneOrMany, WrongKey
from bot.settings.repository_keys import Keys, with_every_field
from bot.settings.repository_values import NameList
from bot.settings.values import one_of
from pipeline.settings import AutoRule, UpdateKind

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


class Auto(Keys):
    authors: Authors | None = None
    """Logins of the people and Apps whose pull requests the rule delivers."""
    approved: bool = AutoRule.approved
    """A writer who neither opened the pull request nor pushed to it has approved its head."""
    updates: Updates | None = None
    """The version steps that an update by Dependabot or Renovate may make."""
    only_paths: OnlyPaths | None = None
    """Every changed file must match one of these globs. No rule delivers a change to .github/."""
    per_day: Count | None = None
    """How many pull requests the rule may start in 24 hours. Default: any number."""

    @model_validator(mode="wrap")
    @classmethod
    def _has_no_blank_condition(cls, keys: Any, handler: Callable[[Any], Self]) -> Self:
        """Elsewhere a key with no value counts as absent. Here that would widen the rule."""
        for key, value in keys.items() if isinstance(keys, dict) else ():
            if value is None:
                raise WrongKey((key,), EMPTY)
        return handler(keys)

    @model_validator(mode="after")
    def _trusts_somebody(self) -> Self:
        if not (self.authors or self.approved):
            raise ValueError("needs `authors`, `approved: true` or both.")
        if self.updates and not self.authors:
            raise WrongKey(("updates",), "needs `authors`, since it believes what they write.")
        return self

    def to_record(self, name: str) -> AutoRule:
        return with_every_field(AutoRule)(
            name,
            self.authors or (),
            self.approved,
            self.updates or (),
            self.only_paths or (),
            self.per_day,
        )
