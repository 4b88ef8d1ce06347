"""The values in `autoloop.yml` that name a target, and say what a healthy one answers."""

from typing import Annotated

from pydantic import BeforeValidator, WithJsonSchema

from bot.settings.document import matching


def _as_json_text(value: object) -> object:
    """Spell a value as a probe does. YAML's reader has left numbers as they were written."""
    if value is None:
        return "null"
    return str(value).lower() if isinstance(value, bool) else value


TargetName = Annotated[
    str, matching(r"\w[\w.-]{0,49}", "must be a name of at most 50 letters, digits and _.-")
]
RequiredValue = Annotated[
    str,
    BeforeValidator(_as_json_text),
    WithJsonSchema({"type": ["string", "number", "boolean", "null"]}),
]
