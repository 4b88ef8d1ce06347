"""Parses an agent's `network` setting: `"open"`, or a list of ecosystems and hosts."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated, Literal

from pydantic import ValidatorFunctionWrapHandler, WrapValidator

from bot.settings.document import WrongKey
from bot.settings.values import did_you_mean

ECOSYSTEMS = {
    "python": ("pypi.org", "files.pythonhosted.org"),
    "node": ("registry.npmjs.org", "registry.yarnpkg.com", "repo.yarnpkg.com", "nodejs.org"),
    "rust": ("crates.io", "index.crates.io", "static.crates.io", "static.rust-lang.org"),
    # Go's module proxy redirects large downloads to Google's storage.
    "go": ("proxy.golang.org", "sum.golang.org", "storage.googleapis.com"),
    "java": (
        *("repo.maven.apache.org", "repo1.maven.org"),
        *("plugins.gradle.org", "plugins-artifacts.gradle.org", "services.gradle.org"),
    ),
    "dotnet": ("api.nuget.org", "globalcdn.nuget.org", "www.nuget.org"),
}
HOST_NAME = re.compile(r"(?=.{1,253}$)[a-z0-9_-]{1,63}(\.[a-z0-9_-]{1,63})*")

_ENTRY = re.compile(r"(?:\[(?P<ipv6>[^\]]+)\]|(?P<host>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_FORMS = "a host such as `example.com`, `*.example.com`, `10.0.0.5:5432` or `[fd00::5]:443`"


@dataclass(frozen=True)
class Entry:
    """One destination that a sandbox may reach."""

    host: str | IPv4Network | IPv6Network
    """A name in lower case, which may start with `*.`, or a range of addresses."""
    port: int | None = None
    """None means every port."""


def entries_of(words: Iterable[str]) -> list[Entry]:
    """Return the entries that a list stands for. Raises `ValueError` for a word that is none."""
    entries = []
    for word in (word.strip().lower() for word in words):
        if word in ECOSYSTEMS:
            entries += [Entry(host, 443) for host in ECOSYSTEMS[word]]
        else:
            entries.append(_host_entry(word))
    return entries


def _host_entry(word: str) -> Entry:
    if word in ("open", "*"):
        raise ValueError('can\'t open the network from within a list. Write `"network": "open"`.')
    if re.fullmatch(r"[\w-]*", word):
        hint = did_you_mean(word, [*ECOSYSTEMS, "open"]) or " A host with no dot needs its port."
        raise ValueError(f"must be an ecosystem ({', '.join(ECOSYSTEMS)}) or a host.{hint}")
    parts = _ENTRY.fullmatch(word)
    if parts is None:
        raise ValueError(f"must be {_FORMS}, with no scheme or path.")
    port = int(parts["port"]) if parts["port"] else None
    if port is not None and not 0 < port < 65536:
        raise ValueError("must have a port from 1 to 65535.")
    host = parts["ipv6"] or parts["host"].removesuffix(".")
    try:
        return Entry(ip_network(host), port)
    except ValueError:
        is_name = HOST_NAME.fullmatch(host.removeprefix("*.")) and not parts["ipv6"]
        if not is_name or host.rpartition(".")[2].isdigit():
            raise ValueError(f"must be {_FORMS}, with no scheme or path.") from None
        return Entry(host, port)


def _validate(value: object, handler: ValidatorFunctionWrapHandler) -> object:
    """Check the setting before pydantic does, whose errors would name each form of the union."""
    if value is None or value == "open":
        return value
    words = [value] if isinstance(value, str) else value
    if not isinstance(words, list | tuple) or not all(isinstance(word, str) for word in words):
        raise ValueError('must be "open", or a list of ecosystems and hosts.')
    for index, word in enumerate(words):
        try:
            entries_of([word])
        except ValueError as error:
            raise WrongKey(() if isinstance(value, str) else (index,), str(error)) from None
    return handler(tuple(words))


NetworkSetting = Annotated[Literal["open"] | tuple[str, ...] | None, WrapValidator(_validate)]
