"""The addresses at which an agent program reaches its model. They need no entry in `network`.

When the model's proxy is on, the program's base URL leads there, and that is the only address.
Otherwise the program talks to the operator's gateway, its vendor or a cloud.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from bot.agents.clouds import cloud_of
from bot.settings.rules_schema import AgentSettings


@dataclass(frozen=True)
class _Vendor:
    base_url: str
    """The variable that names another address than `api`."""
    keys: tuple[str, ...]
    api: str
    login: tuple[str, ...] = ()
    """The hosts that serve a subscription, and renew its tokens."""


_CLAUDE_TOKEN = "CLAUDE_CODE_OAUTH_TOKEN"
_VENDORS = {
    "claude": _Vendor(
        base_url="ANTHROPIC_BASE_URL",
        keys=("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", _CLAUDE_TOKEN),
        api="api.anthropic.com",
        login=("api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"),
    ),
    "codex": _Vendor(
        base_url="OPENAI_BASE_URL",
        keys=("OPENAI_API_KEY", "CODEX_API_KEY"),
        api="api.openai.com",
        login=("chatgpt.com", "auth.openai.com"),
    ),
    "dsh": _Vendor(
        base_url="DEEPSEEK_BASE_URL", keys=("DEEPSEEK_API_KEY",), api="api.deepseek.com"
    ),
}


def model_urls(agent: AgentSettings, variables: Mapping[str, str]) -> list[str]:
    """Return the URLs that a program with these variables needs for its model."""
    if cloud := cloud_of(agent, variables):
        gateway = variables.get(f"ANTHROPIC_{cloud.name.upper()}_BASE_URL")
        hosts = [f"https://{host}" for host in _cloud_hosts(cloud.name, variables)]
        return [gateway, *hosts] if gateway else hosts
    if agent.use in _VENDORS:
        vendors = [_VENDORS[agent.use]]
    else:
        vendors = [
            vendor
            for vendor in _VENDORS.values()
            if any(variables.get(name) for name in (vendor.base_url, *vendor.keys))
        ]
    urls = [variables.get(vendor.base_url) or f"https://{vendor.api}" for vendor in vendors]
    if agent.login:
        # Only the program knows whose login an `acp` or `command` agent has.
        issuers = vendors if agent.use in _VENDORS else _VENDORS.values()
        urls += [f"https://{host}" for vendor in issuers for host in vendor.login]
    return urls


def may_need_metadata_service(agent: AgentSettings, variables: Mapping[str, str]) -> bool:
    """Say whether the program uses a cloud, and may get its credential from the machine's role."""
    cloud = cloud_of(agent, variables)
    return cloud is not None and not any(map(variables.get, cloud.credentials))


def _cloud_hosts(cloud: str, variables: Mapping[str, str]) -> list[str]:
    """Return the cloud's hosts for models and for signing in, in the regions that are named."""
    if cloud == "Bedrock":
        regions = [value for name, value in variables.items() if name.endswith("_REGION")]
        return [
            f"{service}.{region}.amazonaws.com"
            for region in regions or ["us-east-1"]
            for service in ("bedrock-runtime", "bedrock", "sts")
        ]
    if cloud == "Vertex":
        regions = [value for name, value in variables.items() if name.startswith("VERTEX_REGION_")]
        regions.append(variables.get("CLOUD_ML_REGION") or "us-east5")
        services = [*map(_vertex_service, regions), "oauth2", "www", "sts", "iamcredentials"]
        return [f"{service}.googleapis.com" for service in services]
    resource = variables.get("ANTHROPIC_FOUNDRY_RESOURCE")
    return [
        *([f"{resource}.services.ai.azure.com"] if resource else []),
        "login.microsoftonline.com",
    ]


def _vertex_service(region: str) -> str:
    if region == "global":
        return "aiplatform"
    return f"aiplatform.{region}.rep" if region in ("us", "eu") else f"{region}-aiplatform"
