"""An entry of `probes` in `rules.json`: the operator's credential for one version endpoint."""

import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from fnmatch import fnmatchcase
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from bot.settings.document import Name, OneOrMany, SettingsModel, WrongKey, matching
from bot.settings.values import http_url

_SET_BY_AUTOLOOP = ("host", "connection", "content-length", "transfer-encoding", "accept-encoding")
_NEVER_SECRET = ("accept", "accept-language", "cache-control", "content-type", "user-agent")
_SECRET_HEADER = re.compile(r"auth|key|token|secret|cookie|pass|session", re.IGNORECASE)
_PLAIN_WORD = re.compile(r"[a-z-]{1,15}")

_Header = Annotated[str, matching(r"[A-Za-z0-9_.-]+", "must be a header's name.")]
_Repositories = Annotated[
    Name, matching(r"\*|[^/\s]+/[^/\s]+", "must be OWNER/REPO, or a glob such as acme/*.")
]


class ProbeCredential(SettingsModel):
    """Headers to send to one address, when one of these repositories has it probed."""

    url: Annotated[str, AfterValidator(http_url)]
    headers: dict[_Header, str] = Field(min_length=1, repr=False)
    repos: Annotated[tuple[_Repositories, ...], Field(min_length=1), OneOrMany]

    @model_validator(mode="after")
    def _can_be_sent(self) -> Self:
        if "${" in self.url or "*" in self.url:
            raise WrongKey(("url",), "must be one exact address, with no variable or wildcard.")
        for name, value in self.headers.items():
            if name.lower() in _SET_BY_AUTOLOOP:
                raise WrongKey(("headers", name), "is set by autoloop itself. Remove it.")
            if not is_header_value(value):
                raise WrongKey(("headers", name), "must be one line of ASCII text.")
        return self

    def allows(self, repository: str) -> bool:
        """Return whether OWNER/REPO may use it. As on GitHub, letter case doesn't count."""
        return any(fnmatchcase(repository.lower(), glob.lower()) for glob in self.repos)

    def secrets(self) -> frozenset[str]:
        return frozenset(
            part for name, value in self.headers.items() for part in _secret_parts(name, value)
        )


def is_header_value(text: str) -> bool:
    return bool(text.strip()) and text.strip().isascii() and text.strip().isprintable()


def _secret_parts(name: str, value: str) -> Iterator[str]:
    """Yield a header's value, and each part of it that an endpoint might repeat alone.

    A word such as in `X-Env: production` is no secret, or it would be redacted in every comment.
    """
    is_word = _PLAIN_WORD.fullmatch(value) and not _SECRET_HEADER.search(name)
    if is_word or name.lower() in _NEVER_SECRET:
        return
    yield value
    scheme, _, token = value.partition(" ")
    yield token
    pairs = re.findall(r"=\"?([^\s;,\"]+)", value)
    yield from (part for part in pairs if not _PLAIN_WORD.fullmatch(part))
    if scheme.lower() == "basic":
        with suppress(ValueError):
            yield b64decode(token).decode().partition(":")[2]
