"""What the models of all sections of `autoloop.yml` are built with."""

from collections.abc import Callable
from typing import Any, TypeVar, TypeVarTuple

from pydantic import ConfigDict, model_validator

from bot.settings.document import SettingsModel, WrongKey
from bot.settings.repository_values import holds_variable

_Fields = TypeVarTuple("_Fields")
_Record = TypeVar("_Record")


def with_every_field(record: Callable[[*_Fields], _Record]) -> Callable[[*_Fields], _Record]:
    """Return the record's constructor, typed so that mypy demands every field, in order.

    Stored records need a default for each new field. A plain call could therefore leave the field
    out, and the key would be accepted and then ignored.
    """
    return record


class Keys(SettingsModel):
    model_config = ConfigDict(use_attribute_docstrings=True)

    @model_validator(mode="before")
    @classmethod
    def _has_no_variables(cls, keys: Any) -> Any:
        for key, value in keys.items() if isinstance(keys, dict) else ():
            texts = value if isinstance(value, list) else [value]
            if any(isinstance(text, str) and holds_variable(key, text) for text in texts):
                raise WrongKey(
                    (key,),
                    "holds a variable, but nothing in this file is filled in. Write the value "
                    "itself, unless it is a secret: whoever can read the repository can read it.",
                )
        return keys
