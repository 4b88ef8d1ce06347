"""The operator's variables: from the environment, then from `.env` in the home."""

import io
import ipaddress
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Literal, TypeVar
from urllib.parse import unquote, urlsplit

from dotenv.parser import parse_stream

from bot.errors import BadUsage
from bot.settings.text import BadFile, decode, read_bytes
from bot.settings.values import did_you_mean, http_url, looks_secret, one_of, seconds, switch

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

    app_id = read("APP_ID", _app_id)
    key_text = read("PRIVATE_KEY", _private_key)
    key_file = read("PRIVATE_KEY_PATH", lambda path: _private_key_at(path, home))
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
    keep_days = read("KEEP_DAYS", _keep_days)
    operator = OperatorSettings(
        home=home,
        app_id=app_id,
        private_key=key_text or key_file,
        webhook_secret=read("WEBHOOK_SECRET", str),
        github_api_url=read("GITHUB_API_URL", _address) or GITHUB_API_URL,
        poll_seconds=read("POLL_SECONDS", _poll_seconds),
        public_url=read("PUBLIC_URL", _address),
        database_url=read("DATABASE_URL", _database_url),
        gone_after=read("GONE_AFTER", _gone_after) or GONE_AFTER,
        sandbox="none" if sandbox == "none" else "bubblewrap",
        private_hosts=read("PRIVATE_HOSTS", _hosts) or (),
        shadow=read("SHADOW", switch) or False,
        log_format=read("LOG_FORMAT", one_of("text", "json")) or "text",
        log_level=read("LOG_LEVEL", one_of("debug", "info", "warning", "error")) or "info",
        keep_days=OperatorSettings.keep_days if keep_days is None else keep_days or None,
        environ=environ,
    )
    if problems:
        raise BadUsage("\n".join(problems))
    return operator


def find_home(process: Mapping[str, str] = os.environ) -> Path:
    given = process.get("AUTOLOOP_HOME", "").strip() or "~/.autoloop"
    try:
        return Path(given).expanduser().absolute()
    except RuntimeError:
        raise BadUsage(f"AUTOLOOP_HOME: `~` in {given} is unknown. Give a full path.") from None


def read_environ(process: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The process's variables over those in `.env`. An empty one hides nothing."""
    saved = _read_dotenv(find_home(process) / ".env")
    # Compose files pass a variable that is unset on the host as an empty one.
    return saved | {name: value for name, value in process.items() if value or name not in saved}


def _read_dotenv(path: Path) -> dict[str, str]:
    try:
        text = decode(read_bytes(path), str(path))
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise BadFile(str(path), None, f"it can't be read ({error.strerror}).") from None
    values = {}
    for entry in parse_stream(io.StringIO(text)):
        if entry.error or (entry.key and entry.value is None):
            written, line = entry.original
            blank_lines = written.removesuffix(written.lstrip()).count("\n")
            cause = "write NAME=value, and put quotes around a value of several lines."
            raise BadFile(str(path), line + blank_lines, cause)
        if entry.key and entry.value is not None:
            values[entry.key] = entry.value
    return values


def _app_id(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,17}", text):
        raise ValueError('must be a number: the "App ID" on the App\'s settings page.')
    return int(text)


@lru_cache(maxsize=4)  # Checking an RSA key takes 50 ms.
def _private_key(text: str) -> str:
    from cryptography.exceptions import UnsupportedAlgorithm
    from cryptography.hazmat.primitives.asymmetric.rsa import RSAPrivateKey
    from cryptography.hazmat.primitives.serialization import load_pem_private_key

    # `docker run --env-file` keeps the quotes, and has no way to write a newline.
    pem = text.strip("\"'").replace("\\r", "").replace("\\n", "\n").replace("\r", "").strip() + "\n"
    try:
        key = load_pem_private_key(pem.encode(), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, RSAPrivateKey):
        raise ValueError(
            "does not give an RSA private key in PEM form, without a passphrase. "
            "Use the whole .pem file from the App's settings page."
        )
    return pem


def _private_key_at(path: str, home: Path) -> str:
    if "PRIVATE KEY" in path or len(path) > 1000:
        raise ValueError("must be a path. The key's text goes in AUTOLOOP_PRIVATE_KEY.")
    try:
        file = home / Path(path).expanduser()
        if not file.exists() and Path(path).exists():
            file = Path(path)
        return _private_key(decode(read_bytes(file), "AUTOLOOP_PRIVATE_KEY_PATH").strip())
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", "no such user")
        raise ValueError(f"names {path}, which can't be read ({cause}). Correct it.") from None


def _address(text: str) -> str:
    if re.search("[?#]", http_url(text)):
        raise ValueError("must have no `?` or `#` part.")
    return text.rstrip("/")


def _poll_seconds(text: str) -> float | None:
    return None if text.lower() == "off" else seconds(text) or None


def _keep_days(text: str) -> int:
    if not re.fullmatch(r"[1-9][0-9]{0,4}d?|off", text.lower()):
        raise ValueError("must be a number of days, from 1, or `off` to keep everything.")
    return 0 if text.lower() == "off" else int(text.rstrip("dD"))


def _gone_after(text: str) -> float:
    if (span := seconds(text)) < 5:
        raise ValueError("must be at least 5s, or a busy machine is taken for gone.")
    return span


def _database_url(text: str) -> str:
    try:
        scheme = urlsplit(text).scheme.partition("+")[0]
    except ValueError:  # its message may quote the password
        scheme = ""
    if scheme not in ("postgresql", "postgres", "sqlite") or "://" not in text:
        raise ValueError("must be like postgresql://USER:PASSWORD@HOST/NAME. Unset it for SQLite.")
    return text


def _hosts(text: str) -> tuple[str, ...]:
    hosts = tuple(host.strip("[]") for host in text.lower().replace(",", " ").split())
    for position, host in enumerate(hosts, 1):
        if not re.fullmatch(r"(?![\d.]+$)[\w-]+(\.[\w-]+)*\.?", host):
            try:
                ipaddress.ip_network(host, strict=False)
            except ValueError:
                raise ValueError(
                    f"entry {position} must be a host or a network, with no scheme, port or "
                    "wildcard. For example: staging.internal,10.0.0.0/8"
                ) from None
    return hosts
