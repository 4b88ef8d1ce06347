"""The settings of a local mission: the checkout's own file, overridden by the command's options."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from bot.errors import BadUsage
from bot.features.runs.handlers import agent_problem
from bot.settings.operator import OperatorSettings
from bot.settings.repository import SettingsFile, read_settings
from bot.settings.rules import RulesFile
from bot.settings.text import read_bytes
from pipeline.settings import BadSettings, FixSettings

USUAL_AGENT = "coder"


def local_settings(operator: OperatorSettings, checkout: Path, **options: Any) -> FixSettings:
    file = RulesFile(operator)
    if file.problem:
        raise BadUsage(file.problem)
    rules = file.current()
    if not rules.agents:
        raise BadUsage(f"No agent is set up. Define one under `agents` in {file.path}.")
    usual = next(iter(rules.agents)) if len(rules.agents) == 1 else USUAL_AGENT
    overrides = {name: value for name, value in options.items() if value}
    settings = replace(_settings_in(checkout) or FixSettings(usual), **overrides)
    for name in (settings.agent, *settings.cross_check):
        if problem := agent_problem(rules, name, None):
            raise BadUsage(f"{problem} Choose with --agent and --cross-check.")
    return settings


def with_current_setup(settings: FixSettings, checkout: Path) -> FixSettings:
    """Return a mission's settings with the checkout's current `setup` and `verify`."""
    written = _settings_in(checkout)
    return replace(settings, setup=written.setup, verify=written.verify) if written else settings


def _settings_in(checkout: Path) -> FixSettings | None:
    for path in (checkout / ".github/autoloop.yml", checkout / ".github/autoloop.yaml"):
        if path.is_file():
            settings = read_settings(SettingsFile(str(path), read_bytes(path)), None)
            if isinstance(settings, BadSettings):
                raise BadUsage(settings.problem)
            return settings.fix
    return None
