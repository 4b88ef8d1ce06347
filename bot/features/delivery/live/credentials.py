"""Decides which request gets the operator's credential, and keeps it out of what was answered."""

import html
import re
from collections.abc import Sequence
from urllib.parse import unquote

import httpx

from bot.features.delivery.live.extract import Problem
from bot.secrets import Scrubber
from bot.settings.probes import ProbeCredential
from bot.settings.rules_schema import Rules

_JSON_ESCAPE = re.compile(r"\\u([0-9a-fA-F]{4})|\\(/)")


class Credentials:
    """The credentials that one repository's probes may use."""

    def __init__(self, entries: Sequence[ProbeCredential] = ()) -> None:
        self._entries = entries
        self._scrubber = Scrubber(secret for entry in entries for secret in entry.secrets())

    def headers_for(self, url: httpx.URL) -> dict[str, str]:
        """Return the headers for exactly this address. Ask anew for each step of a redirect."""
        matching = (entry for entry in self._entries if _place(httpx.URL(entry.url)) == _place(url))
        return next((entry.headers for entry in matching), {})

    def redact(self, answer: str) -> str:
        """Remove the credentials from an answer, before anything is extracted from it.

        Afterwards would be too late: a repository's `live.pattern` could cut one into pieces that
        no scrubber recognises.
        """
        if self._scrubber.finds_held_secret(answer):
            answer = self._scrubber.scrub(answer)
        if self.found_in(answer):
            raise Problem("repeats the credential that it was sent")
        return answer

    def found_in(self, text: str) -> bool:
        """Say whether the text holds a credential, also in the escapes of JSON, HTML or a URL."""
        if not self._entries:
            return False
        from_json = _JSON_ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text)
        spellings = (text, from_json, html.unescape(text), unquote(text))
        return any(map(self._scrubber.finds_held_secret, spellings))


NO_CREDENTIALS = Credentials()


def credentials_of(rules: Rules, repository: str) -> Credentials:
    return Credentials([entry for entry in rules.probes if entry.allows(repository)])


def _place(url: httpx.URL) -> tuple[object, ...]:
    """Return the parts of an address as they are sent.

    `raw_path` includes the query, with which some servers choose another page or another host.
    """
    return url.scheme, url.userinfo, url.raw_host, url.port, url.raw_path
