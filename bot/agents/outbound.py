"""The operator's HTTP proxy and certificate authority (CA), for agents and their model calls.

Both are named by the usual variables, which may stand in the service's environment, in `.env`, or
in an agent's `env`. The agent's own win.
"""

import ssl
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

import httpx

from bot.agents.credentials import given_variables
from bot.errors import Failure
from bot.sandbox.network.allowlist import Destination
from bot.sandbox.network.upstream import Upstream, upstream_for
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings

PROXY_VARIABLES = ("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY")
# Each of these tools reads only its own variable, which names a bundle as `SSL_CERT_FILE` does.
_BUNDLE_VARIABLES = (
    *("NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"),
    *("GIT_SSL_CAINFO", "CARGO_HTTP_CAINFO"),
)
CA_VARIABLES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "CODEX_CA_CERTIFICATE", *_BUNDLE_VARIABLES)
_SECONDS_TO_CONNECT = 30


def outbound_variables(agent: AgentSettings, operator: OperatorSettings) -> dict[str, str]:
    """Return the proxy's and the CA's variables that apply to the agent, with upper-case names."""
    found: dict[str, str] = {}
    for variables in (operator.environ, given_variables(agent, operator)):
        found |= {name: variables[name] for name in CA_VARIABLES if name in variables}
        # As in curl, the lower-case name wins.
        names = [key for name in (*PROXY_VARIABLES, "NO_PROXY") for key in (name, name.lower())]
        found |= {name.upper(): variables[name] for name in names if name in variables}
    return {name: value.strip() for name, value in found.items() if value.strip()}


def with_outbound(agent: AgentSettings, operator: OperatorSettings) -> AgentSettings:
    """Return the agent with the proxy and the CA in its `env`, and the CA's files in `mounts`.

    A proxy whose address holds a password is left out, unless the agent was given it by name.
    """
    outbound = outbound_variables(agent, operator)
    added = {name: outbound[name] for name in CA_VARIABLES if name in outbound}
    if bundle := outbound.get("SSL_CERT_FILE"):
        added = dict.fromkeys(_BUNDLE_VARIABLES, bundle) | added
    for name in PROXY_VARIABLES:
        if name in outbound and "@" not in outbound[name]:
            added |= dict.fromkeys((name, name.lower()), outbound[name])
    added |= given_variables(agent, operator)
    if any(name in outbound for name in PROXY_VARIABLES):
        # The model's proxy and a test's own servers listen on loopback.
        direct = ",".join(filter(None, [outbound.get("NO_PROXY"), "127.0.0.1", "localhost"]))
        added |= dict.fromkeys(("NO_PROXY", "no_proxy"), "*" if direct[:2] == "*," else direct)
    files = [str(path) for path in certificate_paths(outbound) if path.is_absolute()]
    return agent.model_copy(update={"env": added, "mounts": (*agent.mounts, *files)})


def certificate_paths(outbound: Mapping[str, str]) -> list[Path]:
    """Return the files and folders of certificates that the variables name."""
    values = [outbound[name] for name in CA_VARIABLES if name in outbound]
    return sorted({Path(path) for value in values for path in value.split(":") if path})


def proxy_for(url: httpx.URL, outbound: Mapping[str, str]) -> Upstream | None:
    """Return the HTTP proxy through which the URL is reached, or None. Raises `Failure`."""
    try:
        return upstream_for(Destination.of(str(url)), url.scheme, outbound)
    except (ConnectionError, ValueError) as error:
        fix = "Check the base URL, and set HTTPS_PROXY like http://proxy.example.com:3128."
        raise Failure(f"There is no way to {url.host}: {error}. {fix}") from None


def client_for(url: httpx.URL, outbound: Mapping[str, str]) -> httpx.AsyncClient:
    """Return a client for the URL's host. It follows no redirect, and waits for ever for an answer.

    Raises `Failure` if the proxy or the CA can't be used. httpx would look for them only in the
    process's environment, which lacks `.env`.
    """
    trusted, proxy = trust(outbound), None
    if way := proxy_for(url, outbound):
        address = f"{'https' if way.tls else 'http'}://{way.server}"
        headers = httpx.Headers(way.headers)
        proxy = httpx.Proxy(address, headers=headers, ssl_context=trusted if way.tls else None)
    timeout = httpx.Timeout(None, connect=_SECONDS_TO_CONNECT)
    return httpx.AsyncClient(verify=trusted, proxy=proxy, timeout=timeout, trust_env=False)


def trust(outbound: Mapping[str, str]) -> ssl.SSLContext:
    """Return a TLS context that trusts the public CAs, the system's, and the operator's."""
    # OpenSSL passes over the folders that are missing, so systems name several.
    folders = [Path(folder) for folder in outbound.get("SSL_CERT_DIR", "").split(":")]
    paths = [path for path in certificate_paths(outbound) if path not in folders or path.exists()]
    try:
        return _context(tuple((path, path.stat().st_mtime) for path in paths))
    except OSError as error:
        named = ", ".join(f"{name}={outbound[name]}" for name in CA_VARIABLES if name in outbound)
        cause = f"The CA's certificates can't be read ({error.strerror or error})."
        raise Failure(f"{cause} Give the full path of a PEM file: {named}.") from None


@lru_cache(maxsize=8)
def _context(versions: tuple[tuple[Path, float], ...]) -> ssl.SSLContext:
    """Build the context, which is slow, once for each version of the files."""
    context = httpx.create_ssl_context(trust_env=False)
    context.set_default_verify_paths()
    for path, _ in versions:
        if path.is_dir():
            context.load_verify_locations(capath=path)
        else:
            context.load_verify_locations(cafile=path)
    return context
