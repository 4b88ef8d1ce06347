"""The operator's variables: from the environment, then from `.env` in the home."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote, urlsplit

from bot.errors import BadUsage
from bot.settings import variables
from bot.settings.environment import find_home, read_environ
from bot.settings.values import did_you_mean, looks_secret, one_of, switch

Sandbox = Literal["bubblewrap", "none"]
GITHUB_API_URL = "https://api.github.com"
GONE_AFTER = 30
T = TypeVar("T")
_NAMES = (
    *("HOME", "APP_ID", "PRIVATE_KEY", "PRIVATE_KEY_PATH", "WEBHOOK_SECRET", "GITHUB_API_URL"),
    *("POLL_SECONDS", "PUBLIC_URL", "DATABASE_URL", "SANDBOX", "PRIVATE_HOSTS", "SHADOW"),
    *("LOG_FORMAT", "LOG_LEVEL", "KEEP_DAYS", "GONE_AFTER", "TRACEBACK"),
)


@dataclass(frozen=True)
class OperatorSettings:
    home: Path
    app_id: int | None = None
    """None: the GitHub side is off. Otherwise there is a private key."""
    private_key: str | None = field(default=None, repr=False)
    """PEM text."""
    webhook_secret: str | None = field(default=None, repr=False)
    github_api_url: str = GITHUB_API_URL
    """With no slash at the end, like `public_url`."""
    poll_seconds: float | None = None
    public_url: str | None = None
    database_url: str | None = field(default=None, repr=False)
    """None: SQLite in the home."""
    gone_after: float = GONE_AFTER
    """Seconds of silence after which a machine's work goes to others."""
    sandbox: Sandbox = "bubblewrap"
    private_hosts: tuple[str, ...] = ()
    """Host names in lower case, addresses, and networks such as `10.0.0.0/8`."""
    shadow: bool = False
    log_format: str = "text"
    log_level: str = "info"
    keep_days: int | None = 30
    """None: output and other people's text never expire."""
    environ: Mapping[str, str] = field(default_factory=dict, repr=False)
    """The process's environment laid over `.env`."""

    @property
    def on_postgres(self) -> bool:
        return (self.database_url or "").lower().startswith("postgres")

    def secrets(self) -> frozenset[str]:
        """Every secret that the service holds, to be kept out of whatever it publishes."""
        password = urlsplit(self.database_url or "").password or ""
        held = {(self.private_key or "").strip(), self.webhook_secret or ""}
        held |= {value for name, value in self.environ.items() if looks_secret(name, value)}
        if password:
            held.add(self.database_url or "")
            held |= {
                text for text in (password, unquote(password)) if looks_secret("PASSWORD", text)
            }
        return frozenset(held - {""})

    def misspelt(self) -> list[str]:
        """A warning for each variable that is nearly one of ours, and so does nothing."""
        given = (name[9:] for name in self.environ if name.upper().startswith("AUTOLOOP_"))
        unknown = (name for name in given if name not in _NAMES and name[:7] != "SECRET_")
        hints = {name: did_you_mean(name, _NAMES) for name in unknown}
        return [
            f"AUTOLOOP_{name} is not a setting.{hint.replace('`', '`AUTOLOOP_', 1)}"
            for name, hint in hints.items()
            if hint
        ]


def load_operator(process: Mapping[str, str] = os.environ) -> OperatorSettings:
    """Creates the home if it is missing. `BadUsage` names every mistake, and shows no value."""
    home = find_home(process)
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise BadUsage(
            f"AUTOLOOP_HOME: {home} can't be made a folder ({error.strerror}). Choose another."
        ) from None
    environ = read_environ(process)
    problems: list[str] = []

    def read(name: str, parse: Callable[[str], T]) -> T | None:
        text = environ.get(f"AUTOLOOP_{name}", "").strip()
        try:
            return parse(text) if text else None
        except ValueError as error:
            problems.append(f"AUTOLOOP_{name} {error}")
            return None

    app_id = read("APP_ID", variables.app_id)
    key_text = read("PRIVATE_KEY", variables.private_key)
    key_file = read("PRIVATE_KEY_PATH", lambda path: variables.private_key_at(path, home))
    if key_text and key_file and key_text != key_file:
        problems.append(
            "AUTOLOOP_PRIVATE_KEY and AUTOLOOP_PRIVATE_KEY_PATH give different keys. Unset one."
        )
    if app_id and not (key_text or key_file or problems):
        problems.append(
            "AUTOLOOP_APP_ID is set, but the App's private key is not. Set "
            "AUTOLOOP_PRIVATE_KEY_PATH to its .pem file, or AUTOLOOP_PRIVATE_KEY to its text."
        )
    sandbox = read("SANDBOX", one_of("bubblewrap", "none"))
    keep_days = read("KEEP_DAYS", variables.keep_days)
    operator = OperatorSettings(
        home=home,
        app_id=app_id,
        private_key=key_text or key_file,
        webhook_secret=read("WEBHOOK_SECRET", str),
        github_api_url=read("GITHUB_API_URL", variables.address) or GITHUB_API_URL,
        poll_seconds=read("POLL_SECONDS", variables.poll_seconds),
        public_url=read("PUBLIC_URL", variables.address),
        database_url=read("DATABASE_URL", variables.database_url),
        gone_after=read("GONE_AFTER", variables.gone_after) or GONE_AFTER,
        sandbox="none" if sandbox == "none" else "bubblewrap",
        private_hosts=read("PRIVATE_HOSTS", variables.hosts) or (),
        shadow=read("SHADOW", switch) or False,
        log_format=read("LOG_FORMAT", one_of("text", "json")) or "text",
        log_level=read("LOG_LEVEL", one_of("debug", "info", "warning", "error")) or "info",
        keep_days=OperatorSettings.keep_days if keep_days is None else keep_days or None,
        environ=environ,
    )
    if problems:
        raise BadUsage("\n".join(problems))
    return operator
