"""Tells the issues that a merge closed that the fix is live, and reopens them if it is taken back.

REST doesn't say which pull request closed an issue (PyGithub#1295). So an issue counts if the pull
request names it after a closing keyword, and it was closed as completed when the merge happened.
"""

import re
from collections.abc import AsyncIterator
from urllib.parse import urlsplit

from bot.features.delivery.commit_message import read_history
from bot.features.delivery.observer import read_pull
from bot.github import models, own_comments
from bot.github.client import GitHub
from bot.github.errors import Refused
from bot.github.repo_api import RepoApi
from kernel.text import TextBuffer
from pipeline.delivery.effects import AnnounceFix, ReopenIssues

MOST_ISSUES = 50
_CLOCKS_MAY_DIFFER = 5
_SECONDS_TO_CLOSE = 600
_KEYWORD = r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?[ \t]+"


class _Issue(models.Issue):
    closed_at: models.Moment | None = None
    state_reason: str | None = None
    repository_url: str = ""


async def announce_fix(github: GitHub, effect: AnnounceFix, texts: TextBuffer) -> None:
    api, number = github.repo(effect.item.repo), effect.item.number
    async for issue in _closed_by(api, number):
        body = f"The fix for this, #{number}, is {effect.proof}."
        await own_comments.keep_comment(api, issue, f"fixed-by/{number}", body)


async def reopen_issues(github: GitHub, effect: ReopenIssues, texts: TextBuffer) -> None:
    api, number = github.repo(effect.item.repo), effect.item.number
    async for issue in _closed_by(api, number):
        # The comment comes first, since a second attempt skips an issue that is open.
        body = f"This is open again, because its fix, #{number}, was taken back. {effect.reason}"
        await own_comments.keep_comment(api, issue, f"reopened/{number}", body)
        await api.write("PATCH", f"/issues/{issue}", {"state": "open"})


def named_as_fixed(text: str, repository: str, host: str) -> list[int]:
    """Return the repository's own issues that the text names after a closing keyword."""
    name = re.escape(repository)
    reference = rf"(?:(?:{name})?#|GH-|https?://{re.escape(host)}/{name}/issues/)([0-9]{{1,9}})\b"
    found = re.findall(_KEYWORD + reference, text, re.IGNORECASE)
    return list(dict.fromkeys(map(int, found)))


async def _closed_by(api: RepoApi, number: int) -> AsyncIterator[int]:
    """Yield the issues that the pull request's merge closed, and that have stayed closed since."""
    pull = await read_pull(api, number, merged=True)
    history = await read_history(api, await api.describe(), number)
    messages = (entry.commit.message for entry in history.commits)
    text = "\n".join((pull.title, pull.body or "", *messages))
    named = named_as_fixed(text, api.repo.name, urlsplit(pull.html_url).netloc)
    for candidate in named[:MOST_ISSUES]:
        issue = await _read_issue(api, candidate)
        if issue and issue.closed_at and pull.merged_at and issue.pull_request is None:
            delay = issue.closed_at - pull.merged_at
            is_completed = issue.state == "closed" and issue.state_reason in ("completed", None)
            if is_completed and -_CLOCKS_MAY_DIFFER <= delay <= _SECONDS_TO_CLOSE:
                yield candidate


async def _read_issue(api: RepoApi, number: int) -> _Issue | None:
    """Return the issue, or None if it was deleted or moved to another repository."""
    try:
        issue = await api.find(f"/issues/{number}", _Issue)
    except Refused as refusal:
        if refusal.status == 410:
            return None
        raise
    is_here = issue and issue.repository_url.lower().endswith(f"/{api.repo.name.lower()}")
    return issue if is_here else None
