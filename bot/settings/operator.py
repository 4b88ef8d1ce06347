"""The operator's variables, read from the environment and from `.env` in the home.

One field of `OperatorSettings` defines a variable: its name, its parser and its default. The
commands that only read import this module, so it must not import pydantic, which is slow to load.
"""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import unquote, urlsplit

from bot.errors import BadUsage
from bot.settings import variables
from bot.settings.environment import find_home, read_environ
from bot.settings.values import did_you_mean, looks_secret, one_of, switch

Sandbox = Literal["bubblewrap", "none"]
GITHUB_API_URL = "https://api.github.com"
GONE_AFTER = 30
T = TypeVar("T")
_Default = TypeVar("_Default")


def _variable(
    parse: Callable[[str], T], *, default: _Default, secret: bool = False
) -> T | _Default:
    """Define a field that is read from `AUTOLOOP_` plus the field's name in upper case.

    `parse` gets the variable's text unless that is blank, and raises `ValueError` if it is wrong.
    """
    return field(default=default, repr=not secret, metadata={"parse": parse})


@dataclass(frozen=True)
class OperatorSettings:
    home: Path
    app_id: int | None = _variable(variables.app_id, default=None)
    """None switches the GitHub side off. If there is an id, there is also a private key."""
    private_key: str | None = _variable(variables.private_key, default=None, secret=True)
    """The key as PEM text. It may also come from the file that AUTOLOOP_PRIVATE_KEY_PATH names."""
    webhook_secret: str | None = _variable(str, default=None, secret=True)
    github_api_url: str = _variable(variables.address, default=GITHUB_API_URL)
    """Like `public_url`, it has no slash at the end."""
    poll_seconds: float | None = _variable(variables.poll_seconds, default=None)
    public_url: str | None = _variable(variables.address, default=None)
    database_url: str | None = _variable(variables.database_url, default=None, secret=True)
    """None means the SQLite database in the home."""
    gone_after: float = _variable(variables.gone_after, default=GONE_AFTER)
    """After a machine has been silent for this many seconds, other machines take over its work."""
    sandbox: Sandbox = _variable(one_of("bubblewrap", "none"), default="bubblewrap")  # noqa: RUF009
    private_hosts: tuple[str, ...] = _variable(variables.hosts, default=())
    """Host names in lower case, addresses, and networks such as `10.0.0.0/8`."""
    shadow: bool = _variable(switch, default=False)
    log_format: str = _variable(one_of("text", "json"), default="text")
    log_level: str = _variable(one_of("debug", "info", "warning", "error"), default="info")
    keep_days: int | None = _variable(lambda text: variables.keep_days(text) or None, default=30)
    """None means that agents' output and other people's text never expire."""
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    """All variables of the process, and those from `.env` that the process doesn't set."""
    client_id: str | None = _variable(str, default=None)
    client_secret: str | None = _variable(str, default=None, secret=True)
    banner: str | None = _variable(str, default=None)
    """A line that stands at the top of each page of the dashboard."""

    @property
    def signs_in_with_github(self) -> bool:
        return bool(self.app_id and self.client_id and self.client_secret)

    @property
    def on_postgres(self) -> bool:
        return (self.database_url or "").lower().startswith("postgres")

    def secrets(self) -> frozenset[str]:
        """Return every secret in the variables, so that it is kept out of what is published."""
        password = urlsplit(self.database_url or "").password or ""
        secrets = {(self.private_key or "").strip(), self.webhook_secret or ""}
        secrets.add(self.client_secret or "")
        secrets |= {value for name, value in self.environ.items() if looks_secret(name, value)}
        if password:
            secrets.add(self.database_url or "")
            secrets |= {
                text for text in (password, unquote(password)) if looks_secret("PASSWORD", text)
            }
        return frozenset(secrets - {""})

    def misspelt(self) -> list[str]:
        """Return a warning for each variable whose name is close to a setting's, but is none."""
        warnings = []
        for variable in self.environ:
            if not variable.upper().startswith("AUTOLOOP_"):
                continue
            name = variable[len("AUTOLOOP_") :]
            if name in _NAMES or name.startswith("SECRET_"):
                continue
            if hint := did_you_mean(name, _NAMES):
                hint = hint.replace("`", "`AUTOLOOP_", 1)
                warnings.append(f"AUTOLOOP_{name} is not a setting.{hint}")
        return warnings


_PARSERS: dict[str, Callable[[str], object]] = {
    setting.name: setting.metadata["parse"]
    for setting in fields(OperatorSettings)
    if "parse" in setting.metadata
}
_NAMES = ("HOME", "PRIVATE_KEY_PATH", "TRACEBACK", *(name.upper() for name in _PARSERS))
"""Every variable's name after `AUTOLOOP_`. The first three are not read by a field's parser."""


def load_operator(process: Mapping[str, str] = os.environ) -> OperatorSettings:
    """Read the variables, and create the home if it is missing.

    Raises one `BadUsage` that names every mistake and shows no variable's value.
    """
    home = find_home(process)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadUsage(
            f"AUTOLOOP_HOME: {home} can't be made a folder ({error.strerror}). Choose another."
        ) from None
    environ = read_environ(process)
    values: dict[str, Any] = {}
    problems: list[str] = []

    def read(name: str, parse: Callable[[str], object]) -> None:
        variable = f"AUTOLOOP_{name.upper()}"
        if text := environ.get(variable, "").strip():
            try:
                values[name] = parse(text)
            except ValueError as error:
                problems.append(f"{variable} {error}")

    # The App's variables come first, since they are also checked against each other.
    unread = dict(_PARSERS)
    for name in ("app_id", "private_key"):
        read(name, unread.pop(name))
    read("private_key_path", lambda path: variables.private_key_at(path, home))
    key_in_file = values.pop("private_key_path", None)
    private_key = values.setdefault("private_key", key_in_file)
    if key_in_file and key_in_file != private_key:
        problems.append(
            "AUTOLOOP_PRIVATE_KEY and AUTOLOOP_PRIVATE_KEY_PATH give different keys. Unset one."
        )
    if "app_id" in values and not private_key and not problems:
        problems.append(
            "AUTOLOOP_APP_ID is set, but the App's private key is not. Set "
            "AUTOLOOP_PRIVATE_KEY_PATH to its .pem file, or AUTOLOOP_PRIVATE_KEY to its text."
        )
    # Mistakes are listed in the order of reading: these two, and then the order of the fields.
    for name in ("sandbox", "keep_days"):
        read(name, unread.pop(name))
    for name, parse in unread.items():
        read(name, parse)
    if problems:
        raise BadUsage("\n".join(problems))
    return OperatorSettings(home=home, environ=environ, **values)
