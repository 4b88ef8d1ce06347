"""Reads the operator's `rules.json`, and reads it again when it changes."""

import logging
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import RLock
from typing import Any
from urllib.parse import urlsplit

from bot.errors import BadUsage
from bot.guard import shell
from bot.settings import skills
from bot.settings.document import KeyPath
from bot.settings.json_syntax import parse_json
from bot.settings.operator import OperatorSettings
from bot.settings.probes import ProbeCredential, is_header_value
from bot.settings.rules_schema import (
    AgentSettings,
    Budgets,
    ChannelSettings,
    Emits,
    McpServer,
    Rules,
    RuleSettings,
    SourceSettings,
    When,
    WrittenRules,
)
from bot.settings.text import read_bytes
from bot.settings.values import looks_secret
from pipeline.guard.limits import limits_of

__all__ = [
    "AgentSettings",
    "Budgets",
    "ChannelSettings",
    "Emits",
    "McpServer",
    "RuleSettings",
    "Rules",
    "RulesFile",
    "SourceSettings",
    "When",
    "normalise",
    "read_rules",
]

AGENT_KINDS = ("claude", "codex", "acp", "dsh", "command")
CHANNELS_WITH_A_URL = ("slack", "feishu", "dingtalk", "wecom", "discord", "webhook", "apprise")
VARIABLE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_NO_RULES = Rules()

log = logging.getLogger(__name__)


class RulesFile:
    """The rules in force, which follow the file as it is edited.

    If the file is broken or gone, the last good rules stay in force. A copy of them in the home
    carries them across a restart.
    """

    def __init__(self, operator: OperatorSettings) -> None:
        self.path = operator.home / "rules.json"
        self._last_good = operator.home / "rules.last-good.json"
        self._environ = operator.environ
        self._rules: Rules | None = None
        self._problem: str | None = None
        self._version = _version(self.path)
        self._reading = RLock()
        with suppress(OSError, BadUsage):
            self._rules = read_rules(read_bytes(self._last_good), self.path.name, self._environ)
        self._load()

    def current(self) -> Rules:
        """Return the rules in force. For an unchanged file, one `stat` gives the same object."""
        with self._reading:  # While one thread loads an edit, another would get the old rules.
            if (version := _version(self.path)) != self._version:
                self._version = version
                self._load()
            return self._rules or _NO_RULES

    @property
    def problem(self) -> str | None:
        """The reason why the file on disk is not the one in force, if it isn't."""
        self.current()
        return self._problem

    def _load(self) -> None:
        try:
            data = read_bytes(self.path)
            if not data and self._rules:
                # An editor empties the file just before it writes it, and so does a full disk.
                raise BadUsage(f"{self.path} is empty. To have no rules, write {{}} in it.")
            self._rules = read_rules(data, str(self.path), self._environ)
        except FileNotFoundError:
            self._fall_back(f"{self.path} is gone. To have no rules, write {{}} in it.")
            if self._rules is None:
                self._problem = None
        except OSError as error:
            self._fall_back(f"{self.path} can't be read ({error.strerror}).")
        except BadUsage as error:
            self._fall_back(str(error))
        else:
            self._problem = None
            self._save_last_good(data or b"{}")

    def _fall_back(self, cause: str) -> None:
        effect = "The last good rules stay in force." if self._rules else "No rules are in force."
        self._problem = f"{cause} {effect}"

    def _save_last_good(self, data: bytes) -> None:
        """Save the bytes as the last good rules."""
        with suppress(OSError):
            if read_bytes(self._last_good) == data:
                return
        try:
            with NamedTemporaryFile(dir=self.path.parent, prefix=".rules-", delete=False) as draft:
                try:
                    draft.write(data)
                    draft.flush()
                    os.fsync(draft.fileno())
                    Path(draft.name).replace(self._last_good)
                finally:
                    Path(draft.name).unlink(missing_ok=True)
        except OSError as error:
            log.warning("The rules are in force, but %s can't be saved: %s", self._last_good, error)


def _version(path: Path) -> tuple[int, ...] | None:
    """Return a value that changes whenever the file does, or None if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def read_rules(data: bytes, name: str, environ: Mapping[str, str]) -> Rules:
    """Return the rules with `${VAR}` replaced. Raises `BadUsage` with the file, line and key."""
    document = parse_json(data, name)
    written = document.validate(WrittenRules)
    warnings = [str(document.blame(*warning)) for warning in _warnings(written, environ)]
    agents = {key: _expand_agent(environ, agent) for key, agent in written.agents.items()}
    channels = {key: _expand_channel(environ, channel) for key, channel in written.channels.items()}
    probes = tuple(filter(None, (_expand_probe(environ, probe) for probe in written.probes)))
    resolved = {
        "agents": agents,
        "channels": channels,
        "probes": probes,
        "warnings": tuple(warnings),
    }
    return Rules().model_copy(update=dict(written) | resolved)


def normalise(data: bytes, name: str) -> dict[str, Any]:
    """Return the file's keys with the defaults filled in and the secrets masked."""
    written = parse_json(data, name).validate(WrittenRules)
    keys = written.model_dump(mode="json", by_alias=True, exclude_none=True)
    for key, channel in written.channels.items():
        keys["channels"][key] |= {part: _mask(text) for part, text in channel.addresses().items()}
    for key, agent in written.agents.items():
        secret = {name: text for name, text in agent.env.items() if looks_secret(name, text)}
        keys["agents"][key]["env"] |= {name: _mask(text) for name, text in secret.items()}
        for server in keys["agents"][key]["mcp"].values():
            if "url" in server:
                server["url"] = _mask(server["url"])
    for probe in keys["probes"]:
        probe["headers"] = {name: _mask(text) for name, text in probe["headers"].items()}
    return keys


def _mask(text: str) -> str:
    return text if VARIABLE.fullmatch(text) else "***"


def _unset_variables(text: str, environ: Mapping[str, str]) -> list[str]:
    return [name for name in VARIABLE.findall(text) if not environ.get(name)]


def _expand(texts: Mapping[str, str], environ: Mapping[str, str]) -> dict[str, str]:
    """Replace `${VAR}` in each text. A text that needs an unset variable is left out."""
    return {
        key: VARIABLE.sub(lambda found: environ[found[1]], text)
        for key, text in texts.items()
        if not _unset_variables(text, environ)
    }


def _expand_agent(environ: Mapping[str, str], agent: AgentSettings) -> AgentSettings:
    return agent.model_copy(update={"env": _expand(agent.env, environ)})


def _expand_channel(environ: Mapping[str, str], channel: ChannelSettings) -> ChannelSettings:
    """Replace `${VAR}` in a channel's addresses. An unset variable switches the channel off."""
    addresses = _expand(channel.addresses(), environ)
    missing = channel.addresses().keys() - addresses.keys()
    switched_off = dict.fromkeys([*missing, "use"] if missing else [])
    return channel.model_copy(update=addresses | switched_off)


def _expand_probe(environ: Mapping[str, str], probe: ProbeCredential) -> ProbeCredential | None:
    """Replace `${VAR}` in a probe's headers. Return None if one of them can't be sent."""
    headers = {name: value.strip() for name, value in _expand(probe.headers, environ).items()}
    if headers.keys() == probe.headers.keys() and all(map(is_header_value, headers.values())):
        return probe.model_copy(update={"headers": headers})
    return None


def _warnings(rules: WrittenRules, environ: Mapping[str, str]) -> Iterator[tuple[KeyPath, str]]:
    """Yield the key and the cause of each setting that is valid but won't work."""
    kinds = sorted({*AGENT_KINDS, *entry_points(group="autoloop.agents").names})
    for key, agent in rules.agents.items():
        if agent.use not in kinds:
            yield (
                ("agents", key, "use"),
                f"has no plug-in, so the agent can't run. {_advise_use(kinds)}",
            )
        for variable, text in agent.env.items():
            for name in _unset_variables(text, environ):
                yield ("agents", key, "env", variable), f"is left out until {name} is set."
    kinds = sorted(entry_points(group="autoloop.channels").names)
    for key, channel in rules.channels.items():
        if channel.use is None:
            yield ("channels", key), f"has no `use`, so nothing is sent there. {_advise_use(kinds)}"
        elif channel.use not in kinds:
            yield (
                ("channels", key, "use"),
                f"has no plug-in, so nothing is sent. {_advise_use(kinds)}",
            )
        elif channel.use in CHANNELS_WITH_A_URL and not (channel.url or channel.app_id):
            yield ("channels", key), "has no `url`, so nothing can be sent there. Set it."
        for address, text in channel.addresses().items():
            for name in _unset_variables(text, environ):
                yield ("channels", key, address), f"needs {name}. Nothing is sent until it is set."
    yield from _source_warnings(rules)
    yield from _tier_warnings(rules)
    yield from _skill_warnings(rules)
    yield from _probe_warnings(rules, environ)
    for index, command in enumerate(rules.allow_commands):
        if shell.parse(command).form != "plain":
            yield ("allowCommands", index), "allows nothing. Give one program and its arguments."
        elif limit := next(limits_of(shlex.split(command)), None):
            yield ("allowCommands", index), f"allows nothing, since {limit.value}. Remove it."


def _probe_warnings(
    rules: WrittenRules, environ: Mapping[str, str]
) -> Iterator[tuple[KeyPath, str]]:
    private_hosts = re.findall(r"[^\s,]+", environ.get("AUTOLOOP_PRIVATE_HOSTS", "").lower())
    # Only the probe itself can tell whether a name resolves to a listed address.
    lists_addresses = any(re.fullmatch(r"[0-9./]+|.*:.*", entry) for entry in private_hosts)
    for index, probe in enumerate(rules.probes):
        url = urlsplit(probe.url)
        if url.scheme == "http" and url.hostname not in private_hosts and not lists_addresses:
            fix = "Use https, or list the host in AUTOLOOP_PRIVATE_HOSTS."
            yield ("probes", index, "url"), f"is plain http, so no credential is sent. {fix}"
        for header, text in probe.headers.items():
            for name in VARIABLE.findall(text):
                if not is_header_value(environ.get(name, "")):
                    cause = f"needs {name}, as one line of text. Until then no credential is sent."
                    yield ("probes", index, "headers", header), cause


def _source_warnings(rules: WrittenRules) -> Iterator[tuple[KeyPath, str]]:
    adapters = sorted(entry_points(group="autoloop.sources").names)
    for key, source in rules.sources.items():
        if source.adapter == "github":
            yield ("sources", key, "adapter"), "is not needed: the App is the source `github`."
        elif source.adapter and source.adapter not in adapters:
            fix = f"Set it to one of {', '.join(adapters)}."
            yield ("sources", key, "adapter"), f"has no plug-in, so webhooks are refused. {fix}"


def _tier_warnings(rules: WrittenRules) -> Iterator[tuple[KeyPath, str]]:
    for key, agent in rules.agents.items():
        if agent.tier and agent.use != "codex" and agent.use in AGENT_KINDS:
            yield ("agents", key, "tier"), "does nothing, since only Codex has tiers. Remove it."


def _skill_warnings(rules: WrittenRules) -> Iterator[tuple[KeyPath, str]]:
    for index, rule in enumerate(rules.rules):
        # What a repository holds is known only once it is checked out.
        if not rule.skill or rule.repo or skills.in_home(rule.skill):
            continue
        if not (rule.cwd and skills.in_folder(rule.skill, Path(rule.cwd).expanduser())):
            fix = "Put its folder, with a SKILL.md, in the rule's `cwd` or in ~/.claude/skills."
            yield ("rules", index, "skill"), f"was not found on this machine. {fix}"


def _advise_use(kinds: Iterable[str]) -> str:
    return f"Set `use` to one of {', '.join(kinds)}."
