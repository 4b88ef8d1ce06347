"""Which network an agent's settings give a task. Nothing here makes a connection."""

import json
from pathlib import Path

import pytest

from bot.agents.network import listed_network, outbound_of_commands, outbound_of_turn
from bot.errors import BadUsage
from bot.settings.operator import OperatorSettings
from bot.settings.rules import read_rules
from bot.settings.rules_schema import AgentSettings

OPERATOR = OperatorSettings(Path("/nowhere"))
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1", "AWS_REGION": "eu-west-1"}
NOTES = {"command": ["notes"], "readOnlyTools": ["look"]}


def agent(use, **settings):
    return AgentSettings.model_validate({"use": use, "command": ["program"], **settings})


def rules_with(network):
    text = json.dumps({"agents": {"coder": {"use": "claude", "network": network}}})
    return read_rules(text.encode(), "rules.json", {})


@pytest.mark.parametrize(
    ("settings", "reading", "writing"),
    [
        (agent("claude"), (), None),
        (agent("codex"), (), None),
        (agent("dsh"), (), None),
        (agent("acp"), None, None),
        (agent("command"), None, None),
        (agent("claude", network="open"), None, None),
        (agent("command", network=[]), (), ()),
        (agent("claude", network="python"), ("python",), ("python",)),
        (agent("claude", mcp={"notes": {"url": "https://notes.example"}}), (), None),
        (agent("claude", mcp={"notes": NOTES}), None, None),
        (agent("claude", mcp={"notes": NOTES}, network=[]), (), ()),
        (agent("claude", env=BEDROCK | {"AWS_ACCESS_KEY_ID": "id"}), (), None),
        (agent("claude", env=BEDROCK), None, None),
    ],
)
def test_the_list_of_a_task(settings, reading, writing):
    assert listed_network(settings, "read", OPERATOR) == reading
    assert listed_network(settings, "edit", OPERATOR) == writing
    assert (outbound_of_commands(settings, OPERATOR) is None) is (writing is None)


@pytest.mark.parametrize(
    ("use", "settings", "hosts"),
    [
        ("claude", {}, "api.anthropic.com"),
        ("claude", {"env": {"OPENAI_API_KEY": "key"}}, "api.anthropic.com"),
        ("claude", {"env": {"ANTHROPIC_BASE_URL": "http://gw.corp:4000/v1"}}, "gw.corp:4000"),
        ("codex", {"login": "~/auth.json"}, "api.openai.com chatgpt.com auth.openai.com"),
        ("dsh", {}, "api.deepseek.com"),
        ("acp", {}, ""),
        ("acp", {"env": {"DEEPSEEK_API_KEY": "key"}}, "api.deepseek.com"),
        (
            "claude",
            {"env": BEDROCK},
            "bedrock-runtime.eu-west-1.amazonaws.com bedrock.eu-west-1.amazonaws.com "
            "sts.eu-west-1.amazonaws.com",
        ),
        (
            "claude",
            {"env": {"CLAUDE_CODE_USE_VERTEX": "true", "CLOUD_ML_REGION": "europe-west1"}},
            "europe-west1-aiplatform.googleapis.com oauth2.googleapis.com www.googleapis.com "
            "sts.googleapis.com iamcredentials.googleapis.com",
        ),
    ],
)
def test_the_model_needs_no_entry(use, settings, hosts):
    closed = agent(use, network=[], **settings)
    services = outbound_of_turn(closed, "edit", OPERATOR, closed.env).allowlist.services
    assert [str(service).removesuffix(":443") for service in services] == hosts.split()
    assert outbound_of_commands(closed, OPERATOR).allowlist.services == ()


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (["node", "pyhton"], r"network\[1\].* must be an ecosystem .* Did you mean `python`\?"),
        (["ruby"], r"must be an ecosystem \(python, node, rust, go, java, dotnet\) or a host"),
        ("opne", r"Did you mean `open`\?"),
        (["open"], 'Write `"network": "open"`'),
        (["*"], 'Write `"network": "open"`'),
        (["https://example.com"], "with no scheme or path"),
        (["example.com/simple"], "with no scheme or path"),
        (["a.*.example.com"], "must be a host such as"),
        (["10.0.0.256"], "must be a host such as"),
        (["fd00::5"], r"\[fd00::5\]:443"),
        (["example.com:70000"], "port from 1 to 65535"),
        (False, 'must be "open", or a list'),
        ([["python"]], 'must be "open", or a list'),
    ],
)
def test_a_mistake_in_the_list_is_a_settings_error(network, cause):
    with pytest.raises(BadUsage, match=cause):
        rules_with(network)
