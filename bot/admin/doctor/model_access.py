"""Checks how an agent reaches its model: its key, its cloud, the proxy, the CA and prices."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from pathlib import Path

import httpx

from bot.admin.doctor.findings import Diagnosis
from bot.agents.clouds import CLOUDS, cloud_of, credential_files
from bot.agents.credentials import given_variables
from bot.agents.model_hosts import may_need_metadata_service
from bot.agents.model_proxy.forwarding import unreachable
from bot.agents.model_proxy.meter import no_price
from bot.agents.model_proxy.prices import PriceList
from bot.agents.model_proxy.stand_in import unenforceable_limit
from bot.agents.model_proxy.vendors import (
    USUAL_VENDOR,
    VENDORS,
    Upstream,
    upstreams_of,
    why_not_proxied,
)
from bot.agents.outbound import (
    PROXY_VARIABLES,
    certificate_paths,
    client_for,
    outbound_variables,
    proxy_for,
    trust,
)
from bot.errors import Failure
from bot.sandbox.paths import real, within
from bot.sandbox.process import Sandbox
from bot.settings.operator import OperatorSettings
from bot.settings.rules_schema import AgentSettings
from bot.settings.values import looks_secret

_SECONDS_TO_ANSWER = 10


async def model_access(
    operator: OperatorSettings, name: str, agent: AgentSettings
) -> AsyncIterator[Diagnosis]:
    """Yield what is wrong with the agent's way to its model. No key is sent anywhere."""
    variables, outbound = given_variables(agent, operator), outbound_variables(agent, operator)
    try:
        _check_credentials(operator, agent, variables)
        trust(outbound)
        upstreams = upstreams_of(agent, variables)
        for upstream in upstreams:
            await _check_connection(upstream, outbound)
            model = agent.model if agent.use in USUAL_VENDOR else None
            # Claude Code's `opus` and `sonnet` are aliases, which it resolves itself.
            if model and "-" in model and not PriceList(upstream, agent.prices).knows(model):
                if agent.max_usd is not None:
                    raise Failure(no_price(model))
                text = f"{model} has no known price, so its cost may be unknown. Set `prices`."
                yield Diagnosis("agents", "warning", f"{name}: {text}")
    except Failure as error:
        yield Diagnosis("agents", "failed", f"{name}: {error}")
    for warning in _warnings(operator, agent, variables, outbound):
        yield Diagnosis("agents", "warning", f"{name}: {warning}")


def where_the_key_is(operator: OperatorSettings, agent: AgentSettings) -> str:
    """Return a sentence on whether the agent holds its real credentials."""
    variables = given_variables(agent, operator)
    if reason := why_not_proxied(agent, variables):
        return f"Any key that it is given is inside its sandbox, since {reason}."
    if operator.sandbox == "none":
        return "It gets a stand-in key, but with no sandbox it can read the real one."
    proxied = {name for upstream in upstreams_of(agent, variables) for name in upstream.keys}
    held = [name for name, value in variables.items() if looks_secret(name, value)]
    held = [name for name in held if name not in proxied] + (["its `login`"] if agent.login else [])
    return "Its key stays outside the sandbox." + (f" It holds {', '.join(held)}." if held else "")


def _check_credentials(
    operator: OperatorSettings, agent: AgentSettings, variables: Mapping[str, str]
) -> None:
    if problem := unenforceable_limit(agent, variables):
        raise Failure(problem)
    for variable, path in credential_files(variables).items():
        if not (path.is_absolute() and path.is_file()):
            raise Failure(f"{variable} is no file. Give its full path.")
        if _is_hidden(path, operator):
            raise Failure(f"{variable} is in autoloop's home, which no agent sees. Move the file.")
    if cloud := cloud_of(agent, variables):
        for group in cloud.needs:
            if not any(map(variables.get, group)):
                raise Failure(f"{cloud.name} needs {group[0]}. Give it by `passEnv` or `env`.")
    elif agent.use in USUAL_VENDOR and not agent.login:
        vendor = VENDORS[USUAL_VENDOR[agent.use]]
        # A gateway may need no key.
        if not any(
            map(variables.get, (*vendor.keys, vendor.url_variable, "CLAUDE_CODE_OAUTH_TOKEN"))
        ):
            fix = f"Add {vendor.key_variable} to `passEnv`, and to {operator.home / '.env'}."
            raise Failure(f"It has no model key. {fix}")


async def _check_connection(upstream: Upstream, outbound: Mapping[str, str]) -> None:
    """Ask the model's host for its front page, if a gateway or an HTTP proxy is on the way."""
    url = upstream.base_url.copy_with(username="", password="", query=None)
    if not (upstream.gateway or proxy_for(url, outbound)):
        return
    try:
        async with await asyncio.to_thread(client_for, url, outbound) as client:
            response = await client.head(url, timeout=_SECONDS_TO_ANSWER)
    except httpx.HTTPError as error:
        raise Failure(unreachable(url, error)) from None
    if response.status_code == httpx.codes.PROXY_AUTHENTICATION_REQUIRED:
        raise Failure("The HTTP proxy wants a password. Put it into the proxy's address.")


def _warnings(
    operator: OperatorSettings,
    agent: AgentSettings,
    variables: Mapping[str, str],
    outbound: Mapping[str, str],
) -> Iterator[str]:
    cloud = cloud_of(agent, variables)
    if cloud and may_need_metadata_service(agent, variables):
        yield (
            f"It has no credentials for {cloud.name}, so it works only if this machine's own role "
            f"is in its reach. Give it {cloud.credentials[0]}."
        )
    if agent.use in USUAL_VENDOR:
        routes = [VENDORS[USUAL_VENDOR[agent.use]].url_variable]
        routes += [known.switch for known in CLOUDS if agent.use == "claude"]
        for variable in routes:
            if operator.environ.get(variable) and variable not in variables:
                yield f"{variable} is set, but the agent doesn't get it. Add it to `passEnv`."
    for variable in PROXY_VARIABLES:
        given = variable in variables or variable.lower() in variables
        if "@" in outbound.get(variable, "") and not given:
            yield (
                f"{variable} holds a password, so programs in the sandbox don't get it. "
                "If they need it, add it to `passEnv`."
            )
    for path in certificate_paths(outbound):
        if not path.is_absolute() or _is_hidden(path, operator):
            yield f"The sandbox can't show {path}. Give the CA a full path outside autoloop's home."


def _is_hidden(path: Path, operator: OperatorSettings) -> bool:
    sandbox = Sandbox.of(operator)
    return sandbox.enabled and within(real(path), [real(hidden) for hidden in sandbox.hidden])
