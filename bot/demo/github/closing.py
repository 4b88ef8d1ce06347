"""Closes the issues that a merged pull request names after a closing keyword.

As on GitHub, that happens only for a merge into the default branch, and the event `closed` doesn't
name the pull request.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bot.demo.github.pulls import PullRequest

_REFERENCE = re.compile(
    r"\b(?:clos(?:e|es|ed)|fix(?:es|ed)?|resolv(?:e|es|ed)):? +([\w.-]+/[\w.-]+)?#(\d+)\b",
    re.IGNORECASE,
)


def close_issues(pull: PullRequest, by: str) -> None:
    repo = pull.repo
    if pull.base != repo.default_branch:
        return
    landed = repo.git.log(f"{pull.base_sha}..{pull.merge_sha}")
    text = "\n".join([pull.body or "", *(commit.message for commit in landed)])
    for name, number in _REFERENCE.findall(text):
        place = repo.world.find(name) if name else repo
        if place and (issue := place.issues.get(int(number))):
            issue.close(by=by)
