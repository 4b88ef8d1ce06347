"""Puts a turn's agent behind the model's proxy, with settings that hold no real key."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from bot.agents.clouds import credential_files
from bot.agents.errors import AgentError
from bot.agents.model_proxy.forwarding import Forwarder
from bot.agents.model_proxy.meter import Meter
from bot.agents.model_proxy.prices import PriceList
from bot.agents.model_proxy.server import ModelProxy
from bot.agents.model_proxy.vendors import CUSTOM_HEADERS, Upstream, upstreams_of, why_not_proxied
from bot.agents.outbound import client_for, outbound_variables, with_outbound
from bot.agents.protocol import Trouble
from bot.agents.stage import Stage
from bot.errors import Failure
from bot.secrets import SHORTEST_SECRET
from bot.settings.rules_schema import AgentSettings


@asynccontextmanager
async def model_access(stage: Stage, meter: Meter) -> AsyncIterator[None]:
    """Give the stage's agent its way to the model, for the length of the block.

    That is the proxy, unless the agent is one of the exceptions. If the turn must stop, as at a
    limit on spending, the block is cancelled and an `AgentError` is raised.
    """
    agent, variables = stage.agent, stage.variables
    outbound = outbound_variables(agent, stage.operator)
    if problem := unenforceable_limit(agent, variables):
        raise AgentError(Trouble("setup", problem))
    agent = with_outbound(agent, stage.operator)
    # These files are not in `mounts` from the start, so that set-up and checks don't see them.
    files = [str(path) for path in credential_files(variables).values() if path.is_absolute()]
    stage.agent = agent.model_copy(update={"mounts": (*agent.mounts, *files)})

    async with AsyncExitStack() as stack:
        forwarders, has_our_price = {}, agent.max_usd is not None
        try:
            upstreams = upstreams_of(agent, variables)
            for upstream in upstreams:
                client = await asyncio.to_thread(client_for, upstream.base_url, outbound)
                await stack.enter_async_context(client)
                prices = PriceList(upstream, agent.prices)
                # This also loads the table of prices, so that the first call doesn't wait for it.
                is_priced = await asyncio.to_thread(prices.knows, agent.model or "any")
                has_our_price |= is_priced and bool(agent.prices)
                forwarders[upstream.vendor.name] = Forwarder(upstream, client, prices, meter)
        except Failure as error:
            raise AgentError(Trouble("setup", str(error))) from error
        # Claude Code knows its newest models before our table does, so it keeps the limit too,
        # unless `maxUsd` or the operator's `prices` make sure that its model has our price.
        if not (upstreams and has_our_price):
            stage.usd_limit = await meter.limit()
        if not upstreams:
            yield
            return

        def note(text: str) -> None:
            stage.transcript.add(f"{text}\n".encode(errors="replace"))

        proxy = ModelProxy(forwarders, stage.network_is_open, note)
        await stack.enter_async_context(proxy.listening())
        stage.agent = _behind(proxy, stage.agent, stage.variables, upstreams)
        group = await stack.enter_async_context(asyncio.TaskGroup())
        stack.callback(group.create_task(_raise_when_stopped(proxy)).cancel)
        yield


def unenforceable_limit(agent: AgentSettings, variables: Mapping[str, str]) -> str | None:
    """Return why the agent's `maxUsd` can't be kept, or None. Claude Code can keep one itself."""
    reason = why_not_proxied(agent, variables)
    if agent.max_usd is None or reason is None or agent.use == "claude":
        return None
    fix = "Give it an API key and a `modelProxy`, or remove `maxUsd`."
    return f"The agent's `maxUsd` can't be kept: {reason}, so its spending is not counted. {fix}"


async def _raise_when_stopped(proxy: ModelProxy) -> None:
    raise AgentError(await proxy.stopped)


def _behind(
    proxy: ModelProxy,
    agent: AgentSettings,
    variables: Mapping[str, str],
    upstreams: Sequence[Upstream],
) -> AgentSettings:
    """Return the agent with the stand-in in place of each real key, also inside a longer value."""
    keys = [key for upstream in upstreams for key in upstream.keys.values()]

    def without_keys(text: str) -> str:
        for key in sorted(keys, key=len, reverse=True):
            text = text.replace(key, proxy.stand_in) if len(key) >= SHORTEST_SECRET else text
        return text

    env = {name: without_keys(value) for name, value in variables.items()}
    for upstream in upstreams:
        vendor, url = upstream.vendor, proxy.base_url(upstream.vendor.name)
        env |= dict.fromkeys((vendor.key_variable, *upstream.keys), proxy.stand_in)
        env[vendor.url_variable] = url
        if vendor.name == "anthropic":
            env.pop(CUSTOM_HEADERS, None)  # They may hold a gateway's key, and the proxy adds them.
        if vendor.name == "deepseek":
            # DeepSeek Harness searches the web by a model call to an address of its own.
            env["DEEPSEEK_SEARCH_BASE_URL"] = f"{url.removesuffix('/v1')}/v1"
    return agent.model_copy(update={"env": env, "pass_env": ()})
