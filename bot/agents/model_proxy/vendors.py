"""The vendors' model APIs, and which of them an agent reaches through the proxy."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

import httpx

from bot.agents.clouds import cloud_of
from bot.errors import Failure
from bot.settings.rules_schema import AgentSettings

Api = Literal["messages", "responses", "chat"]


@dataclass(frozen=True)
class Endpoint:
    api: Api
    billed: bool = True


ENDPOINTS = {
    "messages": Endpoint("messages"),
    "messages/count_tokens": Endpoint("messages", billed=False),
    "responses": Endpoint("responses"),
    "responses/compact": Endpoint("responses"),
    "responses/input_tokens": Endpoint("responses", billed=False),
    "chat/completions": Endpoint("chat"),
}
"""The model calls, by their path below the API's version."""


@dataclass(frozen=True)
class Vendor:
    name: str
    keys: tuple[str, ...]
    """The variables that may hold the key. The first that is set is used."""
    root: str
    """The public API's address, without its version."""
    inside: str = ""
    """What the vendor's programs expect a base URL to end with."""
    messages_under: str = ""
    """The path below `root` at which the Messages API is offered."""
    headers: Mapping[str, str] = field(default_factory=dict)
    """Maps a variable to the header that the vendor's programs make of it."""

    @property
    def key_variable(self) -> str:
        return f"{self.name.upper()}_API_KEY"

    @property
    def url_variable(self) -> str:
        return f"{self.name.upper()}_BASE_URL"


_BEARER_TOKEN = "ANTHROPIC_AUTH_TOKEN"
CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
VENDORS = {
    vendor.name: vendor
    for vendor in (
        Vendor("anthropic", ("ANTHROPIC_API_KEY", _BEARER_TOKEN), "https://api.anthropic.com"),
        Vendor(
            name="openai",
            keys=("CODEX_API_KEY", "OPENAI_API_KEY"),
            root="https://api.openai.com",
            inside="/v1",
            headers={
                **dict.fromkeys(("OPENAI_ORGANIZATION", "OPENAI_ORG_ID"), "openai-organization"),
                **dict.fromkeys(("OPENAI_PROJECT", "OPENAI_PROJECT_ID"), "openai-project"),
            },
        ),
        Vendor(
            name="deepseek",
            keys=("DEEPSEEK_API_KEY",),
            root="https://api.deepseek.com",
            messages_under="/anthropic",
        ),
    )
}
USUAL_VENDOR = {"claude": "anthropic", "codex": "openai", "dsh": "deepseek"}
_PATH = re.compile(r"(?:/anthropic)?(?:/v1)?/(?P<endpoint>[a-z_/]+)")


@dataclass(frozen=True)
class Upstream:
    """One vendor's API as the operator has set it up for an agent."""

    vendor: Vendor
    gateway: httpx.URL | None = field(repr=False)
    """The operator's base URL, or None for the vendor's public API."""
    keys: Mapping[str, str] = field(repr=False)
    """The real keys, by variable."""
    extra_headers: Mapping[str, str] = field(repr=False)

    @property
    def base_url(self) -> httpx.URL:
        return self.gateway or httpx.URL(self.vendor.root)

    @property
    def version(self) -> str:
        """The end of the base URL that the agent gets. Some programs add `/v1` only if it lacks."""
        if self.gateway is None:
            return self.vendor.inside
        return "/v1" if self.gateway.path.rstrip("/").endswith("/v1") else ""

    def route(self, path: str) -> tuple[Endpoint, httpx.URL] | None:
        """Return the model call that the path names and where to send it, or None for any other."""
        found = _PATH.fullmatch(path)
        if not found or not (endpoint := ENDPOINTS.get(found["endpoint"])):
            return None
        if self.gateway is None:
            under = self.vendor.messages_under if endpoint.api == "messages" else ""
            return endpoint, httpx.URL(f"{self.vendor.root}{under}/v1/{found['endpoint']}")
        root = self.gateway.path.rstrip("/").removesuffix(self.version)
        below = path if path.startswith(self.version) else self.version + path
        return endpoint, self.gateway.copy_with(path=root + below)

    def headers(self, api: Api) -> dict[str, str]:
        """Return the headers that carry the real key, and those that the operator has added."""
        name, key = next(iter(self.keys.items()))
        if api == "messages" and name != _BEARER_TOKEN:
            headers = {"x-api-key": key}
        else:
            headers = {"authorization": f"Bearer {key}"}
        if token := self.keys.get(_BEARER_TOKEN):
            headers["authorization"] = f"Bearer {token}"
        return headers | dict(self.extra_headers)

    def secrets(self) -> list[str]:
        """Return what must not reach the agent in an answer."""
        values = [value.removeprefix("Bearer ") for value in self.extra_headers.values()]
        return [*self.keys.values(), *values, self.base_url.password]


def why_not_proxied(agent: AgentSettings, variables: Mapping[str, str]) -> str | None:
    """Return why the agent's model calls don't pass the proxy, or None if they do."""
    if agent.model_proxy is False or agent.model_proxy == ():
        return "its `modelProxy` is off"
    if isinstance(agent.model_proxy, tuple):
        return None
    if cloud := cloud_of(agent, variables):
        return f"autoloop can't sign requests to {cloud.name}"
    if agent.use not in USUAL_VENDOR:
        return "it has no `modelProxy`"
    if not _keys(VENDORS[USUAL_VENDOR[agent.use]], variables):
        has_login = agent.login or variables.get("CLAUDE_CODE_OAUTH_TOKEN")
        return "it uses a login" if has_login else "it has no API key"
    return None


def upstreams_of(agent: AgentSettings, variables: Mapping[str, str]) -> list[Upstream]:
    """Return the APIs that the agent reaches through the proxy, given its `variables`.

    Raises `Failure` if one of them is not set up so that it can be used.
    """
    if why_not_proxied(agent, variables):
        return []
    listed = agent.model_proxy if isinstance(agent.model_proxy, tuple) else None
    names = dict.fromkeys(listed or [USUAL_VENDOR[agent.use]])
    return [_upstream(VENDORS[name], variables) for name in names]


def _keys(vendor: Vendor, variables: Mapping[str, str]) -> dict[str, str]:
    # A key that was pasted from a file often ends with a line break.
    return {name: key for name in vendor.keys if (key := variables.get(name, "").strip())}


def _upstream(vendor: Vendor, variables: Mapping[str, str]) -> Upstream:
    keys = _keys(vendor, variables)
    if not keys:
        fix = f"Set {vendor.key_variable} in `.env`, and name it in the agent's `passEnv`."
        raise Failure(f"The agent's `modelProxy` has no key for {vendor.name}. {fix}")
    headers = {
        header: variables[name].strip()
        for name, header in vendor.headers.items()
        if variables.get(name)
    }
    if vendor.name == "anthropic":
        lines = (line.partition(":") for line in variables.get(CUSTOM_HEADERS, "").splitlines())
        headers |= {name.strip().lower(): value.strip() for name, colon, value in lines if colon}
    for name, value in (keys | headers).items():
        if not (value.isascii() and value.isprintable()):
            raise Failure(f"{name} has a character that HTTP can't carry. Enter it again.")
    return Upstream(vendor, _gateway(vendor, variables), keys, headers)


def _gateway(vendor: Vendor, variables: Mapping[str, str]) -> httpx.URL | None:
    if not (text := variables.get(vendor.url_variable, "").strip()):
        return None
    problem = Failure(f"{vendor.url_variable} must be an address like https://gateway.example.com.")
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL:
        raise problem from None
    if url.scheme not in ("http", "https") or not url.host:
        raise problem
    return url
