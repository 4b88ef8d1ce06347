"""Fetches what failed checks printed, for an agent to read.

A log is written by the code under test and by whatever that code downloads, so it is a stranger's
text. It is scrubbed and bounded here. The caller puts it in a file, and never in a prompt or a
comment.
"""

import asyncio
import re
from collections.abc import Callable, Sequence

import httpx

from bot.github.errors import Refused
from bot.github.models import ApiModel, App
from bot.github.repo_api import RepoApi
from pipeline.delivery.check_observation import Check

MOST_LOGS = 10
LONGEST_LOG = 100_000
"""The characters that are kept of a log's end, which is where a job reports its failure."""

_BYTES_SCRUBBED = 1_000_000
_SECONDS_TO_DOWNLOAD = 120
_CUT = "[autoloop: the beginning of this log is left out.]\n"
_TIMESTAMP = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]{8,20}Z ", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")


class _Output(ApiModel):
    title: str | None = None
    summary: str | None = None
    text: str | None = None


class _CheckRun(ApiModel):
    app: App | None = None
    output: _Output = _Output()


class _NoLog(Exception):
    """The log can't be had. The message says why."""


async def read_logs(api: RepoApi, checks: Sequence[Check]) -> list[str]:
    """Return a text for each check: the end of its log, or a note that says why there is none."""
    logs = [await _read_log(api, check) for check in checks[:MOST_LOGS]]
    left_out = _note(f"Only the logs of the first {MOST_LOGS} failed checks are fetched.")
    return logs + [left_out] * len(checks[MOST_LOGS:])


def tidy_log(log: str, scrub: Callable[[str], str], starts_midway: bool = False) -> str:
    """Return the scrubbed end of a log. `starts_midway` says that its beginning is missing.

    Timestamps and colours go first, since they would hide a secret that they interrupt. It is
    scrubbed before it is cut, since half a secret would not be recognised.
    """
    clean = scrub(_COLOUR.sub("", _TIMESTAMP.sub("", log)))
    # A log that starts midway may start inside a secret, so its first half is never kept.
    kept = min(LONGEST_LOG, len(clean) // 2) if starts_midway else LONGEST_LOG
    if kept >= len(clean):
        return clean
    return _CUT + clean[len(clean) - kept :]


async def _read_log(api: RepoApi, check: Check) -> str:
    try:
        log, starts_midway = await _fetch(api, check)
    except _NoLog as problem:
        return _note(str(problem))
    return await asyncio.to_thread(tidy_log, log, api.github.scrub, starts_midway)


async def _fetch(api: RepoApi, check: Check) -> tuple[str, bool]:
    """Return what the check printed, and whether the beginning of that is missing."""
    if check.app is None:
        raise _NoLog("This is a commit status, whose log is not on GitHub.")
    try:
        run = await api.get(f"/check-runs/{check.id}", _CheckRun)
        if run.app and run.app.slug == "github-actions":
            # A job of GitHub Actions has the same id as its check run.
            return await _download(await api.locate(f"/actions/jobs/{check.id}/logs"))
    except Refused as refusal:
        if refusal.status >= 500:
            raise
        raise _NoLog(f"GitHub answered {refusal.status}. The log may have expired.") from None
    parts = [part for part in (run.output.title, run.output.summary, run.output.text) if part]
    if not parts:
        raise _NoLog("The check left no output on GitHub.")
    return "\n\n".join(parts), False


async def _download(url: str) -> tuple[str, bool]:
    """Return the end of a log, and whether more came before it.

    The address is signed and on another host, so the request carries no token.
    """
    end, size = bytearray(), 0
    try:
        async with (
            asyncio.timeout(_SECONDS_TO_DOWNLOAD),
            httpx.AsyncClient(timeout=20) as client,
            client.stream("GET", url) as response,
        ):
            if not response.is_success:
                raise _NoLog(f"GitHub's log storage answered {response.status_code}.")
            async for chunk in response.aiter_bytes():
                size += len(chunk)
                end += chunk
                del end[:-_BYTES_SCRUBBED]
    except (httpx.HTTPError, TimeoutError) as error:
        raise _NoLog(f"The download failed ({type(error).__name__}).") from None
    return end.decode(errors="replace"), size > len(end)


def _note(reason: str) -> str:
    return f"[autoloop: there is no log. {reason}]"
