"""The addresses at which an agent program reaches its model. They need no entry in `network`.

When the model's proxy is on, the program's base URL leads there, and that is the only address.
Otherwise the program talks to the operator's gateway, its vendor or a cloud.
"""

from collections.abc import Mapping

from bot.agents.clouds import Cloud, cloud_of
from bot.agents.model_proxy.vendors import USUAL_VENDOR, VENDORS
from bot.settings.rules_schema import AgentSettings

# The hosts that serve a vendor's subscription, and renew its tokens.
_LOGIN_HOSTS = {
    "anthropic": ("api.anthropic.com", "platform.claude.com", "console.anthropic.com", "claude.ai"),
    "openai": ("chatgpt.com", "auth.openai.com"),
}


def model_urls(agent: AgentSettings, variables: Mapping[str, str]) -> list[str]:
    """Return the URLs that a program with these variables needs for its model."""
    if cloud := cloud_of(agent, variables):
        gateway = variables.get(f"ANTHROPIC_{cloud.name.upper()}_BASE_URL")
        hosts = [f"https://{host}" for host in _cloud_hosts(cloud, variables)]
        return [gateway, *hosts] if gateway else hosts
    usual = USUAL_VENDOR.get(agent.use)
    urls = []
    for vendor in [VENDORS[usual]] if usual else VENDORS.values():
        if url := variables.get(vendor.url_variable, "").strip():
            urls.append(url)
        elif usual or any(map(variables.get, vendor.keys)):
            urls.append(vendor.root)
        # Only the program knows whose login an `acp` or `command` agent has.
        if agent.login:
            urls += [f"https://{host}" for host in _LOGIN_HOSTS.get(vendor.name, ())]
    return urls


def may_need_metadata_service(agent: AgentSettings, variables: Mapping[str, str]) -> bool:
    """Say whether the program uses a cloud, and may get its credential from the machine's role."""
    cloud = cloud_of(agent, variables)
    return cloud is not None and not any(map(variables.get, cloud.credentials))


def _cloud_hosts(cloud: Cloud, variables: Mapping[str, str]) -> list[str]:
    """Return the cloud's hosts for models and for signing in, in the regions that are named."""
    if cloud.name == "Bedrock":
        regions = [value for name, value in variables.items() if name.endswith("_REGION")]
        return [
            f"{service}.{region}.amazonaws.com"
            for region in regions or ["us-east-1"]
            for service in ("bedrock-runtime", "bedrock", "sts")
        ]
    if cloud.name == "Vertex":
        regions = [value for name, value in variables.items() if name.startswith("VERTEX_REGION_")]
        regions.append(variables.get("CLOUD_ML_REGION") or "us-east5")
        services = [*map(_vertex_service, regions), "oauth2", "www", "sts", "iamcredentials"]
        return [f"{service}.googleapis.com" for service in services]
    resource = variables.get("ANTHROPIC_FOUNDRY_RESOURCE")
    models = [f"{resource}.services.ai.azure.com"] if resource else []
    return [*models, "login.microsoftonline.com"]


def _vertex_service(region: str) -> str:
    if region == "global":
        return "aiplatform"
    return f"aiplatform.{region}.rep" if region in ("us", "eu") else f"{region}-aiplatform"
