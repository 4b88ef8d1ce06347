"""Builds links to GitHub's website, and from there to the dashboard."""

import re
from urllib.parse import urlencode

from bot.settings.operator import OperatorSettings


def site_url(operator: OperatorSettings) -> str:
    """Return the address of the web pages of the GitHub whose API autoloop uses."""
    api = operator.github_api_url
    return api.removesuffix("/api/v3") if api.endswith("/v3") else api.replace("//api.", "//", 1)


def item_link(operator: OperatorSettings, title: str) -> str | None:
    """Return the link for `OWNER/REPO#N`. GitHub redirects it if N is a pull request."""
    found = re.fullmatch(r"([\w.-]+/[\w.-]+)#([0-9]+)", title)
    return f"{site_url(operator)}/{found[1]}/issues/{found[2]}" if found else None


def page_link(operator: OperatorSettings, title: str) -> str | None:
    """Return the dashboard's page about `OWNER/REPO#N`, if there is a public address."""
    return operator.public_url and f"{operator.public_url}/why?{urlencode({'subject': title})}"
