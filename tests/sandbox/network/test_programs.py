"""The real agent programs find their way out of a closed sandbox, to what needs no entry."""

import ssl

import pytest

from bot.agents.scripted_model import KEY, CallTool, Say, ScriptedModel, Shell
from tests.agents.model_calls import Vendor
from tests.agents.programs import real_agent
from tests.certificates import self_signed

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


async def test_claude_code_fetches_a_listed_page_without_asking_its_vendor(host, model):
    certificate, key = self_signed(host.root)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    host.set_variables(SSL_CERT_FILE=str(certificate))
    with Vendor(tls) as server:  # It answers every GET with 501.
        model.script(CallTool("WebFetch", {"url": server.url, "prompt": "Read it."}), Say("Done."))
        agent = real_agent("claude", model, network=[server.url.removeprefix("https://")])

        reply = await host.turn(agent, access="full")

    assert (reply.trouble, reply.refused_hosts) == (None, ())
    assert "501" in model.results[0]
