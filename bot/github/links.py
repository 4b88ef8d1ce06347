"""Where people find things on GitHub's website."""

import re

from bot.settings.operator import OperatorSettings


def item_link(operator: OperatorSettings, title: str) -> str | None:
    """Of `OWNER/REPO#N`. GitHub forwards from an issue's address to a pull request's."""
    found = re.fullmatch(r"([\w.-]+/[\w.-]+)#([0-9]+)", title)
    site = operator.github_api_url.removesuffix("/api/v3").replace("://api.", "://", 1)
    return f"{site}/{found[1]}/issues/{found[2]}" if found else None
