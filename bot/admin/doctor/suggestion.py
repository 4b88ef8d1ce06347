"""Adding suggested settings to a repository's own file, so that the result can replace it.

The keys are inserted as text, which keeps the file's comments, order and spelling.
"""

from base64 import b64decode
from textwrap import indent

import yaml

from bot.github.models import ApiModel
from bot.github.repo_api import RepoApi
from bot.github.repo_settings import PATHS
from bot.settings.repository import SettingsFile, read_settings
from bot.settings.text import decode
from bot.settings.yaml_syntax import parse_yaml
from pipeline.settings import BadSettings

_ADD_THESE_KEYS = "# Add these keys to those that the file has.\n"


class _File(ApiModel):
    content: str


async def read_settings_file(api: RepoApi) -> tuple[str, str]:
    """Return the settings file's path and text, or the usual path and no text if it is absent."""
    for path in PATHS:
        if file := await api.find(f"/contents/{path}", _File):
            return path, decode(b64decode(file.content), path)
    return PATHS[0], ""


def build_on(existing: str, suggestion: str) -> str | None:
    """Return the valid file `existing` with the `deliver` keys of `suggestion` that it lacks.

    A key that the file has is its author's choice, even if it turns a step off.
    """
    written = parse_yaml(existing.encode(), PATHS[0]).lines
    suggested = yaml.safe_load(suggestion)["deliver"]
    keys = {key: value for key, value in suggested.items() if ("deliver", key) not in written}
    if ("deliver", "deploy") in written:
        keys.pop("targets", None)
    if not keys:
        return None
    block = yaml.safe_dump(keys, allow_unicode=True, width=1000)
    # The suggestion's comments are copied too, since they show how to prove a deploy live.
    if "deploy" in keys or "targets" in keys:
        lines = (line.strip() for line in suggestion.splitlines())
        block += "".join(f"{line}\n" for line in lines if line.startswith("#"))
    try:
        whole = _insert(existing, keys, block)
        if not isinstance(read_settings(SettingsFile(PATHS[0], whole.encode()), None), BadSettings):
            return whole
    except yaml.YAMLError:  # Our reader forgives some tabs and spaces that PyYAML doesn't.
        pass
    return f"{_ADD_THESE_KEYS}deliver:\n{indent(block, '  ')}"


def _insert(text: str, keys: dict[str, object], block: str) -> str:
    """Insert the keys into the `deliver` section. `block` is the same keys in block style."""
    text = f"{text.rstrip()}\n" if text.strip() else ""
    root = yaml.compose(text, yaml.SafeLoader)
    sections = root.value if isinstance(root, yaml.MappingNode) else []
    found = [(key, value) for key, value in sections if key.value == "deliver"]
    if not found:
        return f"{text}deliver:\n{indent(block, '  ')}"
    [(key, section)] = found
    members = section.value if isinstance(section, yaml.MappingNode) else []
    if isinstance(section, yaml.MappingNode) and section.flow_style:
        flow = yaml.safe_dump(keys, allow_unicode=True, width=1000, default_flow_style=True)
        at, added = section.end_mark.index - 1, flow.strip()[1:-1]
        if members:
            at, added = members[0][0].start_mark.index, f"{added}, "
    else:
        column = members[0][0].start_mark.column if members else key.start_mark.column + 2
        at, added = text.index("\n", key.end_mark.index) + 1, indent(block, " " * column)
    return text[:at] + added + text[at:]
