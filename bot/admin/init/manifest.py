"""Builds the manifest from which GitHub creates the App, starting from `bot/app.yml`."""

import secrets
from importlib.resources import files
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import yaml

from bot.github.links import site_url
from bot.github.sign_in import CALLBACK_PATH
from bot.settings.operator import GITHUB_API_URL, OperatorSettings

_LONGEST_NAME = 34


def app_yml() -> dict[str, Any]:
    return dict(yaml.safe_load(files("bot").joinpath("app.yml").read_bytes()))


web_url = site_url


def callback_url(operator: OperatorSettings) -> str:
    """Return where GitHub sends the browser after a sign-in. This address may be local."""
    return f"{operator.public_url or 'http://127.0.0.1:8787'}{CALLBACK_PATH}"


def webhook_url(operator: OperatorSettings) -> str | None:
    """Return the address for webhooks, or None if it is local. GitHub refuses a local address."""
    host = urlsplit(operator.public_url or "").hostname or "localhost"
    try:
        address = ip_address(host)
    except ValueError:
        local = host == "localhost" or host.endswith((".localhost", ".local"))
    else:
        reachable_by_private_server = (
            operator.github_api_url != GITHUB_API_URL and not address.is_loopback
        )
        local = not (address.is_global or reachable_by_private_server)
    return None if local else f"{operator.public_url}/webhooks/github"


def manifest_for(operator: OperatorSettings, org: str | None, workflows: bool) -> dict[str, Any]:
    manifest = app_yml()
    # No two Apps on GitHub may share a name. The person can still change it there.
    manifest["name"] = f"{manifest['name']}-{org or secrets.token_hex(3)}"[:_LONGEST_NAME]
    manifest["url"] = f"{web_url(operator)}/{org or ''}"
    manifest["callback_urls"] = [callback_url(operator)]
    if workflows:
        manifest["default_permissions"]["workflows"] = "write"
    if hook := webhook_url(operator):
        manifest["hook_attributes"] = {"url": hook}
    else:
        del manifest["default_events"]  # Without a webhook, events have nowhere to go.
    return manifest
