"""Makes the home for `autoloop try`: one agent, and no App, channel or shared database."""

import json
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from bot.errors import BadUsage
from bot.settings.json_syntax import parse_json
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import WrittenRules
from bot.settings.text import read_bytes
from bot.settings.values import did_you_mean

SCRIPTED = "scripted"

_SCRIPT = """
import json, os
answers = json.load(open(os.environ["AUTOLOOP_CONTEXT"], encoding="utf-8"))["answers"]
if answers:
    print(f"The release is called {answers[0]['chosen'] or answers[0]['text']}.")
else:
    ask = {"title": "What should the next release be called?", "options": ["Heron", "Otter"]}
    print("I need a name.", "```autoloop", json.dumps({"ask": [ask]}), "```", sep="\\n")
"""
_SCRIPTED_AGENT = {"use": "command", "command": [sys.executable, "-I", "-X", "utf8", "-c", _SCRIPT]}


def configured_agent(
    operator: OperatorSettings, name: str | None, preferred: str | None = None
) -> tuple[str, dict[str, Any]] | None:
    """Return the name and keys of the named agent in rules.json.

    With no name, it is the `preferred` one if that exists, or else the first. The keys are as they
    were written: `${KEY}` is not replaced, so no secret is copied.
    """
    file = operator.home / "rules.json"
    written = parse_json(read_bytes(file) if file.exists() else b"{}", str(file))
    agents = written.validate(WrittenRules).agents
    if name and name not in agents:
        raise BadUsage(f"{file} has no agent named `{name}`.{did_you_mean(name, agents)}")
    if not agents:
        return None
    name = name or (preferred if preferred and preferred in agents else next(iter(agents)))
    return name, agents[name].model_dump(mode="json", by_alias=True, exclude_unset=True)


def scratch_home(
    operator: OperatorSettings, home: Path, agent: tuple[str, dict[str, Any]] | None
) -> OperatorSettings:
    agents = dict([agent or (SCRIPTED, _SCRIPTED_AGENT)])
    (home / "rules.json").write_text(json.dumps({"agents": agents}))
    return replace(operator, home=home, app_id=None, database_url=None)
