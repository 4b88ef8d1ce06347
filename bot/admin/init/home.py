"""The files that `init` leaves in the home. Only their owner can read them."""

import json
import os
import shutil
from collections.abc import Mapping
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from bot.settings.network import ECOSYSTEMS
from bot.settings.text import decode, read_bytes

KEY_FILE = "app.pem"

# In the order of preference: the first one found that has a key becomes the reviewer.
_MODEL_KEYS = {"claude": "ANTHROPIC_API_KEY", "codex": "OPENAI_API_KEY", "dsh": "DEEPSEEK_API_KEY"}


def write_private(path: Path, text: str) -> None:
    """Write a file that only its owner can read. It appears whole or not at all."""
    with NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
        draft.flush()
        os.fsync(draft.fileno())
    Path(draft.name).replace(path)


def set_variables(home: Path, variables: Mapping[str, str]) -> None:
    """Append variables to `.env`. Existing lines stay, since the last line with a name wins."""
    path = (home / ".env").resolve()
    before = decode(read_bytes(path), str(path)).rstrip("\n") if path.exists() else ""
    lines = [f"{name}={_quoted(value)}" for name, value in variables.items()]
    write_private(path, "\n".join(filter(None, [before, *lines])) + "\n")


def _quoted(value: str) -> str:
    # `docker run --env-file` would keep needless quotes as part of the value.
    return json.dumps(value, ensure_ascii=False) if set(value) & set(" \"'#\\\n") else value


def find_agents(environ: Mapping[str, str]) -> dict[str, dict[str, Any]]:
    """Return `agents` for rules.json, from the agent programs that are on the PATH.

    No program is started, and no login is read.
    """
    found = [name for name in _MODEL_KEYS if shutil.which(name, path=environ.get("PATH", ""))]
    found.sort(key=lambda name: not environ.get(_MODEL_KEYS[name]))
    agents = {
        name: {"use": name, "passEnv": [_MODEL_KEYS[name]], "network": list(ECOSYSTEMS)}
        for name in found
    }
    if not found:
        return {}
    others = {name: agents[name] for name in found[1:] if environ.get(_MODEL_KEYS[name])}
    coder = agents[found[0]]
    reader: dict[str, Any] = coder | {"network": []}
    return {"reviewer": reader, "triager": reader, "coder": coder} | others
