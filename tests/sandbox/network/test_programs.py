"""The real agent programs find their way out of a closed sandbox, to what needs no entry."""

import pytest

from bot.agents.scripted_model import KEY, Say, ScriptedModel, Shell
from tests.agents.programs import real_agent

closed_by_default = pytest.mark.parametrize("use", ["claude", "codex", "dsh"])


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@closed_by_default
async def test_a_reader_reaches_its_own_gateway_and_mcp_server_by_name(host, model, site, use):
    mcp = {"notes": {"url": f"http://notes.test:{site.port}/mcp", "readOnlyTools": ["look"]}}
    agent = real_agent(use, model, modelProxy=False, mcp=mcp)
    agent["env"] = {
        name: value.replace("127.0.0.1", "gateway.test") for name, value in agent["env"].items()
    }
    model.script(Say("Done."))

    reply = await host.turn(agent, access="read")

    assert (reply.trouble, reply.message, reply.refused_hosts) == (None, "Done.", ())
    assert model.keys == {KEY}
    assert "POST /mcp HTTP/1.1" in [line for line, _ in site.requests]


@closed_by_default
async def test_its_commands_reach_what_is_listed_and_not_the_gateway(host, model, site, use):
    curl = "curl --silent --noproxy ''"
    model.script(Shell(f"{curl} http://listed.test:{site.port}; {curl} {model.url}"), Say("Done."))

    reply = await host.turn(real_agent(use, model, network=["listed.test", site.address]))

    assert reply.trouble is None
    assert "hello" in model.results[0]
    [refusal] = reply.refused_hosts
    assert model.url.removeprefix("http://") in refusal
