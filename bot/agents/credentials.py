"""What the operator gives an agent: variables, mounts, and a subscription's login file."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import parse_qs, unquote, urlsplit

from bot.agents.errors import AgentError
from bot.agents.logins import renewed
from bot.agents.protocol import Trouble
from bot.sandbox import home as homes
from bot.secrets import Scrubber
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings
from bot.settings.values import looks_secret

_NEVER_GIVEN = ("PRIVATE_KEY", "WEBHOOK_SECRET", "DATABASE_URL")
_TOKEN = re.compile(r'"([^"\s]{24,})"(?!\s*:)')
_HEADERS = re.compile(r"(?i)HEADERS?$")
# A key inside a longer value: in a header, a URL's query, an option or JSON.
_NAMED_KEY = re.compile(
    r"""(?i)(?:key|token|secret|password|auth|authorization)["']? ?[:=] ?["']?"""
    r"(?:(?:basic|bearer|token) )?(\w[\w.+/=~%-]{15,})"
)
_PASSWORD_NAME = re.compile(r"(?i)pass|pwd?$|secret|key|token|auth|cred")
_DISTINCTIVE_LENGTH = 12


def given_variables(agent: AgentSettings, operator: OperatorSettings) -> dict[str, str]:
    """Return the variables that `passEnv` and `env` give the agent.

    Any whose value contains the App's private key, the webhook secret, or the database's URL or
    password is left out.
    """
    environ = operator.environ
    variables = {name: environ[name] for name in agent.pass_env if name in environ} | dict(
        agent.env
    )
    passwords = _database_passwords(operator)
    held = [operator.private_key, operator.webhook_secret, operator.database_url]
    held += [environ.get(f"AUTOLOOP_{name}") for name in _NEVER_GIVEN]
    secrets = {secret for secret in (*held, *passwords) if secret}
    # A short secret, such as the password `postgres`, also occurs in harmless values. It counts
    # only where a password stands: in a URL, or as the value of a variable that is named like one.
    forms = [secret for secret in secrets if len(secret) >= _DISTINCTIVE_LENGTH]
    forms += [form for secret in secrets for form in (f":{secret}@", f"password={secret}")]
    contains_secret = Scrubber(forms).finds_held_secret

    def is_secret(name: str, value: str) -> bool:
        is_password = value in passwords and bool(_PASSWORD_NAME.search(name))
        return is_password or (bool(value) and value in held) or contains_secret(value)

    return {name: value for name, value in variables.items() if not is_secret(name, value)}


def _database_passwords(operator: OperatorSettings) -> set[str]:
    """Return the password in the database's URL, as it is written there and decoded."""
    database = urlsplit(operator.database_url or operator.environ.get("AUTOLOOP_DATABASE_URL", ""))
    written = database.password or ""
    return {written, unquote(written), *parse_qs(database.query).get("password", [])} - {""}


def agent_secrets(agent: AgentSettings, operator: OperatorSettings) -> list[str]:
    """Return the agent's own secrets, which must not appear in its output or its commits."""
    variables = given_variables(agent, operator)
    secrets = [value for name, value in variables.items() if looks_secret(name, value)]
    secrets += [key for value in variables.values() for key in _NAMED_KEY.findall(value)]
    if agent.login:
        with suppress(OSError):
            secrets += _TOKEN.findall(Path(agent.login).expanduser().read_text(errors="replace"))
    return secrets


def variables_without_secrets(agent: AgentSettings, operator: OperatorSettings) -> dict[str, str]:
    """Return the agent's variables that contain no secret.

    A secret under an innocent name is left out too, if it has the shape of a key or is one that we
    hold. So are HTTP headers, since a gateway may take its key under any name.
    """
    scrub = Scrubber([*operator.secrets(), *agent_secrets(agent, operator)]).scrub
    variables = given_variables(agent, operator)
    return {
        name: value
        for name, value in variables.items()
        if scrub(value) == value and not _HEADERS.search(name)
    }


def mounts_of(agent: AgentSettings) -> list[Path]:
    return [Path(path).expanduser() for path in agent.mounts]


@contextmanager
def logged_in(agent: AgentSettings, home: Path, place: str | None = None) -> Iterator[None]:
    """Copy the agent's `login` file into its home for the length of the block.

    The copy goes to `place`, or else to the same relative path as in the operator's home. If the
    program renewed the login, the renewed one replaces the operator's file.
    """
    if not agent.login:
        yield
        return
    source = Path(agent.login).expanduser()
    try:
        lent = source.read_text(encoding="utf-8")
    except (OSError, UnicodeError) as error:
        cause = f"The `login` file can't be read ({error}). Log in again, or correct the path."
        raise AgentError(Trouble("credentials", cause)) from error
    as_at_home = source.is_relative_to(Path.home()) and ".." not in source.parts
    relative = place or (source.relative_to(Path.home()) if as_at_home else source.name)
    homes.write(home, relative, lent)
    try:
        yield
    finally:
        returned = homes.read(home, relative)
        homes.remove(home, relative)
        # A refresh token works once. If the program used it, only its copy is still good.
        with suppress(OSError, ValueError, RecursionError):
            login = renewed(json.loads(lent), json.loads(returned))
            if login and source.read_text(encoding="utf-8") == lent:
                text = returned if login == json.loads(returned) else json.dumps(login)
                source.write_text(text, encoding="utf-8")
